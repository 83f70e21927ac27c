// One pool in etcd, under /hashring/POOL/:
//
//     state                  see state.h
//     rings/DIGEST/N         a ring file, in pieces that never change
//     clients/NAME/PROCESS   "joining", or the last state that the client acknowledged
//
// The state changes only by a transaction which checks that it is unchanged and, unless it is safe
// not to, that every client's record equals it. So no client is two phases behind another.
#ifndef HR_POOL_H
#define HR_POOL_H

#include "base/memory.h"
#include "fleet/etcd.h"
#include "fleet/state.h"

#define HR_JOINING "joining"

typedef struct {
    hr_etcd *etcd;
    hr_url url;
    // The rest are optional.
    double patience; // seconds for which to try again while etcd does not answer
    hr_warner warner;
    bool (*is_cancelled)(void *context);
    void (*on_step)(void *context, const hr_state *state); // these two get the warner's context
} hr_pool;

// Close it even after a failure.
hashring_status hr_pool_open(hr_pool *pool, const char *url, hashring_error *error);
void hr_pool_close(hr_pool *pool);

typedef struct {
    char text[1000];
} hr_pool_key;

hr_pool_key hr_key_in(const hr_pool *pool, const char *format, ...) HR_PRINTF(2, 3);
// As hr_etcd_transact, with the pool's patience. `reply` may be NULL.
hashring_status hr_pool_transact(hr_pool *pool, json_t *request, bool large, json_t **reply,
                                 hashring_error *error);
// One operation, which it takes.
hashring_status hr_pool_do(hr_pool *pool, json_t *operation, hashring_error *error);

// ---- Reading

typedef struct {
    const char *name, *process; // the two parts of its key
    const char *text;
} hr_record;

typedef struct {
    hr_state state;
    // Why the state must not be used, unless its status is HASHRING_OK. It is HASHRING_NOT_FOUND if
    // nothing is published, and HASHRING_INVALID if the state is damaged or lost. It is
    // HASHRING_STALE if the state was written to another cluster, or a record is ahead of it.
    hashring_error fault;
    uint64_t cluster, revision; // etcd's id, and its revision of the state's key
    hr_record *records;         // in order of name
    size_t record_count;
    hr_arena arena;
} hr_snapshot;

// Reads the state, and the records of the clients called `name`: all for "", and none for NULL.
// Fails only if etcd does. Free the arena either way.
hashring_status hr_pool_read(hr_pool *pool, const char *name, hr_snapshot *snapshot,
                             hashring_error *error);
// Fails with HASHRING_STALE, and says that a client has a later state than etcd.
hashring_status hr_gone_back(const hr_pool *pool, hashring_error *error);
// Just the state, which must be usable.
hashring_status hr_pool_state(hr_pool *pool, hr_state *state, hashring_error *error);

// ---- Rings (rings.c)

// The caller frees text->bytes, even after a failure. HASHRING_STALE means that the pool has moved
// on to other rings.
hashring_status hr_pool_fetch(hr_pool *pool, hr_digest digest, hr_text *text,
                              hashring_error *error);
hashring_status hr_pool_store_text(hr_pool *pool, const char *text, hr_digest *digest,
                                   hashring_error *error);
hashring *hr_pool_parse(const hr_pool *pool, const hr_text *text, hashring_error *error);
hashring_status hr_pool_load(hr_pool *pool, hr_digest digest, hashring **ring,
                             hashring_error *error);
// Read the state first: a ring that no state names is deleted when the state's rings next change.
hashring_status hr_pool_store(hr_pool *pool, const hashring *ring, hr_digest *digest,
                              hashring_error *error);
// The digest that storing it would give.
hashring_status hr_digest_ring(const hashring *ring, hr_digest *digest, hashring_error *error);

// ---- Changing the state (steps.c)
//
// On success `*state` is the new state. HASHRING_STALE means that the state was no longer `*state`.
// After HASHRING_IO the change may have happened, or may yet, until the state changes otherwise.
// If a reply was lost, it may have happened before HASHRING_STALE too.

hashring_status hr_changed_meanwhile(const hr_pool *pool, hashring_error *error);

// Waits until every client has acknowledged the state. After `timeout` seconds it fails with
// HASHRING_LIMIT, and names those that have not.
hashring_status hr_pool_await(hr_pool *pool, const hr_state *state, double timeout,
                              hashring_error *error);
// A step forward, once every client has acknowledged `*state`.
hashring_status hr_pool_advance(hr_pool *pool, hr_state *state, hr_state next, double timeout,
                                hashring_error *error);
// One phase back, which waits for the clients unless it undoes the latest step.
hashring_status hr_pool_retreat(hr_pool *pool, hr_state *state, double timeout,
                                hashring_error *error);
// Changes the state without waiting for any client. `*state` is zero if there is none yet.
hashring_status hr_pool_switch(hr_pool *pool, hr_state *state, hr_state next,
                               hashring_error *error);
// Replaces the state, even a damaged one, unless it has changed since the snapshot.
hashring_status hr_pool_overwrite(hr_pool *pool, const hr_snapshot *snapshot, hr_state *next,
                                  hashring_error *error);

HR_INLINE hr_state hr_in_phase(hr_state state, hashring_phase phase) {
    state.phase = phase;
    return state;
}

// The first state of a change from the ring in use to another.
hr_state hr_change_to(const hr_state *state, hr_digest ring, hashring_phase phase);

#endif
