// The iterator over a key's preference order.
#ifndef HR_PREFERENCE_H
#define HR_PREFERENCE_H

#include "ring/ring.h"

// The first nodes come from the fast lookup. Only a caller that goes past them pays for a walk.
// What a walk starts from. Finding it can take as much stack as a walk, so a caller whose walk is
// on the stack finds it first.
typedef struct {
    hr_location location;
    const uint16_t *stored; // the key's list; if NULL, it is `listed`
    size_t count;
    uint16_t listed[HASHRING_MAX_ROUTE_COPIES];
} hr_walk_head;

void hr_find_walk_head(const hashring *ring, hr_location location, hr_walk_head *head);
// The head must outlast the walk.
void hr_walk_start_from(hashring_walk *walk, const hr_walk_head *head, hashring_key key);

struct hashring_walk {
    const hashring *ring;
    hr_location location;
    const uint16_t *first; // the head's list
    size_t first_count, taken;
    hr_walk_head head; // unless the caller has its own
    bool has_queues, walking;
    bool finishes_list; // `rest` is for now a walk of the key's stored list
    hr_queues queues;
    hr_walk rest;
    // Where nodes are ranked by score, in place of `rest`. The caller's key need not outlast the
    // start, so this has a copy, with room for any memcached key as Python prints it.
    hr_score_query query;
    char key[1024];
};

// Readies a walk that owns no memory, and so serves any ring.
HR_INLINE hashring_walk *hr_walk_without_queues(hashring_walk *walk, const hashring *ring) {
    walk->ring = ring;
    walk->first_count = walk->taken = 0;
    walk->has_queues = false;
    return walk;
}

#endif
