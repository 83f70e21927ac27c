// Tokens are spread evenly, so they are sorted by dealing them into more buckets than there are
// points. That leaves only a few neighbours out of order.
#include "placement/points/point_list.h"

#include "base/memory.h"

enum { BUCKETS_A_POINT = 2, FULLEST_BUCKET = 32 };

bool hr_points_init(hr_points *points, size_t capacity, bool wide) {
    *points = (hr_points){.at = hr_table_memory(capacity, sizeof(hr_point)),
                          .low = wide ? hr_table_memory(capacity, sizeof(uint64_t)) : NULL};
    if (!points->at || (wide && !points->low)) {
        hr_points_free(points);
        return false;
    }
    return true;
}

void hr_points_free(hr_points *points) {
    hr_free(points->at);
    hr_free(points->low);
    *points = (hr_points){0};
}

static hr_points part_of(hr_points points, size_t first, size_t end) {
    return (hr_points){points.at + first, points.low ? points.low + first : NULL, end - first};
}

HR_INLINE void copy_point(hr_points to, size_t at, hr_points from, size_t i) {
    to.at[at] = from.at[i];
    if (to.low && from.low) {
        to.low[at] = from.low[i];
    }
}

// A counting sort into equal buckets, by what follows the first `shared_bits` of each token. Leaves
// where each bucket ends, and returns the size of the fullest.
static size_t deal(hr_points to, hr_points from, unsigned shared_bits, uint32_t *ends,
                   size_t buckets) {
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < from.count; i++) {
        ends[hr_high((hr_u128)(from.at[i].high << shared_bits) * buckets)]++;
    }
    uint32_t fullest = 0;
    for (uint32_t *bucket = ends, start = 0; bucket < ends + buckets; bucket++) {
        uint32_t size = *bucket;
        fullest = HR_MAX(fullest, size);
        *bucket = start;
        start += size;
    }
    for (size_t i = 0; i < from.count; i++) {
        size_t bucket = hr_high((hr_u128)(from.at[i].high << shared_bits) * buckets);
        copy_point(to, ends[bucket]++, from, i);
    }
    return fullest;
}

static void sort_neighbours(hr_points points) {
    enum { AT_A_TIME = 256 };
    uint64_t largest = 0;
    for (size_t first = 0; first < points.count; first += AT_A_TIME) {
        // Listing the points that are not above all before them avoids a branch on each.
        uint32_t suspects[AT_A_TIME] = {0};
        size_t count = 0;
        for (size_t i = first; i < HR_MIN(first + AT_A_TIME, points.count); i++) {
            suspects[count] = (uint32_t)i;
            count += points.at[i].high <= largest;
            largest = HR_MAX(largest, points.at[i].high);
        }
        for (size_t i = 0; i < count; i++) {
            size_t at = suspects[i];
            hr_point point = points.at[at];
            hr_u128 token = hr_points_token(&points, at);
            for (; at > 0 && hr_points_token(&points, at - 1) > token; at--) {
                copy_point(points, at, points, at - 1);
            }
            copy_point(points, at, (hr_points){&point, &(uint64_t){(uint64_t)token}, 1}, 0);
        }
    }
}

typedef struct {
    hr_u128 token;
    size_t order;
} sortable;

static int by_token(const void *left, const void *right) {
    const sortable *a = left;
    const sortable *b = right;
    return a->token != b->token ? HR_ORDER(a->token, b->token) : HR_ORDER(a->order, b->order);
}

// For hand-placed tokens, which can all fall in one bucket.
static bool sort_crowd(hr_points to, hr_points from) {
    sortable *sorted = HR_NEW(sortable, from.count);
    if (!sorted) {
        return false;
    }
    for (size_t i = 0; i < from.count; i++) {
        sorted[i] = (sortable){hr_points_token(&from, i), i};
    }
    qsort(sorted, from.count, sizeof *sorted, by_token);
    for (size_t i = 0; i < from.count; i++) {
        copy_point(to, i, from, sorted[i].order);
    }
    hr_free(sorted);
    return true;
}

static bool sort_into(hr_points to, hr_points from, unsigned shared_bits, uint32_t *ends) {
    if (deal(to, from, shared_bits, ends, BUCKETS_A_POINT * from.count) > FULLEST_BUCKET) {
        return sort_crowd(to, from);
    }
    sort_neighbours(to);
    return true;
}

// Many points are first grouped by their top bits, so that the rest of the work stays in the cache.
bool hr_points_sort(hr_points *points) {
    enum { FITS_CACHE = 1 << 15, GROUP_BITS = 8 };
    hr_points other;
    if (!hr_points_init(&other, points->count, points->low != NULL)) {
        return false;
    }
    other.count = points->count;
    uint32_t group_ends[1 << GROUP_BITS] = {(uint32_t)points->count};
    unsigned bits = points->count > FITS_CACHE ? GROUP_BITS : 0;
    size_t largest = points->count;
    if (bits) {
        largest = deal(other, *points, 0, group_ends, HR_COUNT(group_ends));
    } else {
        hr_points given = *points;
        *points = other;
        other = given;
    }
    uint32_t *ends = hr_table_memory(BUCKETS_A_POINT * largest, sizeof *ends);
    bool sorted = ends;
    for (size_t group = 0, first = 0; sorted && first < other.count; first = group_ends[group++]) {
        sorted = sort_into(part_of(*points, first, group_ends[group]),
                           part_of(other, first, group_ends[group]), bits, ends);
    }
    hr_free(ends);
    hr_points_free(&other);
    return sorted;
}
