scheme: jump
hash: murmur3_32
options: {variant: guava}
nodes: [
  {name: "a"},
  {name: "b"},
  {name: "c"},
  {name: "d"},
  {name: "e"},
  {name: "f"},
  {name: "g"},
]
