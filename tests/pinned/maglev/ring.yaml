scheme: maglev
options: {table_size: 251}
nodes: [
  {name: "shard-b", address: "192.0.2.1:80", weight: 2},
  {name: "shard-10", address: "192.0.2.2:80", weight: 7},
  {name: "Shard-c", address: "192.0.2.3:80"},
  {name: "192.0.2.4:80", weight: 3},
  {name: "shard-1", address: "192.0.2.5:80", weight: 7},
  {name: "étagère", address: "192.0.2.6:80", weight: 4},
]
