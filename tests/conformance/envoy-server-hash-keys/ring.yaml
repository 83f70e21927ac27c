scheme: envoy
options: {minimum_ring_size: 1024, maximum_ring_size: 8388608}
nodes: [
  {name: "127.200.3.1:27001", weight: 563},
  {name: "127.200.3.22:27002", weight: 475},
  {name: "127.200.3.43:27001", weight: 687},
  {name: "127.200.3.64:27002", weight: 71},
  {name: "true", address: "127.200.3.85:27001", weight: 308},
  {name: "08", address: "127.200.3.106:27002", weight: 510},
  {name: "127.200.4.8:27002", weight: 944},
  {name: "127.200.4.29:27001", weight: 916},
  {name: "127.200.4.50:27002", weight: 383},
  {name: "7", address: "127.200.4.71:27001", weight: 129},
  {name: "1.5", address: "127.200.4.92:27002", weight: 126},
  {name: "1a", address: "127.200.4.113:27001", weight: 948},
  {name: "127.200.5.15:27001", weight: 10},
  {name: "127.200.5.36:27002", weight: 999},
  {name: "127.200.5.57:27001", weight: 879},
  {name: "8", address: "127.200.5.78:27002", weight: 66},
  {name: "4294967296", address: "127.200.5.99:27001", weight: 88},
]
