// The faster forms of the zone rule, against the plain walk that defines it; and stand-ins.
#include "bench.h"

enum { WALKS = 1 << 14, UNEVEN_NODES = 2000, WHOLE_WALKS = 8 };

static uintptr_t walk_from_each(const hashring *ring, const hashring_key *keys, size_t count,
                                size_t steps) {
    hashring_walk *walk = must(hashring_walk_new(ring, NULL), NULL);
    uintptr_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        hashring_walk_start(walk, keys[i].data, keys[i].length);
        for (size_t step = 0; step < steps; step++) {
            sum += (uintptr_t)hashring_walk_next(walk);
        }
    }
    hashring_walk_free(walk);
    return sum;
}

static uintptr_t pass_three_steps(const void *subject, const hashring_key *keys) {
    return walk_from_each(subject, keys, WALKS, 3);
}

static uintptr_t pass_whole_walks(const void *subject, const hashring_key *keys) {
    return walk_from_each(subject, keys, WHOLE_WALKS, UNEVEN_NODES);
}

static uintptr_t pass_whole_lists(const void *subject, const hashring_key *keys) {
    static const hashring_node *nodes[UNEVEN_NODES];
    uintptr_t sum = 0;
    for (size_t i = 0; i < WHOLE_WALKS; i++) {
        sum += hashring_get_replicas(subject, keys[i].data, keys[i].length, nodes, UNEVEN_NODES);
    }
    return sum;
}

static uintptr_t pass_get_arc(const void *subject, const hashring_key *keys) {
    uintptr_t sum = 0;
    for (size_t i = 0; i < WALKS; i++) {
        const hashring_node *nodes[3];
        hashring_arc arc;
        sum += hashring_get_arc(
            subject, hashring_get_position(subject, keys[i].data, keys[i].length), &arc, nodes, 3);
    }
    return sum;
}

// A node that is down has user data.
static bool is_down(void *context, const hashring_node *node) {
    (void)context;
    return node->user_data;
}

static uintptr_t pass_live_replicas(const void *subject, const hashring_key *keys) {
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        hashring_live_node list[3];
        hashring_get_live_replicas(subject, keys[i].data, keys[i].length, is_down, NULL, list, 3);
        sum += (uintptr_t)list[2].node;
    }
    return sum;
}

static uintptr_t pass_take_the_next(const void *subject, const hashring_key *keys) {
    hashring_walk *walk = must(hashring_walk_new(subject, NULL), NULL);
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        hashring_walk_start(walk, keys[i].data, keys[i].length);
        for (size_t found = 0; found < 3;) {
            const hashring_node *node = hashring_walk_next(walk);
            found += !is_down(NULL, node);
            sum += (uintptr_t)node;
        }
    }
    hashring_walk_free(walk);
    return sum;
}

// The dead are all in one zone.
static void time_outage(const char *what, size_t dead) {
    enum { NODES = 99, ZONES = 3 };
    hashring *ring = make_ring((hashring_config){.vnodes = POINTS, .replicas = 3}, NODES, ZONES);
    const char *zone = hashring_node_at(ring, 0)->zone;
    double start = seconds_now();
    hashring *removed = must(hashring_clone(ring, NULL), NULL);
    for (size_t i = 0, left = dead; i < NODES && left; i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        if (strcmp(node->zone, zone) == 0) {
            hashring_set_user_data(ring, node->name, ring, NULL);
            hashring_remove_node(removed, node->name, NULL);
            left--;
        }
    }
    char making[24];
    time_text(seconds_now() - start, making);
    contender all[] = {{pass_live_replicas, ring, 0},
                       {pass_get_replicas, removed, 0},
                       {pass_take_the_next, ring, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row(TEXT("three live replicas, 99 nodes in 3 zones, %s down", what),
              all[0].best / KEY_COUNT,
              dead ? TEXT("a clone without them, made in %s", making) : "three replicas",
              all[1].best / KEY_COUNT, AT_MOST, 0);
    print_row("the same", all[0].best / KEY_COUNT, "taking the next of a walk",
              all[2].best / KEY_COUNT, FASTER, 0);
    hashring_free(removed);
    hashring_free(ring);
}

void time_walks(void) {
    hashring *ring = make_ring((hashring_config){.vnodes = POINTS, .replicas = 3}, UNEVEN_NODES, 4);
    contender near[] = {
        {pass_get_replicas, ring, 0}, {pass_three_steps, ring, 0}, {pass_get_arc, ring, 0}};
    hashring_error error;
    hashring_node *nodes = make_nodes(UNEVEN_NODES, 4);
    race(near, HR_COUNT(near), keys_of_length(USUAL_LENGTH));
    print_row("three replicas, 2000 nodes in 4 zones", near[0].best / KEY_COUNT,
              "three steps of a walk", near[1].best / WALKS, FASTER, 0);
    print_row("`get_arc`, the same", near[2].best / WALKS, "three replicas",
              near[0].best / KEY_COUNT, AT_MOST, 0);
    for (size_t i = 0; i < UNEVEN_NODES; i++) {
        nodes[i].zone = i % 4 ? "large" : "small";
    }
    must_succeed(hashring_apply(ring,
                                &(hashring_change){.update = nodes, .update_count = UNEVEN_NODES},
                                &error),
                 &error);
    contender far[] = {{pass_whole_walks, ring, 0}, {pass_whole_lists, ring, 0}};
    race(far, HR_COUNT(far), keys_of_length(USUAL_LENGTH));
    print_row("a whole walk, 2000 nodes in 2 uneven zones", far[0].best / WHOLE_WALKS,
              "`get_replicas`, which has no queues", far[1].best / WHOLE_WALKS, FASTER, 0);
    free(nodes);
    hashring_free(ring);
    time_outage("none", 0);
    time_outage("one", 1);
    time_outage("a zone", SIZE_MAX);
}
