// Every point's preference list, found backwards: a point's list is drawn from its own owner and
// the list of the point after it. That takes linear time, however long the walks would be.
#ifndef HR_SWEEP_H
#define HR_SWEEP_H

#include "placement/points/operations.h"

// Writes a point's list from distinct candidates that are in walk order. It drops from them those
// that no earlier point can need, and returns how many are left.
typedef size_t hr_choose_fn(void *context, uint16_t *candidates, size_t count, uint16_t *list);

// Refuses a sweep past HASHRING_MAX_LISTED_COPIES.
hashring_status hr_check_sweep(const hr_table *table, size_t width, hashring_error *error);
// The list of each point in turn, `width` owners each, and then the first point's again. NULL when
// memory runs out.
uint16_t *hr_sweep(const hr_table *table, size_t owner_limit, size_t width, hr_choose_fn *choose,
                   void *context);
// The same under the zone rule.
uint16_t *hr_sweep_zones(const hr_table *table, const hr_roster *roster, size_t width);
// The same, but each list is followed by its successors: for each owner, the one that would join
// the list without it, or 0.
uint16_t *hr_sweep_successors(const hr_table *table, const hr_roster *roster, size_t width);

#endif
