// How many copies each node should hold.
#ifndef HR_BALANCE_SHARES_H
#define HR_BALANCE_SHARES_H

#include "balance/row.h"

typedef struct {
    uint32_t floor, ceiling; // of the exact share
    uint32_t rounded;        // one of the two, such that all add up to the number of copies
    // The nodes of a pool divide a fixed number of copies, so one may round up if another rounds
    // down. All are in one pool, except that a zone which the zone rule holds at a limit is a pool
    // of its own, so that rounding never takes it further from its weight.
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
