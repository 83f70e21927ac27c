// What others change on a server while a run tracks it. Redis reports the name of each such key.
//
// A key is *dirty* if it moves and its copy may be out of date, so it must be copied again. It is
// *touched* if someone else wrote it where only our copy should be, so it must not be deleted or
// overwritten without a comparison.
#ifndef MIGRATE_CHANGES_H
#define MIGRATE_CHANGES_H

#include "base/map.h"
#include "migrate/key_list.h"

typedef struct server server;

typedef struct {
    pthread_mutex_t lock;
    key_list dirty; // keys that move from here, and have changed here or on their new owner
    // Keys that the run must not take for its own copies, each with the epoch of its last report.
    hr_map touched;
    uint32_t epoch;
    bool is_final; // the final sync has begun, so a key that gets dirty is touched instead
} change_record;

// Records each key that the server reports as dirty, as touched, or as both.
bool note_changes(server *at, const hashring_key *names, size_t count);
bool note_dirty(server *source, hashring_key key);
// Removes and returns the dirty keys, so that a change from now on is noted afresh.
key_list take_dirty(server *at, bool is_final);
uint64_t count_dirty(server *at);
// These two undo a final sync that no commit followed. Call undo_final on every server first.
// note_touched_again then makes dirty the keys that have changed since that sync.
void undo_final(server *at);
bool note_touched_again(server *at);

// Epochs tell the reports that came before some step from those that came after. This begins one,
// and returns its number; the first is 0.
uint32_t begin_epoch(server *at);
bool is_touched(server *at, hashring_key name, uint32_t since_epoch);
// For a key that the run has just replaced or removed.
void forget_touch(server *at, hashring_key name, uint32_t before_epoch);
bool list_touched(server *at, key_list *names);

#endif
