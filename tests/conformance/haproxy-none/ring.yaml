scheme: haproxy
hash: none
options: {distribution: map-based, avalanche: false, hash_key: id}
source: {key: "req.fhdr(X-Key)"}
nodes: [
  {name: "s1", address: "127.0.1.1:80", weight: 2},
  {name: "s2", address: "127.0.1.2:80"},
  {name: "s3", address: "127.0.1.3:80", weight: 5},
  {name: "s4", address: "127.0.1.4:80", weight: 3},
]
