# Six nodes in three zones. Every key has a copy in each zone.
scheme: ring
replicas: 3
nodes:
  - {name: cache-1, zone: eu-1a}
  - {name: cache-2, zone: eu-1a, weight: 2}
  - {name: cache-3, zone: eu-1b, weight: 1.5}
  - {name: cache-4, zone: eu-1b, weight: 1.5}
  - {name: cache-5, zone: eu-1c, weight: 2}
  - {name: cache-6, zone: eu-1c}
