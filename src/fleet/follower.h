// One process's following of a pool: its record, its thread, and the state that its requests use.
#ifndef HR_FOLLOWER_H
#define HR_FOLLOWER_H

#include "fleet/identity.h"
#include "fleet/pool.h"
#include "hashring-fleet.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    hashring_shared *shared; // every request waits in it until there is a state
    hashring_follow_options options;
    bool is_forked; // so it replaces no predecessor, and never gives up
    pthread_t thread;
    atomic_bool is_leaving;

    pthread_mutex_t lock; // over the next three
    pthread_cond_t started;
    bool has_started;       // or given up
    hashring_error outcome; // why it has given up

    // The rest is the thread's.
    hr_pool pool;
    hr_identity identity;
    hashring_reader *reader;
    hr_state state; // the one adopted; its serial is 0 until there is one
    double adopted_at;
    hr_digest digests[2]; // of the rings in `shared`
    hr_text texts[2];     // the same, to store again if etcd loses them
    bool is_announced;    // to on_change
    char record[HR_STATE_SIZE];
    bool has_registered, has_restored;
    hashring_error problem; // the latest, which is not reported twice
} hr_follower;

// Starts the thread. `options` must outlast it.
hashring_status hr_follower_new(const char *url, const hashring_follow_options *options,
                                bool is_forked, hr_follower **follower, hashring_error *error);
hashring_status hr_follower_await_start(hr_follower *self, hashring_error *error);
// Ends the thread, and removes the record.
void hr_follower_free(hr_follower *self);

// adopt.c
// Gives requests the snapshot's state, if that is a later one and can be trusted.
hashring_status hr_adopt(hr_follower *self, const hr_snapshot *snapshot, hashring_error *error);

#endif
