// How many copies each node should hold.
#ifndef HR_BALANCE_SHARES_H
#define HR_BALANCE_SHARES_H

#include "balance/row.h"

typedef struct {
    uint32_t floor, ceiling; // of the exact share
    uint32_t rounded;        // one of the two, such that all add up to the number of copies
    // Nodes of one pool may trade a ceiling for a floor. A zone that the zone rule holds at a limit
    // is a pool of its own, so that rounding never takes it further from its weight.
    uint16_t pool;
} hr_share;

// The problem with what every stage needs to know about it.
typedef struct {
    const hr_balance_problem *problem;
    hr_row row;
    hr_share *shares; // by node
} hr_goal;

// False when memory runs out.
bool hr_goal_init(hr_goal *goal, const hr_balance_problem *problem, hr_arena *scratch);

#endif
