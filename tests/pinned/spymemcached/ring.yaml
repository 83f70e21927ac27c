scheme: spymemcached
options: {format: spymemcached, weighted: true}
nodes: [
  {name: "10.0.0.1:11211"},
  {name: "mc/10.0.0.2:11211", address: "10.0.0.2:11211", weight: 2},
  {name: "10.0.0.3:11212"},
]
