scheme: maglev
options: {table_size: 65537}
nodes: [
  {name: "127.200.3.1:27001", weight: 9},
  {name: "127.200.3.24:27002", weight: 6},
  {name: "127.200.4.8:27002"},
  {name: "é-9", address: "127.200.4.239:27001"},
  {name: "pod-12", address: "127.200.4.113:27001"},
  {name: "Pod-1", address: "127.200.5.183:27001"},
  {name: "127.200.4.197:27001", weight: 6},
  {name: "127.200.5.120:27002", weight: 3},
  {name: "é-10", address: "127.200.4.73:27001", weight: 10},
  {name: "127.200.3.108:27002"},
  {name: "127.200.3.64:27002", weight: 6},
  {name: "pod-8", address: "127.200.3.45:27001", weight: 5},
  {name: "pod-11", address: "127.200.5.101:27001", weight: 4},
]
