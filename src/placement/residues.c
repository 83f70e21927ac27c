#include "placement/digest.h"
#include "placement/fast_paths.h"
#include "placement/kinds.h"

// Barrett's reduction: the estimate of the quotient is at most 1 too small.
HR_INLINE size_t residue_of(const hr_placement *placement, uint64_t hash) {
    uint64_t cells = placement->lists.cells;
    uint64_t rest = hash - hr_high((hr_u128)hash * placement->residues.reciprocal) * cells;
    return (size_t)HR_MIN(rest, rest - cells);
}

static size_t find(const hr_placement *placement, hr_u128 position, hashring_key key) {
    (void)key;
    return residue_of(placement, hr_high(position) >> placement->residues.shift);
}

HR_DEFINE_FIND_MANY(find_many, find)

static bool finish(hr_placement *placement) {
    const hr_hash *hash = placement->hash;
    hr_u128 values = (hr_u128)1 << (hash->value_bits ? hash->value_bits : hash->bits);
    hr_u128 values_each = values / placement->lists.cells;
    placement->residues.shift = 64 - hash->bits;
    placement->residues.reciprocal = UINT64_MAX / placement->lists.cells;
    placement->residues.share_of_value = 1 / (double)values;
    placement->residues.share_of_each = (double)values_each / (double)values;
    placement->residues.with_extra_value = (size_t)(values % placement->lists.cells);
    return true;
}

static uint64_t digest(const hr_placement *placement) {
    return hr_digest_cells(placement, 1);
}

static void bound(const hr_placement *placement, size_t cell, hr_bound *end) {
    size_t extra = HR_MIN(cell + 1, placement->residues.with_extra_value);
    end->last = cell;
    end->upto = (double)(cell + 1) * placement->residues.share_of_each +
                (double)extra * placement->residues.share_of_value;
}

HR_INLINE const hashring_node *node_by_hash(const hr_placement *placement, uint64_t hash) {
    return hr_node_of(placement, placement->lists.owners[residue_of(placement, hash)]);
}

HR_DEFINE_XXH3_GET_NODE(get_node, node_by_hash)

__attribute__((flatten)) static void get_nodes(const hr_placement *restrict placement,
                                               const hashring_key *keys, size_t count,
                                               const hashring_node **restrict nodes) {
    for (size_t i = 0; i < count; i++) {
        nodes[i] = get_node(placement, keys[i].data, keys[i].length);
    }
}

// From 32 bytes XXH64 needs registers that would have to be saved for every key.
__attribute__((flatten)) static const hashring_node *
get_node_xxh64(const hr_placement *placement, const void *key, size_t length) {
    return length >= 32 ? placement->general->get_node(placement, key, length)
                        : node_by_hash(placement, XXH64(key, length, 0));
}

static void speed_up(const hr_placement *placement, hr_lookups *lookups) {
    if (placement->lists.width > 1) {
        return;
    }
    if (placement->hash == &hr_hash_xxh3) {
        lookups->get_node = get_node;
        lookups->get_nodes = get_nodes;
    } else if (placement->hash == &hr_hash_xxh64) {
        lookups->get_node = get_node_xxh64;
    }
}

const hr_placement_ops hr_residue_ops = {
    .find = find,
    .find_many = find_many,
    .finish = finish,
    .digest = digest,
    .bound = bound,
    .why_incomparable = "the rings do not take the hash modulo the same number",
    .numbers_cells = true,
    .speed_up = speed_up,
};
