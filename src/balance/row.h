// The rule of placement/zone_rule.h, applied to the owners of one partition (a row of the
// assignment) at a time.
//
// An even spread gives each zone `least` copies, and `optional` of the zones one more, up to their
// `most`. A row whose every node fitted when it was added can therefore always be completed.
// Copies are numbered by their place in the assignment: partition * copies + rank.
#ifndef HR_BALANCE_ROW_H
#define HR_BALANCE_ROW_H

#include "balance/balance.h"
#include "base/memory.h"

typedef struct {
    uint32_t least, most;
    uint32_t held; // by the current row
} hr_zone;

typedef struct {
    const uint16_t *zone_of;
    hr_zone *zones;
    uint32_t optional, optional_held;
    bool *holds; // by node
    uint16_t *members;
    uint32_t size;
} hr_row;

// Works out the rule and starts with an empty row. False when memory runs out.
bool hr_row_init(hr_row *row, const hr_balance_problem *problem, hr_arena *scratch);

static inline bool hr_row_has_room(const hr_row *row, uint32_t zone_number) {
    const hr_zone *zone = &row->zones[zone_number];
    return zone->held < zone->least ||
           (zone->held < zone->most && row->optional_held < row->optional);
}

static inline bool hr_row_fits(const hr_row *row, uint16_t node) {
    return !row->holds[node] && hr_row_has_room(row, row->zone_of[node]);
}

// The node must be new to the row, but need not fit.
static inline void hr_row_add(hr_row *row, uint16_t node) {
    hr_zone *zone = &row->zones[row->zone_of[node]];
    row->optional_held += zone->held++ >= zone->least;
    row->holds[node] = true;
    row->members[row->size++] = node;
}

static inline void hr_row_clear(hr_row *row) {
    for (uint32_t i = 0; i < row->size; i++) {
        row->holds[row->members[i]] = false;
        row->zones[row->zone_of[row->members[i]]].held = 0;
    }
    row->size = row->optional_held = 0;
}

// Makes `nodes` the current row, leaving out holes and `except`.
static inline void hr_row_load(hr_row *row, const uint16_t *nodes, uint32_t count,
                               uint16_t except) {
    hr_row_clear(row);
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i] && nodes[i] != except) {
            hr_row_add(row, nodes[i]);
        }
    }
}

static inline const uint16_t *hr_given_row(const hr_balance_problem *problem, uint32_t partition) {
    return problem->given_copies ? problem->given + (size_t)partition * problem->given_copies
                                 : NULL;
}

static inline uint32_t hr_total_copies(const hr_balance_problem *problem) {
    return problem->partitions * problem->copies;
}

// Adds `step` to a node's count for each copy that it owns. Holes go to counts[0].
void hr_count_copies(const hr_balance_problem *problem, const uint16_t *owners, int64_t *counts,
                     int step);

#endif
