// Lists of points, on their way into a table.
#include "base/memory.h"
#include "placement/points/table.h"

bool hr_points_init(hr_points *points, size_t capacity, bool wide) {
    *points = (hr_points){.high = hr_table_memory(capacity, sizeof(uint64_t)),
                          .low = wide ? hr_table_memory(capacity, sizeof(uint64_t)) : NULL,
                          .owners = hr_table_memory(capacity, sizeof(uint16_t))};
    if (!points->high || !points->owners || (wide && !points->low)) {
        hr_points_free(points);
        return false;
    }
    return true;
}

void hr_points_free(hr_points *points) {
    hr_free(points->high);
    hr_free(points->low);
    hr_free(points->owners);
    *points = (hr_points){0};
}

bool hr_points_group(hr_points *points) {
    enum { FITS_CACHE = 1 << 18, BITS = 8 };
    const hr_points given = *points;
    hr_points grouped;
    if (given.count <= FITS_CACHE) {
        return true;
    }
    if (!hr_points_init(&grouped, given.count, given.low != NULL)) {
        return false;
    }
    size_t next[(1 << BITS) + 1] = {0};
    for (size_t i = 0; i < given.count; i++) {
        next[(given.high[i] >> (64 - BITS)) + 1]++;
    }
    for (size_t group = 1; group < HR_COUNT(next); group++) {
        next[group] += next[group - 1];
    }
    for (size_t i = 0; i < given.count; i++) {
        grouped.count = next[given.high[i] >> (64 - BITS)]++;
        hr_points_add(&grouped, hr_points_token(&given, i), given.owners[i]);
    }
    grouped.count = given.count;
    hr_points_free(points);
    *points = grouped;
    return true;
}
