// A change to `modulo` can have a million transfers, so they are sorted as numbers: the share, and
// then each node's rank by name.
#include "analysis/transfers.h"

#include "analysis/ratio.h"

typedef struct {
    uint64_t share; // its bits, inverted, which puts the largest first
    uint16_t from, to;
} sortable;

// The nodes of one ring that take part, in order of their names. Rank 0 is nobody's.
typedef struct {
    uint16_t *rank_of; // by owner number; before ranking, 1 for those that take part
    uint16_t *owner_at;
} ranking;

static void rank_by_name(const hashring *ring, ranking ranks, hr_arena *arena) {
    const hr_member **members = HR_ARENA_NEW(arena, const hr_member *, ring->roster.id_limit);
    if (!members) {
        return;
    }
    size_t count = 0;
    for (size_t id = 1; id < ring->roster.id_limit; id++) {
        if (ranks.rank_of[id]) {
            members[count++] = ring->roster.by_id[id];
        }
    }
    qsort(members, count, sizeof(const hr_member *), hr_by_name);
    ranks.rank_of[0] = 0;
    for (size_t i = 0; i < count; i++) {
        ranks.rank_of[members[i]->id] = (uint16_t)(i + 1);
        ranks.owner_at[i + 1] = members[i]->id;
    }
}

// The bytes of the order, from the least significant.
enum { DIGITS = 12 };

HR_INLINE uint8_t digit_of(sortable item, unsigned digit) {
    return (uint8_t)(digit < 4 ? ((uint32_t)item.from << 16 | item.to) >> 8 * digit
                               : item.share >> 8 * (digit - 4));
}

// A radix sort, which skips the digits that all have alike. Returns `items` or `spare`.
static const sortable *sort(sortable *items, sortable *spare, size_t count) {
    sortable varies = {0};
    for (size_t i = 1; i < count; i++) {
        varies.share |= items[i].share ^ items[0].share;
        varies.from |= items[i].from ^ items[0].from;
        varies.to |= items[i].to ^ items[0].to;
    }
    for (unsigned digit = 0; digit < DIGITS; digit++) {
        if (digit_of(varies, digit) == 0) {
            continue;
        }
        size_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++) {
            starts[digit_of(items[i], digit) + 1]++;
        }
        for (size_t value = 1; value <= UINT8_MAX; value++) {
            starts[value] += starts[value - 1];
        }
        for (size_t i = 0; i < count; i++) {
            spare[starts[digit_of(items[i], digit)]++] = items[i];
        }
        sortable *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

// Merges the tally's rows, and marks the nodes in them. Returns how many pairs there are.
static size_t mark_nodes(hr_flows *flows, ranking senders, ranking receivers) {
    size_t count = 0;
    for (size_t from = 0; from < flows->matching.before->roster.id_limit; from++) {
        hr_tally_row row = hr_tally_sums(&flows->transfers, from);
        senders.rank_of[from] = row.count > 0;
        for (size_t i = 0; i < row.count; i++) {
            receivers.rank_of[row.entries[i].to] = 1;
        }
        count += row.count;
    }
    return count;
}

static void list_pairs(const hr_flows *flows, ranking senders, ranking receivers, double copies,
                       sortable *items) {
    for (size_t from = 0; from < flows->matching.before->roster.id_limit; from++) {
        hr_tally_row row = flows->transfers.rows[from];
        for (size_t i = 0; i < row.count; i++) {
            double share = hr_ratio(row.entries[i].amount, copies);
            uint64_t bits;
            memcpy(&bits, &share, sizeof bits);
            *items++ =
                (sortable){~bits, senders.rank_of[from], receivers.rank_of[row.entries[i].to]};
        }
    }
}

static ranking new_ranking(const hashring *ring, hr_arena *arena) {
    return (ranking){HR_ARENA_NEW(arena, uint16_t, ring->roster.id_limit),
                     HR_ARENA_NEW(arena, uint16_t, ring->roster.id_limit)};
}

bool hr_add_transfers(hashring_plan *plan, hr_flows *flows, double copies) {
    hr_matching *matching = &flows->matching;
    hr_arena *arena = &matching->arena;
    ranking senders = new_ranking(matching->before, arena);
    ranking receivers = new_ranking(matching->after, arena);
    if (arena->failed) {
        return false;
    }
    size_t count = mark_nodes(flows, senders, receivers);
    rank_by_name(matching->before, senders, arena);
    rank_by_name(matching->after, receivers, arena);
    hashring_transfer *all = hr_table_memory(count, sizeof *all);
    sortable *items = hr_table_memory(2 * count, sizeof *items);
    plan->transfers = all;
    if (!all || !items || arena->failed) {
        free(items);
        return false;
    }
    list_pairs(flows, senders, receivers, copies, items);
    const sortable *sorted = sort(items, items + count, count);
    for (size_t i = 0; i < count; i++) {
        uint16_t from = senders.owner_at[sorted[i].from];
        uint16_t to = receivers.owner_at[sorted[i].to];
        uint64_t bits = ~sorted[i].share;
        all[i] = (hashring_transfer){.from = hr_owner(matching->before, from),
                                     .to = hr_owner(matching->after, to),
                                     .between_unchanged = !matching->old_changed[from] &&
                                                          !matching->new_changed[to]};
        memcpy(&all[i].share, &bits, sizeof bits);
        plan->moved += all[i].share;
        plan->between_unchanged += all[i].between_unchanged ? all[i].share : 0;
    }
    plan->transfer_count = count;
    free(items);
    return true;
}
