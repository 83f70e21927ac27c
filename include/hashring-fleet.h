/* hashring-fleet: one ring for many processes, kept in etcd.
 *
 * URLs       etcd://HOST:PORT[,HOST:PORT...]/POOL, or etcds:// for TLS. As for etcdctl, credentials
 *            come from ETCDCTL_CACERT, ETCDCTL_CERT, ETCDCTL_KEY, ETCDCTL_USER and
 *            ETCDCTL_PASSWORD.
 * Errors     As in hashring.h. HASHRING_IO means that etcd did not answer, HASHRING_NOT_FOUND that
 *            nothing is published there, and HASHRING_STALE that someone else changed the pool.
 * Globals    The first call loads libcurl, and registers a handler with pthread_atfork.
 */
#ifndef HASHRING_FLEET_H
#define HASHRING_FLEET_H

#include "hashring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether it begins with etcd:// or etcds://. */
HASHRING_API bool hashring_is_url(const char *text);
/* Loads the ring that the pool's reads go to now, without following the pool. */
HASHRING_API hashring *hashring_fleet_load(const char *url, hashring_error *error);

/* ---- Following -------------------------------------------------------------------------------
 *
 * A pool's state is its phase and its rings. A follower runs a thread that takes up each new state.
 * Once no request uses an older state, the thread acknowledges the new one in the follower's record
 * in etcd. A change waits for every record. While etcd is away, the follower keeps its last state.
 *
 * Fork: the child's first request registers it as a separate follower under the same name. Requests
 * wait for that, up to their timeouts. The readers go on working in the child, and the callbacks
 * run there too.
 */
typedef struct hashring_fleet hashring_fleet;
typedef struct hashring_fleet_reader hashring_fleet_reader;

/* The callbacks are optional, and run on the follower's thread. */
typedef struct hashring_follow_options {
    /* The host's name by default. Processes on one host may share a name. A new follower removes
     * the records of that name that dead processes or other hosts have left, since it replaces
     * them. */
    const char *name;
    double timeout; /* seconds to wait for the first state; 10 by default */
    /* Called for each ring before requests see it, so that you can set its nodes' user data. */
    void (*prepare)(void *context, hashring *ring);
    /* Called for each state before it is acknowledged. If it returns false, the state is not
     * acknowledged, and it is called again in a second. */
    bool (*on_change)(void *context, const hashring_transition *transition);
    hashring_warn_fn *warn;
    void *context;
    uint64_t reserved[4];
} hashring_follow_options;

/* Returns once the process is registered and has the current state. `options` may be NULL. */
HASHRING_API hashring_fleet *
hashring_follow(const char *url, const hashring_follow_options *options, hashring_error *error);
/* Removes the record, so call it before exec too. No request may be in flight, and the readers must
 * have been freed. */
HASHRING_API void hashring_fleet_free(hashring_fleet *fleet);

/* These work like the hashring_reader calls of the same names. A request is in flight from the call
 * that routes it until its release. */
HASHRING_API hashring_fleet_reader *hashring_fleet_reader_new(hashring_fleet *fleet,
                                                              hashring_error *error);
HASHRING_HOT const hashring_transition *hashring_fleet_route(hashring_fleet_reader *reader,
                                                             const void *key, size_t length,
                                                             double timeout, hashring_route *route);
HASHRING_API const hashring_transition *hashring_fleet_route_keys(hashring_fleet_reader *reader,
                                                                  const hashring_key *keys,
                                                                  size_t count, double timeout,
                                                                  hashring_route routes[]);
HASHRING_API hashring_walk *hashring_fleet_walk(hashring_fleet_reader *reader,
                                                const hashring *ring);
HASHRING_HOT void hashring_fleet_release(hashring_fleet_reader *reader);
HASHRING_API void hashring_fleet_reader_free(hashring_fleet_reader *reader);

/* ---- Publishing ------------------------------------------------------------------------------ */

/* A ring that places keys differently needs `cache` or `stream`. */
typedef struct hashring_publish_options {
    bool cache; /* misses are harmless, so switch at once and wait for nobody */
    /* Must copy the data that moves. It is called once every client writes to both rings. If it
     * returns false, the pool stays in that phase, and publishing the same ring again resumes the
     * change. */
    bool (*stream)(void *context, const hashring *before, const hashring *after);
    /* The ring that yours was made from. If the pool now has another, the call fails with
     * HASHRING_STALE, so that it does not undo someone else's change. */
    const hashring *replaces;
    double timeout; /* seconds to wait for the clients, or for etcd, at each step; 30 by default */
    hashring_warn_fn *warn; /* names the clients that keep it waiting */
    void *context;
    bool (*is_cancelled)(void *context); /* polled while waiting; true ends the wait as a timeout */
    uint64_t reserved[3];
} hashring_publish_options;

/* `options` may be NULL. */
HASHRING_API hashring_status hashring_publish(const char *url, const hashring *ring,
                                              const hashring_publish_options *options,
                                              hashring_error *error);

#ifdef __cplusplus
}
#endif

#endif
