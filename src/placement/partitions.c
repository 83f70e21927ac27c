#include "placement/digest.h"
#include "placement/fast_paths.h"
#include "placement/kinds.h"

// The shift is made in two steps, because with one partition it is all 64 bits.
static size_t find(const hr_placement *placement, hr_u128 position, hashring_key key) {
    (void)key;
    return hr_high(position) >> 1 >> placement->partitions.shift;
}

HR_DEFINE_FIND_MANY(find_many, find)

// Packs the primaries, and the lists if they allow it, so that more of them stay in the cache.
static bool finish(hr_placement *placement) {
    const hr_lists lists = placement->lists;
    size_t count = lists.cells * lists.width;
    placement->partitions.shift = (size_t)__builtin_clzll(lists.cells);
    if (lists.width == 1) {
        return true;
    }
    bool is_small = placement->roster->id_limit <= UINT8_MAX + 1;
    hr_block *own = &placement->kinds_own;
    own->size = lists.cells * sizeof(uint16_t) + (is_small ? count : 0);
    own->bytes = own->bytes ? own->bytes : hr_table_memory(own->size, 1);
    uint16_t *primaries = own->bytes;
    if (!primaries) {
        return false;
    }
    bool is_complete = true;
    for (size_t cell = 0; cell < lists.cells; cell++) {
        primaries[cell] = *hr_list_of(&lists, cell);
        is_complete &= hr_list_of(&lists, cell)[lists.width - 1] != 0;
    }
    uint8_t *small = is_small ? (uint8_t *)(primaries + lists.cells) : NULL;
    for (size_t i = 0; small && i < count; i++) {
        small[i] = (uint8_t)lists.owners[i];
    }
    placement->primaries = own->bytes;
    placement->stride = sizeof *primaries;
    placement->partitions.small_lists = small;
    placement->partitions.is_complete = is_complete;
    return true;
}

static uint64_t digest(const hr_placement *placement) {
    return hr_digest_cells(placement, 0);
}

static void bound(const hr_placement *placement, size_t cell, hr_bound *end) {
    uint64_t next = (uint64_t)(cell + 1) << 1 << placement->partitions.shift;
    end->last = hr_join(next - 1, UINT64_MAX);
    end->upto = hr_share_upto(next - 1);
}

static const hashring_node *get_node_by_hash(const hr_placement *placement, uint64_t hash) {
    const uint16_t *primaries = (const void *)placement->primaries;
    return hr_node_of(placement,
                      primaries[find(placement, hr_position64(hash), (hashring_key){0})]);
}

HR_DEFINE_XXH3_GET_NODE(get_node, get_node_by_hash)

__attribute__((flatten)) HR_NOINLINE static size_t copy_any_list(const hr_placement *placement,
                                                                 const void *key, size_t length,
                                                                 const hashring_node *nodes[],
                                                                 size_t count) {
    size_t cell = find(placement, hr_position64(XXH3_64bits(key, length)), (hashring_key){0});
    return hr_replicas_at(placement, &(hr_location){.cell = cell}, nodes, count);
}

HR_INLINE size_t copy_list(const hr_placement *placement, const void *key, size_t length,
                           const hashring_node *nodes[], size_t count, size_t width) {
    if (HR_UNLIKELY(length > HR_SHORT_KEY || count < width)) {
        return copy_any_list(placement, key, length, nodes, count);
    }
    size_t first =
        find(placement, hr_position64(XXH3_64bits(key, length)), (hashring_key){0}) * width;
    hr_member *const *members = placement->members;
    const uint8_t *small = placement->partitions.small_lists;
    const uint16_t *owners = placement->lists.owners;
    for (size_t i = 0; i < width; i++) {
        nodes[i] = (const hashring_node *)members[small ? small[first + i] : owners[first + i]];
    }
    return width;
}

__attribute__((flatten)) static size_t get_two(const hr_placement *placement, const void *key,
                                               size_t length, const hashring_node *nodes[],
                                               size_t count) {
    return copy_list(placement, key, length, nodes, count, 2);
}

__attribute__((flatten)) static size_t get_three(const hr_placement *placement, const void *key,
                                                 size_t length, const hashring_node *nodes[],
                                                 size_t count) {
    return copy_list(placement, key, length, nodes, count, 3);
}

static void speed_up(const hr_placement *placement, hr_lookups *lookups) {
    lookups->get_node_by_hash = get_node_by_hash;
    if (placement->hash == &hr_hash_xxh3) {
        lookups->get_node = get_node;
        if (placement->partitions.is_complete && placement->lists.width <= 3) {
            lookups->get_replicas = placement->lists.width == 3 ? get_three : get_two;
        }
    }
}

const hr_placement_ops hr_partition_ops = {
    .find = find,
    .find_many = find_many,
    .finish = finish,
    .digest = digest,
    .bound = bound,
    .speed_up = speed_up,
};
