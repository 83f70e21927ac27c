// Searching, copying and freeing a table.
#include "base/memory.h"
#include "table/slots.h"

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

size_t hr_table_list_points(const hr_table *table, size_t first, uint32_t slots[HR_CHUNK]) {
    const hr_table fixed = *table;
    size_t count = 0;
    for (size_t slot = first; slot < HR_MIN(first + HR_CHUNK, fixed.end); slot++) {
        slots[count] = (uint32_t)slot;
        count += !hr_table_is_gap(&fixed, slot);
    }
    return count;
}

size_t hr_table_next_point(const hr_table *table, size_t slot) {
    slot = slot < table->end ? slot : 0;
    while (hr_table_is_gap(table, slot)) {
        slot++;
    }
    return slot;
}

static void *duplicate(const void *array, size_t count, size_t size, bool *copied) {
    void *copy = array ? hr_table_memory(count, size) : NULL;
    if (copy) {
        memcpy(copy, array, count * size);
    } else if (array) {
        *copied = false;
    }
    return copy;
}

bool hr_table_copy(hr_table *copy, const hr_table *table) {
    bool copied = true;
    *copy = *table;
    copy->entries = duplicate(table->entries, table->length, sizeof *table->entries, &copied);
    copy->high = duplicate(table->high, table->length, sizeof *table->high, &copied);
    copy->low = duplicate(table->low, table->length, sizeof *table->low, &copied);
    copy->zones = duplicate(table->zones, table->length, sizeof *table->zones, &copied);
    copy->directory =
        duplicate(table->directory, hr_table_homes(table) + 1, sizeof *table->directory, &copied);
    return copied;
}

size_t hr_table_memory_used(const hr_table *table) {
    size_t slot = sizeof *table->entries + sizeof *table->high +
                  (table->low ? sizeof *table->low : 0) + (table->zones ? sizeof *table->zones : 0);
    size_t directory = table->directory ? hr_table_homes(table) * sizeof *table->directory : 0;
    return table->length * slot + directory;
}

void hr_table_free(hr_table *table) {
    hr_free(table->entries);
    hr_free(table->directory);
    hr_free(table->high);
    hr_free(table->low);
    hr_free(table->zones);
    *table = (hr_table){0};
}
