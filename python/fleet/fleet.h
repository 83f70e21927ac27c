// What the files of hashring._fleet share. It is an extension of its own, so that the package
// neither needs nor loads jansson and libcurl without it. Rings pass between the two as text.
//
//     Fleet ──▶ follower ──▶ readers ◀── Route, until its request ends
//       └─────▶ state ◀──────────────────┘
//
// The follower's thread never takes the GIL, so no thread can delay it or deadlock with it.
// On a free-threaded build, hrpy_fleet_lock guards whatever here can change and is not atomic.
#ifndef HRPY_FLEET_H
#define HRPY_FLEET_H

#include "../binding.h"

#include <hashring-fleet.h>
#include <stdatomic.h>

extern PyTypeObject *hrpy_fleet_type, *hrpy_route_type, *hrpy_routes_type, *hrpy_node_type;
extern PyType_Spec hrpy_fleet_spec, hrpy_route_spec, hrpy_routes_spec;
extern PyStructSequence_Desc hrpy_node_description;
extern pthread_mutex_t hrpy_fleet_lock;

// ---- messages.c

typedef struct hrpy_warning hrpy_warning;
typedef _Atomic(hrpy_warning *) hrpy_warnings;

extern PyObject *hrpy_conflict_error;
PyObject *hrpy_raise_for_pool(const hashring_error *error);
// To the logger, or to stderr once Python has stopped. It never fails.
void hrpy_log(const char *message);
// Needs no GIL. The context is a hrpy_warnings.
hashring_warn_fn hrpy_queue_warning;
void hrpy_log_warnings(hrpy_warnings *queue);

// ---- state.c

enum { HRPY_OLD, HRPY_NEW, HRPY_SIDES };

// The objects that the routes of one generation share.
typedef struct {
    HRPY_ATOMIC size_t users;
    unsigned forks; // hrpy_forks when it was made; generations start again in a child
    uint64_t generation;
    hashring_phase phase;
    PyObject *nodes[HRPY_SIDES]; // tuples of Node, by index; empty for a ring that is not written
    PyObject *HRPY_ATOMIC rings[HRPY_SIDES],
        *HRPY_ATOMIC nodes_by_name; // made when first asked for
} hrpy_state;

static inline const hashring *hrpy_ring_at(const hashring_transition *transition, size_t side) {
    return side == HRPY_OLD ? transition->before : transition->after;
}

hrpy_state *hrpy_state_new(const hashring_transition *transition);
void hrpy_state_release(hrpy_state *state);
// A ConsistentHashRing that the caller may change, or None if that ring is not written.
PyObject *hrpy_state_ring(hrpy_state *state, const hashring_transition *transition, size_t side);
PyObject *hrpy_state_nodes_by_name(hrpy_state *state);
PyObject *hrpy_ring_text(const hashring *ring);
// A copy, as a ConsistentHashRing.
PyObject *hrpy_ring_object(const hashring *ring);

// ---- follower.c

// It pins one state while it has users. Requests share a pool of these, as tasks share a thread.
typedef struct hrpy_reader {
    hashring_fleet_reader *handle;
    const hashring_transition *transition;
    struct hrpy_fleet *fleet; // a reference, while it has users
    HRPY_ATOMIC size_t users;
    HRPY_ATOMIC unsigned long thread; // that runs the request; 0 until it has a transition
    unsigned forks;
    struct hrpy_reader *next, *next_idle;
} hrpy_reader;

// Not part of the Fleet, since it may have to be closed after Python has freed its heap.
typedef struct hrpy_follower {
    hashring_fleet *handle; // NULL once it has left
    bool is_closed, is_closed_by_exit;
    unsigned forks; // hrpy_forks when the readers were made
    hrpy_reader *readers, *idle;
    size_t busy_count;
    hrpy_warnings warnings;
    struct hrpy_follower *next;
} hrpy_follower;

typedef struct hrpy_fleet {
    PyObject base;
    hrpy_follower *follower;
    hrpy_state *state; // the latest that a request has seen
} hrpy_fleet;

typedef struct {
    const hashring_key *keys;
    size_t count;
    double timeout;
    hashring_route *routes; // the results
} hrpy_request;

extern unsigned hrpy_forks;
bool hrpy_watch_forks_and_exit(void);
bool hrpy_start_following(hrpy_fleet *fleet, const char *url, hashring_follow_options options);
// Leaves the pool once no request is in flight.
void hrpy_close(hrpy_fleet *fleet);
void hrpy_free_follower(hrpy_fleet *fleet);
// Routes the request, after waiting out a hold. The caller is a user of the reader.
hrpy_reader *hrpy_begin_request(hrpy_fleet *fleet, const hrpy_request *request);
void hrpy_release_reader(hrpy_reader *reader);

// ---- route.c: each result is a user of the reader and of the state

// For NULL, a route to every node.
PyObject *hrpy_route_new(hrpy_reader *reader, hrpy_state *state, const hashring_route *found);
PyObject *hrpy_routes_new(hrpy_reader *reader, hrpy_state *state, const hrpy_request *request);

// ---- The module's functions

PyObject *hrpy_follow(PyObject *module, PyObject *args);  // fleet.c
PyObject *hrpy_fetch(PyObject *module, PyObject *args);   // publish.c
PyObject *hrpy_publish(PyObject *module, PyObject *args); // publish.c

#endif
