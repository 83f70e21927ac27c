scheme: envoy
options: {minimum_ring_size: 5, maximum_ring_size: 13}
nodes: [
  {name: "127.200.3.150:27002", weight: 267},
  {name: "pod-3", address: "127.200.3.127:27001", weight: 577},
  {name: "127.200.3.169:27001", weight: 986},
  {name: "Pod-2", address: "127.200.4.94:27002", weight: 242},
]
