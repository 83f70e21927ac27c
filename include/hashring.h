/* hashring: which node owns a key, and what moves when the cluster changes.
 *
 * Errors     A call that can fail returns a status or NULL, and fills the hashring_error that it
 *            is given, which may be NULL. A call that fails leaves the ring as it was. The library
 *            has no global state, and never prints or exits.
 * Ownership  Everything passed in is copied. What a `_new`, load or clone call returns is the
 *            caller's, to release with the matching `_free`, which accepts NULL. A node pointer and
 *            its name stay valid until that node is removed or its ring is freed. The node's other
 *            strings and lists last until one of them is changed, except that `partitions` and
 *            `starts` last only until the ring changes. Iterators, stats and plans borrow their
 *            rings, which must not change while they are in use.
 * Threads    Any number of threads may use one `const hashring *`: lookups neither allocate nor
 *            write to the ring. A call that takes a plain `hashring *` needs it to itself; see
 *            hashring_shared for changing a ring under running threads. An iterator or reader
 *            belongs to one thread at a time.
 * Structs    Zero every struct that you allocate: a zeroed field means its default. `reserved`
 *            lets the struct grow without changing size, so anything else in it is refused.
 * Keys       Keys are bytes. The pointer may be NULL when the length is 0.
 */
#ifndef HASHRING_H
#define HASHRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Marks what the library exports. A static library hides even these names. */
#if defined(_WIN32) && defined(HASHRING_EXPORTS)
#define HASHRING_API __declspec(dllexport)
#elif defined(_WIN32) || !defined(__GNUC__)
#define HASHRING_API
#elif defined(HASHRING_HIDDEN)
#define HASHRING_API __attribute__((visibility("hidden")))
#else
#define HASHRING_API __attribute__((visibility("default")))
#endif

/* Marks the lookups. They are so quick that it pays to bypass the procedure linkage table. */
#if defined(__ELF__) && defined(__GNUC__) && !defined(__clang__)
#define HASHRING_HOT HASHRING_API __attribute__((noplt))
#else
#define HASHRING_HOT HASHRING_API
#endif

#define HASHRING_VERSION "0.2.0"

#define HASHRING_MAX_NODES 65535
#define HASHRING_MAX_POINTS (1 << 26)
#define HASHRING_MAX_PARTITION_COPIES (1 << 24)
#define HASHRING_MAX_LISTED_COPIES (1 << 28) /* points x copies, for cassandra and analysis */
#define HASHRING_MAX_NUM_TOKENS 1536         /* of one node, as in Cassandra */
#define HASHRING_MAX_CHOICE_TOKENS (1 << 19) /* the most in a ring that uses `num_tokens` */
#define HASHRING_MAX_CHOICE_COPIES 16        /* `replicas` where `num_tokens` is used */
#define HASHRING_MAX_NAME_BYTES 255
#define HASHRING_MAX_FILE_BYTES (512 << 20)

/* The version of the library that is running, which may be newer than this header. */
HASHRING_API const char *hashring_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum hashring_status {
    HASHRING_OK = 0,
    HASHRING_INVALID,     /* a bad value or file */
    HASHRING_EXISTS,      /* the name is taken */
    HASHRING_NOT_FOUND,   /* no such node, pin or pool */
    HASHRING_LIMIT,       /* past one of the HASHRING_MAX_ limits */
    HASHRING_UNSUPPORTED, /* valid for the peer or another scheme, but not something we can match */
    HASHRING_NO_MEMORY,
    HASHRING_IO,   /* errno holds the cause */
    HASHRING_STALE /* a clone of a shared ring that has since been replaced */
} hashring_status;

typedef struct hashring_error {
    hashring_status status;
    char message[1024]; /* one line that names the place and the cause */
    size_t line;        /* in the file being read, from 1; or 0 */
    size_t node;        /* the bad node in config.nodes or change.add, from 1; or 0 */
    const char *field;  /* the ring file's name for the field at fault; or NULL */
    uint64_t reserved[4];
} hashring_error;

/* Receives one line of text, which is valid only during the call. */
typedef void hashring_warn_fn(void *context, const char *message);

/* ---- Rings and nodes ------------------------------------------------------------------------- */

typedef struct hashring hashring;

typedef struct hashring_key {
    const void *data;
    size_t length;
} hashring_key;

/* Partitions `first` to `last` inclusive. `rank` is 0 for the primary copy, 1 for the next... */
typedef struct hashring_partitions {
    uint32_t first, last, rank;
} hashring_partitions;

typedef struct hashring_node {
    const char *name;    /* what placement uses: 1 to 255 bytes of UTF-8, no control characters */
    const char *address; /* where to connect; only haproxy's `hash_key` can place by it */
    void *user_data;     /* yours; clones share it and nothing frees it */
    double weight;       /* 1 by default; rounded to millionths */
    const char *zone;    /* every node has one or none does; cassandra: the rack */
    bool drained;        /* weight 0: a member that owns nothing */
    bool down;           /* nginx, haproxy: the configuration gives the server no keys */

    const char *datacenter;    /* cassandra */
    const char *const *tokens; /* cassandra: decimal integers */
    size_t token_count;
    const hashring_partitions *partitions; /* balanced, redis-cluster, riak */
    size_t partition_count;
    const hashring_key *starts; /* range */
    size_t start_count;
    uint64_t found_as; /* private: lets an update see what you changed in a copied node */
    uint64_t bytes;    /* cassandra: what it stores, or 0 if unknown; never affects placement */
    uint64_t id;       /* haproxy: the server's `id`, or 0 to number it by its place */
    /* cassandra: how many tokens to choose for a node that has no `tokens`. All the nodes in one
     * config or change have theirs chosen together, to even out each datacenter. Call
     * hashring_find_node to read the result. */
    uint32_t num_tokens;
    uint32_t reserved[1];
} hashring_node;

/* Sets `weight` and `drained` together, so that 0 drains the node, as it does in a file. */
HASHRING_API void hashring_node_set_weight(hashring_node *node, double weight);
/* Where to connect: the address, or else the name. */
HASHRING_API const char *hashring_node_address(const hashring_node *node);

typedef struct hashring_option {
    const char *name, *value;
} hashring_option;

typedef struct hashring_datacenter {
    const char *name;
    uint32_t replicas;
} hashring_datacenter;

/* The fields of a ring file. One that the scheme does not use is an error. */
typedef struct hashring_config {
    const char *scheme;   /* "ring" by default */
    uint32_t vnodes;      /* points per unit of weight; 1024 by default */
    uint32_t replicas;    /* copies of a key; 1 by default (riak: 3) */
    const char *hash_tag; /* two bytes, such as "{}": hash only what lies between them */
    const char *hash;
    const char *label; /* custom: what is hashed for a point, such as "{node}#{i}" */
    const char *tie;   /* custom: "at" or "after" */
    const hashring_option *options;
    size_t option_count;
    const hashring_datacenter *datacenters; /* cassandra: copies in each, in place of `replicas` */
    size_t datacenter_count;
    const hashring_option *source; /* from importers: redis_db, auto_eject_hosts, nginx's key */
    size_t source_count;
    const hashring_node *nodes; /* the first members, built in one pass */
    size_t node_count;
    uint64_t reserved[8];
} hashring_config;

/* A NULL config gives an empty ring of the `ring` scheme. */
HASHRING_API hashring *hashring_new(const hashring_config *config, hashring_error *error);
HASHRING_API hashring *hashring_clone(const hashring *ring, hashring_error *error);
HASHRING_API void hashring_free(hashring *ring);

/* In `ring` and `custom`, these take time in proportion to the node's own points, apart from an
 * occasional resizing of the whole ring. Other schemes rebuild the ring on each call, and
 * `balanced` and `redis-cluster` also rebalance it. So use hashring_apply for many changes. */
HASHRING_API hashring_status hashring_add_node(hashring *ring, const hashring_node *node,
                                               hashring_error *error);
HASHRING_API hashring_status hashring_remove_node(hashring *ring, const char *name,
                                                  hashring_error *error);
/* Here, as in files, weight 0 drains the node. */
HASHRING_API hashring_status hashring_set_weight(hashring *ring, const char *name, double weight,
                                                 hashring_error *error);
HASHRING_API hashring_status hashring_set_user_data(hashring *ring, const char *name,
                                                    void *user_data, hashring_error *error);

typedef struct hashring_change {
    const hashring_node *add;
    size_t add_count;
    /* Each of these replaces all the fields of the node that has its name. So copy the node that
     * hashring_find_node gives, and edit the copy. In such a copy, setting `weight` to 0 drains the
     * node, and setting it above 0 brings it back. */
    const hashring_node *update;
    size_t update_count;
    const char *const *remove;
    size_t remove_count;
    /* New settings, without nodes; start from hashring_get_config. */
    const hashring_config *config;
    /* balanced and redis-cluster rebalance when members, weights, zones, replicas or the number of
     * partitions change. This asks for it even if none does. */
    bool rebalance;
    /* The most copies that rebalancing may move, as a fraction of all; no limit by default. Copies
     * that have no node at all are placed regardless. Under a limit, only one copy of a partition
     * moves. */
    double max_move;
    hashring_warn_fn *warn; /* for a change that moves more keys than its author may expect */
    void *context;
    uint64_t reserved[2];
} hashring_change;

/* Makes all the changes or none, rebuilding once. */
HASHRING_API hashring_status hashring_apply(hashring *ring, const hashring_change *change,
                                            hashring_error *error);
/* Shorthand for a change with only `rebalance` and `max_move`. */
HASHRING_API hashring_status hashring_rebalance(hashring *ring, double max_move,
                                                hashring_error *error);

/* Supplies your own keys to a measurement. `next` points `keys` at a batch and returns its size, or
 * 0 at the end. It may also point `loads` at each key's size or request count; otherwise each key
 * counts as 1. If it cannot read, it must set errno and return HASHRING_READ_FAILED. The
 * measurement then fails with HASHRING_IO. */
#define HASHRING_READ_FAILED SIZE_MAX
typedef struct hashring_key_source {
    size_t (*next)(void *context, const hashring_key **keys, const double **loads);
    void *context;
    uint64_t reserved[2];
} hashring_key_source;

/* For the `range` scheme: uses a sample of keys to choose starts for the nodes that have none. If
 * no node has any yet, the sample is divided by weight. Otherwise each such node takes half of the
 * heaviest range. */
HASHRING_API hashring_status hashring_split_ranges(hashring *ring,
                                                   const hashring_key_source *sample,
                                                   hashring_error *error);

/* Members are in file order. hashring_node_at and hashring_find_node give NULL for no such node. */
HASHRING_API size_t hashring_node_count(const hashring *ring);
HASHRING_API const hashring_node *hashring_node_at(const hashring *ring, size_t index);
HASHRING_API const hashring_node *hashring_find_node(const hashring *ring, const char *name);
/* The inverse of hashring_node_at. `node` must have come from this ring. */
HASHRING_API size_t hashring_node_index(const hashring *ring, const hashring_node *node);

/* The settings with defaults filled in and without nodes; valid until the ring changes. */
HASHRING_API const hashring_config *hashring_get_config(const hashring *ring);
/* How many copies a key has: the configured number, or fewer when there are too few nodes. */
HASHRING_API size_t hashring_copies(const hashring *ring);
/* Rings with equal fingerprints place keys alike. A field that does not affect placement does not
 * affect the fingerprint. The value is the same on every platform and in every release. It takes
 * one pass over the ring. */
HASHRING_API uint64_t hashring_fingerprint(const hashring *ring);
/* Bytes that the ring has allocated. */
HASHRING_API size_t hashring_memory(const hashring *ring);
/* Warns of settings that are valid but probably unwanted. For warnings about uneven shares, which
 * must be measured, see hashring_stats_new. */
HASHRING_API void hashring_check(const hashring *ring, hashring_warn_fn *warn, void *context);

/* ---- Schemes --------------------------------------------------------------------------------- */

typedef enum hashring_ability {
    HASHRING_FRACTIONAL_WEIGHTS = 1 << 0,
    HASHRING_DRAINING = 1 << 1, /* a node of weight 0 stays a member and owns nothing */
    HASHRING_ZONES = 1 << 2, /* every node has a zone or none does, and copies avoid sharing one */
    HASHRING_FAILOVER = 1 << 3,      /* a failed node's keys pass to the next in their order */
    HASHRING_ARCS = 1 << 4,          /* shares are exact; without arcs they are sampled */
    HASHRING_REBALANCING = 1 << 5,   /* hashring_rebalance */
    HASHRING_SPLITTING = 1 << 6,     /* hashring_split_ranges */
    HASHRING_LOCAL_EDITS = 1 << 7,   /* adding or removing a node does not rebuild the ring */
    HASHRING_NUMBERED_NODES = 1 << 8 /* keys follow a node's place in the list, not its name */
} hashring_ability;

typedef struct hashring_scheme {
    const char *name;
    const char *summary;
    bool listed_ownership; /* the ring file must list each node's tokens or partitions */
    uint32_t abilities;    /* hashring_ability bits, under the default options */
    /* The optional fields of a ring file, and of its nodes, that it takes: "replicas", "pins",
     * "weight", "tokens" and so on. Ends with NULL. Every scheme takes "address". */
    const char *const *fields;
} hashring_scheme;

/* NULL past the last. */
HASHRING_API const hashring_scheme *hashring_scheme_at(size_t index);
/* NULL for an unknown name. A NULL name is the default scheme's. */
HASHRING_API const hashring_scheme *hashring_find_scheme(const char *name);
/* Whether it is among the scheme's `fields`. */
HASHRING_API bool hashring_scheme_takes(const hashring_scheme *scheme, const char *field);
/* Whether this ring has the ability. It may lack one that its scheme has, because of an option. */
HASHRING_API bool hashring_can(const hashring *ring, hashring_ability ability);

typedef struct hashring_server_name {
    char name[HASHRING_MAX_NAME_BYTES + 8];
    char address[HASHRING_MAX_NAME_BYTES + 8]; /* empty when it is the name */
    uint64_t reserved[2];
} hashring_server_name;

/* Gives the node name that the scheme's peer would hash for a server at "host:port" or a socket
 * path. For example, twemproxy drops ":11211". */
HASHRING_API hashring_status hashring_name_server(const char *scheme, const char *server,
                                                  hashring_server_name *result,
                                                  hashring_error *error);

/* ---- Lookups --------------------------------------------------------------------------------- */

/* NULL when no node owns the key: an empty ring, an unassigned slot, a riak key with no bucket. */
HASHRING_HOT const hashring_node *hashring_get_node(const hashring *ring, const void *key,
                                                    size_t length);
/* The same for a batch. This and hashring_get_replica_lists may use 24 KiB of stack. */
HASHRING_API void hashring_get_nodes(const hashring *ring, const hashring_key *keys, size_t count,
                                     const hashring_node *nodes[]);

/* Writes the key's preference list, primary first, and returns its length. `ring` and `custom` give
 * `count` nodes if they have that many. Other schemes give at most hashring_copies. May use 17 KiB
 * of stack. */
HASHRING_HOT size_t hashring_get_replicas(const hashring *ring, const void *key, size_t length,
                                          const hashring_node *nodes[], size_t count);
/* The lists of many keys: `width` entries of `nodes` for each, padded with NULL. */
HASHRING_API void hashring_get_replica_lists(const hashring *ring, const hashring_key *keys,
                                             size_t count, const hashring_node *nodes[],
                                             size_t width);

/* A walk gives a key's nodes one at a time, so that you can pass over those that are down. The
 * key's replicas come first, and then every other node that owns anything. You can reuse a walk for
 * any number of keys, and only hashring_walk_new allocates. Under pymemcache's `rendezvous`, the
 * order after the first node depends only on a key's first 1,024 bytes. */
typedef struct hashring_walk hashring_walk;
HASHRING_API hashring_walk *hashring_walk_new(const hashring *ring, hashring_error *error);
HASHRING_API void hashring_walk_start(hashring_walk *walk, const void *key, size_t length);
/* NULL at the end. */
HASHRING_API const hashring_node *hashring_walk_next(hashring_walk *walk);
HASHRING_API void hashring_walk_free(hashring_walk *walk);

typedef bool hashring_down_fn(void *context, const hashring_node *node);

typedef struct hashring_live_node {
    const hashring_node *node;
    const hashring_node *stands_in_for; /* NULL for one of the key's own nodes */
} hashring_live_node;

/* Like hashring_get_replicas, but each node that is down is replaced by a stand-in, while there are
 * nodes to spare. Returns the length of the list.
 *
 * `ring` and `custom` give the list that you would get by removing the nodes that are down. Other
 * schemes give the key's own nodes that are up, and then the stand-ins if they have
 * HASHRING_FAILOVER. `dalli` and `haproxy` lack that ability, but give the stand-in that the real
 * program would.
 *
 * `is_down` may be asked about any node, and more than once. If it is NULL, every node is up. All
 * `count` entries of `list` may be overwritten. May use 18 KiB of stack. */
HASHRING_API size_t hashring_get_live_replicas(const hashring *ring, const void *key, size_t length,
                                               hashring_down_fn *is_down, void *context,
                                               hashring_live_node list[], size_t count);

/* A place on the ring in the scheme's own units: a hash, token, slot, partition or residue. It is
 * high * 2^64 + low, in two's complement if `is_signed`. */
typedef struct hashring_position {
    uint64_t high, low;
    bool is_signed;
} hashring_position;

#define HASHRING_POSITION_TEXT_SIZE 41
/* Writes it in decimal and returns `text`. */
HASHRING_API char *hashring_position_text(hashring_position position,
                                          char text[HASHRING_POSITION_TEXT_SIZE]);

/* These split a lookup in two, so that you can store a key's position, or hash it once for several
 * rings. They ignore pins. A position outside the scheme's range has no node, and a key that the
 * scheme refuses gets such a position.
 *
 * A residue, a riak partition or the number of a range carries over only to a ring that has as many
 * of them. pymemcache's `rendezvous` has no real positions. It gives the owner's index in order of
 * name, and a walk from there is not the key's walk. */
HASHRING_API hashring_position hashring_get_position(const hashring *ring, const void *key,
                                                     size_t length);
HASHRING_API const hashring_node *hashring_get_node_by_position(const hashring *ring,
                                                                hashring_position position);
HASHRING_API size_t hashring_get_replicas_by_position(const hashring *ring,
                                                      hashring_position position,
                                                      const hashring_node *nodes[], size_t count);
HASHRING_API void hashring_walk_start_by_position(hashring_walk *walk, hashring_position position);

/* The same lookups from a uniform 64-bit hash of your own. In `ring`, `balanced` and `modulo`, the
 * XXH3-64 of a key (or of its hash tag) gives that key's nodes. Other schemes use the hash's top
 * bits. */
HASHRING_HOT const hashring_node *hashring_get_node_by_hash(const hashring *ring, uint64_t hash);
HASHRING_API size_t hashring_get_replicas_by_hash(const hashring *ring, uint64_t hash,
                                                  const hashring_node *nodes[], size_t count);
HASHRING_API void hashring_walk_start_by_hash(hashring_walk *walk, uint64_t hash);

typedef struct hashring_arc {
    /* The positions (start, end]. It wraps past the top when start > end, and is the whole ring
     * when they are equal. */
    hashring_position start, end;
    /* `range` has the keys [start_key, end_key) instead; end_key.data is NULL for no end. */
    hashring_key start_key, end_key;
    double share; /* of all keys */
    /* Who holds the copies, primary first; none if it is unassigned. In a move these are the old
     * ring's holders, any of which can send the copy if `from` is down. */
    const hashring_node *const *nodes;
    size_t node_count;
    /* hashring_moves_new: `from` (of the old ring; NULL if unassigned) sends a copy to `to`. */
    const hashring_node *from, *to;
    /* Where positions are numbered slots, partitions or residues, how many there are; or else 0. */
    uint32_t unit_count;
} hashring_arc;

/* Finds the widest arc around a position in which the first `count` replicas stay the same. It
 * writes those replicas to `nodes`, and points the arc at them. It takes time in proportion to the
 * arc's points or partitions. It returns false if the position is out of range, `count` is 0, or
 * the ring is empty or has no arcs.
 *
 * If `count` is hashring_copies, the arc is one of those that hashring_arcs_new lists. The
 * exception is a hash that cannot reach the whole ring. */
HASHRING_API bool hashring_get_arc(const hashring *ring, hashring_position position,
                                   hashring_arc *arc, const hashring_node *nodes[], size_t count);

typedef struct hashring_choice {
    const hashring_node *node;
    const char *reason;
} hashring_choice;

typedef struct hashring_explanation {
    hashring_key hashed; /* the part of the caller's key that counts */
    const char *hash;    /* NULL for `range` */
    const char *unit;    /* "position", "token", "slot", "partition", "residue" or "range" */
    hashring_position position;
    bool has_token; /* the point that the key met */
    hashring_position token;
    bool has_partition; /* balanced */
    uint32_t partition;
    hashring_key start; /* range: where the key's range starts */
    const hashring_choice *choices;
    size_t choice_count; /* 0 when no node owns the key */
} hashring_explanation;

/* Why a key goes where it does. Fails for a key that the scheme refuses. */
HASHRING_API hashring_explanation *hashring_explain(const hashring *ring, const void *key,
                                                    size_t length, hashring_error *error);
HASHRING_API void hashring_explanation_free(hashring_explanation *explanation);

/* ---- Pins: single keys sent to a chosen node, in ring, custom, balanced, modulo and range ---- */

/* Pinning a pinned key moves the pin. A node with pins cannot be removed or drained. */
HASHRING_API hashring_status hashring_pin(hashring *ring, const void *key, size_t length,
                                          const char *name, hashring_error *error);
HASHRING_API hashring_status hashring_unpin(hashring *ring, const void *key, size_t length,
                                            hashring_error *error);
HASHRING_API size_t hashring_pin_count(const hashring *ring);

typedef void hashring_pin_fn(void *context, hashring_key key, const hashring_node *node);
/* In no particular order. */
HASHRING_API void hashring_each_pin(const hashring *ring, hashring_pin_fn *visit, void *context);

/* ---- Transitions: changing a ring while its data is in use ----------------------------------- */

/* A replicated store goes through OLD, BOTH_OLD, BOTH_NEW and NEW, and copies its data in BOTH_OLD.
 * A store with one copy goes through OLD, COPY, HOLD and NEW. Neighbouring phases are safe
 * together, but no client may get two phases ahead of another. */
typedef enum hashring_phase {
    HASHRING_OLD,      /* only the old ring is used */
    HASHRING_BOTH_OLD, /* writes need a quorum in each ring; reads go to the old one */
    HASHRING_BOTH_NEW, /* the same, but reads go to the new */
    HASHRING_COPY,     /* like OLD, while the keys that move are copied */
    HASHRING_HOLD,     /* requests for keys that move wait */
    HASHRING_NEW       /* only the new ring is used */
} hashring_phase;

/* "old", "both-old", "both-new", "copy", "hold" or "new"; NULL for any other value. */
HASHRING_API const char *hashring_phase_name(hashring_phase phase);

typedef struct hashring_transition {
    const hashring *before, *after;
    hashring_phase phase;
    uint64_t generation; /* from a hashring_shared: rises with everything that is published */
    uint64_t reserved[2];
} hashring_transition;

#define HASHRING_MAX_ROUTE_COPIES 32 /* from each ring, in one route */

/* Where one request goes. It points into itself, so do not copy it. */
typedef struct hashring_route {
    const hashring_node *const *reads; /* one of the two lists below */
    size_t read_count;
    size_t old_count, new_count; /* of old_writes and new_writes; 0 for a ring not written */
    bool wait;                   /* the key is held, and so the counts are 0 */
    const hashring_node *old_writes[HASHRING_MAX_ROUTE_COPIES];
    const hashring_node *new_writes[HASHRING_MAX_ROUTE_COPIES];
} hashring_route;

/* Says where to read and write a key in the transition's phase. In HOLD, `wait` is set if the two
 * rings give the key different addresses, or if it has no node. */
HASHRING_API void hashring_get_route(const hashring_transition *transition, const void *key,
                                     size_t length, hashring_route *route);

/* ==== The core ends here. The rest is in libhashring alone. */

/* ---- Ring files and importers ---------------------------------------------------------------- */

typedef struct hashring_read_options {
    const char *name; /* of the file, for messages */
    /* NULL for a ring file. To import a peer's file, give its format as `hashring import` names it,
     * such as "twemproxy" or "nginx". Importers never resolve a host name or copy a password. */
    const char *format;
    const char *pool;  /* which pool, upstream or cluster, when the file has several */
    uint32_t replicas; /* cassandra needs this or `datacenters`, which its listing lacks */
    const hashring_datacenter *datacenters;
    size_t datacenter_count;
    bool rebalance;  /* rebalance while loading, so the assignment may be missing or partial */
    double max_move; /* as in hashring_change */
    hashring_warn_fn *warn; /* for what an importer notices */
    void *context;
    /* An importer refuses any setting of the pool that it does not know, since that could affect
     * placement. List here the settings that it should pass over. */
    const char *const *ignore;
    size_t ignore_count;
    /* For redis-cluster, whose listing has no weights: an earlier ring to copy them from. */
    const hashring *weights_from;
    uint64_t reserved[1];
} hashring_read_options;

/* From a path, a stream or memory. `options` may be NULL. */
HASHRING_API hashring *hashring_load(const char *path, hashring_error *error);
HASHRING_API hashring *hashring_read(FILE *stream, const hashring_read_options *options,
                                     hashring_error *error);
HASHRING_API hashring *hashring_parse(const char *text, size_t length,
                                      const hashring_read_options *options, hashring_error *error);

/* Replaces the file atomically. A ring that owns no key is refused, as it would not load. */
HASHRING_API hashring_status hashring_save(const hashring *ring, const char *path,
                                           hashring_error *error);
/* The ring file as a string. */
HASHRING_API char *hashring_dump(const hashring *ring, hashring_error *error);
/* The same as JSON, for programs that have no YAML parser. It is a ring file too. */
HASHRING_API char *hashring_dump_json(const hashring *ring, hashring_error *error);
/* For the strings of hashring_dump and hashring_report. It is the library's own free(). */
HASHRING_API void hashring_string_free(char *string);

/* ---- Arcs, shares and plans ------------------------------------------------------------------ */

/* An iterator. Arcs come in order of their ends, and neighbours with the same nodes are merged. */
typedef struct hashring_arcs hashring_arcs;
/* HASHRING_UNSUPPORTED if the ring has none. */
HASHRING_API hashring_arcs *hashring_arcs_new(const hashring *ring, hashring_error *error);
/* Gives one arc for each copy that moves, so arcs overlap where several copies do. Fails with
 * HASHRING_UNSUPPORTED if either ring has no arcs, or if the rings have another hash, hash tag or
 * modulus and so cannot be compared. Pinned keys are not listed; hashring_plan has them. */
HASHRING_API hashring_arcs *hashring_moves_new(const hashring *before, const hashring *after,
                                               hashring_error *error);
/* NULL at the end. The arc lasts until the next call. */
HASHRING_API const hashring_arc *hashring_arcs_next(hashring_arcs *arcs);
HASHRING_API void hashring_arcs_free(hashring_arcs *arcs);

typedef enum hashring_method {
    HASHRING_EXACT,
    HASHRING_SAMPLED, /* on generated keys, for lack of arcs that can be compared */
    HASHRING_GIVEN_KEYS
} hashring_method;

#define HASHRING_MAX_HEIRS 5

typedef struct hashring_heir {
    const hashring_node *node;
    double fraction; /* of the failed node's copies; for partitions, of its primary ones */
} hashring_heir;

/* Every `share` is a fraction of all stored copies. */
typedef struct hashring_node_stats {
    const hashring_node *node;
    size_t points; /* or partitions, residues or ranges */
    double share, fair_share;
    double primary_share; /* of all primary copies */
    /* Its heirs are the nodes that gain its copies when it is removed. balanced and riak decide
     * that only when they rebalance, so there the heirs are the nodes that come next in its keys'
     * lists. In haproxy and dalli they are its stand-ins, for a sample of generated keys. */
    size_t heir_count;
    hashring_heir heirs[HASHRING_MAX_HEIRS]; /* those that take most, largest first */
} hashring_node_stats;

typedef struct hashring_zone_stats {
    const char *zone, *datacenter;
    size_t node_count;
    double share, fair_share, primary_share;
} hashring_zone_stats;

/* One datacenter alone. The shares of its nodes and zones are fractions of its own copies. */
typedef struct hashring_datacenter_stats {
    const char *name;
    size_t copies; /* of each key */
    double share;  /* of all copies */
    double peak_to_mean, low_to_mean, spread;
    const hashring_node_stats *nodes;
    size_t node_count;
    const hashring_zone_stats *zones;
    size_t zone_count;
} hashring_datacenter_stats;

typedef struct hashring_stats {
    double peak_to_mean, low_to_mean; /* the highest and lowest share / fair_share */
    double spread;                    /* the root-mean-square distance of the loads from 1 */
    double unowned;                   /* fraction of keys with no node */
    size_t collisions;                /* points whose token equals an earlier point's */
    uint64_t key_count;               /* 0 when measured exactly, from arcs */
    const hashring_node_stats *nodes; /* in file order */
    size_t node_count;
    const hashring_zone_stats *zones;
    size_t zone_count;
    const char *const *warnings;
    size_t warning_count;
    hashring_method method;
    const hashring_datacenter_stats *datacenters; /* if the ring's copies are given by datacenter */
    size_t datacenter_count;
} hashring_stats;

/* Measures the ring on `keys`. If that is NULL, the result is exact, or sampled for a ring that has
 * no arcs. */
HASHRING_API hashring_stats *
hashring_stats_new(const hashring *ring, const hashring_key_source *keys, hashring_error *error);
HASHRING_API void hashring_stats_free(hashring_stats *stats);

typedef struct hashring_transfer {
    const hashring_node *from; /* of the old ring; NULL for keys that had no owner */
    const hashring_node *to;   /* of the new ring */
    double share;
    bool between_unchanged;
} hashring_transfer;

typedef struct hashring_node_plan {
    const char *name;
    const hashring_node *before, *after; /* NULL when added, or removed */
    bool changed;     /* added, removed, or given another weight, zone, state, tokens or starts */
    bool readdressed; /* its address differs (in redis-cluster, so does its name) */
    double share_before, share_after;
} hashring_node_plan;

typedef struct hashring_pin_move {
    hashring_key key;
    const hashring_node *from, *to;
} hashring_pin_move;

/* One datacenter alone. `moved` and the shares of its nodes are fractions of its own copies. */
typedef struct hashring_datacenter_plan {
    const char *name;
    double moved;                                   /* copies that land on its nodes */
    double share_before, share_after;               /* of all copies */
    double peak_to_mean_before, peak_to_mean_after; /* 0 while it has no copies */
    const hashring_node_plan *nodes;
    size_t node_count;
} hashring_datacenter_plan;

/* What a node sends and receives, in bytes, estimated from the old ring's `bytes`. */
typedef struct hashring_stream {
    const char *name;
    double sent, received;
} hashring_stream;

/* The four figures and each transfer's share are fractions of the new ring's copies. */
typedef struct hashring_plan {
    double moved;             /* copies that land on a node that did not hold them */
    double minimum;           /* the least that could move to reach the new shares */
    double ideal;             /* the same if both rings were perfectly fair */
    double between_unchanged; /* the part of `moved` between nodes that did not change */
    hashring_method method;
    uint64_t key_count, moved_key_count; /* 0 when exact */
    const hashring_transfer *transfers;  /* all of them, largest first */
    size_t transfer_count;
    const hashring_node_plan *nodes; /* the old ring's, then the added ones */
    size_t node_count;
    const hashring_pin_move *pin_moves; /* copies of keys that either ring pins, by key */
    size_t pin_move_count;
    const char *const *warnings;
    size_t warning_count;
    const hashring_datacenter_plan *datacenters; /* if the new ring's copies are given that way */
    size_t datacenter_count;
    double moved_bytes;             /* 0 if no node of the old ring has `bytes` */
    const hashring_stream *streams; /* of the nodes that send or receive any, largest first */
    size_t stream_count;
    double peak_to_mean_before, peak_to_mean_after; /* as in hashring_stats */
    double orphaned; /* the fraction of keys that had an owner and have none; not in `moved` */
} hashring_plan;

typedef struct hashring_plan_options {
    const hashring_key_source *keys; /* measure these instead of arcs */
    /* Called for each copy of one of `keys` that moves. */
    void (*moved)(void *context, hashring_key key, const hashring_node *from,
                  const hashring_node *to);
    void *context;
    uint64_t reserved[4];
} hashring_plan_options;

/* `options` may be NULL. */
HASHRING_API hashring_plan *hashring_plan_new(const hashring *before, const hashring *after,
                                              const hashring_plan_options *options,
                                              hashring_error *error);
HASHRING_API void hashring_plan_free(hashring_plan *plan);

/* One self-contained HTML page on a ring or, if `after` is not NULL, on a change: as a string, or
 * written atomically. */
HASHRING_API char *hashring_report(const hashring *ring, const hashring *after,
                                   hashring_error *error);
HASHRING_API hashring_status hashring_save_report(const hashring *ring, const hashring *after,
                                                  const char *path, hashring_error *error);
/* Like hashring_report, but the page shows a name for each ring, such as that of its file. Either
 * name may be NULL. */
HASHRING_API char *hashring_named_report(const hashring *ring, const char *name,
                                         const hashring *after, const char *after_name,
                                         hashring_error *error);

/* ---- Changing a ring under running threads ---------------------------------------------------
 *
 * Each thread has its own reader. It acquires the ring before its lookups and releases it after
 * them, and neither call takes a lock or waits. A plain ring is published as a transition whose two
 * rings are the same. A replaced ring is freed by the first publish or collect that finds no reader
 * holding it.
 *
 * Thread exit: a reader is not tied to its thread. One that is never freed keeps at most one old
 * ring alive until hashring_shared_free.
 * Fork: the child gets its own copy, and the forking thread's reader works in it. Rings that other
 * threads held stay allocated there. If another thread could have been inside one of the
 * hashring_shared_ calls or hashring_reader_new, the child must not make those calls.
 */
typedef struct hashring_shared hashring_shared;
typedef struct hashring_reader hashring_reader;

/* On success these take over `*ring` and set your pointer to NULL, so that you cannot change or
 * free the ring under its readers. Any thread may publish, and publishers wait only for each other.
 *
 * Publishing a clone fails with HASHRING_STALE if another ring was published after the clone was
 * made, since it would undo that change. Free the clone and start again. A ring that is not a
 * clone, such as one from a file, replaces whatever is there. */
HASHRING_API hashring_shared *hashring_shared_new(hashring **ring, hashring_error *error);
HASHRING_API hashring_status hashring_shared_publish(hashring_shared *shared, hashring **ring,
                                                     hashring_error *error);
/* Publishes a phase, and takes over the rings that you give. A NULL `before` keeps the old ring,
 * and a NULL `after` keeps the new one. So give `after` to begin a change, and neither for its
 * later phases. In HASHRING_NEW, the new ring takes the place of the old one too. */
HASHRING_API hashring_status hashring_shared_publish_transition(hashring_shared *shared,
                                                                hashring **before, hashring **after,
                                                                hashring_phase phase,
                                                                hashring_error *error);
/* A private copy of the ring that reads go to, for you to change and publish. */
HASHRING_API hashring *hashring_shared_clone(hashring_shared *shared, hashring_error *error);
/* Frees the replaced rings that no reader holds. Returns how many earlier generations readers still
 * hold. When that is 0, no request uses an earlier phase, and you can destroy the user_data of
 * removed nodes. */
HASHRING_API size_t hashring_shared_collect(hashring_shared *shared);
/* Frees its rings and remaining readers too. No thread may be using any of them. */
HASHRING_API void hashring_shared_free(hashring_shared *shared);

HASHRING_API hashring_reader *hashring_reader_new(hashring_shared *shared, hashring_error *error);
/* The current ring; it and its nodes stay valid until the matching release. Calls nest, and the
 * inner ones give the same ring. A release with nothing held does nothing. */
HASHRING_HOT const hashring *hashring_reader_acquire(hashring_reader *reader);
/* The same, but gives both rings and the phase. */
HASHRING_API const hashring_transition *hashring_reader_acquire_transition(hashring_reader *reader);
/* Acquires the transition, and fills in the route for a key. If the key is in a hold, it first
 * waits up to `timeout` seconds for another phase. It returns NULL if the time runs out, and then
 * there is nothing to release. A reader that has already acquired a ring does not wait, because
 * that would keep the phase from ending. */
HASHRING_HOT const hashring_transition *hashring_reader_route(hashring_reader *reader,
                                                              const void *key, size_t length,
                                                              double timeout,
                                                              hashring_route *route);
/* The same for a request with several keys, which gets a route for each. Give no keys for a request
 * that may touch any of them; it waits in every hold. */
HASHRING_API const hashring_transition *hashring_reader_route_keys(hashring_reader *reader,
                                                                   const hashring_key *keys,
                                                                   size_t count, double timeout,
                                                                   hashring_route routes[]);
/* Lends you a walk for a ring that the reader has acquired, so that a request need not allocate
 * one. It lasts until the next such call or the release. Do not free it. */
HASHRING_API hashring_walk *hashring_reader_walk(hashring_reader *reader, const hashring *ring);
HASHRING_HOT void hashring_reader_release(hashring_reader *reader);
HASHRING_API void hashring_reader_free(hashring_reader *reader);

/* ---- Bounded loads ---------------------------------------------------------------------------
 *
 * A key goes to the first node in its walk that is up and has fewer requests in flight than
 * ceil(factor * its share of the live weight * all requests in flight, this one included). A
 * request is in flight from the call that acquires it until the call that releases it returns.
 *
 * Every call but hashring_bounded_free is thread-safe, and requests do not wait for each other.
 * Acquiring takes a lock only if it overlaps a change of the ring or of a down mark. Releasing
 * takes one only to free a replaced ring. When calls overlap, these things hold:
 * - An acquire reads the total and the shares at one moment during the call. The total counts every
 *   lease that is held throughout the call, and may leave out others.
 * - A node is chosen only if its load is under the bound at that instant.
 * - A node that has just gained room may be passed over, but no request is refused because the
 *   nodes are full.
 */
typedef struct hashring_bounded hashring_bounded;

typedef struct hashring_lease {
    const hashring_node *node; /* valid until released, whatever happens to the ring */
    void *reserved[3];
} hashring_lease;

/* Copies the ring. `factor` is at least 1; 0 means 1.25. HASHRING_UNSUPPORTED for a ring that
 * lacks HASHRING_FAILOVER. */
HASHRING_API hashring_bounded *hashring_bounded_new(const hashring *ring, double factor,
                                                    hashring_error *error);
/* Copies the ring. Nodes keep their loads and down marks, by name. A removed node loses its mark,
 * but its leases stay valid and count until they are released. */
HASHRING_API hashring_status hashring_bounded_set_ring(hashring_bounded *bounded,
                                                       const hashring *ring, hashring_error *error);
HASHRING_API hashring_status hashring_bounded_set_down(hashring_bounded *bounded, const char *name,
                                                       bool down, hashring_error *error);
/* Returns lease->node, which is NULL when no node that is up can take the key. May use 24 KiB of
 * stack, and a retry one more bit for each node. */
HASHRING_API const hashring_node *hashring_bounded_acquire(hashring_bounded *bounded,
                                                           const void *key, size_t length,
                                                           hashring_lease *lease);
/* For a retry: the same, but the nodes named in `tried` count as down for this call. Unknown names
 * are ignored. */
HASHRING_API const hashring_node *hashring_bounded_acquire_untried(hashring_bounded *bounded,
                                                                   const void *key, size_t length,
                                                                   const char *const tried[],
                                                                   size_t tried_count,
                                                                   hashring_lease *lease);
/* Empties the lease, so releasing it again does nothing. */
HASHRING_API void hashring_bounded_release(hashring_bounded *bounded, hashring_lease *lease);
/* Requests in flight on a node, or on all of them if `name` is NULL. */
HASHRING_API uint64_t hashring_bounded_load(hashring_bounded *bounded, const char *name);
/* Ends all leases. */
HASHRING_API void hashring_bounded_free(hashring_bounded *bounded);

#ifdef __cplusplus
}
#endif

#endif
