// Searching, checking, copying and freeing a table.
#include "base/memory.h"
#include "placement/points/arrays.h"

size_t hr_table_search(const hr_table *table, hr_u128 position) {
    size_t home = hr_table_home(table, hr_high(position));
    size_t first = home;
    size_t count = 8;
    if (table->directory) {
        first = table->directory[home];
        count = table->directory[home + 1] - first;
    } else {
        // From its home on, the tokens smaller than a position are one unbroken run.
        while (first + count < table->end && hr_table_token(table, first + count) < position) {
            first += count;
            count *= 2;
        }
        count = HR_MIN(count, table->length - 1 - first);
    }
    while (count > 1) {
        size_t half = count / 2;
        first += hr_table_token(table, first + half - 1) < position ? half : 0;
        count -= half;
    }
    return first + (hr_table_token(table, first) < position);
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

const char *hr_table_fault(const hr_table *table, const uint16_t *zone_of) {
    size_t points = 0;
    size_t collisions = 0;
    size_t end = 0;
    for (size_t cell = 0; table->count && cell < table->length; cell++) {
        uint16_t owner = hr_table_owner(table, cell);
        bool is_gap = hr_table_is_gap(table, cell);
        if (table->zones && table->zones[cell] != (uint8_t)zone_of[owner]) {
            return "a cell's zone is not its owner's";
        }
        if (is_gap && owner != hr_table_owner(table, cell + 1 < table->end ? cell + 1 : 0)) {
            return "a gap does not carry the next point's owner";
        }
        if (is_gap) {
            continue;
        }
        if (cell != HR_MAX(end, hr_table_home(table, table->high[cell]))) {
            return "a point is not as near its home as it can be";
        }
        if (points && hr_table_token(table, end - 1) > hr_table_token(table, cell)) {
            return "the points are out of order";
        }
        collisions += hr_table_ties_previous(table, cell);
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
    copy->high = hr_duplicate(table->high, table->length, sizeof *table->high, &copied);
    copy->low = hr_duplicate(table->low, table->length, sizeof *table->low, &copied);
    copy->zones = hr_duplicate(table->zones, table->length, sizeof *table->zones, &copied);
    copy->directory = hr_duplicate(table->directory, hr_table_homes(table) + 1,
                                   sizeof *table->directory, &copied);
    return copied;
}

size_t hr_table_memory_used(const hr_table *table) {
    size_t cell = sizeof *table->entries + sizeof *table->high +
                  (table->low ? sizeof *table->low : 0) + (table->zones ? sizeof *table->zones : 0);
    size_t directory = table->directory ? hr_table_homes(table) * sizeof *table->directory : 0;
    return table->length * cell + directory;
}

void hr_table_free(hr_table *table) {
    hr_free(table->entries);
    hr_free(table->directory);
    hr_free(table->high);
    hr_free(table->low);
    hr_free(table->zones);
    *table = (hr_table){0};
}
