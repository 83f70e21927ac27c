// Adding and removing points in place. Each shifts only its neighbours, up to the next gap.
#include "base/memory.h"
#include "placement/points/arrays.h"

#include <stdlib.h>

enum { LOOK_AHEAD = 12 };

HR_INLINE void put_point(const hr_table *table, size_t cell, hr_u128 token, uint16_t owner,
                         uint8_t zone) {
    table->entries[cell] = hr_point_entry(table, cell, hr_high(token), owner);
    table->high[cell] = hr_high(token);
    if (table->low) {
        table->low[cell] = (uint64_t)token;
    }
    if (table->zones) {
        table->zones[cell] = zone;
    }
}

HR_INLINE void move_point(const hr_table *table, size_t to, size_t from) {
    put_point(table, to, hr_table_token(table, from), hr_table_owner(table, from),
              table->zones ? table->zones[from] : 0);
}

// Makes the gaps just before `cell` carry its owner.
HR_INLINE void refill_gaps(const hr_table *table, size_t cell) {
    uint16_t owner = hr_table_owner(table, cell);
    for (size_t gap = cell; gap-- > 0 && hr_table_is_gap(table, gap);) {
        table->entries[gap] = hr_gap_entry(gap, owner);
        if (table->zones) {
            table->zones[gap] = table->zones[cell];
        }
    }
}

HR_INLINE bool holds_token(const hr_table *table, size_t cell, hr_u128 token) {
    return hr_table_token(table, cell) == token && !hr_table_is_gap(table, cell);
}

HR_INLINE void prefetch_point(const hr_table *table, const hr_points *points, size_t i) {
    if (i < points->count) {
        size_t home = hr_table_home(table, points->high[i]);
        __builtin_prefetch(&table->entries[home], 1);
        __builtin_prefetch(&table->entries[home + 8], 1);
        __builtin_prefetch(&table->high[home], 1);
        __builtin_prefetch(&table->high[home + 4], 1);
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

// False when the run would pass the last usable cell.
HR_INLINE bool insert(hr_table *table, hr_u128 token, uint16_t owner, const hr_owner_rules *rules) {
    const size_t first = hr_table_find(table, token);
    size_t cell = first;
    bool collides = holds_token(table, cell, token);
    while (collides && holds_token(table, cell, token) &&
           !rules->precedes(rules->context, owner, hr_table_owner(table, cell))) {
        cell++;
    }
    size_t gap = cell;
    while (!hr_table_is_gap(table, gap)) {
        gap++;
    }
    if (gap >= table->length - HR_PADDING) {
        return false;
    }
    table->end = HR_MAX(table->end, gap + 1);
    table->count++;
    if (collides) {
        count_collision(table, cell == first ? hr_table_owner(table, first) : owner, 1, rules);
    }
    for (; gap > cell; gap--) {
        move_point(table, gap, gap - 1);
    }
    put_point(table, cell, token, owner, rules->zone_of ? (uint8_t)rules->zone_of[owner] : 0);
    refill_gaps(table, cell);
    return true;
}

HR_INLINE void erase(hr_table *table, hr_u128 token, uint16_t owner, const hr_owner_rules *rules) {
    size_t cell = hr_table_search(table, token);
    if (holds_token(table, cell + 1, token)) {
        bool wins = hr_table_owner(table, cell) == owner;
        count_collision(table, wins ? hr_table_owner(table, cell + 1) : owner, -1, rules);
    }
    table->count--;
    while (hr_table_owner(table, cell) != owner) {
        cell++;
    }
    size_t vacant = cell;
    for (; hr_table_lead(table, vacant + 1) < 0;
         vacant++) { // while the next point is past its home
        move_point(table, vacant, vacant + 1);
    }
    put_point(table, vacant, HR_U128_MAX, 0, 0);
    table->entries[vacant] = hr_gap_entry(vacant, 0);
    refill_gaps(table, vacant + 1);
    refill_gaps(table, cell);
    while (table->end > 0 && hr_table_is_gap(table, table->end - 1)) {
        table->end--;
    }
}

static void erase_all(hr_table *table, const hr_points *points, const hr_owner_rules *rules) {
    prepare(table, points);
    for (size_t i = 0; i < points->count; i++) {
        prefetch_point(table, points, i + LOOK_AHEAD);
        erase(table, hr_points_token(points, i), points->owners[i], rules);
    }
    hr_table_close(table);
}

bool hr_table_add(hr_table *table, const hr_points *points, const hr_owner_rules *rules) {
    size_t total = table->count + points->count;
    // An empty table is made anew in any case, as zones may have come or gone.
    if ((table->count == 0 || total * 100 > hr_table_homes(table) * HR_MOST_LOAD) &&
        !hr_table_resize(table, total * 100 / HR_GROWN_LOAD, HR_SPARE, rules->zone_of)) {
        return false;
    }
    prepare(table, points);
    size_t spare = HR_SPARE;
    for (size_t i = 0; i < points->count; i++) {
        prefetch_point(table, points, i + LOOK_AHEAD);
        while (!insert(table, hr_points_token(points, i), points->owners[i], rules)) {
            spare *= 2;
            if (!hr_table_resize(table, hr_table_homes(table), spare, rules->zone_of)) {
                hr_points added = *points;
                added.count = i;
                erase_all(table, &added, rules);
                return false;
            }
        }
    }
    hr_table_close(table);
    return true;
}

void hr_table_remove(hr_table *table, const hr_points *points, const hr_owner_rules *rules) {
    erase_all(table, points, rules);
    if (table->count * 100 < hr_table_homes(table) * HR_LEAST_LOAD) {
        // Without the memory to shrink, the table is only emptier than it need be.
        (void)hr_table_resize(table, table->count * 100 / HR_SHRUNK_LOAD + 1, HR_SPARE,
                              rules->zone_of);
    }
}
