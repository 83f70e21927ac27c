// The stages of hr_balance. Each works on `owners` in place and is false when memory runs out.
#ifndef HR_BALANCE_STAGES_H
#define HR_BALANCE_STAGES_H

#include "balance/shares.h"

// Writes rows that obey the zone rule and keep as many given copies as it allows. Shares are only
// roughly met.
bool hr_deal_owners(hr_goal *goal, uint16_t *owners);

typedef struct {
    // The only nodes that may own each partition, `choice_count` for each; NULL for any node.
    const uint16_t *choices;
    uint32_t choice_count;
    // Shares of rank 0, which break ties between equally cheap moves; may be NULL.
    const hr_share *primary_shares;
} hr_flow_options;

// Brings every node to its share, with the fewest copies on nodes that were not given them. Each
// row must start with as many given copies as it can hold. If the choices do not allow every share,
// it leaves the fewest copies over.
bool hr_flow_to_shares(hr_goal *goal, const hr_flow_options *options, uint16_t *owners);

// For one copy: chooses again which partitions move, for few runs. Every node's count stays.
bool hr_gather_runs(const hr_balance_problem *problem, uint16_t *owners);

// Takes back moves until no more than max_moves remain.
bool hr_limit_moves(hr_goal *goal, uint16_t *owners);

// Choosing primaries is the same problem again, with one copy and no zones.
typedef struct {
    hr_balance_problem problem;
    hr_goal goal;
} hr_primaries;

bool hr_primaries_init(hr_primaries *primaries, const hr_balance_problem *problem,
                       hr_arena *scratch);

// Orders each row: primaries by their shares, other copies in their given rank.
bool hr_rank_owners(hr_goal *goal, hr_primaries *primaries, uint16_t *owners);

#endif
