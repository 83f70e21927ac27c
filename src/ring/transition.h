// Routing a request through a transition. It is inline because a reader does little else.
#ifndef HR_TRANSITION_H
#define HR_TRANSITION_H

#include "ring/phase.h"
#include "ring/ring.h"

HR_INLINE const hashring *hr_ring_in_use(const hashring_transition *transition) {
    return hr_reads_new(transition->phase) ? transition->after : transition->before;
}

HR_INLINE size_t hr_list_copies(const hashring *ring, const void *key, size_t length,
                                const hashring_node *nodes[]) {
    const hr_placement *placement = &ring->placement;
    if (ring->settings.config.replicas == 1) {
        nodes[0] = placement->lookups.get_node(placement, key, length);
        return nodes[0] != NULL;
    }
    return placement->lookups.get_replicas(placement, key, length, nodes,
                                           HR_MIN(hr_copies(ring), HASHRING_MAX_ROUTE_COPIES));
}

// Refuses a ring whose lists a route has no room for.
HR_INLINE hashring_status hr_check_routable(const hashring *ring, hashring_error *error) {
    return hashring_copies(ring) <= HASHRING_MAX_ROUTE_COPIES
               ? HASHRING_OK
               : hr_fail(error, HASHRING_LIMIT,
                         "the ring keeps %zu copies of a key; the limit for a transition is %d",
                         hashring_copies(ring), HASHRING_MAX_ROUTE_COPIES);
}

// For the phases that use both rings.
void hr_route_twice(const hashring_transition *transition, const void *key, size_t length,
                    hashring_route *route);

HR_INLINE void hr_route_once(const hashring_transition *transition, const void *key, size_t length,
                             hashring_route *route) {
    route->wait = false;
    if (HR_UNLIKELY(transition->phase != HASHRING_NEW)) {
        route->new_count = 0;
        route->reads = route->old_writes;
        route->read_count = route->old_count =
            hr_list_copies(transition->before, key, length, route->old_writes);
    } else {
        route->old_count = 0;
        route->reads = route->new_writes;
        route->read_count = route->new_count =
            hr_list_copies(transition->after, key, length, route->new_writes);
    }
}

#endif
