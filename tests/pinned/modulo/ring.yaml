scheme: modulo
pins:
  "b/pinned": "d"
  !!binary "/wA=": "a"
nodes: [
  {name: "a"},
  {name: "b", weight: 3},
  {name: "c", weight: 0},
  {name: "d"},
]
