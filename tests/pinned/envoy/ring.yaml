scheme: envoy
options: {minimum_ring_size: 300, maximum_ring_size: 8388608}
nodes: [
  {name: "192.0.2.30:6379", weight: 10},
  {name: "192.0.2.4:6379", weight: 5},
  {name: "[2001:db8::7]:6379"},
  {name: "192.0.2.21:6379", weight: 3},
  {name: "192.0.2.9:6379", weight: 10},
]
