// Lookups by key, singly and in batches. They have three layers, and a ring skips those that it has
// no use for:
//
//     pins and refusals ──▶ the hash tag ──▶ the placement's own lookups, or the general ones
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

hr_location hr_locate(const hashring *ring, hashring_key key) {
    hr_location found = {.position = hr_position_of(&ring->settings, key)};
    found.cell = ring->placement.ops->find(&ring->placement, found.position, key);
    note_exceptions(ring, key, hr_map_get(&ring->pins, key.data, key.length), &found);
    return found;
}

// Returns the parts to hash, which are in `parts` unless they are the keys.
static const hashring_key *apply_tag(const char *tag, const hashring_key *keys, size_t count,
                                     hashring_key *restrict parts) {
    size_t untagged = tag ? hr_count_without(keys, count, tag[0]) : count;
    if (untagged == count) {
        return keys;
    }
    const char own[] = {tag[0], tag[1]}; // which stays in registers
    for (size_t i = 0; i < count; i++) {
        parts[i] = i < untagged ? keys[i] : hr_tagged_part(own, keys[i]);
    }
    return parts;
}

static void find_batch(const hashring *ring, const hashring_key *parts, size_t count,
                       hr_u128 *positions, size_t *cells) {
    const hr_settings *settings = &ring->settings;
    hr_hash_many(settings->hash, parts, count, positions);
    for (size_t i = 0; settings->empty_key_at_zero && i < count; i++) {
        if (parts[i].length == 0) {
            positions[i] = 0;
        }
    }
    ring->placement.ops->find_many(&ring->placement, positions, parts, count, cells);
}

void hr_locate_batch(const hashring *ring, const hashring_key *keys, size_t count,
                     hr_location *locations) {
    const hr_lists lists = ring->placement.lists;
    hr_u128 positions[HR_BATCH];
    size_t cells[HR_BATCH];
    uint32_t pinned[HR_BATCH];
    hashring_key parts[HR_BATCH];
    find_batch(ring, apply_tag(ring->settings.tag, keys, count, parts), count, positions, cells);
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

HR_INLINE hr_location locate_part(const hr_placement *placement, hashring_key part) {
    hr_u128 position = hr_position_of_part(&ring_of(placement)->settings, part);
    return (hr_location){.position = position,
                         .cell = placement->ops->find(placement, position, part)};
}

static const hashring_node *get_node(const hr_placement *placement, const void *key,
                                     size_t length) {
    return hr_node_at(ring_of(placement), locate_part(placement, (hashring_key){key, length}));
}

static size_t get_replicas(const hr_placement *placement, const void *key, size_t length,
                           const hashring_node *nodes[], size_t count) {
    hr_location location = locate_part(placement, (hashring_key){key, length});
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

static void get_nodes(const hr_placement *restrict placement, const hashring_key *keys,
                      size_t count, const hashring_node **restrict nodes) {
    for (size_t batch; count > 0; count -= batch, keys += batch, nodes += batch) {
        hr_u128 positions[HR_BATCH];
        size_t cells[HR_BATCH];
        batch = HR_MIN(count, HR_BATCH);
        hr_prefetch_next_batch(keys, count);
        find_batch(ring_of(placement), keys, batch, positions, cells);
        for (size_t i = 0; i < batch; i++) {
            nodes[i] = hr_node_of(placement, hr_primary_of(placement, cells[i]));
        }
    }
}

static const hashring_node *get_tagged_node(const hr_placement *placement, const void *key,
                                            size_t length) {
    const hashring *ring = ring_of(placement);
    hashring_key part = hr_tagged_part(ring->settings.tag, (hashring_key){key, length});
    return ring->after_tag.get_node(placement, part.data, part.length);
}

static size_t get_tagged_replicas(const hr_placement *placement, const void *key, size_t length,
                                  const hashring_node *nodes[], size_t count) {
    const hashring *ring = ring_of(placement);
    hashring_key part = hr_tagged_part(ring->settings.tag, (hashring_key){key, length});
    return ring->after_tag.get_replicas(placement, part.data, part.length, nodes, count);
}

static void get_tagged_nodes(const hr_placement *placement, const hashring_key *keys, size_t count,
                             const hashring_node *nodes[]) {
    const hashring *ring = ring_of(placement);
    for (size_t batch; count > 0; count -= batch, keys += batch, nodes += batch) {
        hashring_key parts[HR_BATCH];
        batch = HR_MIN(count, HR_BATCH);
        hr_prefetch_next_batch(keys, count);
        ring->after_tag.get_nodes(placement, apply_tag(ring->settings.tag, keys, batch, parts),
                                  batch, nodes);
    }
}

// `pinned` is what the ring's pins have for the key.
HR_INLINE bool is_exception(const hashring *ring, hashring_key key, uint32_t pinned) {
    return HR_UNLIKELY(pinned || (ring->settings.refuse_key && ring->settings.refuse_key(key)));
}

// A key that is an exception without a pin has been refused.
static const hashring_node *get_checked_node(const hr_placement *placement, const void *key,
                                             size_t length) {
    const hashring *ring = ring_of(placement);
    uint32_t pinned = hr_map_get(&ring->pins, key, length);
    return is_exception(ring, (hashring_key){key, length}, pinned)
               ? hr_owner(ring, pinned)
               : ring->after_exceptions.get_node(placement, key, length);
}

static size_t get_checked_replicas(const hr_placement *placement, const void *key, size_t length,
                                   const hashring_node *nodes[], size_t count) {
    const hashring *ring = ring_of(placement);
    hashring_key whole = {key, length};
    if (is_exception(ring, whole, hr_map_get(&ring->pins, key, length))) {
        hr_location location = hr_locate(ring, whole);
        return hr_replicas_at(placement, &location, nodes, count);
    }
    return ring->after_exceptions.get_replicas(placement, key, length, nodes, count);
}

static void get_checked_nodes(const hr_placement *placement, const hashring_key *keys, size_t count,
                              const hashring_node *nodes[]) {
    const hashring *ring = ring_of(placement);
    for (size_t batch; count > 0; count -= batch, keys += batch, nodes += batch) {
        uint32_t pinned[HR_BATCH];
        batch = HR_MIN(count, HR_BATCH);
        hr_prefetch_next_batch(keys, count);
        ring->after_exceptions.get_nodes(placement, keys, batch, nodes);
        hr_map_get_many(&ring->pins, keys, batch, pinned);
        for (size_t i = 0; i < batch; i++) {
            if (is_exception(ring, keys[i], pinned[i])) {
                nodes[i] = hr_owner(ring, pinned[i]);
            }
        }
    }
}

void hr_choose_lookups(hashring *ring) {
    static const hr_lookups general = {get_node, get_replicas, get_node_by_hash, get_nodes};
    hr_placement *placement = &ring->placement;
    ring->after_tag = general;
    if (placement->ops->speed_up) {
        placement->ops->speed_up(placement, &ring->after_tag);
    }
    const hr_lookups tagged = {get_tagged_node, get_tagged_replicas,
                               ring->after_tag.get_node_by_hash, get_tagged_nodes};
    const hr_lookups checked = {get_checked_node, get_checked_replicas,
                                ring->after_tag.get_node_by_hash, get_checked_nodes};
    ring->after_exceptions = ring->settings.tag ? tagged : ring->after_tag;
    placement->lookups = has_exceptions(ring) ? checked : ring->after_exceptions;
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
