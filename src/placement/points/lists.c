// The faster ways to a preference list, which look only at a few neighbouring cells.
#include "placement/fast_paths.h"
#include "placement/points/rare.h"

// The zone rule on just the next 16 or 32 cells, as bit masks, with no unpredictable branch. Writes
// the offsets of `count` cells, or returns false if those are not enough to tell.
HR_INLINE bool walk_nearby(const hr_table *table, size_t cell, size_t zones_in_round, bool zoned,
                           bool wide, size_t count, uint32_t offsets[HR_NEARBY_MOST]) {
    const uint32_t *entries = table->entries + cell;
    uint32_t unseen = wide ? UINT32_MAX : UINT16_MAX;
    uint32_t open = unseen;
    size_t round_start = 0;
    offsets[0] = 0;
    for (size_t taken = 1; taken < count; taken++) {
        if (zoned && taken - round_start < zones_in_round) {
            const uint8_t *zones = table->zones + cell;
            uint8_t zone = zones[offsets[taken - 1]];
            open &= ~(hr_match_bytes(zones, zone) | hr_match_bytes(zones + 16, zone) << 16);
        } else {
            for (; round_start < taken; round_start++) {
                uint16_t owner = (uint16_t)entries[offsets[round_start]];
                unseen &= ~(hr_match_owners(entries, owner) |
                            (wide ? hr_match_owners(entries + 16, owner) << 16 : 0));
            }
            open = unseen;
        }
        if (HR_UNLIKELY(!open)) {
            return false;
        }
        offsets[taken] = (uint32_t)__builtin_ctz(open);
    }
    for (size_t i = 1; HR_UNLIKELY(table->hides_ties && table->collisions) && i < count; i++) {
        if (hr_table_ties_previous(table, cell + offsets[i])) {
            return false;
        }
    }
    return true;
}

HR_NOINLINE static size_t list_slowly(const hr_placement *placement, hr_u128 position, size_t cell,
                                      const hashring_node *nodes[], size_t count) {
    return hr_list_by_walking(placement, &(hr_location){.position = position, .cell = cell}, nodes,
                              count);
}

HR_INLINE size_t list_nearby(const hr_placement *placement, hr_u128 position, size_t cell,
                             bool zoned, const hashring_node *nodes[], size_t count) {
    const hr_table *table = &placement->points.table;
    uint32_t offsets[HR_NEARBY_MOST];
    bool wide = zoned || count > 3 || placement->points.longest < 8;
    if (!walk_nearby(table, cell, placement->points.zones, zoned, wide, count, offsets)) {
        return list_slowly(placement, position, cell, nodes, count);
    }
    for (size_t i = 0; i < count; i++) {
        nodes[i] = hr_node_of(placement, hr_table_owner(table, cell + offsets[i]));
    }
    return count;
}

// Merges a short list from the whole table with one from the rare zones' table, at the ranks that
// rare.h describes. If a rare owner is among the nearest after all, it walks instead.
HR_INLINE size_t interleave(const hr_placement *placement, hr_u128 position, size_t cell,
                            const hashring_node *nodes[], size_t count) {
    const hr_rare *rare = placement->points.rare;
    const hr_table *table = &placement->points.table;
    const hr_table *small = &rare->levels[0].table;
    size_t small_cell = rare->nodes > 1 ? hr_table_find(small, placement->members, position) : 0;
    size_t large_count = count - rare->counts[count];
    uint32_t offsets[HR_NEARBY_MOST] = {0};
    uint32_t small_offsets[HR_NEARBY_MOST] = {0};
    bool is_usual = walk_nearby(table, cell, rare->levels[0].without, table->zones, true,
                                large_count, offsets) &&
                    walk_nearby(small, small_cell, rare->zones, table->zones, true,
                                rare->counts[count], small_offsets);
    for (size_t i = 0; i < large_count; i++) {
        is_usual &= !hr_is_rare(placement, 0, hr_table_owner(table, cell + offsets[i]));
    }
    for (size_t i = 0, taken = 0; is_usual && i < count; i++) {
        nodes[i] =
            hr_node_of(placement, rare->ranks[count] >> i & 1
                                      ? hr_table_owner(small, small_cell + small_offsets[taken++])
                                      : hr_table_owner(table, cell + offsets[i - taken]));
    }
    return is_usual ? count : list_slowly(placement, position, cell, nodes, count);
}

HR_NOINLINE static size_t list_with_rare_zones(const hr_placement *placement, hr_u128 position,
                                               size_t cell, const hashring_node *nodes[],
                                               size_t count) {
    return count == 3 ? interleave(placement, position, cell, nodes, 3)
                      : interleave(placement, position, cell, nodes, count);
}

HR_INLINE size_t list(const hr_placement *placement, hr_u128 position, size_t cell,
                      const hashring_node *nodes[], size_t count) {
    const hr_rare *rare = placement->points.rare;
    bool zoned = placement->points.table.zones;
    count = HR_MIN(count, placement->points.longest);
    if (HR_UNLIKELY(count > placement->points.longest_nearby)) {
        return list_slowly(placement, position, cell, nodes, count);
    }
    if (HR_UNLIKELY(rare) && count > rare->levels[0].without) {
        return list_with_rare_zones(placement, position, cell, nodes, count);
    }
    if (count == 3) { // unrolled for the usual number
        return zoned ? list_nearby(placement, position, cell, true, nodes, 3)
                     : list_nearby(placement, position, cell, false, nodes, 3);
    }
    return list_nearby(placement, position, cell, zoned, nodes, count);
}

size_t hr_list_points(const hr_placement *restrict placement, const hr_location *locations,
                      size_t count, const hashring_node **restrict nodes, size_t width) {
    for (size_t i = 0; i < count; i++) {
        list(placement, locations[i].position, locations[i].cell, nodes + i * width, width);
    }
    return HR_MIN(width, placement->points.longest);
}

__attribute__((flatten)) size_t hr_get_xxh3_replicas(const hr_placement *placement, const void *key,
                                                     size_t length, const hashring_node *nodes[],
                                                     size_t count) {
    const hr_table *table = &placement->points.table;
    uint64_t hash = hr_xxh3((hashring_key){key, length});
    if (table->zones) {
        __builtin_prefetch(table->zones + hr_table_home(table, hr_table_coordinate(table, hash)));
    }
    return list(placement, hr_position64(hash),
                hr_table_find(table, placement->members, hr_position64(hash)), nodes, count);
}
