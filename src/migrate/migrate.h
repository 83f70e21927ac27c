// The engine that moves keys between Redis or memcached servers. It reports through callbacks, and
// never prints or exits. The caller must ignore SIGPIPE. phases.c has the procedure, and
// cluster/procedure.c the one for Redis Cluster.
#ifndef MIGRATE_H
#define MIGRATE_H

#include "hashring.h"

typedef enum { OLD, NEW } ring_side;

typedef enum {
    MODE_FORECAST,
    MODE_STATUS,
    MODE_APPLY,
    MODE_CLEANUP,
    MODE_ABORT,
    MODE_NONE
} migrate_mode;

typedef enum { UNMARKED, COPYING, COMMITTED, DONE } migrate_phase;
extern const char *const migrate_phase_names[];

// The ring that clients must use.
typedef enum { RING_UNKNOWN, RING_OLD, RING_NEW, RING_IN_DOUBT } migrate_client_ring;

// Why a value that no client can reach is kept.
typedef enum {
    KIND_NONE,
    KIND_OLD,   // sealed: unchanged since it was copied to its new owner
    KIND_EARLY, // found off its owner before the commit, with another value than the owner's
    KIND_LATE,  // the same after the commit
    KIND_COUNT
} migrate_kind;
extern const char *const migrate_kind_names[];

// What lies behind a problem, so that the caller can say what to do about it.
typedef enum {
    CAUSE_OTHER,
    CAUSE_UNREACHABLE, // or no longer a primary
    CAUSE_TIMEOUT,
    CAUSE_PROTOCOL, // the server does not answer as expected
    CAUSE_CERTIFICATE,
    CAUSE_CREDENTIALS,
    CAUSE_DATABASE,
    CAUSE_CLIENTS,
    CAUSE_STRAYS,
    CAUSE_OMITTED_SERVER,
    CAUSE_SUPERSEDED,
    CAUSE_V1_MARKER, // one that version 0.1.0 wrote
    CAUSE_OTHER_MIGRATION,
    CAUSE_SWAPPED,
    CAUSE_WRONG_PHASE,
    CAUSE_FENCED,
    CAUSE_NO_RECEIPT,
    CAUSE_NOT_DURABLE,
    CAUSE_NEEDS_POOL, // the markers are those of a pool in etcd that the run was not given
    CAUSE_ETCD,
    CAUSE_ETCD_BEHIND, // the markers or the clients, as after a restore
    CAUSE_LAGGING,     // a client of the pool
    CAUSE_HOLD_LIMIT,
    CAUSE_POOL_CHANGED,
    CAUSE_OTHER_CHANGE,
    CAUSE_OUTDATED_RING, // it was made from a ring that the pool no longer has
    CAUSE_BYPASSED,      // the pool went to the new ring, but not by this migration's commit
    CAUSE_UNHEALTHY,     // a Redis Cluster, as for the next four
    CAUSE_NOT_JOINED,
    CAUSE_OTHER_LAYOUT,   // its slots are neither as a ring has them, nor between the two
    CAUSE_OTHER_MOVE,     // has a slot open
    CAUSE_MIGRATE_FAILED, // one node cannot reach another, or not in time
    CAUSE_COUNT
} migrate_cause;

typedef struct {
    const char *nodes;           // a glob on names and addresses
    const char *user, *password; // either may be NULL
} migrate_credentials;

typedef struct {
    bool enabled, insecure;
    const char *cacert, *cacertdir; // with neither, the system's authorities
    const char *cert, *key;
    const char *sni; // also the name that certificates must have; by default, each server's host
} migrate_tls;

typedef struct migrate_gate migrate_gate; // gate.h

typedef struct {
    const hashring *rings[2];
    migrate_gate *gate;        // the pool in etcd that the clients follow, or NULL
    const char *ring_names[2]; // for messages
    migrate_mode mode;
    // Overrides, which act before the mode; MODE_NONE does nothing else. Not for a forecast or a
    // status, and the last two not for an apply.
    migrate_client_ring assumed;
    migrate_kind rescues, discards;
    bool dry_run; // of a cleanup

    // For migrate_cluster, which has a forecast, a status and an apply, and no overrides or hooks.
    bool is_cluster;
    bool memcached, best_effort, drops_strays;
    uint32_t max_ttl; // under best_effort
    bool has_database;
    uint32_t database;
    double rate; // keys a second; 0 for no limit
    double connect_timeout, timeout;
    const char *const *allowed_clients;     // globs, ended by NULL
    const migrate_credentials *credentials; // the first that matches counts
    size_t credential_count;
    migrate_tls tls;
} migrate_options;

typedef struct {
    const char *from, *to;
    uint64_t keys, bytes;
    uint64_t slots; // of a Redis Cluster
} migrate_transfer;

typedef struct {
    const char *server;
    hashring_key name; // a long one is cut short
    size_t name_length;
    uint64_t bytes;
} migrate_large_key;

typedef struct {
    uint64_t keys, moving_keys, moving_bytes, moving_slots;
    uint64_t strays; // keys that are not where the old ring puts them
    uint64_t copies; // the strays that an earlier attempt explains
    size_t server_count;
    const migrate_transfer *transfers;
    size_t transfer_count;
    const migrate_large_key *largest;
    size_t largest_count;
} migrate_forecast;

typedef struct {
    char id[24], address[128], name[128], command[48];
} migrate_client;

typedef struct {
    const char *address;
    bool in_ring[2];
    bool was_read;
    migrate_phase phase;
    bool has_receipt;
    uint64_t keys;
    uint64_t strays;    // if the result is `surveyed`
    uint64_t removable; // what a cleanup has proved to be copies
} migrate_server;

typedef struct {
    migrate_kind kind;
    const char *server;
    hashring_key key;
    hashring_key name; // what it is stored as; the key itself on memcached, and in a dry run
} migrate_kept_key;

// Returns whether it succeeded. If not, it points `problem` at a message.
typedef bool migrate_hook(void *context, const char **problem);

// Reports may come from any thread, but one at a time, and their arguments last until they return.
typedef struct {
    void *context;
    bool (*is_cancelled)(void *context); // asked often, by many threads at once

    void (*problem)(void *context, migrate_cause cause, const char *message);
    void (*warning)(void *context, const char *message);
    // `stage` is NULL when one has ended.
    void (*progress)(void *context, const char *stage, uint64_t done, uint64_t total,
                     double seconds);
    void (*forecast)(void *context, const migrate_forecast *forecast);
    // A client that blocks the commit, or would.
    void (*client)(void *context, const char *server, const migrate_client *client);
    // As the run ends: every server, and then every key that is kept.
    void (*server)(void *context, const migrate_server *server);
    void (*kept)(void *context, const migrate_kept_key *key);

    // Called on the caller's thread. With no `stop` and `start`, the clients are stopped already,
    // or follow the gate.
    migrate_hook *stop, *start, *restart_old;
} migrate_callbacks;

typedef enum {
    OUTCOME_OK,
    OUTCOME_FAILED,  // before changing anything
    OUTCOME_REFUSED, // by a check, before changing anything
    OUTCOME_ABORTED, // clients must use the old ring
    OUTCOME_NEEDS_ATTENTION
} migrate_outcome;

typedef struct {
    uint64_t moved, left;
    uint64_t open; // those of the ones left that are half moved
} migrate_slots;

typedef struct {
    migrate_outcome outcome;
    migrate_phase phase;
    migrate_client_ring client_ring;
    bool commit_is_unfinished; // some server has yet to store it, so no client was started
    bool committed;            // by this run
    bool left_stopped, surveyed;
    uint64_t copied, sealed, removed, kept[KIND_COUNT];
    // The outage, as measured by an apply and as estimated by a forecast. 0 where there is none.
    double outage_seconds, estimated_outage_seconds;
    double seal_seconds, seconds;
    migrate_slots slots; // of a Redis Cluster, whose phase is UNMARKED if they are unknown
} migrate_result;

// Asks the servers, since `redis-cluster` rings can also place keys on servers that stand alone.
bool is_redis_cluster(const migrate_options *options, bool if_unknown);
migrate_result migrate_cluster(const migrate_options *options, const migrate_callbacks *callbacks);
migrate_result migrate(const migrate_options *options, const migrate_callbacks *callbacks);

#endif
