// Stats and plans for each datacenter alone, where each has copies of its own. When memory runs
// out, these mark the arena as failed.
#ifndef HR_DATACENTERS_H
#define HR_DATACENTERS_H

#include "ring/ring.h"

typedef struct {
    double peak_to_mean, low_to_mean, spread;
} hr_evenness;

hr_evenness hr_evenness_of(const hashring_node_stats *nodes, size_t count);

// From the finished nodes and zones.
void hr_add_datacenter_stats(hashring_stats *stats, const hashring *ring, hr_arena *arena);
// From the finished nodes and transfers, and each ring's fair shares by owner number.
void hr_add_datacenter_plans(hashring_plan *plan, const double *fair_before,
                             const double *fair_after, hr_arena *arena);

#endif
