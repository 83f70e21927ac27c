scheme: envoy
options: {minimum_ring_size: 1024, maximum_ring_size: 8388608, hash_function: murmur_hash_2}
nodes: [
  {name: "pod-0", address: "127.200.4.52:27002"},
  {name: "Pod-3", address: "127.200.3.129:27001"},
  {name: "127.200.3.148:27002"},
  {name: "127.200.5.120:27002"},
  {name: "127.200.5.57:27001"},
  {name: "é-15", address: "127.200.5.143:27001"},
  {name: "é-1", address: "127.200.3.22:27002"},
  {name: "é-4", address: "127.200.4.29:27001"},
  {name: "127.200.3.64:27002"},
  {name: "Pod-10", address: "127.200.5.99:27001"},
  {name: "127.200.3.66:27002"},
  {name: "127.200.3.232:27002"},
  {name: "é-2", address: "127.200.3.169:27001"},
  {name: "Pod-5", address: "127.200.3.1:27001"},
  {name: "127.200.4.73:27001"},
  {name: "Pod-11", address: "127.200.3.127:27001"},
  {name: "é-14", address: "127.200.4.115:27001"},
  {name: "127.200.4.71:27001"},
]
