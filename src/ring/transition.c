#include "ring/transition.h"

#include "base/text.h"

const char *hashring_phase_name(hashring_phase phase) {
    static const char *const names[] = {"old", "both-old", "both-new", "copy", "hold", "new"};
    return (size_t)phase < HR_COUNT(names) ? names[phase] : NULL;
}

static bool stays(const hashring_route *route) {
    bool is_same = route->old_count == route->new_count && route->old_count;
    for (size_t i = 0; is_same && i < route->old_count; i++) {
        is_same = hr_equal(hashring_node_address(route->old_writes[i]),
                           hashring_node_address(route->new_writes[i]));
    }
    return is_same;
}

void hr_route_twice(const hashring_transition *transition, const void *key, size_t length,
                    hashring_route *route) {
    route->old_count = hr_list_copies(transition->before, key, length, route->old_writes);
    route->new_count = hr_list_copies(transition->after, key, length, route->new_writes);
    route->wait = transition->phase == HASHRING_HOLD && !stays(route);
    if (transition->phase == HASHRING_HOLD) {
        route->old_count = route->wait ? 0 : route->old_count;
        route->new_count = 0;
    }
    bool reads_new = hr_reads_new(transition->phase);
    route->reads = reads_new ? route->new_writes : route->old_writes;
    route->read_count = reads_new ? route->new_count : route->old_count;
}

void hashring_get_route(const hashring_transition *transition, const void *key, size_t length,
                        hashring_route *route) {
    if (hr_uses_both(transition->phase)) {
        hr_route_twice(transition, key, length, route);
    } else {
        hr_route_once(transition, key, length, route);
    }
}
