// A key's preference list, singly and in batches.
#include "base/xxh.h"
#include "ring/locate.h"
#include "ring/rare.h"

// The general case, which can begin with a pin.
HR_NOINLINE static size_t walk_slowly(const hashring *ring, size_t cell, uint16_t pinned,
                                      const hashring_node *nodes[], size_t count) {
    const hr_layout *layout = &ring->layout;
    hr_zones zones = hr_zones_led_by(
        ring, hr_roster_zones(&ring->roster, hr_roster_is_zoned(&ring->roster)), pinned);
    hr_circle circle = {.table = &layout->table, .length = layout->table.end};
    if (!hr_walks(ring)) {
        circle = (hr_circle){.owners = hr_layout_list(layout, cell), .length = layout->width};
        count = HR_MIN(count, layout->width);
        cell = 0;
    }
    hr_walk walk;
    hr_walk_start(&walk, circle, cell, &zones);
    size_t found = 0;
    if (pinned && count) {
        hr_walk_take(&walk, pinned);
        nodes[found++] = hr_node_of(ring, pinned);
    }
    for (uint16_t owner; found < count && (owner = hr_walk_next(&walk)) != 0;) {
        nodes[found++] = hr_node_of(ring, owner);
    }
    return found;
}

HR_INLINE size_t walk_nearby(const hashring *ring, size_t slot, bool zoned,
                             const hashring_node *nodes[], size_t count) {
    const hr_table *table = &ring->layout.table;
    uint32_t offsets[HR_NEARBY_MOST];
    bool wide = zoned || count > 3 || ring->roster.live < 8;
    if (!hr_walk_nearby(table, slot, ring->roster.occupied_zones, zoned, wide, count, offsets)) {
        return walk_slowly(ring, slot, 0, nodes, count);
    }
    for (size_t i = 0; i < count; i++) {
        nodes[i] = hr_node_of(ring, hr_table_owner(table, slot + offsets[i]));
    }
    return count;
}

HR_INLINE size_t walk_from(const hashring *ring, size_t slot, hr_u128 position,
                           const hashring_node *nodes[], size_t count) {
    bool zoned = ring->layout.table.zones;
    count = HR_MIN(count, ring->roster.live);
    if (HR_UNLIKELY(ring->rare) && count > ring->rare->common_count && count <= HR_NEARBY_MOST) {
        size_t found = hr_walk_with_rare_zones(ring, slot, position, nodes, count);
        return found ? found : walk_slowly(ring, slot, 0, nodes, count);
    }
    if (zoned && ring->roster.members.zone_limit > UINT8_MAX + 1) { // the table keeps one byte
        return walk_slowly(ring, slot, 0, nodes, count);
    }
    if (count == 3) { // unrolled for the usual number
        return zoned ? walk_nearby(ring, slot, true, nodes, 3)
                     : walk_nearby(ring, slot, false, nodes, 3);
    }
    return count <= HR_NEARBY_MOST ? walk_nearby(ring, slot, zoned, nodes, count)
                                   : walk_slowly(ring, slot, 0, nodes, count);
}

HR_INLINE size_t copy_list(const hashring *ring, const uint16_t *list, const hashring_node *nodes[],
                           size_t count) {
    hr_member *const *by_id = ring->roster.by_id;
    count = list[0] ? HR_MIN(count, ring->layout.width) : 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (const hashring_node *)by_id[list[i]];
    }
    return count;
}

HR_INLINE size_t replicas_at(const hashring *ring, hr_location location,
                             const hashring_node *nodes[], size_t count) {
    if (location.refused) {
        return 0;
    }
    if (location.pinned) {
        return walk_slowly(ring, location.cell, location.pinned, nodes, count);
    }
    if (ring->layout.lists) {
        return copy_list(ring, hr_layout_list(&ring->layout, location.cell), nodes, count);
    }
    return walk_from(ring, location.cell, location.position, nodes,
                     hr_walks(ring) ? count : HR_MIN(count, 1));
}

size_t hr_replicas_at(const hashring *ring, hr_location location, const hashring_node *nodes[],
                      size_t count) {
    return replicas_at(ring, location, nodes, count);
}

HR_NOINLINE static size_t get_any(const hashring *ring, const void *key, size_t length,
                                  const hashring_node *nodes[], size_t count) {
    return replicas_at(ring, hr_locate(ring, (hashring_key){key, length}), nodes, count);
}

__attribute__((flatten)) static size_t get_xxh3_points(const hashring *ring, const void *key,
                                                       size_t length, const hashring_node *nodes[],
                                                       size_t count) {
    if (length > HR_SHORT_KEY) {
        return get_any(ring, key, length, nodes, count);
    }
    const hr_table *table = &ring->layout.table;
    uint64_t hash = XXH3_64bits(key, length);
    if (table->zones) {
        __builtin_prefetch(table->zones + hr_table_home(table, hash));
    }
    return walk_from(ring, hr_table_find(table, hr_position64(hash)), hr_position64(hash), nodes,
                     count);
}

HR_INLINE size_t copy_partition(const hashring *ring, const void *key, size_t length,
                                const hashring_node *nodes[], size_t count, size_t width) {
    if (HR_UNLIKELY(length > HR_SHORT_KEY || count < width)) {
        return get_any(ring, key, length, nodes, count);
    }
    const hr_layout *layout = &ring->layout;
    hr_u128 position = hr_position64(XXH3_64bits(key, length));
    size_t first = hr_layout_cell(layout, HR_PARTITIONS, position, (hashring_key){0}) * width;
    hr_member *const *by_id = ring->roster.by_id;
    const uint8_t *small = layout->small_lists;
    const uint16_t *lists = layout->lists;
    for (size_t i = 0; i < width; i++) {
        nodes[i] = (const hashring_node *)by_id[small ? small[first + i] : lists[first + i]];
    }
    return width;
}

#define DEFINE_PARTITION_ROUTE(name, width)                                                        \
    __attribute__((flatten)) static size_t name(const hashring *ring, const void *key,             \
                                                size_t length, const hashring_node *nodes[],       \
                                                size_t count) {                                    \
        return copy_partition(ring, key, length, nodes, count, width);                             \
    }

DEFINE_PARTITION_ROUTE(get_xxh3_pair, 2)
DEFINE_PARTITION_ROUTE(get_xxh3_triple, 3)

void hr_choose_replica_route(hashring *ring) {
    bool inlined = hr_is_plain(ring) && ring->settings.hash == &hr_hash_xxh3;
    size_t width = ring->layout.width; // above 1 only in a `balanced` ring that has all its copies
    ring->get_replicas = !inlined                         ? get_any
                         : ring->layout.kind == HR_POINTS ? get_xxh3_points
                         : width == 3                     ? get_xxh3_triple
                         : width == 2                     ? get_xxh3_pair
                                                          : get_any;
}

size_t hashring_get_replicas(const hashring *ring, const void *key, size_t length,
                             const hashring_node *nodes[], size_t count) {
    return ring->get_replicas(ring, key, length, nodes, count);
}

void hr_locate_batch(const hashring *ring, const hashring_key *keys, size_t count,
                     hr_location *locations) {
    const hr_layout *layout = &ring->layout;
    const char *(*refuse_key)(hashring_key) = ring->settings.scheme->refuse_key;
    hr_u128 positions[HR_BATCH];
    uint32_t pinned[HR_BATCH];
    hr_prepare_batch(ring, keys, count, positions);
    hr_map_get_many(&ring->pins, keys, count, pinned);
    for (size_t i = 0; i < count; i++) {
        size_t cell = hr_layout_cell(layout, layout->kind, positions[i], keys[i]);
        locations[i] = (hr_location){positions[i], cell, (uint16_t)pinned[i],
                                     refuse_key && refuse_key(keys[i])};
        if (layout->lists) {
            __builtin_prefetch(hr_layout_list(layout, cell));
        } else if (layout->table.zones) {
            __builtin_prefetch(layout->table.zones + cell);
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
        size_t batch = HR_MIN(count - done, HR_BATCH);
        hr_location locations[HR_BATCH];
        hr_locate_batch(ring, keys + done, batch, locations);
        for (size_t i = 0; i < batch; i++) {
            const hashring_node **list = nodes + (done + i) * width;
            for (size_t found = replicas_at(ring, locations[i], list, width); found < width;
                 found++) {
                list[found] = NULL;
            }
        }
    }
}
