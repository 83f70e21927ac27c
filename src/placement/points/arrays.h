// What building and editing a table share: writing cells, and how full a table should be.
#ifndef HR_ARRAYS_H
#define HR_ARRAYS_H

#include "placement/points/table.h"

enum {
    HR_FARTHEST = 16 * HR_HINT_ONE, // a hint is from its cell, so that comparisons do not wrap
    HR_PADDING = 48,                // cells past the last usable one that a lookup may read
    HR_SPARE = 16,                  // usable cells past the last home or point

    // Points per hundred homes. A cell takes 12 bytes, so the lower bound sets the memory per
    // point.
    HR_LEAST_LOAD = 50,
    HR_GROWN_LOAD = 51,
    HR_BUILT_LOAD = 52,
    HR_SHRUNK_LOAD = 58,
    HR_MOST_LOAD = 70,
};

HR_INLINE size_t hr_table_homes(const hr_table *table) {
    return table->scale >> HR_HINT_BITS;
}

HR_INLINE uint32_t hr_point_entry(const hr_table *table, size_t cell, uint64_t high,
                                  uint16_t owner) {
    int64_t farthest = (int64_t)(cell << HR_HINT_BITS) - HR_FARTHEST;
    return (uint32_t)HR_MAX((int64_t)hr_table_coordinate(table, high), farthest) << 16 | owner;
}

HR_INLINE uint32_t hr_gap_entry(size_t cell, uint32_t owner) {
    return (uint32_t)((cell << HR_HINT_BITS) + HR_FARTHEST) << 16 | owner;
}

// Makes the arrays for a table that has its scale and end; every token is a gap's. Free the table
// even after a failure.
bool hr_table_allocate(hr_table *table, size_t spare, bool wide, bool zoned);
// Once the entries up to the end are written, fills in the zones and closes the table.
void hr_table_finish(hr_table *table, const uint16_t *zone_of);
// Moves the points into new arrays with the given number of homes and spare cells.
bool hr_table_resize(hr_table *table, size_t homes, size_t spare, const uint16_t *zone_of);
// Gives the cells past the end the first point's owner.
void hr_table_close(hr_table *table);

#endif
