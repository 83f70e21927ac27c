scheme: ketama
nodes: [
  {name: "127.0.1.1:11211", weight: 1024},
  {name: "127.0.1.2:11211", weight: 384},
  {name: "127.0.1.3:21003", weight: 896},
  {name: "mc4.example.test", weight: 384},
  {name: "127.100.200.201:11211", weight: 512},
]
