// The servers of both rings, and which of them owns a key. `pool` here is that set of servers. The
// ring in etcd is an `hr_pool`, which gate.h deals with.
#ifndef MIGRATE_POOL_H
#define MIGRATE_POOL_H

#include "migrate/changes.h"
#include "migrate/marker.h"
#include "migrate/stream.h"
#include "migrate/survey.h"

typedef struct protocol protocol;

typedef struct {
    uint64_t keys, bytes, byte_limit; // 0 for no limit
    uint64_t evictions;
    bool has_only_evicted; // memcached: it has evicted items, and has never been flushed
    durability durability;
    char replication_id[48]; // changes when the server restarts or another takes its place
} usage;

// One process, however many nodes name it.
struct server {
    pool *pool;
    size_t index;
    char *address;
    char *nodes[2]; // its names in each ring, as markers spell them; "" for none
    migrate_credentials credentials;

    pthread_mutex_t lock; // recursive; held for each exchange on `link`
    void *link;           // the protocol's
    double last_used, round_trip;
    atomic_bool connected, received_copies, lacks_sizes;
    usage at_start;

    marker marker;
    change_record changes;
    survey_findings found;
    key_list streams;                    // moving keys that can change without a report
    uint64_t stream_count, stream_bytes; // as forecast
    uint64_t sent;                       // how many of the outgoing keys may have been copied
    uint64_t removable;
    bool has_unlisted_seals; // another run of this attempt sealed keys after our scan
    key_list kept[KIND_COUNT];
};

struct pool {
    const migrate_options *options;
    run_log *log;
    const protocol *protocol;
    network net;
    uint64_t fingerprints[2];
    uint32_t database;
    bool has_database; // an option or a ring names it

    server **servers; // in an order that every run of the migration shares; ended by NULL
    size_t count, capacity;
    server **owners[2]; // by a node's index; NULL for one that owns nothing

    attempt attempt;
    _Atomic ring_side in_use; // the ring that decides which keys are strays
    // etcd has been asked to commit, so its clients may use the new ring before `in_use` says so.
    atomic_bool may_be_committed;
    bool surveyed;
    atomic_uint_fast64_t copied, sealed, removed;

    pthread_t pinger;
    pthread_mutex_t pinger_lock;
    pthread_cond_t pinger_wakes;
    bool is_pinging;
};

#define FOR_EACH_SERVER(at, all)                                                                   \
    for (server **at##_link = (all)->servers, *(at); ((at) = *at##_link); at##_link++)

// Connects to as many servers as it can. Close it even after a failure.
bool pool_open(pool *all, const migrate_options *options, run_log *log);
// The server with that address, which is added if no ring has it. No thread may be pinging.
server *pool_server_at(pool *all, const char *address);
bool pool_connect(server *at);
void pool_disconnect(pool *all);
void pool_close(pool *all);
// Whether the glob matches the address or the name. An address always matches itself, although the
// brackets of IPv6 are special in a glob.
bool glob_matches(const char *glob, const char *address, const char *name);

static inline bool is_in_ring(const server *at, ring_side side) {
    return at->nodes[side][0] != '\0';
}

// ---- report.c

// Lists a key to be reported as kept.
bool note_kept(server *at, hashring_key name, migrate_kind kind);
// KIND_NONE counts all.
uint64_t count_kept(const pool *all, migrate_kind kind);
// Reports each kept key, and counts them in the result.
void report_kept(pool *all, migrate_result *result);
// Disconnects, reports each server and kept key, and sets the result's counts.
void report_pool(pool *all, migrate_result *result);

// ---- rings.c

// Refuses rings between which keys cannot be moved, and chooses the database.
bool check_rings(pool *all);
// Sets a flag for each node that has, or may have, keys.
bool find_owning_nodes(const hashring *ring, bool owns[]);
// The server of a node of that ring; NULL for no node.
server *server_of(const pool *all, ring_side side, const hashring_node *node);
// The owners of at most BATCH_KEYS keys that are stored on `at`; NULL for none. A renamed key has
// the owner of the key that it was.
void route(const server *at, ring_side side, const hashring_key *names, size_t count,
           server *owners[]);

// ---- workers.c

// A server may be set to close a connection after one idle second.
#define PING_SECONDS 0.3

// For the length of the run, a thread keeps idle connections open and reports progress.
bool start_pinging(pool *all);
void stop_pinging(pool *all);
bool start_thread(run_log *log, pthread_t *thread, void *(*body)(void *), void *context);

// Runs the job on those servers at once. A job that fails halts the others, and has logged why.
bool on_servers(run_log *log, server *const list[], size_t count,
                bool (*job)(server *at, void *context), void *context);
// These do so on all servers, and then end the stage.
bool on_each_server(pool *all, bool (*job)(server *at));
bool on_each_server_with(pool *all, bool (*job)(server *at, void *context), void *context);

// How to cut a list of keys into pieces of work.
typedef struct {
    key_visitor *job;
    void *context;     // the server by default
    bool is_unpaced;   // it ignores the rate
    bool reads_values; // so slices are bounded in bytes, and keys without a size are measured
    size_t most_keys;  // BATCH_KEYS by default
} slicing;

bool in_slices(server *at, key_batch batch, const slicing *work);
bool list_in_slices(server *at, const key_list *list, const slicing *work);

#endif
