// Finding a key's point, singly and in batches.
#include "hash/crc_multiply.h"
#include "placement/fast_paths.h"
#include "placement/points/operations.h"

size_t hr_find_point(const hr_placement *placement, hr_u128 position, hashring_key key) {
    (void)key;
    return hr_table_find(&placement->points.table, placement->members, position);
}

HR_INLINE void prefetch_home(const hr_table *table, uint64_t coordinate) {
    const uint32_t *home = table->entries + hr_table_home(table, coordinate);
    __builtin_prefetch(home);
    __builtin_prefetch(home + 7);
}

HR_INLINE void prefetch_homes(const hr_table *table, const hr_u128 *positions, size_t count,
                              bool with_zones) {
    enum { FITS_CACHE = 1 << 16 };
    for (size_t i = 0; table->length > FITS_CACHE && i < count; i++) {
        uint64_t coordinate = hr_table_coordinate(table, hr_high(positions[i]));
        prefetch_home(table, coordinate);
        if (with_zones) {
            __builtin_prefetch(table->zones + hr_table_home(table, coordinate));
        }
    }
}

void hr_find_points(const hr_placement *placement, const hr_u128 *positions,
                    const hashring_key *keys, size_t count, size_t *cells) {
    (void)keys;
    const hr_table table = placement->points.table;
    prefetch_homes(&table, positions, count, table.zones);
    for (size_t i = 0; i < count; i++) {
        cells[i] = hr_table_find(&table, placement->members, positions[i]);
    }
}

__attribute__((cold)) HR_NOINLINE static const hashring_node *search(const hr_placement *placement,
                                                                     hr_u128 position) {
    const hr_table *table = &placement->points.table;
    return hr_node_of(placement,
                      hr_table_owner(table, hr_table_search(table, placement->members, position)));
}

HR_INLINE const hashring_node *node_at(const hr_placement *placement, hr_u128 position,
                                       bool crowded) {
    const hr_table *table = &placement->points.table;
    const uint32_t *entry;
    if (HR_UNLIKELY(!hr_table_try_find(table, hr_table_coordinate(table, hr_high(position)),
                                       crowded, &entry))) {
        return search(placement, position);
    }
    return hr_node_of(placement, hr_entry_half(entry, HR_OWNER_HALF));
}

// Some schemes do not hash the empty key.
static const hashring_node *get_node(const hr_placement *placement, const void *key,
                                     size_t length) {
    if (HR_UNLIKELY(length == 0)) {
        return placement->general->get_node(placement, key, length);
    }
    hr_u128 position = placement->hash->of(key, length);
    return node_at(placement, position, placement->points.table.directory);
}

#ifdef HR_WIDE_VECTORS
HR_BEGIN_TARGET(HR_AVX2)
static const hashring_node *get_crc32_node(const hr_placement *placement, const void *key,
                                           size_t length) {
    if (length < HR_SHORTEST_MULTIPLIED) {
        return get_node(placement, key, length);
    }
    return node_at(placement, hr_position32(hr_crc32_by_multiplying(key, length)), false);
}
HR_END_TARGET
#endif

// Takes each owner from the entry that was just compared, which saves a second pass over the cells.
static void get_nodes(const hr_placement *restrict placement, const hashring_key *keys,
                      size_t count, const hashring_node **restrict nodes) {
    const hr_table *table = &placement->points.table;
    for (size_t batch; count > 0; count -= batch, keys += batch, nodes += batch) {
        hr_u128 positions[HR_BATCH];
        batch = HR_MIN(count, HR_BATCH);
        hr_prefetch_next_batch(keys, count);
        hr_hash_many(placement->hash, keys, batch, positions);
        prefetch_homes(table, positions, batch, false);
        for (size_t i = 0; i < batch; i++) {
            nodes[i] = HR_UNLIKELY(keys[i].length == 0)
                           ? get_node(placement, keys[i].data, 0)
                           : node_at(placement, positions[i], table->directory);
        }
    }
}

// XXH3 does not crowd its tokens, and the hints are right even when they are slow.
static const hashring_node *get_node_by_xxh3(const hr_placement *placement, uint64_t hash) {
    return node_at(placement, hr_position64(hash), false);
}

HR_DEFINE_XXH3_GET_NODE(get_xxh3_node, get_node_by_xxh3)

HR_INLINE uint64_t locate_ahead(const hr_table *table, hashring_key key) {
    uint64_t coordinate = hr_table_coordinate(table, hr_xxh3(key));
    prefetch_home(table, coordinate);
    return coordinate;
}

// Hashes one key while it resolves an earlier one, as the two use different parts of the processor.
__attribute__((flatten)) static void get_xxh3_nodes(const hr_placement *placement,
                                                    const hashring_key *keys, size_t count,
                                                    const hashring_node *nodes[]) {
    enum { AHEAD = 32 };
    const hr_table table = placement->points.table;
    hr_member *const *members = placement->members;
    uint64_t coordinates[AHEAD];
    for (size_t i = 0; i < HR_MIN(count, AHEAD); i++) {
        coordinates[i] = locate_ahead(&table, keys[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t *entry;
        nodes[i] = HR_UNLIKELY(!hr_table_try_find(&table, coordinates[i % AHEAD], false, &entry))
                       ? get_xxh3_node_long(placement, keys[i].data, keys[i].length)
                       : (const hashring_node *)members[hr_entry_half(entry, HR_OWNER_HALF)];
        if (i + AHEAD < count) {
            coordinates[i % AHEAD] = locate_ahead(&table, keys[i + AHEAD]);
        }
    }
}

void hr_speed_up_points(const hr_placement *placement, hr_lookups *lookups) {
    lookups->get_node = get_node;
    lookups->get_nodes = get_nodes;
#ifdef HR_WIDE_VECTORS
    if (placement->hash == &hr_hash_crc32 && !placement->points.table.directory &&
        hr_lanes_in_use()->can_multiply) {
        lookups->get_node = get_crc32_node;
    }
#endif
    if (placement->hash == &hr_hash_xxh3 && !placement->lists.owners) {
        *lookups =
            (hr_lookups){get_xxh3_node, hr_get_xxh3_replicas, get_node_by_xxh3, get_xxh3_nodes};
    }
}
