// A migration under clients that follow a pool in etcd. There the pool's state is the gate: it
// holds the clients, and its step to `new` is the commit. The markers only record that afterwards.
//
// A run puts its attempt in the state before it marks a server. So by the time that it touches an
// earlier run's copies, that run can no longer commit them.
#ifndef MIGRATE_GATE_H
#define MIGRATE_GATE_H

#include "fleet/pool.h"
#include "migrate/migrate.h"

struct migrate_gate {
    hr_pool etcd;
    hr_state state;       // as last read or written
    hr_digest digests[2]; // of the migration's two rings
    uint32_t hold_ms;
};

typedef struct pool pool;

typedef enum {
    GATE_PASSED,
    GATE_CALLED_OFF, // the clients went on with the old ring, and the run may try again
    GATE_FAILED
} gate_outcome;

// Reads the state again, and gives the ring that it puts the clients on; RING_IN_DOUBT if etcd does
// not say.
migrate_client_ring gate_read(pool *all);
// The same, from the state as last seen.
migrate_client_ring gate_ring(const pool *all);
// Warns of the clients that lag. False if the pool has no client at all.
bool gate_has_followers(pool *all);

// Gives the pool to the run's new attempt. An apply takes it to phase `copy`, and any other mode
// ends the change that is under way.
bool gate_claim(pool *all);
// Republishes `copy` and waits for every client, so that a silent one is found before anyone waits.
gate_outcome gate_call_roll(pool *all);
// Holds the moving keys, calls `sync` once no request for one is in flight, and commits. It leaves
// no hold behind, unless etcd is away. If the commit's fate is then unknown, the pool's
// `may_be_committed` stays set.
gate_outcome gate_hold_and_commit(pool *all, bool (*sync)(pool *all));
// After the commit: gives the clients a moment to take it up, and warns of those that do not.
void gate_await_release(pool *all);

#endif
