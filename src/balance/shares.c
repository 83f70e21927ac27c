// Shares follow weight where whole numbers allow it. Otherwise they are found by water-filling:
// nodes and zones that weight would take past a limit stay at it, and the rest share what is left.
#include "balance/shares.h"

#include "balance/order.h"
#include "platform/compiler.h"

// Copies that are divided by weight among the nodes of a pool that are not full.
typedef struct {
    hr_loose_u128 weight;
    uint64_t copies;
} pool;

typedef struct {
    bool clamped; // held at a limit of the zone rule, whatever its weight
    uint64_t clamped_copies;
    hr_loose_u128 demand; // copies that its nodes would take, times the weight of the common pool
    uint64_t floors, ceilings;
} zone_total;

typedef struct {
    const hr_balance_problem *problem;
    const hr_zone *rule;
    hr_share *shares;
    zone_total *zones;
    pool *pools;     // by zone
    uint16_t common; // the pool of all zones that are not clamped: the first such zone's
    bool *full;      // by node: holds every partition
    uint64_t *keys;  // two per node, for sorting
} division;

static uint64_t least_copies(const division *d, uint32_t zone) {
    return (uint64_t)d->rule[zone].least * d->problem->partitions;
}

static uint64_t most_copies(const division *d, uint32_t zone) {
    return (uint64_t)d->rule[zone].most * d->problem->partitions;
}

static void gather_pools(division *d) {
    const hr_balance_problem *problem = d->problem;
    uint64_t unclamped_copies = hr_total_copies(problem);
    for (uint32_t zone = problem->zone_count; zone-- > 0;) {
        d->pools[zone] = (pool){.copies = d->zones[zone].clamped_copies};
        unclamped_copies -= d->zones[zone].clamped_copies;
        if (!d->zones[zone].clamped) {
            d->common = (uint16_t)zone;
        }
    }
    d->pools[d->common].copies += unclamped_copies;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        uint16_t zone = problem->zones[node];
        d->shares[node].pool = d->zones[zone].clamped ? zone : d->common;
        d->pools[d->shares[node].pool].weight += problem->weights[node];
        d->full[node] = false;
    }
}

// The node's share, times the weight of its pool.
static hr_u128 scaled_share(const division *d, uint32_t node) {
    const pool *own = &d->pools[d->shares[node].pool];
    return d->full[node] ? own->weight * d->problem->partitions
                         : (hr_u128)own->copies * d->problem->weights[node];
}

// Takes nodes that would hold more than every partition out of their pools. False if none would.
static bool cap_nodes(division *d) {
    bool capped = false;
    for (uint32_t node = 1; node <= d->problem->node_count; node++) {
        pool *own = &d->pools[d->shares[node].pool];
        if (scaled_share(d, node) > own->weight * d->problem->partitions) {
            own->weight -= d->problem->weights[node];
            own->copies -= d->problem->partitions;
            d->full[node] = capped = true;
        }
    }
    return capped;
}

// How far the zone's demand is above its most, or else below its least.
static hr_u128 overshoot(const division *d, uint32_t zone, bool above) {
    const zone_total *total = &d->zones[zone];
    hr_u128 limit =
        d->pools[d->common].weight * (above ? most_copies(d, zone) : least_copies(d, zone));
    if (total->clamped || (total->demand > limit) != above) {
        return 0;
    }
    return above ? total->demand - limit : limit - total->demand;
}

// Clamps the zones that are over their limits or those that are under, whichever miss by more: only
// they are sure to miss still once the others are corrected. False if none miss.
static bool clamp_zones(division *d) {
    const hr_balance_problem *problem = d->problem;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        d->zones[problem->zones[node]].demand += scaled_share(d, node);
    }
    hr_u128 over = 0;
    hr_u128 under = 0;
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        over += overshoot(d, zone, true);
        under += overshoot(d, zone, false);
    }
    bool above = over > under;
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        if (overshoot(d, zone, above)) {
            d->zones[zone].clamped = true;
            d->zones[zone].clamped_copies = above ? most_copies(d, zone) : least_copies(d, zone);
        }
        d->zones[zone].demand = 0;
    }
    return over || under;
}

static void water_fill(division *d) {
    do {
        gather_pools(d);
        while (cap_nodes(d)) {
        }
    } while (clamp_zones(d));
}

// Sets floors and ceilings, then rounds up the largest fractions of each pool.
static void round_shares(division *d) {
    uint32_t node_count = d->problem->node_count;
    uint32_t fractions = 0;
    for (uint32_t node = 1; node <= node_count; node++) {
        hr_share *share = &d->shares[node];
        if (!d->problem->weights[node]) {
            continue;
        }
        hr_u128 weight = d->pools[share->pool].weight;
        hr_u128 rest = scaled_share(d, node) % weight;
        share->rounded = share->floor = (uint32_t)(scaled_share(d, node) / weight);
        share->ceiling = share->floor + (rest && share->floor < d->problem->partitions);
        if (share->ceiling > share->floor) {
            d->keys[fractions++] = (uint64_t)(((weight - rest) << 32) / weight) << 16 | node;
        }
    }
    for (uint32_t node = 1; node <= node_count; node++) {
        d->pools[d->shares[node].pool].copies -= d->full[node] ? 0 : d->shares[node].floor;
    }
    hr_sort_keys(d->keys, d->keys + node_count, fractions);
    for (uint32_t i = 0; i < fractions; i++) {
        hr_share *share = &d->shares[(uint16_t)d->keys[i]];
        if (d->pools[share->pool].copies) {
            d->pools[share->pool].copies--;
            share->rounded++;
        }
    }
}

// Whether some choice of floors and ceilings keeps every node and zone within its limits.
static bool shares_are_possible(division *d) {
    const hr_balance_problem *problem = d->problem;
    bool possible = true;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        d->zones[problem->zones[node]].floors += d->shares[node].floor;
        d->zones[problem->zones[node]].ceilings += d->shares[node].ceiling;
        possible = possible && d->shares[node].floor <= problem->partitions;
    }
    uint64_t all_least = 0;
    uint64_t all_most = 0;
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        const zone_total *total = &d->zones[zone];
        uint64_t least = least_copies(d, zone);
        uint64_t most = most_copies(d, zone);
        possible = possible && total->floors <= most && total->ceilings >= least;
        all_least += HR_MAX(total->floors, least);
        all_most += HR_MIN(total->ceilings, most);
    }
    return possible && all_least <= hr_total_copies(problem) &&
           hr_total_copies(problem) <= all_most;
}

bool hr_goal_init(hr_goal *goal, const hr_balance_problem *problem, hr_arena *scratch) {
    goal->problem = problem;
    goal->shares = hr_arena_alloc(scratch, problem->node_count + 1, sizeof *goal->shares);
    division d = {.problem = problem, .shares = goal->shares};
    d.zones = hr_arena_alloc(scratch, problem->zone_count, sizeof *d.zones);
    d.pools = hr_arena_alloc(scratch, problem->zone_count, sizeof *d.pools);
    d.full = hr_arena_alloc(scratch, problem->node_count + 1, sizeof *d.full);
    d.keys = hr_arena_alloc(scratch, problem->node_count, 2 * sizeof *d.keys);
    if (scratch->failed || !hr_row_init(&goal->row, problem, scratch)) {
        return false;
    }
    d.rule = goal->row.zones;
    gather_pools(&d);
    round_shares(&d);
    if (!shares_are_possible(&d)) {
        water_fill(&d);
        round_shares(&d);
    }
    return true;
}
