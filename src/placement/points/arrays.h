// What building and editing a table share: writing cells, and how full a table should be.
#ifndef HR_ARRAYS_H
#define HR_ARRAYS_H

#include "placement/points/table.h"

enum {
    HR_PADDING = 40, // cells past the last usable one that vector loads may read
    HR_SPARE = 16,   // usable cells past the last home or point

    // Points per hundred homes. A cell takes 6 bytes, so the lower bound sets the memory per point.
    HR_LEAST_LOAD = 60,
    HR_BUILT_LOAD = 61,
    HR_SHRUNK_LOAD = 70,
    HR_MOST_LOAD = 76,
};

// The ring around the table takes the room of a few hundred cells, which count as homes here. A
// tiny table's size does not matter, so it is left half empty.
HR_INLINE size_t hr_homes_for(size_t count, size_t load) {
    enum { RING_CELLS = 260, TINY = 2300 };
    size_t homes = HR_MAX(count * 100 / load, TINY + RING_CELLS) - RING_CELLS;
    return HR_MIN(homes, 2 * count + 1);
}

HR_INLINE uint32_t hr_point_entry(const hr_table *table, size_t cell, uint64_t coordinate,
                                  uint16_t owner) {
    int64_t farthest = (int64_t)hr_cell_start(table, cell) - HR_FARTHEST;
    return (uint32_t)HR_MAX((int64_t)coordinate, farthest) << 16 | owner;
}

HR_INLINE uint32_t hr_gap_entry(const hr_table *table, size_t cell, uint16_t owner) {
    return (uint32_t)(hr_cell_start(table, cell) + HR_WIDEST_CELL) << 16 | owner;
}

HR_INLINE uint64_t hr_coordinate_of_point(const hr_table *table, hr_member *const *members,
                                          size_t cell) {
    return HR_UNLIKELY(hr_table_lead(table, cell) == -HR_FARTHEST)
               ? hr_table_coordinate(table, hr_high(hr_table_token(table, members, cell)))
               : hr_hinted_coordinate(table, cell);
}

// Writes all of a point but its zone.
HR_INLINE void hr_put_point(const hr_table *table, size_t cell, const hr_points *points, size_t i) {
    hr_point point = points->at[i];
    table->entries[cell] =
        hr_point_entry(table, cell, hr_table_coordinate(table, point.high), point.owner);
    if (table->rest) {
        table->rest[cell] = table->form == HR_INDEXES ? point.index : (uint16_t)(point.high >> 32);
    } else {
        table->high[cell] = point.high;
    }
    if (table->low && points->low) {
        table->low[cell] = points->low[i];
    }
}

// An empty table like `model`, with no arrays and at most that many homes.
hr_table hr_table_with_homes(const hr_table *model, size_t homes);
// Makes the arrays, with `usable` cells. Free the table even after a failure.
bool hr_table_allocate(hr_table *table, size_t usable, bool wide, bool zoned);
// Puts sorted points after those that it has. False if they pass the usable cells.
bool hr_table_append(hr_table *table, const hr_points *points);
// Once all the points are in, fills in the zones and closes the table.
void hr_table_finish(hr_table *table, const uint16_t *zone_of);
// Moves the points into new arrays. False when memory runs out.
bool hr_table_resize(hr_table *table, size_t homes, size_t spare, const hr_owner_rules *rules);
// Gives the cells past the end the first point's owner.
void hr_table_close(hr_table *table);

#endif
