// Nodes sorted by depth, price and group (a zone or a pool), from which a search removes those it
// is done with. It stands in for the edges from every copy to every node, which are too many to
// list.
#ifndef HR_BALANCE_NODE_INDEX_H
#define HR_BALANCE_NODE_INDEX_H

#include "base/memory.h"

#include <stdint.h>

typedef struct {
    uint64_t *keys, *spare;
    uint32_t *skip;      // by position: itself, or a later position once it is removed
    uint32_t *group_end; // by position
    uint32_t count;
} hr_node_index;

typedef struct {
    uint32_t begin, end;
} hr_span;

// Sets scratch->failed when memory runs out.
void hr_node_index_init(hr_node_index *index, uint32_t capacity, hr_arena *scratch);

static inline uint64_t hr_node_key(uint16_t depth, uint16_t price, uint16_t group, uint16_t node) {
    return (uint64_t)depth << 48 | (uint64_t)price << 32 | (uint64_t)group << 16 | node;
}

// Call after writing `keys` and `count`.
void hr_node_index_sort(hr_node_index *index);

// The positions of the keys from `first` to `last`.
hr_span hr_node_index_span(const hr_node_index *index, uint64_t first, uint64_t last);

// The first position from this one on that is not removed, or `count`.
static inline uint32_t hr_node_index_next(hr_node_index *index, uint32_t position) {
    while (index->skip[position] != position) {
        index->skip[position] = index->skip[index->skip[position]];
        position = index->skip[position];
    }
    return position;
}

static inline void hr_node_index_remove(hr_node_index *index, uint32_t position) {
    index->skip[position] = position + 1;
}

#endif
