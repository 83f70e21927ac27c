scheme: envoy
options: {minimum_ring_size: 20, maximum_ring_size: 8388608}
nodes: [
  {name: "127.200.3.1:27001", weight: 3},
  {name: "127.200.4.8:27002", weight: 7},
  {name: "127.200.5.15:27001", weight: 5},
  {name: "127.200.3.22:27002", weight: 4},
  {name: "127.200.4.29:27001", weight: 9},
  {name: "127.200.5.36:27002", weight: 11},
]
