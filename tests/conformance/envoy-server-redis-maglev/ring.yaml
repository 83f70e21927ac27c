scheme: maglev
hash: murmur2_64
hash_tag: "{}"
options: {table_size: 5003}
nodes: [
  {name: "shard-a", address: "127.200.6.73:27379", weight: 8},
  {name: "127.200.6.97:27379", weight: 5},
  {name: "127.200.6.2:27379", weight: 4},
  {name: "127.200.6.1:27379", weight: 9},
  {name: "127.200.6.158:27379", weight: 10},
]
