scheme: haproxy
hash: wt6
options: {distribution: consistent, avalanche: false, hash_key: addr, down: ["s6"]}
source: {key: "req.fhdr(X-Key)"}
nodes: [
  {name: "s1", address: "127.0.1.1:80", weight: 3},
  {name: "s2", address: "127.0.1.1:81", weight: 5},
  {name: "s3", address: "[::1]:80", weight: 3},
  {name: "s4", address: "127.200.3.255:80", weight: 7},
  {name: "s5", address: "[::ffff:127.0.0.2]:80", weight: 3},
  {name: "s6", address: "127.0.1.6:80", weight: 3},
]
