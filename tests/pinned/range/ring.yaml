scheme: range
pins:
  "b/pinned": "d"
  !!binary "/wA=": "a"
nodes: [
  {name: "a", starts: [""]},
  {name: "b", starts: ["f/", "w"]},
  {name: "c", starts: ["m/{"]},
  {name: "d", starts: [!!binary "cv8="]},
]
