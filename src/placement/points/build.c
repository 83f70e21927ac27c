// Laying out a whole table. Points are counted by home and dropped into place, so only those that
// share a home need sorting.
#include "base/memory.h"
#include "placement/points/arrays.h"

enum { LOOK_AHEAD = 24, LONG_RUN = 32 };

// Adds the hints and fills the gaps.
static void finish(hr_table *table, const uint16_t *zone_of) {
    const hr_table fixed = *table;
    uint32_t next_owner = 0;
    for (size_t cell = fixed.end; cell-- > 0;) {
        uint16_t owner = hr_table_owner(&fixed, cell);
        uint32_t gap = -(uint32_t)(owner == 0);
        next_owner = owner | (next_owner & gap);
        uint32_t point = hr_point_entry(&fixed, cell, fixed.high[cell], owner);
        fixed.entries[cell] = (point & ~gap) | (hr_gap_entry(cell, next_owner) & gap);
    }
    hr_table_finish(table, zone_of);
}

typedef struct {
    hr_u128 token;
    size_t order;
    uint32_t owner;
} sortable;

static int by_token(const void *left, const void *right) {
    const sortable *a = left;
    const sortable *b = right;
    return a->token != b->token ? HR_ORDER(a->token, b->token) : HR_ORDER(a->order, b->order);
}

HR_INLINE void put(const hr_table *table, size_t cell, hr_u128 token, uint32_t owner) {
    table->high[cell] = hr_high(token);
    table->entries[cell] = owner;
    if (table->low) {
        table->low[cell] = (uint64_t)token;
    }
}

static bool sort_long_run(hr_table *table, size_t first, size_t count) {
    sortable *points = HR_NEW(sortable, count);
    if (!points) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        points[i] = (sortable){hr_table_token(table, first + i), i, table->entries[first + i]};
    }
    qsort(points, count, sizeof *points, by_token);
    for (size_t i = 0; i < count; i++) {
        put(table, first + i, points[i].token, points[i].owner);
    }
    hr_free(points);
    return true;
}

// Insertion sort, which also counts the collisions. It never passes a gap or leaves a home.
static void sort_neighbours(hr_table *table) {
    const hr_table fixed = *table;
    for (size_t first = 1; first < fixed.end; first += HR_CHUNK) {
        // Listing the points that are not above all before them avoids a branch on each cell.
        uint32_t suspects[HR_CHUNK];
        size_t count = 0;
        uint64_t largest = fixed.entries[first - 1] ? fixed.high[first - 1] : 0;
        for (size_t cell = first; cell < HR_MIN(first + HR_CHUNK, fixed.end); cell++) {
            uint64_t is_point = fixed.entries[cell] != 0;
            uint64_t high = fixed.high[cell] & -is_point;
            suspects[count] = (uint32_t)cell;
            count += is_point & (high <= largest);
            largest = HR_MAX(largest, high);
        }
        for (size_t i = 0; i < count; i++) {
            size_t cell = suspects[i];
            hr_u128 token = hr_table_token(&fixed, cell);
            uint32_t owner = fixed.entries[cell];
            for (; cell > 0 && fixed.entries[cell - 1]; cell--) {
                hr_u128 previous = hr_table_token(&fixed, cell - 1);
                if (previous <= token) {
                    table->collisions += previous == token;
                    break;
                }
                put(&fixed, cell, previous, fixed.entries[cell - 1]);
            }
            put(&fixed, cell, token, owner);
        }
    }
}

typedef struct {
    size_t longest_run; // of points with one home
    size_t crowded;     // homes whose points lie beyond a lookup's eight hints
} crowding;

// Sets cursors[home] to the cell of that home's first point, and the table's end.
static crowding plan_homes(hr_table *table, const hr_points *points, uint32_t *cursors) {
    const hr_table fixed = *table;
    size_t homes = hr_table_homes(table);
    memset(cursors, 0, (homes + 1) * sizeof *cursors);
    for (size_t i = 0; i < points->count; i++) {
        cursors[hr_table_home(&fixed, points->high[i])]++;
    }
    crowding found = {0};
    size_t next = 0;
    size_t end = 0;
    for (size_t home = 0; home < homes; home++) {
        size_t count = cursors[home];
        next = HR_MAX(next, home);
        cursors[home] = (uint32_t)next;
        next += count;
        end = HR_MAX(end, next & -(size_t)(count != 0));
        found.crowded += next > home + 8;
        found.longest_run = HR_MAX(found.longest_run, count);
    }
    table->end = end;
    return found;
}

// Leaves cursors[home] just past that home's last point.
static void scatter(const hr_table *table, const hr_points *points, uint32_t *cursors) {
    const hr_table fixed = *table;
    for (size_t i = 0; i < points->count; i++) {
        if (i + LOOK_AHEAD < points->count) {
            size_t ahead = hr_table_home(&fixed, points->high[i + LOOK_AHEAD]);
            __builtin_prefetch(&cursors[ahead], 1);
            __builtin_prefetch(&fixed.high[ahead], 1);
            __builtin_prefetch(&fixed.entries[ahead], 1);
        }
        hr_u128 token = hr_points_token(points, i);
        put(&fixed, cursors[hr_table_home(&fixed, points->high[i])]++, token, points->owners[i]);
    }
}

static size_t first_cell_of(const uint32_t *ends, size_t home) {
    return home ? HR_MAX(ends[home - 1], home) : 0;
}

static bool sort_long_runs(hr_table *table, const uint32_t *ends) {
    for (size_t home = 0; home < hr_table_homes(table); home++) {
        size_t first = first_cell_of(ends, home);
        if (ends[home] - first > LONG_RUN && !sort_long_run(table, first, ends[home] - first)) {
            return false;
        }
    }
    return true;
}

static void make_directory(hr_table *table, uint32_t *ends) {
    size_t home = hr_table_homes(table);
    ends[home] = (uint32_t)table->end;
    while (home-- > 0) {
        size_t first = first_cell_of(ends, home);
        ends[home] = ends[home] > first ? (uint32_t)first : ends[home + 1];
    }
    table->directory = ends;
}

bool hr_table_build(hr_table *table, const hr_points *points, const uint16_t *zone_of) {
    size_t homes = points->count * 100 / HR_BUILT_LOAD + 1;
    hr_table built = {
        .scale = homes << HR_HINT_BITS, .count = points->count, .hides_ties = table->hides_ties};
    uint32_t *cursors = hr_table_memory(homes + 1, sizeof *cursors);
    if (!cursors) {
        return false;
    }
    crowding found = plan_homes(&built, points, cursors);
    bool done = hr_table_allocate(&built, HR_SPARE, points->low != NULL, zone_of != NULL);
    if (done) {
        // Until `finish`, an entry is just its owner, and 0 in a gap.
        memset(built.entries, 0, built.end * sizeof *built.entries);
        scatter(&built, points, cursors);
        done = found.longest_run <= LONG_RUN || sort_long_runs(&built, cursors);
    }
    if (done) {
        sort_neighbours(&built);
        finish(&built, zone_of);
        if (found.crowded > homes / 16) {
            make_directory(&built, cursors);
            cursors = NULL;
        }
    }
    hr_free(cursors);
    hr_table_free(done ? table : &built);
    if (done) {
        *table = built;
    }
    return done;
}

bool hr_table_exclude(hr_table *kept, const hr_table *table, const bool *excluded,
                      const uint16_t *zone_of) {
    hr_points points;
    if (!hr_points_init(&points, table->count, table->low != NULL)) {
        return false;
    }
    bool winner_excluded = false;
    for (size_t cell = 0; cell < table->end; cell++) {
        uint16_t owner = hr_table_owner(table, cell);
        if (!hr_table_is_hidden(table, cell)) {
            winner_excluded = excluded[owner];
        }
        if (!excluded[owner] && !winner_excluded && !hr_table_is_gap(table, cell)) {
            hr_points_add(&points, hr_table_token(table, cell), owner);
        }
    }
    kept->hides_ties = table->hides_ties;
    bool built = hr_table_build(kept, &points, zone_of);
    hr_points_free(&points);
    return built;
}
