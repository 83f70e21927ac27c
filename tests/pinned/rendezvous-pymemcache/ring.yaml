scheme: rendezvous
options: {variant: pymemcache}
nodes: [
  {name: "10.101.200.222:11211"},
  {name: "10.197.131.198:11211"},
  {name: "2001:db8::7:11212"},
  {name: "/run/mc.sock"},
  {name: "mc1.example.test:11211"},
]
