// Lists of points, on their way into or out of a table.
#ifndef HR_POINT_LIST_H
#define HR_POINT_LIST_H

#include "platform/compiler.h"

#include <stdbool.h>

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t high;  // of its token
    uint16_t owner; // numbered from 1
    uint16_t index; // among its owner's points, for a table that keeps indexes
} hr_point;

// In any order, except that equal tokens keep the order that they have here.
typedef struct {
    hr_point *at;
    uint64_t *low; // NULL unless tokens have 128 bits
    size_t count;
} hr_points;

// These return false when memory runs out.
bool hr_points_init(hr_points *points, size_t capacity, bool wide);
bool hr_points_sort(hr_points *points);
void hr_points_free(hr_points *points);

HR_INLINE void hr_points_add(hr_points *points, hr_u128 token, uint16_t owner) {
    if (points->low) {
        points->low[points->count] = (uint64_t)token;
    }
    points->at[points->count++] = (hr_point){.high = hr_high(token), .owner = owner};
}

HR_INLINE hr_u128 hr_points_token(const hr_points *points, size_t i) {
    return hr_join(points->at[i].high, points->low ? points->low[i] : 0);
}

#endif
