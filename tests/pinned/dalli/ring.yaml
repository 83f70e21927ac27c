scheme: dalli
nodes: [
  {name: "mc1:11211"},
  {name: "10.0.0.2:11212", weight: 3},
  {name: "::1:11211", address: "[::1]:11211"},
  {name: "/run/mc.sock", weight: 2},
]
