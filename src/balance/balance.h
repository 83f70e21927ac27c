// Chooses the owners of equal partitions. Knows no scheme, file or name.
#ifndef HR_BALANCE_H
#define HR_BALANCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Nodes are numbered from 1 to node_count; 0 in an assignment means nobody. Arrays by node have
// node_count + 1 entries, of which the first is not read.
typedef struct {
    uint32_t node_count;
    const uint64_t *weights; // by node, each below 2^52; a node of weight 0 should hold nothing
    const uint16_t *zones;   // by node, from 0 to zone_count - 1
    uint32_t zone_count;     // 1 when the nodes have no zones

    uint32_t partitions; // times copies, below 2^31
    uint32_t copies;     // of each partition; from 1 to the number of nodes with weight

    // The assignment to start from: given_copies owners per partition, primary first, with no node
    // twice in a partition. It may have holes, and more or fewer copies than are wanted, or none.
    const uint16_t *given;
    uint32_t given_copies;

    // Copies that may land on a node that did not hold them. Holes are filled whatever this says.
    // Until they suffice, copies may remain on nodes of weight 0 and in crowded zones. Under any
    // limit but UINT64_MAX, a partition has one move at most, and none if it had a hole.
    uint64_t max_moves;
    // Prefer long runs of consecutive partitions to a wide spread of peers (Redis slot ranges).
    // Applies only when one copy is wanted and at most one is given.
    bool few_runs;
} hr_balance_problem;

// Writes `copies` owners per partition, primary first. False when memory runs out.
bool hr_balance(const hr_balance_problem *problem, uint16_t *owners);

#endif
