// A table's arrays: making them, closing them off, and moving to larger or smaller ones.
#include "placement/points/arrays.h"

#include "base/memory.h"

bool hr_table_allocate(hr_table *table, size_t spare, bool wide, bool zoned) {
    size_t length = HR_MAX(table->end, hr_table_homes(table)) + spare + HR_PADDING;
    table->length = length;
    table->entries = hr_table_memory(length, sizeof *table->entries);
    table->high = hr_table_memory(length, sizeof *table->high);
    table->low = wide ? hr_table_memory(length, sizeof *table->low) : NULL;
    table->zones = zoned ? hr_table_memory(length, sizeof *table->zones) : NULL;
    if (!table->entries || !table->high || (wide && !table->low) || (zoned && !table->zones)) {
        return false;
    }
    memset(table->high, 0xFF, length * sizeof *table->high);
    if (wide) {
        memset(table->low, 0xFF, length * sizeof *table->low);
    }
    return true;
}

void hr_table_close(hr_table *table) {
    uint16_t owner = table->count ? hr_table_owner(table, 0) : 0;
    for (size_t cell = table->end; cell < table->length; cell++) {
        table->entries[cell] = hr_gap_entry(cell, owner);
    }
    if (table->zones) {
        memset(table->zones + table->end, table->count ? table->zones[0] : 0,
               table->length - table->end);
    }
}

void hr_table_finish(hr_table *table, const uint16_t *zone_of) {
    const hr_table fixed = *table;
    for (size_t cell = 0; zone_of && cell < fixed.end; cell++) {
        fixed.zones[cell] = (uint8_t)zone_of[hr_table_owner(&fixed, cell)];
    }
    hr_table_close(table);
}

// Writes gaps eight at a time, which nearly always covers them all; later writes mend the excess.
HR_INLINE void write_gaps(uint32_t *entries, size_t first, size_t end, uint16_t owner) {
    typedef uint32_t four __attribute__((vector_size(16)));
    const uint32_t step = HR_HINT_ONE << 16;
    do {
        four gaps = hr_gap_entry(first, owner) + (four){0, step, 2 * step, 3 * step};
        memcpy(entries + first, &gaps, sizeof gaps);
        gaps += 4 * step;
        memcpy(entries + first + 4, &gaps, sizeof gaps);
        first += 8;
    } while (HR_UNLIKELY(first < end));
}

// Returns the new end. It only measures if the new table has no arrays yet.
static size_t spread(const hr_table *old, const hr_table resized) {
    size_t next = 0;
    for (size_t first = 0; first < old->end; first += HR_CHUNK) {
        uint32_t cells[HR_CHUNK];
        size_t count = hr_table_list_points(old, first, cells);
        for (const uint32_t *from = cells; from < cells + count; from++) {
            uint64_t high = old->high[*from];
            size_t home = hr_table_home(&resized, high);
            size_t cell = HR_MAX(next, home);
            if (resized.entries) {
                uint16_t owner = hr_table_owner(old, *from);
                uint32_t entry = hr_point_entry(&resized, cell, high, owner);
                write_gaps(resized.entries, next, cell, owner);
                resized.entries[cell] = entry;
                resized.high[cell] = high;
            }
            if (resized.low) {
                resized.low[cell] = old->low[*from];
            }
            next = cell + 1;
        }
    }
    return next;
}

bool hr_table_resize(hr_table *table, size_t homes, size_t spare, const uint16_t *zone_of) {
    hr_table resized = {.scale = homes << HR_HINT_BITS,
                        .count = table->count,
                        .collisions = table->collisions,
                        .hides_ties = table->hides_ties};
    // Growing moves no point further than the number of homes added.
    size_t had = hr_table_homes(table);
    resized.end = homes >= had ? table->end + homes - had : spread(table, resized);
    if (!hr_table_allocate(&resized, spare, table->low != NULL, zone_of != NULL)) {
        hr_table_free(&resized);
        return false;
    }
    resized.end = spread(table, resized);
    hr_table_finish(&resized, zone_of);
    hr_table_free(table);
    *table = resized;
    return true;
}
