scheme: rendezvous
options: {variant: go-redis}
nodes: [
  {name: "shard1", address: "192.0.2.1:6379"},
  {name: "shard2", address: "192.0.2.2:6379"},
  {name: "shard10", address: "192.0.2.3:6379"},
  {name: "étagère", address: "192.0.2.4:6379"},
]
