// Where a migration stands, as the markers of all its servers tell it, and moving it on.
#ifndef MIGRATE_STATE_H
#define MIGRATE_STATE_H

#include "migrate/pool.h"

typedef struct {
    migrate_phase phase;             // UNMARKED if the latest markers are another migration's
    migrate_client_ring client_ring; // unknown if the markers alone do not tell
    bool has_witness;                // some marker proves that clients are still on the old ring
    const server *latest;            // whose marker outranks the others; NULL if there is none
    bool is_swapped;                 // that marker is for the opposite direction
} migration_state;

// Reads the servers that answer, even if others do not, since one commit tells which ring to use.
migration_state read_state(pool *all);
// Refuses markers that forbid this run, and applies `assumed` where it may settle a doubt.
bool accept_state(pool *all, migration_state *state);
// After a survey, for when the markers do not tell. It refuses if the data does not either.
bool settle_by_data(pool *all, migration_state *state);

// Marks every server under a new attempt. Earlier runs stop when they meet these markers.
bool begin_attempt(pool *all, migration_state *state, migrate_phase phase);
// After a failure. If another run has replaced a marker, it reads the state again. If none can be
// read, another run may have committed, and the client ring is in doubt.
bool is_still_latest(pool *all, migration_state *state);
// Writing the first server's marker is the commit. True if every server has stored it.
bool commit(pool *all, migration_state *state);
// For when etcd has committed. True if every server has stored it.
bool record_commit(pool *all, migration_state *state);
// After the commit: gives a receipt to each witness, and a marker to each server that has none.
bool complete_markers(pool *all, migration_state *state);
// Whether the server has a receipt, or will once the markers are complete.
bool deserves_receipt(const server *at);
bool mark_done(pool *all, migration_state *state);

#endif
