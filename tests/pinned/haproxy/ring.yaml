scheme: haproxy
hash: sdbm
options: {distribution: consistent, avalanche: true, hash_key: id, down: ["f"]}
nodes: [
  {name: "a", address: "10.0.0.1:80", weight: 20},
  {name: "b", weight: 7, id: 3},
  {name: "c", weight: 30},
  {name: "d", weight: 0},
  {name: "e", weight: 12},
  {name: "f", weight: 9},
]
