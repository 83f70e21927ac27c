// Orders the owners of each partition. Nothing here moves a copy.
#include "balance/stages.h"
#include "platform/compiler.h"

#include <string.h>

bool hr_primaries_init(hr_primaries *primaries, const hr_balance_problem *problem,
                       hr_arena *scratch) {
    uint16_t *no_zones = hr_arena_alloc(scratch, problem->node_count + 1, sizeof *no_zones);
    uint16_t *given = hr_arena_alloc(scratch, problem->partitions, sizeof *given);
    if (scratch->failed) {
        return false;
    }
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        given[partition] = problem->given_copies ? *hr_given_row(problem, partition) : 0;
    }
    primaries->problem = (hr_balance_problem){.node_count = problem->node_count,
                                              .weights = problem->weights,
                                              .zones = no_zones,
                                              .zone_count = 1,
                                              .partitions = problem->partitions,
                                              .copies = 1,
                                              .given = given,
                                              .given_copies = 1};
    return hr_goal_init(&primaries->goal, &primaries->problem, scratch);
}

// Puts surviving copies in their given rank, and the others in the ranks left over.
static void restore_ranks(hr_goal *goal, uint32_t partition, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    const uint16_t *given = hr_given_row(problem, partition);
    uint32_t ranks = HR_MIN(problem->copies, problem->given_copies);
    if (ranks == 0 || memcmp(owners, given, ranks * sizeof *owners) == 0) {
        return;
    }
    hr_row *unplaced = &goal->row;
    hr_row_load(unplaced, owners, problem->copies, 0);
    for (uint32_t rank = 0; rank < problem->copies; rank++) {
        owners[rank] = rank < ranks && unplaced->holds[given[rank]] ? given[rank] : 0;
        unplaced->holds[owners[rank]] = false;
    }
    uint32_t hole = 0;
    for (uint32_t i = 0; i < unplaced->size; i++) {
        if (unplaced->holds[unplaced->members[i]]) {
            while (owners[hole]) {
                hole++;
            }
            owners[hole] = unplaced->members[i];
        }
    }
}

static void promote(uint16_t *owners, uint16_t primary) {
    uint32_t rank = 0;
    while (owners[rank] != primary) {
        rank++;
    }
    owners[rank] = owners[0];
    owners[0] = primary;
}

bool hr_rank_owners(hr_goal *goal, hr_primaries *primaries, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    if (problem->copies == 1) {
        return true;
    }
    hr_arena scratch = {0};
    uint16_t *chosen = hr_arena_alloc(&scratch, problem->partitions, sizeof *chosen);
    if (!chosen) {
        return false;
    }
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        uint16_t *row = owners + (size_t)partition * problem->copies;
        restore_ranks(goal, partition, row);
        chosen[partition] = row[0];
    }
    hr_flow_options options = {.choices = owners, .choice_count = problem->copies};
    bool done = hr_flow_to_shares(&primaries->goal, &options, chosen);
    for (uint32_t partition = 0; done && partition < problem->partitions; partition++) {
        promote(owners + (size_t)partition * problem->copies, chosen[partition]);
    }
    hr_arena_free(&scratch);
    return done;
}
