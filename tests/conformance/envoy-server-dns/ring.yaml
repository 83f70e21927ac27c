scheme: envoy
options: {minimum_ring_size: 300, maximum_ring_size: 8388608}
nodes: [
  {name: "127.200.5.183:27001", weight: 29},
  {name: "127.200.3.85:27001", weight: 29},
  {name: "127.200.3.87:27001", weight: 29},
  {name: "127.200.4.239:27001", weight: 29},
  {name: "127.200.3.1:27001", weight: 58},
  {name: "127.200.5.101:27001", weight: 906},
  {name: "127.200.5.17:27001", weight: 906},
  {name: "127.200.4.73:27001", weight: 906},
  {name: "127.200.4.31:27001", weight: 869},
  {name: "127.200.4.113:27001", weight: 869},
  {name: "127.200.5.141:27001", weight: 869},
  {name: "127.200.3.3:27001", weight: 305},
  {name: "127.200.5.99:27001", weight: 305},
  {name: "127.200.3.211:27001", weight: 305},
]
