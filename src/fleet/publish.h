// What an operator does to a pool.
#ifndef HR_PUBLISH_H
#define HR_PUBLISH_H

#include "fleet/pool.h"
#include "hashring-fleet.h"

// As hashring_publish. In place of `replaces` it has `origins`: NULL, or a text with the digests of
// the rings that this one was made from. `*state` is then the pool's.
hashring_status hr_publish(hr_pool *pool, const hashring *ring,
                           const hashring_publish_options *options, const char *origins,
                           hr_state *state, hashring_error *error);
// Refuses a ring with `origins` unless it is, or was made from, the ring in use.
hashring_status hr_check_origins(const hashring *in_use, const hashring *ring, const char *origins,
                                 hashring_error *error);

// repair.c
// Takes a change that is not committed back to the old ring.
hashring_status hr_undo(hr_pool *pool, double timeout, hr_state *state, hashring_error *error);
// Removes the records of a name.
hashring_status hr_forget(hr_pool *pool, const char *name, hashring_error *error);
// After etcd was restored, emptied or damaged: publishes the latest state that a client has.
hashring_status hr_repair(hr_pool *pool, hr_state *state, hashring_error *error);

#endif
