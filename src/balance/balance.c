// Choosing owners is a minimum-cost flow: a copy costs 0 on a node that was given it and 1 anywhere
// else, each partition obeys the zone rule, and each node gets its share, rounded either way.
//
//   row.c      turns "as evenly as the zones allow" into limits per zone and partition.
//   shares.c   finds each node's exact share, by water-filling if weight alone breaks those limits.
//   deal.c     keeps every given copy that the limits allow, and deals the holes at random to nodes
//              below their share. That makes each node share partitions with many others.
//   flow.c     moves copies from nodes above their share to nodes below it, along the cheapest
//              paths (graph.c finds the edges). The result has the fewest moves possible.
//   runs.c     for Redis slots, picks the same number of moves from the ends of runs.
//   limit.c    under max_moves, keeps only some of the moves.
//   ranks.c    runs the flow again within the rows to balance primaries with the fewest changes.
#include "balance/stages.h"

static bool choose_owners(hr_goal *goal, const hr_primaries *primaries, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    hr_flow_options options = {.primary_shares = primaries->goal.shares};
    bool wants_runs = problem->few_runs && problem->copies == 1 && problem->given_copies <= 1;
    return hr_deal_owners(goal, owners) && hr_flow_to_shares(goal, &options, owners) &&
           (!wants_runs || hr_gather_runs(problem, owners));
}

bool hr_balance(const hr_balance_problem *problem, uint16_t *owners) {
    hr_arena scratch = {0};
    hr_goal goal;
    hr_primaries primaries;
    bool done = hr_goal_init(&goal, problem, &scratch) &&
                hr_primaries_init(&primaries, problem, &scratch) &&
                choose_owners(&goal, &primaries, owners) && hr_limit_moves(&goal, owners) &&
                hr_rank_owners(&goal, &primaries, owners);
    hr_arena_free(&scratch);
    return done;
}
