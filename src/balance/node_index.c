#include "balance/node_index.h"

#include "balance/order.h"

void hr_node_index_init(hr_node_index *index, uint32_t capacity, hr_arena *scratch) {
    index->keys = hr_arena_alloc(scratch, capacity, sizeof *index->keys);
    index->spare = hr_arena_alloc(scratch, capacity, sizeof *index->spare);
    index->skip = hr_arena_alloc(scratch, capacity + 1, sizeof *index->skip);
    index->group_end = hr_arena_alloc(scratch, capacity, sizeof *index->group_end);
    index->count = 0;
}

void hr_node_index_sort(hr_node_index *index) {
    hr_sort_keys(index->keys, index->spare, index->count);
    index->skip[index->count] = index->count;
    for (uint32_t after = index->count; after > 0; after--) {
        uint32_t at = after - 1;
        bool group_goes_on =
            after < index->count && index->keys[at] >> 16 == index->keys[after] >> 16;
        index->group_end[at] = group_goes_on ? index->group_end[after] : after;
        index->skip[at] = at;
    }
}

static uint32_t count_below(const hr_node_index *index, uint64_t key) {
    uint32_t low = 0;
    uint32_t high = index->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (index->keys[middle] < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

hr_span hr_node_index_span(const hr_node_index *index, uint64_t first, uint64_t last) {
    return (hr_span){count_below(index, first), count_below(index, last + 1)};
}
