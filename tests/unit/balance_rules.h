// What a balanced assignment must satisfy, worked out by other means than the rebalancer's.
#ifndef BALANCE_RULES_H
#define BALANCE_RULES_H

#include "balance_cluster.h"

typedef struct {
    uint32_t low, high;
} bounds;

typedef struct {
    const cluster *cluster;
    bounds *per_partition; // copies of one partition, by zone
    bounds *per_zone;      // all copies, by zone
    bounds *copies;        // by node
    bounds *primaries;     // by node
} rules;

rules rules_new(const cluster *c);
void rules_free(rules *r);

// Copies by which the zones of these owners of a partition are outside their bounds.
uint32_t rules_zone_error(const rules *r, const uint16_t *row);
// Copies by which the nodes are outside these bounds, in all.
uint32_t rules_count_error(const rules *r, const bounds *by_node, const uint32_t *counts);
bool rules_allow_counts(const rules *r, const uint32_t *counts);

// No holes, and no node twice in a partition.
void assert_complete(const cluster *c);
// Complete, spread over zones, and at every share of copies and of primaries.
void assert_balanced(const cluster *c);
// Rebalances, and checks that the result is balanced and that rebalancing it changes nothing.
// Returns the moves.
uint32_t assert_settles(cluster *c);

#endif
