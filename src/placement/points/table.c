// Searching, checking, copying and freeing a table.
#include "base/memory.h"
#include "placement/points/arrays.h"

void hr_table_read(const hr_table *table, hr_member *const *members, const uint32_t *cells,
                   size_t count, hr_points *points) {
    const hr_table fixed = *table;
    hr_points read = *points;
    if (fixed.form == HR_INDEXES) {
        for (size_t i = 0; i < count; i++) {
            read.at[read.count + i] = (hr_point){.owner = hr_table_owner(&fixed, cells[i]),
                                                 .index = fixed.rest[cells[i]]};
        }
        fixed.hash_labels(members, read.at + read.count, count);
    } else {
        for (size_t i = 0; i < count; i++) {
            hr_points_add(&read, hr_stored_token(&fixed, cells[i]),
                          hr_table_owner(&fixed, cells[i]));
        }
    }
    points->count += count;
}

hr_u128 hr_table_token(const hr_table *table, hr_member *const *members, size_t cell) {
    if (table->form != HR_INDEXES) {
        return hr_stored_token(table, cell);
    }
    hr_point point = {.owner = hr_table_owner(table, cell), .index = table->rest[cell]};
    table->hash_labels(members, &point, 1);
    return hr_join(point.high, 0);
}

// A gap is never below a position whose home is at or before it.
HR_INLINE bool is_below(const hr_table *table, hr_member *const *members, size_t cell,
                        hr_u128 position) {
    if (table->form == HR_WHOLE_TOKENS) {
        return hr_stored_token(table, cell) < position;
    }
    uint64_t own = hr_coordinate_of_point(table, members, cell);
    uint64_t wanted = hr_table_coordinate(table, hr_high(position));
    return own == wanted ? hr_table_token(table, members, cell) < position : own < wanted;
}

size_t hr_table_search(const hr_table *table, hr_member *const *members, hr_u128 position) {
    uint64_t coordinate = hr_table_coordinate(table, hr_high(position));
    size_t home = hr_table_home(table, coordinate);
    size_t first = home;
    size_t count = 8;
    if (table->directory) {
        first = table->directory[home];
        count = table->directory[home + 1] - first;
    } else {
        // Mostly the first eight hints were all smaller, and the next sixteen will do.
        uint32_t limit = (uint32_t)coordinate << 16;
        uint32_t smaller = hr_match_below(table->entries + home + 8, limit, 0);
        size_t cell = home + 8 + (size_t)__builtin_ctz(~smaller);
        if (hr_hinted_coordinate(table, cell - 1) < coordinate &&
            hr_hinted_coordinate(table, cell) > coordinate) {
            return cell;
        }
        // From its home on, the tokens smaller than a position are one unbroken run.
        while (first + count < table->end && is_below(table, members, first + count, position)) {
            first += count;
            count *= 2;
        }
        count = HR_MIN(count, table->length - 1 - first);
    }
    while (count > 1) {
        size_t half = count / 2;
        first += is_below(table, members, first + half - 1, position) ? half : 0;
        count -= half;
    }
    return first + is_below(table, members, first, position);
}

size_t hr_table_list_points(const hr_table *table, size_t first, uint32_t cells[HR_CHUNK]) {
    const hr_table fixed = *table;
    size_t count = 0;
    for (size_t cell = first; cell < HR_MIN(first + HR_CHUNK, fixed.end); cell++) {
        cells[count] = (uint32_t)cell;
        count += !hr_table_is_gap(&fixed, cell);
    }
    return count;
}

size_t hr_table_next_point(const hr_table *table, size_t cell) {
    cell = cell < table->end ? cell : 0;
    while (hr_table_is_gap(table, cell)) {
        cell++;
    }
    return cell;
}

const char *hr_table_fault(const hr_table *table, const hr_owner_rules *rules) {
    hr_u128 previous = 0;
    size_t points = 0;
    size_t collisions = 0;
    size_t end = 0;
    for (size_t cell = 0; table->count && cell < table->length; cell++) {
        uint16_t owner = hr_table_owner(table, cell);
        bool is_gap = hr_table_is_gap(table, cell);
        if (table->zones && table->zones[cell] != (uint8_t)rules->zone_of[owner]) {
            return "a cell's zone is not its owner's";
        }
        if (is_gap && owner != hr_table_owner(table, cell + 1 < table->end ? cell + 1 : 0)) {
            return "a gap does not carry the next point's owner";
        }
        if (is_gap) {
            continue;
        }
        hr_u128 token = hr_table_token(table, rules->members, cell);
        uint64_t coordinate = hr_table_coordinate(table, hr_high(token));
        if (table->entries[cell] != hr_point_entry(table, cell, coordinate, owner)) {
            return "a hint is not its token's";
        }
        if (cell != HR_MAX(end, hr_table_home(table, coordinate))) {
            return "a point is not as near its home as it can be";
        }
        if (token < previous) {
            return "the points are out of order";
        }
        collisions += points && token == previous;
        previous = token;
        points++;
        end = cell + 1;
    }
    bool agree = table->end == end && table->count == points && table->collisions == collisions;
    return agree ? NULL : "the end or a count is wrong";
}

bool hr_table_copy(hr_table *copy, const hr_table *table) {
    bool copied = true;
    *copy = *table;
    copy->entries = hr_duplicate(table->entries, table->length, sizeof *table->entries, &copied);
    copy->rest = hr_duplicate(table->rest, table->length, sizeof *table->rest, &copied);
    copy->high = hr_duplicate(table->high, table->length, sizeof *table->high, &copied);
    copy->low = hr_duplicate(table->low, table->length, sizeof *table->low, &copied);
    copy->zones = hr_duplicate(table->zones, table->length, sizeof *table->zones, &copied);
    copy->directory =
        hr_duplicate(table->directory, table->homes + 1, sizeof *table->directory, &copied);
    return copied;
}

size_t hr_table_memory_used(const hr_table *table) {
    size_t cell = sizeof *table->entries +
                  (table->rest ? sizeof *table->rest : sizeof *table->high) +
                  (table->low ? sizeof *table->low : 0) + (table->zones ? sizeof *table->zones : 0);
    size_t directory = table->directory ? table->homes * sizeof *table->directory : 0;
    return table->length * cell + directory;
}

void hr_table_free(hr_table *table) {
    hr_free(table->entries);
    hr_free(table->directory);
    hr_free(table->rest);
    hr_free(table->high);
    hr_free(table->low);
    hr_free(table->zones);
    *table = (hr_table){0};
}
