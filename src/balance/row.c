#include "balance/row.h"

// Deals the copies to the zones a round at a time, until a round cannot be finished.
static void deal_rounds(hr_row *row, const hr_balance_problem *problem) {
    row->optional = problem->copies;
    while (row->optional) {
        uint32_t open_zones = 0;
        for (hr_zone *zone = row->zones; zone < row->zones + problem->zone_count; zone++) {
            zone->most += zone->most < zone->nodes;
            open_zones += zone->most - zone->least;
        }
        if (open_zones == 0 || open_zones > row->optional) {
            return;
        }
        for (hr_zone *zone = row->zones; zone < row->zones + problem->zone_count; zone++) {
            zone->least = zone->most;
        }
        row->optional -= open_zones;
    }
}

bool hr_row_init(hr_row *row, const hr_balance_problem *problem, hr_arena *scratch) {
    *row = (hr_row){.zone_of = problem->zones};
    row->zones = hr_arena_alloc(scratch, problem->zone_count, sizeof *row->zones);
    row->holds = hr_arena_alloc(scratch, problem->node_count + 1, sizeof *row->holds);
    row->members = hr_arena_alloc(scratch, problem->node_count, sizeof *row->members);
    if (scratch->failed) {
        return false;
    }
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        row->zones[problem->zones[node]].nodes += problem->weights[node] > 0;
    }
    deal_rounds(row, problem);
    return true;
}

void hr_count_copies(const hr_balance_problem *problem, const uint16_t *owners, int64_t *counts,
                     int step) {
    for (uint32_t copy = 0, total = hr_total_copies(problem); copy < total; copy++) {
        counts[owners[copy]] += step;
    }
}
