// The sorted points of a ring, laid out so that a lookup is one multiplication and one cache line.
//
// Points sit in order with gaps between them. A token's home is token * homes / 2^64, and its point
// is at its home or, when earlier points are in the way, just after it:
//
//     cell      0    1    2    3    4    5    6    7    8 (end) ...
//     home      .    1    1    2    .    .    6    6    .
//     owner     b    b    a    c    a    a    a    c    b   b   b
//
// A gap carries the owner of the next point, and the cells past the end carry that of the first, so
// a key takes the owner of the first cell from its own home that is not a smaller token.
//
// Lookups read only `entries`: the owner, and a hint that says where the token lies in 1/1024ths of
// a cell, modulo 64 cells. Eight hints are compared at once. The full tokens are needed only when a
// hint ties with the key's or all eight are smaller, about once in a few hundred lookups.
//
// Hand-placed tokens can crowd into long runs. Such a table also has a directory of each home's
// points, which are then searched by halving.
#ifndef HR_TABLE_H
#define HR_TABLE_H

#include "platform/vector.h"

enum { HR_HINT_BITS = 10, HR_HINT_ONE = 1 << HR_HINT_BITS };

// Owners are numbered from 1; 0 is nobody.
typedef struct {
    uint32_t *entries;   // hint * 65536 + owner
    uint64_t scale;      // homes * HR_HINT_ONE
    uint32_t *directory; // the first point at or after each home; NULL unless crowded
    uint64_t *high;      // of each token; all ones in a gap
    uint64_t *low;       // NULL unless tokens have 128 bits
    uint8_t *zones;      // the low byte of each owner's zone; NULL unless owners have zones
    size_t end;          // just past the last point
    size_t length;       // of the arrays, which run on past the end for the vector loads
    size_t count;        // of points
    size_t collisions;   // points whose token equals the previous point's
    bool hides_ties;     // of equal tokens only the first is ever met
} hr_table;

// Points in any order, except that equal tokens keep the order that they have here.
typedef struct {
    uint64_t *high, *low;
    uint16_t *owners;
    size_t count;
} hr_points;

bool hr_points_init(hr_points *points, size_t capacity, bool wide);
// Groups many points by their top bits, keeping their order otherwise, so that building a table
// from them stays in the cache. False when memory runs out.
bool hr_points_group(hr_points *points);
void hr_points_free(hr_points *points);

HR_INLINE void hr_points_add(hr_points *points, hr_u128 token, uint16_t owner) {
    if (points->low) {
        points->low[points->count] = (uint64_t)token;
    }
    points->high[points->count] = hr_high(token);
    points->owners[points->count++] = owner;
}

HR_INLINE hr_u128 hr_points_token(const hr_points *points, size_t index) {
    return hr_join(points->high[index], points->low ? points->low[index] : 0);
}

// What a table must know about owners in order to change.
typedef struct {
    const uint16_t *zone_of;                                         // NULL for none
    bool (*precedes)(void *context, uint16_t owner, uint16_t other); // at equal tokens
    void (*on_hidden)(void *context, uint16_t owner, int change); // in its number of hidden points
    void *context;
} hr_owner_rules;

// These return false when memory runs out, and then the table has the points that it had.
bool hr_table_build(hr_table *table, const hr_points *points, const uint16_t *zone_of);
bool hr_table_copy(hr_table *copy, const hr_table *table);
bool hr_table_add(hr_table *table, const hr_points *points, const hr_owner_rules *rules);
// Builds `kept`, which may be the table itself, without the excluded owners' points or those that
// they hide.
bool hr_table_exclude(hr_table *kept, const hr_table *table, const bool *excluded,
                      const uint16_t *zone_of);
// The points must be in the table.
void hr_table_remove(hr_table *table, const hr_points *points, const hr_owner_rules *rules);
size_t hr_table_memory_used(const hr_table *table);
void hr_table_free(hr_table *table);

HR_INLINE uint64_t hr_table_coordinate(const hr_table *table, uint64_t high) {
    return hr_high((hr_u128)high * table->scale);
}

HR_INLINE size_t hr_table_home(const hr_table *table, uint64_t high) {
    return hr_table_coordinate(table, high) >> HR_HINT_BITS;
}

enum { HR_OWNER_HALF = __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__, HR_HINT_HALF = !HR_OWNER_HALF };

// Loading a half saves lookups the shifts that would take an entry apart.
HR_INLINE uint16_t hr_entry_half(const uint32_t *entry, size_t half) {
    uint16_t value;
    memcpy(&value, (const char *)entry + half * sizeof value, sizeof value);
    return value;
}

HR_INLINE uint16_t hr_table_owner(const hr_table *table, size_t cell) {
    return (uint16_t)table->entries[cell];
}

// How far the cell's hint lies after the cell's own start.
HR_INLINE int hr_table_lead(const hr_table *table, size_t cell) {
    return (int16_t)((table->entries[cell] >> 16) - (cell << HR_HINT_BITS));
}

HR_INLINE bool hr_table_is_gap(const hr_table *table, size_t cell) {
    return hr_table_lead(table, cell) >= HR_HINT_ONE;
}

HR_INLINE hr_u128 hr_table_token(const hr_table *table, size_t cell) {
    return hr_join(table->high[cell], table->low ? table->low[cell] : 0);
}

HR_INLINE bool hr_table_ties_previous(const hr_table *table, size_t cell) {
    return cell > 0 && hr_table_token(table, cell) == hr_table_token(table, cell - 1) &&
           !hr_table_is_gap(table, cell) && !hr_table_is_gap(table, cell - 1);
}

HR_INLINE bool hr_table_is_hidden(const hr_table *table, size_t cell) {
    return table->hides_ties && table->collisions && hr_table_ties_previous(table, cell);
}

// The cell that a position's walk starts at, from the full tokens.
size_t hr_table_search(const hr_table *table, hr_u128 position);

// The entry of that cell, from the hints or the directory alone; false when they cannot tell. The
// cell may be a gap or past the end.
HR_INLINE bool hr_table_try_find(const hr_table *table, uint64_t coordinate, bool crowded,
                                 const uint32_t **entry) {
    size_t home = coordinate >> HR_HINT_BITS;
    if (crowded) {
        *entry = table->entries + table->directory[home];
        return table->directory[home] == table->directory[home + 1];
    }
    const uint32_t *window = table->entries + home;
    size_t index;
    if (HR_UNLIKELY(!hr_first_above(window, (uint32_t)coordinate << 16, &index))) {
        return false;
    }
    *entry = window + index;
    return hr_entry_half(*entry, HR_HINT_HALF) != (uint16_t)coordinate;
}

HR_INLINE size_t hr_table_find(const hr_table *table, hr_u128 position) {
    const uint32_t *entry;
    uint64_t coordinate = hr_table_coordinate(table, hr_high(position));
    if (HR_UNLIKELY(!hr_table_try_find(table, coordinate, table->directory, &entry))) {
        return hr_table_search(table, position);
    }
    return (size_t)(entry - table->entries);
}

enum { HR_CHUNK = 256 };

// Lists the points among the HR_CHUNK cells from `first`, without a branch on each. Returns how
// many.
size_t hr_table_list_points(const hr_table *table, size_t first, uint32_t cells[HR_CHUNK]);

// Which of the table's invariants is broken, or NULL. For tests and the fuzzer.
const char *hr_table_fault(const hr_table *table, const uint16_t *zone_of);

// The cell of the point that a walk from `cell` meets first. The table must have one.
size_t hr_table_next_point(const hr_table *table, size_t cell);

#endif
