#include "ring/preference.h"

hashring_walk *hashring_walk_new(const hashring *ring, hashring_error *error) {
    hashring_walk *walk = hr_malloc(sizeof *walk);
    if (!walk || !hr_queues_init(&walk->queues, &ring->roster)) {
        hashring_walk_free(walk);
        (void)hr_no_memory(error);
        return NULL;
    }
    hr_walk_without_queues(walk, ring)->has_queues = true;
    return walk;
}

void hr_find_walk_head(const hashring *ring, hr_location location, hr_walk_head *head) {
    const hr_lists *lists = &ring->placement.lists;
    head->location = location;
    if (lists->owners && !location.pinned && !location.refused) {
        head->stored = hr_list_of(lists, location.cell);
        head->count = head->stored[0] ? lists->width : 0;
        return;
    }
    const hashring_node *nodes[HR_COUNT(head->listed)];
    head->stored = NULL;
    head->count = hr_replicas_at(&ring->placement, &head->location, nodes,
                                 HR_MIN(lists->width, HR_COUNT(nodes)));
    for (size_t i = 0; i < head->count; i++) {
        head->listed[i] = hr_id_of(nodes[i]);
    }
}

void hr_walk_start_from(hashring_walk *walk, const hr_walk_head *head, hashring_key key) {
    walk->location = head->location;
    walk->first = head->stored ? head->stored : head->listed;
    walk->first_count = head->count;
    walk->taken = 0;
    walk->walking = false;
    if (walk->ring->placement.ops->rank) {
        size_t length = HR_MIN(key.length, sizeof walk->key);
        memcpy(walk->key, length ? key.data : "", length);
        walk->query =
            (hr_score_query){head->location.position, {walk->key, length}, UINT64_MAX, NULL};
    }
}

static void start_at(hashring_walk *walk, hr_location location, hashring_key key) {
    hr_find_walk_head(walk->ring, location, &walk->head);
    hr_walk_start_from(walk, &walk->head, key);
}

void hashring_walk_start(hashring_walk *walk, const void *key, size_t length) {
    hashring_key whole = {key, length};
    start_at(walk, hr_locate(walk->ring, whole), whole);
}

void hashring_walk_start_by_position(hashring_walk *walk, hashring_position position) {
    start_at(walk, hr_locate_position(walk->ring, position), (hashring_key){0});
}

void hashring_walk_start_by_hash(hashring_walk *walk, uint64_t hash) {
    uint8_t key[8];
    start_at(walk, hr_locate_hash(walk->ring, hash), hr_key_of_hash(hash, key));
}

static void begin_rest(hashring_walk *walk) {
    hr_start_walk(&walk->ring->placement, walk->location, &walk->rest,
                  walk->has_queues ? &walk->queues : NULL);
    for (size_t i = 0; i < walk->first_count; i++) {
        hr_walk_take(&walk->rest, walk->first[i]);
    }
}

// A pinned key's list can be longer than the head has room for.
static void begin_walking(hashring_walk *walk) {
    const hr_placement *placement = &walk->ring->placement;
    walk->walking = true;
    walk->finishes_list = walk->location.pinned && walk->first_count < placement->lists.width;
    if (!walk->finishes_list) {
        begin_rest(walk);
        return;
    }
    hr_start_walk_of_list(placement, walk->location.cell, &walk->rest);
    hr_walk_take(&walk->rest, walk->location.pinned);
    for (size_t i = 1; i < walk->first_count; i++) {
        hr_walk_next(&walk->rest);
    }
}

static uint16_t next_after_list(hashring_walk *walk) {
    const hr_lists *lists = &walk->ring->placement.lists;
    walk->finishes_list = false;
    begin_rest(walk);
    for (size_t rank = 0; rank < lists->width; rank++) {
        hr_walk_take(&walk->rest, hr_list_of(lists, walk->location.cell)[rank]);
    }
    return hr_walk_next(&walk->rest);
}

static bool is_repeat(const hashring_walk *walk, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (walk->first[i] == walk->first[index]) {
            return true;
        }
    }
    return false;
}

static uint16_t next_by_score(hashring_walk *walk) {
    const hr_placement *placement = &walk->ring->placement;
    hr_scored next;
    do {
        placement->ops->rank(placement, &walk->query, &next, 1);
        walk->query.limit = next.score - 1;
    } while (next.owner == walk->first[0] && next.score > 0);
    if (next.score == 0) { // none is lower, so the walk ends
        walk->first_count = 0;
    }
    return next.owner == walk->first[0] ? 0 : next.owner;
}

const hashring_node *hashring_walk_next(hashring_walk *walk) {
    while (walk->taken < walk->first_count) {
        size_t index = walk->taken++;
        if (!is_repeat(walk, index)) { // a stored list can name a node twice
            return hr_owner(walk->ring, walk->first[index]);
        }
    }
    if (walk->first_count == 0) {
        return NULL;
    }
    if (walk->ring->placement.ops->rank) {
        return hr_owner(walk->ring, next_by_score(walk));
    }
    if (!walk->walking) {
        begin_walking(walk);
    }
    uint16_t owner = hr_walk_next(&walk->rest);
    return hr_owner(walk->ring, !owner && walk->finishes_list ? next_after_list(walk) : owner);
}

void hashring_walk_free(hashring_walk *walk) {
    if (walk) {
        hr_arena_free(&walk->queues.arena);
        hr_free(walk);
    }
}
