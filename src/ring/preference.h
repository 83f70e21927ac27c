// The iterator over a key's preference order.
#ifndef HR_PREFERENCE_H
#define HR_PREFERENCE_H

#include "ring/ring.h"

// The first nodes come from the fast lookup. Only a caller that goes past them pays for a walk.
struct hashring_walk {
    const hashring *ring;
    hr_location location;
    const uint16_t *first; // a stored list, or `listed`
    size_t first_count, taken;
    uint16_t listed[HASHRING_MAX_ROUTE_COPIES];
    bool has_queues, walking;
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
