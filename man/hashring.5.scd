hashring(5)

# NAME

hashring - the ring file

# DESCRIPTION

A ring file is YAML, and so may be JSON. Unknown, repeated or inapplicable keys are
errors. The same file places every key on the same node on every platform and in
every release.

```
scheme: ring
replicas: 2
hash_tag: "{}"
pins: {"user:42": cache-2}
nodes:
  - {name: cache-1, zone: eu-1a}
  - {name: cache-2, zone: eu-1b, address: "10.0.0.2:6379"}
  - {name: cache-3, zone: eu-1b, weight: 1.5}
```

# RING KEYS

*scheme*
	*ring* by default; *hashring new --help* lists the others.

*vnodes*
	Points per unit of weight; 1024 by default.

*replicas*
	Copies of each key; 1 by default. *cassandra* also takes {dc1: 3, dc2: 2}.

*hash_tag*
	Two bytes. Only what lies between them in a key is hashed.

*hash*, *label*, *tie*, *options*
	Settings of particular schemes. *maglev* has the option *table_size*, a prime.
	*rendezvous* needs the option *variant*: *go-redis* or *pymemcache*.

*pins*
	Single keys, each with the node that it goes to.

*source*
	What an importer saw: *redis_db* and *auto_eject_hosts*, for *migrate*, and a proxy's *key*.

*nodes*
	A list of names, or of mappings with the keys below.

# NODE KEYS

*name*
	What placement uses: 1 to 255 bytes of UTF-8 with no control characters.

*address*
	Where to connect. It affects placement only under *haproxy*'s *hash_key*.

*weight*
	1 by default. 0 keeps a member that owns nothing.

*zone*
	Copies are spread over zones. Every node has one, or none does.

*datacenter*, *tokens*, *partitions*, *starts*
	What the node owns, in the schemes that list it.

*id*
	In *haproxy*, the server's id. Without it, a node is numbered by its place.

*bytes*
	In *cassandra*, how much the node stored when it was imported, from which *plan* estimates
	what is streamed. It never affects placement.

# SEE ALSO

*hashring*(1), *hashring*(3)
