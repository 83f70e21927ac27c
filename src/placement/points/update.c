// Adding and removing points in place. Each shifts only its neighbours, up to the next gap.
#include "base/memory.h"
#include "placement/points/arrays.h"

enum { LOOK_AHEAD = 12, SHORT_RUN = 16 };

// The first cell from this one whose hint has at least that lead.
HR_INLINE size_t end_of_run(const hr_table *table, size_t cell, uint32_t lead) {
    for (;; cell += SHORT_RUN) {
        uint32_t limit = (uint32_t)(hr_cell_start(table, cell) + lead) << 16;
        uint32_t run = hr_match_below(table->entries + cell, limit, table->width << 16);
        if (run != UINT16_MAX) {
            return cell + (size_t)__builtin_ctz(~run);
        }
    }
}

// A memmove of up to SHORT_RUN items. It moves that many in any case and then puts back those that
// should have stayed, which is quicker than a mispredicted branch on the count.
HR_INLINE void move_items(void *array, size_t size, size_t to, size_t from, size_t count) {
    char *bytes = array;
    char moved[SHORT_RUN * sizeof(uint32_t)];
    char kept[SHORT_RUN * sizeof(uint32_t)];
    memcpy(moved, bytes + from * size, SHORT_RUN * size);
    memcpy(kept, bytes + (to + count) * size, SHORT_RUN * size);
    memcpy(bytes + to * size, moved, SHORT_RUN * size);
    memcpy(bytes + (to + count) * size, kept, SHORT_RUN * size);
}

// Moves points by one cell, unless they are too many or so far from home that hints may change.
HR_INLINE bool move_short_run(const hr_table *table, size_t to, size_t from, size_t count) {
    if (HR_UNLIKELY(!table->rest || count > SHORT_RUN ||
                    hr_table_lead(table, from) <
                        (SHORT_RUN + 1) * (int)table->width - HR_FARTHEST)) {
        return false;
    }
    move_items(table->entries, sizeof *table->entries, to, from, count);
    move_items(table->rest, sizeof *table->rest, to, from, count);
    if (table->zones) {
        move_items(table->zones, sizeof *table->zones, to, from, count);
    }
    return true;
}

HR_INLINE void move_point(const hr_table *table, size_t to, size_t from, uint64_t coordinate) {
    table->entries[to] = hr_point_entry(table, to, coordinate, hr_table_owner(table, from));
    if (table->rest) {
        table->rest[to] = table->rest[from];
    } else {
        table->high[to] = table->high[from];
        if (table->low) {
            table->low[to] = table->low[from];
        }
    }
    if (table->zones) {
        table->zones[to] = table->zones[from];
    }
}

// Makes the gaps just before `cell` carry its owner.
HR_INLINE void refill_gaps(const hr_table *table, size_t cell) {
    uint16_t owner = hr_table_owner(table, cell);
    for (size_t gap = cell; gap-- > 0 && hr_table_is_gap(table, gap);) {
        table->entries[gap] = hr_gap_entry(table, gap, owner);
        if (table->zones) {
            table->zones[gap] = table->zones[cell];
        }
    }
}

HR_INLINE bool holds_token(const hr_table *table, hr_member *const *members, size_t cell,
                           hr_u128 token) {
    uint64_t coordinate = hr_table_coordinate(table, hr_high(token));
    return (table->entries[cell] ^ hr_point_entry(table, cell, coordinate, 0)) >> 16 == 0 &&
           !hr_table_is_gap(table, cell) && hr_table_token(table, members, cell) == token;
}

HR_INLINE void prefetch_point(const hr_table *table, const hr_points *points, size_t i) {
    if (i < points->count) {
        size_t home = hr_table_home(table, hr_table_coordinate(table, points->at[i].high));
        __builtin_prefetch(&table->entries[home], 1);
        __builtin_prefetch(&table->entries[home + 8], 1);
        if (table->rest) {
            __builtin_prefetch(&table->rest[home], 1);
        } else {
            __builtin_prefetch(&table->high[home], 1);
            __builtin_prefetch(&table->high[home + 4], 1);
        }
        if (table->zones) {
            __builtin_prefetch(&table->zones[home], 1);
        }
    }
}

static void prepare(hr_table *table, const hr_points *points) {
    hr_free(table->directory); // it would go stale, and lookups are right without it
    table->directory = NULL;
    for (size_t i = 0; i < LOOK_AHEAD; i++) {
        prefetch_point(table, points, i);
    }
}

static void count_collision(hr_table *table, uint16_t loser, int change,
                            const hr_owner_rules *rules) {
    table->collisions += (size_t)change;
    if (table->hides_ties) {
        rules->on_hidden(rules->context, loser, change);
    }
}

// False when memory runs out.
HR_INLINE bool insert(hr_table *table, const hr_points *points, size_t i,
                      const hr_owner_rules *rules) {
    hr_u128 token = hr_points_token(points, i);
    uint16_t owner = points->at[i].owner;
    if (HR_UNLIKELY(table->end >= table->length - HR_PADDING) &&
        !hr_table_resize(table, table->homes, 2 * (table->end - table->homes), rules)) {
        return false;
    }
    size_t cell = hr_table_find(table, rules->members, token);
    if (HR_UNLIKELY(holds_token(table, rules->members, cell, token))) {
        if (!hr_table_keep_whole_tokens(table, rules)) {
            return false;
        }
        const size_t first = cell = hr_table_find(table, rules->members, token);
        while (holds_token(table, rules->members, cell, token) &&
               !rules->precedes(rules->context, owner, hr_table_owner(table, cell))) {
            cell++;
        }
        count_collision(table, cell == first ? hr_table_owner(table, first) : owner, 1, rules);
    }
    const hr_table fixed = *table;
    size_t gap = end_of_run(&fixed, cell, HR_WIDEST_CELL);
    table->end = HR_MAX(fixed.end, gap + 1);
    table->count++;
    if (!move_short_run(&fixed, cell + 1, cell, gap - cell)) {
        for (; gap > cell; gap--) {
            move_point(&fixed, gap, gap - 1, hr_hinted_coordinate(&fixed, gap - 1));
        }
    }
    hr_put_point(&fixed, cell, points, i);
    if (rules->zone_of) {
        fixed.zones[cell] = (uint8_t)rules->zone_of[owner];
    }
    refill_gaps(&fixed, cell);
    return true;
}

// The point's cell, with no label hashed.
HR_INLINE size_t find_by_index(const hr_table *table, hr_point point) {
    uint64_t coordinate = hr_table_coordinate(table, point.high);
    size_t cell = hr_table_home(table, coordinate);
    size_t smaller = 8;
    hr_first_above(table->entries + cell, (uint32_t)coordinate << 16, &smaller);
    cell += smaller;
    while (hr_table_owner(table, cell) != point.owner || table->rest[cell] != point.index) {
        cell++;
    }
    return cell;
}

// The point's cell. Also takes it out of the count of collisions.
static size_t find_by_token(hr_table *table, hr_u128 token, uint16_t owner,
                            const hr_owner_rules *rules) {
    size_t cell = hr_table_search(table, rules->members, token);
    if (hr_table_ties_previous(table, cell + 1)) {
        bool wins = hr_table_owner(table, cell) == owner;
        count_collision(table, wins ? hr_table_owner(table, cell + 1) : owner, -1, rules);
    }
    while (hr_table_owner(table, cell) != owner) {
        cell++;
    }
    return cell;
}

HR_INLINE void erase(const hr_table *table, hr_member *const *members, size_t cell) {
    size_t vacant = end_of_run(table, cell + 1, 0) - 1; // those past their homes move back
    if (!move_short_run(table, cell, cell + 1, vacant - cell)) {
        for (size_t at = cell; at < vacant; at++) {
            move_point(table, at, at + 1, hr_coordinate_of_point(table, members, at + 1));
        }
    }
    table->entries[vacant] = hr_gap_entry(table, vacant, 0);
    if (table->high) {
        table->high[vacant] = UINT64_MAX;
    }
    if (table->low) {
        table->low[vacant] = UINT64_MAX;
    }
    refill_gaps(table, vacant + 1);
    refill_gaps(table, cell);
}

static void erase_all(hr_table *table, const hr_points *points, const hr_owner_rules *rules) {
    prepare(table, points);
    const hr_table fixed = *table;
    for (size_t i = 0; i < points->count; i++) {
        prefetch_point(&fixed, points, i + LOOK_AHEAD);
        erase(&fixed, rules->members,
              fixed.rest
                  ? find_by_index(&fixed, points->at[i])
                  : find_by_token(table, hr_points_token(points, i), points->at[i].owner, rules));
    }
    table->count -= points->count;
    while (table->end > 0 && hr_table_is_gap(table, table->end - 1)) {
        table->end--;
    }
    hr_table_close(table);
}

bool hr_table_add(hr_table *table, const hr_points *points, const hr_owner_rules *rules) {
    size_t total = table->count + points->count;
    // An empty table is made anew in any case, as zones may have come or gone.
    if ((table->count == 0 || total * 100 > table->homes * HR_MOST_LOAD) &&
        !hr_table_resize(table, hr_homes_for(total, HR_BUILT_LOAD), HR_SPARE, rules)) {
        return false;
    }
    prepare(table, points);
    for (size_t i = 0; i < points->count; i++) {
        prefetch_point(table, points, i + LOOK_AHEAD);
        if (!insert(table, points, i, rules)) {
            erase_all(table, &(hr_points){points->at, points->low, i}, rules);
            return false;
        }
    }
    hr_table_close(table);
    return true;
}

void hr_table_remove(hr_table *table, const hr_points *points, const hr_owner_rules *rules) {
    erase_all(table, points, rules);
    if (table->homes > hr_homes_for(table->count, HR_LEAST_LOAD)) {
        // It leaves room for the points to come back, if it can.
        size_t homes = HR_MIN((table->count + points->count) * 100 / HR_SHRUNK_LOAD + 1,
                              hr_homes_for(table->count, HR_BUILT_LOAD));
        // Without the memory to shrink, the table is only emptier than it need be.
        (void)hr_table_resize(table, homes, HR_SPARE, rules);
    }
}
