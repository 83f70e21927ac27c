scheme: haproxy
hash: djb2
options: {distribution: map-based, avalanche: false, hash_key: id}
nodes: [
  {name: "a", weight: 20},
  {name: "b", weight: 7},
  {name: "c", weight: 7},
  {name: "d"},
]
