// The sorted points of a ring, laid out so that a lookup is one multiplication and one cache line.
//
// Points sit in order with gaps between them. A token's top bits are its *coordinate*, and each
// cell is the *home* of `width` coordinates. A point is at its home or, when earlier points are in
// the way, just after it:
//
//     cell      0    1    2    3    4    5    6    7    8 (end) ...
//     home      .    1    1    2    .    .    6    6    .
//     owner     b    b    a    c    a    a    a    c    b   b   b
//
// A gap carries the owner of the next point, and the cells past the end carry that of the first, so
// a key takes the owner of the first cell from its own home that is not a smaller token.
//
// Lookups read only `entries`: the owner, and a *hint*, which is the low 16 bits of the coordinate.
// Eight hints are compared at once. A full token is needed only when a hint ties with the key's,
// about once in a thousand lookups, so most tables keep just 16 bits from which to work it out.
//
// Hand-placed tokens can crowd into long runs. Such a table also has a directory of each home's
// points, which are then searched by halving.
#ifndef HR_TABLE_H
#define HR_TABLE_H

#include "members/member.h"
#include "placement/points/point_list.h"
#include "platform/vector.h"

enum {
    HR_WIDEST_CELL = 1024, // in coordinates; the narrowest is a quarter of that
    // A hint is never further than this before its cell, so that comparisons do not wrap.
    HR_FARTHEST = 30 * HR_WIDEST_CELL,
    HR_MOST_INDEXED = 1 << 16, // points of one owner
};

// What a table keeps of each token, besides its hint.
typedef enum {
    HR_WHOLE_TOKENS,
    // The point's index, by which its label is hashed again. Equal tokens turn the table to whole
    // tokens, and so must an owner with over HR_MOST_INDEXED points.
    HR_INDEXES,
    // The low half of a 32-bit token; the hint gives the rest. Such a table cannot be edited.
    HR_LOW_HALVES,
} hr_token_form;

// Sets each point's token from its owner and index.
typedef void hr_hash_labels_fn(hr_member *const *members, hr_point *points, size_t count);

// Owners are numbered from 1; 0 is nobody.
typedef struct {
    uint32_t *entries;   // hint * 65536 + owner
    uint64_t reciprocal; // 2^64 / width, rounded up
    uint32_t shift;      // from a token's top half to its coordinate
    uint32_t width;
    uint32_t *directory; // the first point at or after each home; NULL unless crowded
    uint8_t *zones;      // the low byte of each owner's zone; NULL unless owners have zones

    uint16_t *rest; // indexes or low halves; NULL for whole tokens
    uint64_t *high; // of each whole token; all ones in a gap
    uint64_t *low;  // NULL unless tokens have 128 bits

    size_t homes;
    size_t end;        // just past the last point
    size_t length;     // of the arrays, which run on past the end for the vector loads
    size_t count;      // of points
    size_t collisions; // points whose token equals the previous point's

    // Set these before the first build. It keeps whole tokens if the form does not suit the points.
    hr_hash_labels_fn *hash_labels; // for HR_INDEXES
    hr_token_form form;
    bool hides_ties; // of equal tokens only the first is ever met
} hr_table;

// What a table must know about owners in order to change.
typedef struct {
    hr_member *const *members; // by owner
    const uint16_t *zone_of;   // NULL for none
    // Only for edits.
    bool (*precedes)(void *context, uint16_t owner, uint16_t other); // at equal tokens
    void (*on_hidden)(void *context, uint16_t owner, int change); // in its number of hidden points
    void *context;
} hr_owner_rules;

// These return false when memory runs out, and then the table has the points that it had.
bool hr_table_build(hr_table *table, hr_points *points, const uint16_t *zone_of); // reorders them
bool hr_table_copy(hr_table *copy, const hr_table *table);
bool hr_table_add(hr_table *table, const hr_points *points, const hr_owner_rules *rules);
bool hr_table_keep_whole_tokens(hr_table *table, const hr_owner_rules *rules);
// Builds `kept`, which may be the table itself, without the excluded owners' points or those that
// they hide.
bool hr_table_exclude(hr_table *kept, const hr_table *table, const bool *excluded,
                      const hr_owner_rules *rules);
// The points must be in the table.
void hr_table_remove(hr_table *table, const hr_points *points, const hr_owner_rules *rules);
size_t hr_table_memory_used(const hr_table *table);
void hr_table_free(hr_table *table);

HR_INLINE uint64_t hr_table_coordinate(const hr_table *table, uint64_t high) {
    return high >> table->shift;
}

HR_INLINE size_t hr_table_home(const hr_table *table, uint64_t coordinate) {
    return hr_high((hr_u128)coordinate * table->reciprocal);
}

HR_INLINE uint64_t hr_cell_start(const hr_table *table, size_t cell) {
    return (uint64_t)cell * table->width;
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
    return (int16_t)(hr_entry_half(table->entries + cell, HR_HINT_HALF) -
                     hr_cell_start(table, cell));
}

// The coordinate that the hint stands for. At HR_FARTHEST, the point's own may be lower.
HR_INLINE uint64_t hr_hinted_coordinate(const hr_table *table, size_t cell) {
    return hr_cell_start(table, cell) + (uint64_t)hr_table_lead(table, cell);
}

HR_INLINE bool hr_table_is_gap(const hr_table *table, size_t cell) {
    return hr_table_lead(table, cell) >= HR_WIDEST_CELL;
}

// A point's token, in a table that does not keep indexes.
HR_INLINE hr_u128 hr_stored_token(const hr_table *table, size_t cell) {
    if (table->form == HR_LOW_HALVES) {
        uint64_t top_half = hr_hinted_coordinate(table, cell) << table->shift >> 48;
        return hr_join((top_half << 16 | table->rest[cell]) << 32, 0);
    }
    return hr_join(table->high[cell], table->low ? table->low[cell] : 0);
}

// A point's token, in any table.
hr_u128 hr_table_token(const hr_table *table, hr_member *const *members, size_t cell);
// The same for many, which are appended to `points`.
void hr_table_read(const hr_table *table, hr_member *const *members, const uint32_t *cells,
                   size_t count, hr_points *points);

HR_INLINE bool hr_table_ties_previous(const hr_table *table, size_t cell) {
    return table->collisions && cell > 0 &&
           hr_stored_token(table, cell) == hr_stored_token(table, cell - 1) &&
           !hr_table_is_gap(table, cell) && !hr_table_is_gap(table, cell - 1);
}

HR_INLINE bool hr_table_is_hidden(const hr_table *table, size_t cell) {
    return table->hides_ties && hr_table_ties_previous(table, cell);
}

// The cell that a position's walk starts at, with full tokens where hints cannot tell.
size_t hr_table_search(const hr_table *table, hr_member *const *members, hr_u128 position);

// The entry of that cell, from the hints or the directory alone; false when they cannot tell. The
// cell may be a gap or past the end.
HR_INLINE bool hr_table_try_find(const hr_table *table, uint64_t coordinate, bool crowded,
                                 const uint32_t **entry) {
    size_t home = hr_table_home(table, coordinate);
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

HR_INLINE size_t hr_table_find(const hr_table *table, hr_member *const *members, hr_u128 position) {
    const uint32_t *entry;
    uint64_t coordinate = hr_table_coordinate(table, hr_high(position));
    if (HR_UNLIKELY(!hr_table_try_find(table, coordinate, table->directory, &entry))) {
        return hr_table_search(table, members, position);
    }
    return (size_t)(entry - table->entries);
}

enum { HR_CHUNK = 256 };

// Lists the points among the HR_CHUNK cells from `first`, without a branch on each. Returns how
// many.
size_t hr_table_list_points(const hr_table *table, size_t first, uint32_t cells[HR_CHUNK]);

// Which of the table's invariants is broken, or NULL. For tests and the fuzzer.
const char *hr_table_fault(const hr_table *table, const hr_owner_rules *rules);

// The cell of the point that a walk from `cell` meets first. The table must have one.
size_t hr_table_next_point(const hr_table *table, size_t cell);

#endif
