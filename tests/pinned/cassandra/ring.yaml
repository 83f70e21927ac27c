scheme: cassandra
hash: md5
replicas: {"dc1": 3, "dc2": 2}
nodes: [
  {name: "192.0.2.35", datacenter: "dc1", zone: "a", tokens: [0]},
  {name: "192.0.2.58", datacenter: "dc1", zone: "a", tokens: [28356863910078205288614550619314017621]},
  {name: "192.0.2.81", datacenter: "dc1", zone: "b", tokens: [56713727820156410577229101238628035242]},
  {name: "192.0.2.104", datacenter: "dc1", zone: "b", tokens: [85070591730234615865843651857942052864]},
  {name: "192.0.2.127", datacenter: "dc1", zone: "a", tokens: [113427455640312821154458202477256070485]},
  {name: "192.0.2.150", datacenter: "dc1", zone: "b", tokens: [141784319550391026443072753096570088106]},
  {name: "198.51.100.173", datacenter: "dc2", zone: "a", tokens: [100]},
  {name: "198.51.100.196", datacenter: "dc2", zone: "b", tokens: [56713727820156410577229101238628035342]},
  {name: "198.51.100.19", datacenter: "dc2", zone: "c", tokens: [113427455640312821154458202477256070585]},
]
