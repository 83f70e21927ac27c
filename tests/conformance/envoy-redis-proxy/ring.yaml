scheme: envoy
hash: murmur2_64
options: {minimum_ring_size: 1024, maximum_ring_size: 8388608}
nodes: [
  {name: "192.0.2.11:6379"},
  {name: "192.0.2.12:6379"},
  {name: "192.0.2.13:6379"},
]
