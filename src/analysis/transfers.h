// A plan's list of what each node sends to each other.
#ifndef HR_TRANSFERS_H
#define HR_TRANSFERS_H

#include "analysis/flows.h"

// Fills in `transfers`, largest first and then by their nodes' names, and their totals. `copies` is
// what they are shares of. False when memory runs out. Free `transfers` either way.
bool hr_add_transfers(hashring_plan *plan, hr_flows *flows, double copies);

#endif
