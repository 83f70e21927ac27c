#include "balance/row.h"

#include "placement/zone_rule.h"

bool hr_row_init(hr_row *row, const hr_balance_problem *problem, hr_arena *scratch) {
    *row = (hr_row){.zone_of = problem->zones};
    row->zones = hr_arena_alloc(scratch, problem->zone_count, sizeof *row->zones);
    row->holds = hr_arena_alloc(scratch, problem->node_count + 1, sizeof *row->holds);
    row->members = hr_arena_alloc(scratch, problem->node_count, sizeof *row->members);
    uint32_t *sizes = hr_arena_alloc(scratch, problem->zone_count, sizeof *sizes);
    if (scratch->failed) {
        return false;
    }
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        sizes[problem->zones[node]] += problem->weights[node] > 0;
    }
    hr_deal deal = hr_deal_copies(sizes, problem->zone_count, problem->copies);
    row->optional = deal.left_over;
    for (uint32_t zone = 0; zone < problem->zone_count; zone++) {
        row->zones[zone] = (hr_zone){.least = hr_fewest_in_zone(deal, sizes[zone]),
                                     .most = hr_most_in_zone(deal, sizes[zone])};
    }
    return true;
}

void hr_count_copies(const hr_balance_problem *problem, const uint16_t *owners, int64_t *counts,
                     int step) {
    for (uint32_t copy = 0, total = hr_total_copies(problem); copy < total; copy++) {
        counts[owners[copy]] += step;
    }
}
