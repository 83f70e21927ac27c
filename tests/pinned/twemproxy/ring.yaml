scheme: twemproxy
hash: fnv1a_64
hash_tag: "{}"
options: {distribution: ketama, char: signed}
source: {auto_eject_hosts: false}
nodes: [
  {name: "sess-a", address: "127.0.0.1:21011"},
  {name: "sess-b", address: "127.0.0.1:21012", weight: 2},
  {name: "sess-c", address: "127.0.0.1:21013"},
  {name: "sess-d", address: "127.0.0.1:21015", weight: 4},
]
