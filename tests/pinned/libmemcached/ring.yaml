scheme: libmemcached
hash: default
options: {distribution: consistent, char: unsigned}
nodes: [
  {name: "10.0.0.1:11211"},
  {name: "10.0.0.2:11212"},
  {name: "10.0.0.3"},
]
