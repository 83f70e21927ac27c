// How a ring divides its keys into cells, and who holds each cell.
#ifndef HR_LAYOUT_H
#define HR_LAYOUT_H

#include "hashring.h"
#include "table/table.h"

typedef enum {
    HR_POINTS,     // a cell is a slot of the table
    HR_PARTITIONS, // equal arcs, chosen by the top bits of the position
    HR_RESIDUES,   // the hash modulo the number of cells
    HR_RANGES,     // the keys from one start up to the next
} hr_layout_kind;

// The top halves of the positions from one to another, inclusive.
typedef struct {
    uint64_t first, last;
} hr_interval;

// Every kind has at least one cell, even when nobody holds it.
typedef struct {
    hr_table table;
    hr_layout_kind kind;
    uint16_t *lists;      // `width` owners per cell, padded with 0; optional for points
    uint16_t *primaries;  // the first of each list, packed to stay in the cache; not for points
    uint8_t *small_lists; // partitions: the lists at half the size, if every owner fits a byte
    size_t width, cells;
    unsigned shift; // from the top half of a position to the hash value, or to twice the partition
    hashring_key *starts; // ranges: sorted, with their bytes in the same allocation
    hr_u128 *prefixes;    // ranges: hr_key_prefix of each start
    size_t start_bytes;
    hr_interval *round_robin; // points: where the peer gives up on the ring, highest first
    size_t round_robin_count;
} hr_layout;

// Every cell starts with nobody. These return false when memory runs out.
bool hr_layout_init(hr_layout *layout, hr_layout_kind kind, size_t cells, size_t width);
// One start per cell, sorted, the first being empty.
bool hr_layout_set_starts(hr_layout *layout, const hashring_key *starts);
// Once the lists are filled in.
bool hr_layout_finish(hr_layout *layout);
bool hr_layout_copy(hr_layout *copy, const hr_layout *layout);
size_t hr_layout_memory(const hr_layout *layout);
void hr_layout_free(hr_layout *layout);

// A key's first 16 bytes as a number, which serves as its position among ranges.
HR_INLINE hr_u128 hr_key_prefix(const uint8_t *key, size_t length) {
    if (length < 8) {
        return hr_join(__builtin_bswap64(hr_le_tail(key, length, length)), 0);
    }
    uint64_t second = length < 16 ? hr_le_tail(key, length, length - 8) : hr_le64(key + 8);
    return hr_join(__builtin_bswap64(hr_le64(key)), __builtin_bswap64(second));
}

// Most comparisons of keys are settled by their prefixes, with no cache miss.
typedef struct {
    hr_u128 prefix;
    hashring_key key;
} hr_sortable_key;

HR_INLINE hr_sortable_key hr_sortable(hashring_key key) {
    return (hr_sortable_key){hr_key_prefix(key.data, key.length), key};
}

// For qsort, over structs that begin with an hr_sortable_key.
int hr_by_key(const void *left, const void *right);

size_t hr_layout_range(const hr_layout *layout, hr_u128 prefix, hashring_key key);

// `kind` is the layout's, passed apart so that a caller can make it a constant.
HR_INLINE size_t hr_layout_cell(const hr_layout *layout, hr_layout_kind kind, hr_u128 position,
                                hashring_key key) {
    switch (kind) {
    case HR_POINTS:
        return hr_table_find(&layout->table, position);
    case HR_PARTITIONS:
        return hr_high(position) >> 1 >> layout->shift;
    case HR_RESIDUES:
        return (hr_high(position) >> layout->shift) % layout->cells;
    default:
        return hr_layout_range(layout, position, key);
    }
}

HR_INLINE const uint16_t *hr_layout_list(const hr_layout *layout, size_t cell) {
    // The slots past a table's end share one list.
    return layout->lists + HR_MIN(cell, layout->cells - 1) * layout->width;
}

HR_INLINE uint16_t hr_layout_owner(const hr_layout *layout, hr_layout_kind kind, size_t cell) {
    return kind == HR_POINTS ? hr_table_owner(&layout->table, cell) : layout->primaries[cell];
}

#endif
