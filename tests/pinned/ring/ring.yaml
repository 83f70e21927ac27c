scheme: ring
vnodes: 1024
replicas: 3
hash_tag: "{}"
pins:
  "b/pinned": "d"
  !!binary "/wA=": "a"
nodes: [
  {name: "a", zone: "x"},
  {name: "b", zone: "x", weight: 1.5},
  {name: "c", address: "10.0.0.3:6379", zone: "y"},
  {name: "d", zone: "y", weight: 0.25},
  {name: "é", zone: "z", weight: 2},
  {name: "f", zone: "z", weight: 0},
]
