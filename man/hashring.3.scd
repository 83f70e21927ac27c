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

A ring says which node owns each key. *hashring_load* reads one from a ring file,
which *hashring*(5) describes. *hashring_new* builds one from _config_, or an empty
one if _config_ is NULL. *hashring_add_node* and *hashring_remove_node* change it.

*hashring_get_node* gives the node that owns a key, or NULL if none does.
*hashring_get_nodes* does so for many keys at once. *hashring_get_replicas* writes
the nodes that hold a key's copies, and returns how many it wrote. A node pointer
stays valid until that node is removed or the ring is freed.

Zero every struct that you pass in, since a zeroed field means its default. A call
that fails leaves the ring as it was, and fills _error_ unless that is NULL.

Any number of threads may look up keys in one ring, provided that none changes it.

These are only the basic calls. _hashring.h_ documents them all. _hashring-fleet.h_
documents the separate library that follows a ring in etcd.

# EXAMPLES

```
hashring_error error;
hashring *ring = hashring_load("ring.yaml", &error);
if (!ring) {
    fprintf(stderr, "%s\\n", error.message);
    return 1;
}
const hashring_node *node = hashring_get_node(ring, "user:42", 7);
puts(node ? node->name : "no owner");
hashring_free(ring);
```

# SEE ALSO

*hashring*(1), *hashring*(5)
