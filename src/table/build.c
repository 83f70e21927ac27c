// Laying out a whole table. Points are counted by home and dropped into place, so only those that
// share a home need sorting.
#include "base/memory.h"
#include "table/slots.h"

enum { LOOK_AHEAD = 24, LONG_RUN = 32 };

// Adds the hints and fills the gaps.
static void finish(hr_table *table, const uint16_t *zone_of) {
    const hr_table fixed = *table;
    uint32_t next_owner = 0;
    for (size_t slot = fixed.end; slot-- > 0;) {
        uint16_t owner = hr_table_owner(&fixed, slot);
        uint32_t gap = -(uint32_t)(owner == 0);
        next_owner = owner | (next_owner & gap);
        uint32_t point = hr_point_entry(&fixed, slot, fixed.high[slot], owner);
        fixed.entries[slot] = (point & ~gap) | (hr_gap_entry(slot, next_owner) & gap);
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

HR_INLINE void put(const hr_table *table, size_t slot, hr_u128 token, uint32_t owner) {
    table->high[slot] = hr_high(token);
    table->entries[slot] = owner;
    if (table->low) {
        table->low[slot] = (uint64_t)token;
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
        // Listing the points that are not above all before them avoids a branch on each slot.
        uint32_t suspects[HR_CHUNK];
        size_t count = 0;
        uint64_t largest = fixed.entries[first - 1] ? fixed.high[first - 1] : 0;
        for (size_t slot = first; slot < HR_MIN(first + HR_CHUNK, fixed.end); slot++) {
            uint64_t is_point = fixed.entries[slot] != 0;
            uint64_t high = fixed.high[slot] & -is_point;
            suspects[count] = (uint32_t)slot;
            count += is_point & (high <= largest);
            largest = HR_MAX(largest, high);
        }
        for (size_t i = 0; i < count; i++) {
            size_t slot = suspects[i];
            hr_u128 token = hr_table_token(&fixed, slot);
            uint32_t owner = fixed.entries[slot];
            for (; slot > 0 && fixed.entries[slot - 1]; slot--) {
                hr_u128 previous = hr_table_token(&fixed, slot - 1);
                if (previous <= token) {
                    table->collisions += previous == token;
                    break;
                }
                put(&fixed, slot, previous, fixed.entries[slot - 1]);
            }
            put(&fixed, slot, token, owner);
        }
    }
}

typedef struct {
    size_t longest_run; // of points with one home
    size_t crowded;     // homes whose points lie beyond a lookup's eight hints
} crowding;

// Sets cursors[home] to the slot of that home's first point, and the table's end.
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

static size_t first_slot_of(const uint32_t *ends, size_t home) {
    return home ? HR_MAX(ends[home - 1], home) : 0;
}

static bool sort_long_runs(hr_table *table, const uint32_t *ends) {
    for (size_t home = 0; home < hr_table_homes(table); home++) {
        size_t first = first_slot_of(ends, home);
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
        size_t first = first_slot_of(ends, home);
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

bool hr_table_exclude(hr_table *table, const bool *excluded) {
    hr_points kept;
    if (!hr_points_init(&kept, table->count, table->low != NULL)) {
        return false;
    }
    bool winner_excluded = false;
    for (size_t slot = 0; slot < table->end; slot++) {
        uint16_t owner = hr_table_owner(table, slot);
        if (!hr_table_is_hidden(table, slot)) {
            winner_excluded = excluded[owner];
        }
        if (!hr_table_is_gap(table, slot) && !excluded[owner] && !winner_excluded) {
            hr_points_add(&kept, hr_table_token(table, slot), owner);
        }
    }
    bool built = hr_table_build(table, &kept, NULL);
    hr_points_free(&kept);
    return built;
}
