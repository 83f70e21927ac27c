// The marker: one key on every server, which names the migration and how far it has got.
#ifndef MIGRATE_MARKER_H
#define MIGRATE_MARKER_H

#include "fleet/url.h"
#include "migrate/names.h"

typedef struct server server;

// In rising order. A hidden CONFIG leaves it unknown whether a server is set to take snapshots.
typedef enum { NO_PERSISTENCE, UNKNOWN_PERSISTENCE, SNAPSHOTS, APPEND_ONLY } persistence;

typedef struct {
    uint64_t replicas;
    persistence persistence;
} durability;

durability higher_durability(durability one, durability other);

// One try at a migration. Each has a higher serial than any before it. A run stops when it meets
// the marker of a newer attempt, and is then said to be *fenced*.
typedef struct {
    char name[ATTEMPT_SIZE]; // the serial, a hyphen and a random part
    uint64_t serial;
    bool is_assumed; // the operator said that clients use the new ring, and nothing was copied
    // Under a pool, the serial of the pool's state that began the attempt. Otherwise 0.
    uint64_t etcd_serial;
    char etcd_pool[HR_LONGEST_POOL + 1];
} attempt;

typedef enum { NO_MARKER, V1_FORMAT, CURRENT_FORMAT, UNKNOWN_FORMAT } marker_format;

typedef struct {
    char *text; // "" for no marker; NULL if it could not be read
    marker_format format;
    attempt attempt;
    uint64_t fingerprints[2];
    migrate_phase phase;
    ring_side ring; // the one that clients must use
    durability durability;
    uint64_t cas; // memcached: the last CAS number before the commit, or 0
} marker;

typedef enum { STORED, NOT_STORED, MAYBE_STORED } write_outcome;

// Reads it into at->marker. Every later change to the server checks that it is still there.
bool marker_read(server *at);
// Whether it is for this run's rings and nodes; with `from` NEW, for the opposite direction.
bool marker_matches(const server *at, ring_side from);
// Whether the server's marker is of the latest attempt.
bool is_current_attempt(const server *at);
// A `copying` marker on a server that has neither restarted nor failed over since it was written.
// Clients start only after every marker is committed, so it proves that they use the old ring.
bool is_witness(const server *at);
// Whether some migration has ended, with the server in the ring that clients were left on.
bool is_left_in_use(const server *at);
// Whether the server is known to have received every copy of the pool's attempt. The receipt is a
// `committed` marker, which is written only after those copies.
bool has_receipt(const server *at);

// Writes the marker for the latest attempt. A `copying` marker that is written after the commit
// does not count as a witness.
write_outcome marker_write(server *at, migrate_phase phase);
// Fails unless the marker is still the one that this run knows.
bool marker_confirm(server *at);
// Logs what it means that the server has this marker instead, and returns false.
bool marker_differs(const server *at, const char *found);

#endif
