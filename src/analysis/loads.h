// How much of a ring's data each node holds, from its arcs or from real keys.
#ifndef HR_LOADS_H
#define HR_LOADS_H

#include "analysis/tally.h"
#include "ring/ring.h"

// In fractions of all keys, or in the keys' own units.
typedef struct {
    double *held, *primary; // by owner number
    double keys, copies;    // in all
    double unowned;
    double in_one_zone, on_one_node; // keys that have several copies, all there
    uint64_t key_count;
    hr_tally successors;  // what passes from each node to each other when it fails
    const double *passed; // what that is a part of: `held`, `primary` or `sampled`
    double *sampled;      // keys by owner number, if successors come from a sample of their own
} hr_loads;

// `keys` may be NULL. Free the loads even after a failure.
hashring_status hr_measure_loads(hr_loads *loads, const hashring *ring,
                                 const hashring_key_source *keys, hashring_error *error);
void hr_loads_free(hr_loads *loads);

#endif
