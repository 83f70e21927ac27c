hashring(3)

# NAME

hashring - consistent hashing library

# SYNOPSIS

```
#include <hashring.h>

hashring *hashring_new(const hashring_config *config, hashring_error *error);
hashring *hashring_load(const char *path, hashring_error *error);
hashring_status hashring_add_node(hashring *ring, const hashring_node *node,
                                  hashring_error *error);
hashring_status hashring_remove_node(hashring *ring, const char *name,
                                     hashring_error *error);
const hashring_node *hashring_get_node(const hashring *ring, const void *key,
                                       size_t length);
size_t hashring_get_replicas(const hashring *ring, const void *key, size_t length,
                             const hashring_node *nodes[], size_t count);
void hashring_get_nodes(const hashring *ring, const hashring_key *keys,
                        size_t count, const hashring_node *nodes[]);
void hashring_free(hashring *ring);
```

Compile and link with *pkg-config --cflags --libs hashring*.

# DESCRIPTION

*hashring_new* makes a ring, which is empty and of the *ring* scheme if _config_ is
NULL. *hashring_load* reads one from a ring file. *hashring_get_node* gives the node
that owns a key, or NULL if none does; *hashring_get_replicas* gives its preference
list, and *hashring_get_nodes* looks up a batch.

In a *cassandra* ring, a new node that has _num_tokens_ in place of _tokens_ has its
tokens chosen for it.

A zeroed field of a struct means its default. A call that fails fills _error_,
which may be NULL, and leaves the ring as it was. A node pointer stays valid until
that node is removed or the ring is freed. Any number of threads may read one ring:
lookups neither allocate nor write to it.

The header documents every call, including those for importing, pins, shares,
plans, rebalancing, changing a ring under running threads, and bounded loads.
_hashring-fleet.h_ documents the separate library that follows a ring in etcd.

# SEE ALSO

*hashring*(1), *hashring*(5)
