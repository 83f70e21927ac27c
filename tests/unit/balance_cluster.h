// A cluster that tests of the rebalancer edit, rebalance and measure.
#ifndef BALANCE_CLUSTER_H
#define BALANCE_CLUSTER_H

#include "balance/balance.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define UNLIMITED UINT64_MAX

typedef struct {
    hr_balance_problem problem; // as last solved, so `given` is the assignment before `owners`
    uint64_t *weights;
    uint16_t *zones;
    uint16_t *given, *owners;
    uint32_t copies; // wanted; fewer are kept while there are too few nodes
    uint64_t random;
} cluster;

// Zeroed, and never NULL.
void *allocate(size_t count, size_t size);

cluster cluster_new(uint32_t partitions, uint32_t copies, uint64_t seed);
void cluster_free(cluster *c);
uint32_t cluster_random(cluster *c, uint32_t limit);

uint16_t cluster_add(cluster *c, uint64_t weight, uint32_t zone);
// Adds nodes that weigh 100 to 400 to each of the zones in turn.
void cluster_add_many(cluster *c, uint32_t nodes, uint32_t zones);
// Leaves holes where the node was, and the node with weight 0.
void cluster_remove(cluster *c, uint16_t node);
// One random add, removal, drain, or change of weight, zone or copies. Some node keeps its weight.
void cluster_change(cluster *c, uint32_t max_nodes, uint32_t max_zones);
// Replaces the assignment with a random one that has holes and obeys no zone rule.
void cluster_scramble(cluster *c, uint32_t copies);

// Returns the number of copies that landed on a node that did not hold them.
uint32_t cluster_rebalance(cluster *c, uint64_t max_moves);
// Goes back to the assignment from before the last rebalance.
void cluster_undo(cluster *c);

const uint16_t *cluster_row(const cluster *c, uint32_t partition);
bool cluster_was_given(const cluster *c, uint32_t partition, uint32_t node);
// Copies held by each node in the first `ranks` ranks. The caller frees it.
uint32_t *cluster_count(const cluster *c, uint32_t ranks);
uint32_t cluster_changed_primaries(const cluster *c);

#endif
