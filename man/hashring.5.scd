hashring(5)

# NAME

hashring - the ring file

# DESCRIPTION

A ring file lists the nodes of a ring, and says how keys are placed on them. The
same file places every key on the same node, on every platform and in every release.

The file is YAML or JSON. Most rings need only *nodes*. It is an error to give a field
that is unknown, that is repeated, or that the scheme does not use.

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

# FIELDS OF THE RING

*scheme*
	The rule that places keys. The default is *ring*, and *hashring new --help* lists the others.

*nodes*
	A list in which each node is a name, or a mapping with the fields in the next section.

*replicas*
	How many copies each key has. The default is 1. *cassandra* also takes a number for each
	datacenter, as in {dc1: 3, dc2: 2}.

*vnodes*
	How many points a node gets for each unit of its weight. The default is 1024.

*hash_tag*
	An opening and a closing byte. If a key has text between them, only that text is hashed.

*pins*
	Keys that are placed by hand, each with the name of its node. In JSON it may be a list of
	objects, each with a *node* and either a *key* or a hexadecimal *key_hex*.

*hash*, *label*, *tie*, *options*
	Settings that only some schemes take. *hashring import* writes them for you. Among the
	options, *maglev* takes a prime *table_size*. *rendezvous* needs a *variant*, which is *go-redis*
	or *pymemcache*. In *nginx* and *haproxy*, *down* lists the nodes that get no keys.

*source*
	Settings that *hashring import* saw, and that do not affect placement. *migrate* reads
	*redis_db* and *auto_eject_hosts* there. *key* records what a proxy hashes.

*comment*
	Text that is ignored, for JSON, which has no comments.

# FIELDS OF A NODE

*name*
	The name that keys are placed by, so renaming a node can move its keys. It is 1 to 255 bytes
	of UTF-8, with no control characters.

*address*
	Where to connect, if not to the name. You can change it without moving any key, except under
	*haproxy*'s option *hash_key*.

*weight*
	How much the node should hold, relative to the others. The default is 1. A node of weight 0 is
	drained: it stays in the ring and holds nothing.

*zone*
	A group of nodes that may fail together. A key's copies are spread over the zones. Give every
	node a zone, or none.

*datacenter*, *tokens*
	In *cassandra*, the node's datacenter and its positions on the ring.

*partitions*
	In *balanced*, *redis-cluster* and *riak*, the partitions or slots that the node holds.

*starts*
	In *range*, the first key of each range that the node holds.

*id*
	In *haproxy*, the server's id. Without one, a node is numbered by its place in the list.

*bytes*
	In *cassandra*, how much the node stored when it was imported. *plan* uses it to estimate
	what is streamed. It never affects placement.

# SEE ALSO

*hashring*(1), *hashring*(3)
