// Lookups by key, singly and in batches, in the general form that suits every ring.
#include "ring/ring.h"

static const hashring *ring_of(const hr_placement *placement) {
    return (const hashring *)placement;
}

// Whether a key's cell may not be the last word on it.
HR_INLINE bool has_exceptions(const hashring *ring) {
    return ring->pins.count || ring->settings.refuse_key;
}

// `pinned` is what the ring's pins have for the key.
HR_INLINE void note_exceptions(const hashring *ring, hashring_key key, uint32_t pinned,
                               hr_location *location) {
    location->pinned = (uint16_t)pinned;
    location->refused = ring->settings.refuse_key && ring->settings.refuse_key(key);
}

HR_INLINE void locate(const hashring *ring, hashring_key key, hr_location *found) {
    hr_u128 position = hr_position_of(&ring->settings, key);
    found->position = position;
    found->cell = ring->placement.ops->find(&ring->placement, position, key);
    note_exceptions(
        ring, key,
        HR_UNLIKELY(ring->pins.count) ? hr_map_get(&ring->pins, key.data, key.length) : 0, found);
}

hr_location hr_locate(const hashring *ring, hashring_key key) {
    hr_location found;
    locate(ring, key, &found);
    return found;
}

static void find_batch(const hashring *ring, const hashring_key *keys, size_t count,
                       hr_u128 *positions, size_t *cells) {
    const hr_settings *settings = &ring->settings;
    hashring_key tagged[HR_BATCH];
    const hashring_key *hashed = settings->tag && count ? tagged : keys;
    for (size_t i = 0; settings->tag && i < count; i++) {
        tagged[i] = hr_tagged_part(settings->tag, keys[i]);
    }
    hr_hash_many(settings->hash, hashed, count, positions);
    for (size_t i = 0; settings->empty_key_at_zero && i < count; i++) {
        if (hashed[i].length == 0) {
            positions[i] = 0;
        }
    }
    ring->placement.ops->find_many(&ring->placement, positions, keys, count, cells);
}

void hr_locate_batch(const hashring *ring, const hashring_key *keys, size_t count,
                     hr_location *locations) {
    const hr_lists lists = ring->placement.lists;
    hr_u128 positions[HR_BATCH];
    size_t cells[HR_BATCH];
    uint32_t pinned[HR_BATCH];
    find_batch(ring, keys, count, positions, cells);
    hr_map_get_many(&ring->pins, keys, count, pinned);
    for (size_t i = 0; i < count; i++) {
        locations[i].position = positions[i];
        locations[i].cell = cells[i];
        note_exceptions(ring, keys[i], pinned[i], &locations[i]);
        if (lists.owners) {
            __builtin_prefetch(hr_list_of(&lists, cells[i]));
        }
    }
}

static const hashring_node *get_node(const hr_placement *placement, const void *key,
                                     size_t length) {
    hr_location location;
    locate(ring_of(placement), (hashring_key){key, length}, &location);
    return hr_node_at(ring_of(placement), location);
}

static size_t get_replicas(const hr_placement *placement, const void *key, size_t length,
                           const hashring_node *nodes[], size_t count) {
    hr_location location;
    locate(ring_of(placement), (hashring_key){key, length}, &location);
    return hr_replicas_at(placement, &location, nodes, count);
}

static size_t get_only_replica(const hr_placement *placement, const void *key, size_t length,
                               const hashring_node *nodes[], size_t count) {
    const hashring_node *node = count ? placement->lookups.get_node(placement, key, length) : NULL;
    if (node) {
        nodes[0] = node;
    }
    return node != NULL;
}

static const hashring_node *get_node_by_hash(const hr_placement *placement, uint64_t hash) {
    return hr_node_at(ring_of(placement), hr_locate_hash(ring_of(placement), hash));
}

static void get_batch(const hashring *restrict ring, const hashring_key *keys, size_t count,
                      const hashring_node **restrict nodes) {
    if (has_exceptions(ring)) {
        hr_location locations[HR_BATCH];
        hr_locate_batch(ring, keys, count, locations);
        for (size_t i = 0; i < count; i++) {
            nodes[i] = hr_node_at(ring, locations[i]);
        }
        return;
    }
    hr_u128 positions[HR_BATCH];
    size_t cells[HR_BATCH];
    find_batch(ring, keys, count, positions, cells);
    for (size_t i = 0; i < count; i++) {
        nodes[i] = hr_owner(ring, hr_primary_of(&ring->placement, cells[i]));
    }
}

static void get_nodes(const hr_placement *placement, const hashring_key *keys, size_t count,
                      const hashring_node *nodes[]) {
    for (size_t done = 0; done < count; done += HR_BATCH) {
        get_batch(ring_of(placement), keys + done, HR_MIN(count - done, HR_BATCH), nodes + done);
    }
}

void hr_choose_lookups(hashring *ring) {
    static const hr_lookups general = {get_node, get_replicas, get_node_by_hash, get_nodes};
    hr_placement *placement = &ring->placement;
    hr_lookups fast = general;
    if (placement->ops->speed_up) {
        placement->ops->speed_up(placement, &fast);
    }
    placement->lookups = ring->settings.tag || has_exceptions(ring) ? general : fast;
    placement->lookups.get_node_by_hash = fast.get_node_by_hash;
    if (!hr_takes(ring->settings.scheme, "replicas")) {
        placement->lookups.get_replicas = get_only_replica;
    }
    placement->general = &general;
    placement->roster = &ring->roster;
    placement->members = ring->roster.by_id;
}

const hashring_node *hashring_get_node(const hashring *ring, const void *key, size_t length) {
    return ring->placement.lookups.get_node(&ring->placement, key, length);
}

size_t hashring_get_replicas(const hashring *ring, const void *key, size_t length,
                             const hashring_node *nodes[], size_t count) {
    return ring->placement.lookups.get_replicas(&ring->placement, key, length, nodes, count);
}

const hashring_node *hashring_get_node_by_hash(const hashring *ring, uint64_t hash) {
    return ring->placement.lookups.get_node_by_hash(&ring->placement, hash);
}

void hashring_get_nodes(const hashring *ring, const hashring_key *keys, size_t count,
                        const hashring_node *nodes[]) {
    ring->placement.lookups.get_nodes(&ring->placement, keys, count, nodes);
}

static void list_batch(const hashring *ring, const hashring_key *keys, size_t count,
                       const hashring_node *nodes[], size_t width) {
    const hr_placement *placement = &ring->placement;
    hr_location locations[HR_BATCH];
    hr_locate_batch(ring, keys, count, locations);
    bool is_whole = !placement->lists.owners && !has_exceptions(ring);
    size_t length = is_whole ? placement->ops->list(placement, locations, count, nodes, width) : 0;
    for (size_t i = 0; i < count && length < width; i++) {
        const hashring_node **list = nodes + i * width;
        for (size_t found = is_whole ? length
                                     : hr_replicas_at(placement, &locations[i], list, width);
             found < width; found++) {
            list[found] = NULL;
        }
    }
}

void hashring_get_replica_lists(const hashring *ring, const hashring_key *keys, size_t count,
                                const hashring_node *nodes[], size_t width) {
    if (width == 1) {
        hashring_get_nodes(ring, keys, count, nodes);
        return;
    }
    for (size_t done = 0; done < count; done += HR_BATCH) {
        list_batch(ring, keys + done, HR_MIN(count - done, HR_BATCH), nodes + done * width, width);
    }
}
