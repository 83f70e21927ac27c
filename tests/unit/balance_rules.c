#include "balance_rules.h"

#include <stdlib.h>

// Tests use weights small enough that a share this near to a whole number is one.
static const double TOLERANCE = 1e-7;

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static uint32_t outside(bounds b, uint32_t count) {
    return count < b.low ? b.low - count : count - smaller(count, b.high);
}

static double clamp(double value, bounds b) {
    return value < b.low ? b.low : value > b.high ? b.high : value;
}

static bounds around(double share) {
    uint32_t low = (uint32_t)(share + TOLERANCE);
    return (bounds){low, low + (share > low + TOLERANCE)};
}

static void bound_zones(rules *r) {
    const hr_balance_problem *problem = &r->cluster->problem;
    uint32_t *sizes = allocate(problem->zone_count, sizeof *sizes);
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        sizes[problem->zones[node]] += problem->weights[node] > 0;
    }
    for (uint32_t level = 1, room = 0; room < problem->copies; level++) {
        room = 0;
        for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
            bounds b = {smaller(sizes[zone], level - 1), smaller(sizes[zone], level)};
            r->per_partition[zone] = b;
            r->per_zone[zone] = (bounds){b.low * problem->partitions, b.high * problem->partitions};
            room += b.high;
        }
    }
    free(sizes);
}

static bool copies_can_be_met(const rules *r) {
    const hr_balance_problem *problem = &r->cluster->problem;
    bounds *sums = allocate(problem->zone_count, sizeof *sums);
    bool possible = true;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        possible = possible && r->copies[node].low <= problem->partitions;
        sums[problem->zones[node]].low += r->copies[node].low;
        sums[problem->zones[node]].high += smaller(r->copies[node].high, problem->partitions);
    }
    bounds all = {0};
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        bounds limits = r->per_zone[zone];
        possible = possible && sums[zone].low <= limits.high && sums[zone].high >= limits.low;
        all.low += (uint32_t)clamp(sums[zone].low, limits);
        all.high += (uint32_t)clamp(sums[zone].high, limits);
    }
    free(sums);
    return possible && !outside(all, problem->partitions * problem->copies);
}

static double node_share(const hr_balance_problem *problem, uint32_t node, double level) {
    return clamp(level * (double)problem->weights[node], (bounds){0, problem->partitions});
}

// What each zone would hold with its level of copies per unit of weight.
static void pour(const hr_balance_problem *problem, const double *levels, double *totals) {
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        totals[zone] = 0;
    }
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        totals[problem->zones[node]] += node_share(problem, node, levels[problem->zones[node]]);
    }
}

// Bisects for the one level that places all copies, or for each zone's level that meets `targets`.
static void find_levels(const rules *r, const double *targets, double *levels, double *totals) {
    const hr_balance_problem *problem = &r->cluster->problem;
    double step = problem->partitions;
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        levels[zone] = step;
    }
    for (int round = 0; round < 80; round++) {
        pour(problem, levels, totals);
        double all = 0;
        for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
            all += clamp(totals[zone], r->per_zone[zone]);
        }
        step /= 2;
        for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
            bool low = targets ? totals[zone] < targets[zone]
                               : all < problem->partitions * problem->copies;
            levels[zone] += low ? step : -step;
        }
    }
}

static void fill_with_water(rules *r) {
    const hr_balance_problem *problem = &r->cluster->problem;
    double *levels = allocate(problem->zone_count, sizeof *levels);
    double *totals = allocate(problem->zone_count, sizeof *totals);
    double *targets = allocate(problem->zone_count, sizeof *targets);
    find_levels(r, NULL, levels, totals);
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        targets[zone] = clamp(totals[zone], r->per_zone[zone]);
        if (totals[zone] > targets[zone] + TOLERANCE || totals[zone] < targets[zone] - TOLERANCE) {
            r->per_zone[zone] = around(targets[zone]);
        }
    }
    find_levels(r, targets, levels, totals);
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        r->copies[node] = around(node_share(problem, node, levels[problem->zones[node]]));
    }
    free(levels);
    free(totals);
    free(targets);
}

rules rules_new(const cluster *c) {
    const hr_balance_problem *problem = &c->problem;
    rules r = {.cluster = c};
    size_t entries = (size_t)problem->zone_count + problem->node_count + 1;
    r.per_partition = allocate(2 * entries, sizeof(bounds));
    r.per_zone = r.per_partition + problem->zone_count;
    r.copies = r.per_zone + problem->zone_count;
    r.primaries = r.copies + problem->node_count + 1;
    bound_zones(&r);
    double total_weight = 0;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        total_weight += (double)problem->weights[node];
    }
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        double share = (double)problem->weights[node] / total_weight * problem->partitions;
        r.primaries[node] = around(share);
        r.copies[node] = around(share * problem->copies);
    }
    if (!copies_can_be_met(&r)) {
        fill_with_water(&r);
    }
    return r;
}

void rules_free(rules *r) {
    free(r->per_partition);
}

uint32_t rules_zone_error(const rules *r, const uint16_t *row) {
    const hr_balance_problem *problem = &r->cluster->problem;
    uint32_t error = 0;
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        uint32_t held = 0;
        for (uint32_t rank = 0; rank < problem->copies; rank++) {
            held += problem->zones[row[rank]] == zone;
        }
        error += outside(r->per_partition[zone], held);
    }
    return error;
}

uint32_t rules_count_error(const rules *r, const bounds *by_node, const uint32_t *counts) {
    uint32_t error = 0;
    for (uint32_t node = 1; node <= r->cluster->problem.node_count; node++) {
        error += outside(by_node[node], counts[node]);
    }
    return error;
}

bool rules_allow_counts(const rules *r, const uint32_t *counts) {
    const hr_balance_problem *problem = &r->cluster->problem;
    uint32_t error = rules_count_error(r, r->copies, counts);
    for (uint32_t zone = 0; zone < problem->zone_count && !error; zone++) {
        uint32_t held = 0;
        for (uint32_t node = 1; node <= problem->node_count; node++) {
            held += problem->zones[node] == zone ? counts[node] : 0;
        }
        error += outside(r->per_zone[zone], held);
    }
    return !error;
}

void assert_complete(const cluster *c) {
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        const uint16_t *row = cluster_row(c, partition);
        for (uint32_t rank = 0; rank < c->problem.copies; rank++) {
            assert_in_range(row[rank], 1, c->problem.node_count);
            for (uint32_t earlier = 0; earlier < rank; earlier++) {
                assert_int_not_equal(row[earlier], row[rank]);
            }
        }
    }
}

void assert_balanced(const cluster *c) {
    assert_complete(c);
    rules r = rules_new(c);
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        assert_int_equal(rules_zone_error(&r, cluster_row(c, partition)), 0);
    }
    uint32_t *copies = cluster_count(c, c->problem.copies);
    uint32_t *primaries = cluster_count(c, 1);
    assert_true(rules_allow_counts(&r, copies));
    assert_int_equal(rules_count_error(&r, r.primaries, primaries), 0);
    free(copies);
    free(primaries);
    rules_free(&r);
}

uint32_t assert_settles(cluster *c) {
    uint32_t moves = cluster_rebalance(c, UNLIMITED);
    assert_balanced(c);
    cluster again = *c;
    again.given = NULL;
    cluster_rebalance(&again, UNLIMITED);
    assert_memory_equal(again.owners, c->owners,
                        c->problem.partitions * c->problem.copies * sizeof *c->owners);
    free(again.owners);
    return moves;
}
