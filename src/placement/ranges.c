// `kinds_own` holds a 16-byte prefix of each start, then the starts, and then their bytes.
#include "base/keys.h"
#include "base/text.h"
#include "placement/digest.h"
#include "placement/fast_paths.h"
#include "placement/kinds.h"

// A key's position is its prefix, so the key itself is needed only when that ties with a start's.
static size_t find(const hr_placement *placement, hr_u128 prefix, hashring_key key) {
    const hr_u128 *prefixes = placement->ranges.prefixes;
    size_t cell = 0;
    for (size_t count = placement->lists.cells; count > 1; count -= count / 2) {
        cell += count / 2 & -(size_t)(prefixes[cell + count / 2] <= prefix);
    }
    if (prefixes[cell] != prefix) {
        return cell;
    }
    size_t first = 0;
    for (size_t count = cell + 1; count > 1; count -= count / 2) {
        size_t middle = first + count / 2;
        if (prefixes[middle] < prefix ||
            hr_compare_keys(placement->ranges.starts[middle], key) <= 0) {
            first = middle;
        }
    }
    return first;
}

HR_DEFINE_FIND_MANY(find_many, find)

bool hr_set_starts(hr_placement *placement, const hashring_key *starts) {
    size_t cells = placement->lists.cells;
    size_t size = cells * (sizeof(hr_u128) + sizeof *starts);
    for (size_t i = 0; i < cells; i++) {
        size += starts[i].length;
    }
    hr_u128 *prefixes = hr_malloc(size);
    if (!prefixes) {
        return false;
    }
    placement->kinds_own = (hr_block){prefixes, size};
    char *next =
        (char *)memcpy(prefixes + cells, starts, cells * sizeof *starts) + cells * sizeof *starts;
    for (size_t i = 0; i < cells; next += starts[i++].length) {
        prefixes[i] = hr_key_prefix(starts[i].data, starts[i].length);
        if (starts[i].length) {
            memcpy(next, starts[i].data, starts[i].length);
        }
    }
    return true;
}

static bool finish(hr_placement *placement) {
    size_t cells = placement->lists.cells;
    placement->ranges.prefixes = placement->kinds_own.bytes;
    hashring_key *starts = placement->ranges.starts = (void *)(placement->ranges.prefixes + cells);
    const char *next = (const char *)(starts + cells);
    for (size_t i = 0; i < cells; next += starts[i++].length) {
        starts[i].data = next;
    }
    return true;
}

static uint64_t digest(const hr_placement *placement) {
    uint64_t sum = 0;
    for (size_t cell = 0; cell < placement->lists.cells; cell++) {
        hashring_key start = placement->ranges.starts[cell];
        sum += hr_mix_owners(XXH3_64bits(start.data, start.length), placement, cell);
    }
    return hr_mix(sum, 0);
}

static void bound(const hr_placement *placement, size_t cell, hr_bound *end) {
    bool is_last = cell + 1 == placement->lists.cells;
    end->last = is_last ? HR_U128_MAX : 0;
    end->limit = is_last ? NULL : &placement->ranges.starts[cell + 1];
    end->upto = is_last ? 1 : hr_share_upto(hr_high(placement->ranges.prefixes[cell + 1]));
}

__attribute__((flatten)) static const hashring_node *get_node(const hr_placement *placement,
                                                              const void *key, size_t length) {
    size_t cell = find(placement, hr_key_prefix(key, length), (hashring_key){key, length});
    return hr_node_of(placement, hr_primary_of(placement, cell));
}

static void speed_up(const hr_placement *placement, hr_lookups *lookups) {
    (void)placement;
    lookups->get_node = get_node;
}

const hr_placement_ops hr_range_ops = {
    .find = find,
    .find_many = find_many,
    .finish = finish,
    .digest = digest,
    .bound = bound,
    .numbers_cells = true,
    .orders_keys = true,
    .speed_up = speed_up,
};
