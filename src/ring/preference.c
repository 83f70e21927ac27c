// The iterator over a key's preference order.
#include "ring/ring.h"

// The replicas come first, from the fast lookup. Only a caller that goes past them pays for a walk.
struct hashring_walk {
    const hashring *ring;
    hr_location location;
    size_t replica_count, next_replica;
    bool walking;
    hr_walk rest;
    hr_queues queues;
    size_t width;
    const hashring_node *replicas[];
};

hashring_walk *hashring_walk_new(const hashring *ring, hashring_error *error) {
    size_t width = ring->placement.lists.width;
    hashring_walk *walk = hr_malloc(sizeof *walk + width * sizeof(const hashring_node *));
    if (!walk || !hr_queues_init(&walk->queues, &ring->roster)) {
        hashring_walk_free(walk);
        (void)hr_no_memory(error);
        return NULL;
    }
    walk->ring = ring;
    walk->width = width;
    walk->location = (hr_location){.refused = true};
    walk->replica_count = walk->next_replica = 0;
    return walk;
}

static void start_at(hashring_walk *walk, hr_location location) {
    walk->location = location;
    walk->replica_count =
        hr_replicas_at(&walk->ring->placement, &walk->location, walk->replicas, walk->width);
    walk->next_replica = 0;
    walk->walking = false;
}

void hashring_walk_start(hashring_walk *walk, const void *key, size_t length) {
    start_at(walk, hr_locate(walk->ring, (hashring_key){key, length}));
}

void hashring_walk_start_by_position(hashring_walk *walk, hashring_position position) {
    start_at(walk, hr_locate_position(walk->ring, position));
}

void hashring_walk_start_by_hash(hashring_walk *walk, uint64_t hash) {
    start_at(walk, hr_locate_hash(walk->ring, hash));
}

static void begin_rest(hashring_walk *walk) {
    hr_start_walk(&walk->ring->placement, walk->location, &walk->rest, &walk->queues);
    for (size_t i = 0; i < walk->replica_count; i++) {
        hr_walk_take(&walk->rest, hr_id_of(walk->replicas[i]));
    }
    walk->walking = true;
}

static bool is_repeat(const hashring_walk *walk, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (walk->replicas[i] == walk->replicas[index]) {
            return true;
        }
    }
    return false;
}

const hashring_node *hashring_walk_next(hashring_walk *walk) {
    while (walk->next_replica < walk->replica_count) {
        size_t index = walk->next_replica++;
        if (!is_repeat(walk, index)) { // a stored list can name a node twice
            return walk->replicas[index];
        }
    }
    if (walk->replica_count == 0) {
        return NULL;
    }
    if (!walk->walking) {
        begin_rest(walk);
    }
    return hr_owner(walk->ring, hr_walk_next(&walk->rest));
}

void hashring_walk_free(hashring_walk *walk) {
    if (walk) {
        hr_arena_free(&walk->queues.arena);
        hr_free(walk);
    }
}
