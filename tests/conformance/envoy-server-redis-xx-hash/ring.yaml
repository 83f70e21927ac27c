scheme: envoy
hash: murmur2_64
hash_tag: "{}"
options: {minimum_ring_size: 1024, maximum_ring_size: 8388608}
nodes: [
  {name: "shard-a", address: "127.200.6.128:27379"},
  {name: "127.200.6.160:27379"},
  {name: "127.200.6.88:27379"},
  {name: "127.200.6.164:27379"},
  {name: "127.200.6.115:27379"},
]
