#include "placement/digest.h"
#include "placement/kinds.h"

static size_t find(const hr_placement *placement, hr_u128 position, hashring_key key) {
    return placement->computed.find(placement, position, key);
}

static void find_many(const hr_placement *placement, const hr_u128 *positions,
                      const hashring_key *keys, size_t count, size_t *cells) {
    placement->computed.find_many(placement, positions, keys, count, cells);
}

static uint64_t digest(const hr_placement *placement) {
    return hr_digest_cells(placement, hr_digest_string(placement->computed.id));
}

const hr_placement_ops hr_computed_ops = {
    .find = find,
    .find_many = find_many,
    .digest = digest,
    .why_incomparable = "a ring that computes each key's node has no arcs",
};
