// A table's arrays: making them, filling them in order, and moving to larger or smaller ones.
#include "placement/points/arrays.h"

#include "base/memory.h"

hr_table hr_table_with_homes(const hr_table *model, size_t homes) {
    uint64_t coordinates = HR_WIDEST_CELL;
    while (coordinates * 2 <= (uint64_t)homes * HR_WIDEST_CELL) {
        coordinates *= 2;
    }
    // Finer coordinates than it had would mean hashing every label again, so they can wait a while.
    if (model->homes && coordinates / 2 == (UINT64_MAX >> model->shift) + 1) {
        coordinates /= 2;
    }
    uint64_t width = (coordinates - 1) / HR_MAX(homes, 1) + 1;
    return (hr_table){.reciprocal = UINT64_MAX / width + 1,
                      .shift = 1 + (uint32_t)__builtin_clzll(coordinates),
                      .width = (uint32_t)width,
                      .homes = (size_t)((coordinates - 1) / width + 1),
                      .hash_labels = model->hash_labels,
                      .form = model->form,
                      .hides_ties = model->hides_ties};
}

// Filled with ones, which is a gap's token.
static void *new_array(size_t length, size_t size, bool *made) {
    void *array = hr_table_memory(length, size);
    *made = *made && array;
    return array ? memset(array, 0xFF, length * size) : NULL;
}

bool hr_table_allocate(hr_table *table, size_t usable, bool wide, bool zoned) {
    size_t length = table->length = usable + HR_PADDING;
    table->entries = hr_table_memory(length, sizeof *table->entries);
    bool made = table->entries;
    if (table->form == HR_WHOLE_TOKENS) {
        table->high = new_array(length, sizeof *table->high, &made);
    } else {
        table->rest = new_array(length, sizeof *table->rest, &made);
    }
    table->low = wide ? new_array(length, sizeof *table->low, &made) : NULL;
    table->zones = zoned ? new_array(length, sizeof *table->zones, &made) : NULL;
    return made;
}

void hr_table_close(hr_table *table) {
    const hr_table fixed = *table;
    uint16_t owner = fixed.count ? hr_table_owner(&fixed, 0) : 0;
    for (size_t cell = fixed.end; cell < fixed.length; cell++) {
        fixed.entries[cell] = hr_gap_entry(&fixed, cell, owner);
    }
    if (fixed.zones) {
        memset(fixed.zones + fixed.end, fixed.count ? fixed.zones[0] : 0, fixed.length - fixed.end);
    }
}

void hr_table_finish(hr_table *table, const uint16_t *zone_of) {
    const hr_table fixed = *table;
    for (size_t cell = 0; zone_of && cell < fixed.end; cell++) {
        fixed.zones[cell] = (uint8_t)zone_of[hr_table_owner(&fixed, cell)];
    }
    hr_table_close(table);
}

// Writes the gaps from `next` up to where the point goes, and returns that cell. They are written
// eight at a time, which nearly always covers them all; later writes mend the excess.
HR_INLINE size_t write_gaps(const hr_table *table, size_t next, uint64_t coordinate,
                            uint16_t owner) {
    typedef uint32_t four __attribute__((vector_size(16)));
    const uint32_t step = table->width << 16;
    size_t home = hr_table_home(table, coordinate);
    size_t cell = HR_MAX(next, home);
    do {
        four gaps = hr_gap_entry(table, next, owner) + (four){0, step, 2 * step, 3 * step};
        memcpy(table->entries + next, &gaps, sizeof gaps);
        gaps += 4 * step;
        memcpy(table->entries + next + 4, &gaps, sizeof gaps);
        next += 8;
    } while (HR_UNLIKELY(next < cell));
    return cell;
}

bool hr_table_append(hr_table *table, const hr_points *points) {
    const hr_table fixed = *table;
    const hr_points given = *points;
    size_t next = fixed.end;
    size_t i = 0;
    for (; i < given.count && next < fixed.length - HR_PADDING; i++, next++) {
        next = write_gaps(&fixed, next, hr_table_coordinate(&fixed, given.at[i].high),
                          given.at[i].owner);
        hr_put_point(&fixed, next, &given, i);
    }
    table->end = next;
    table->count += i;
    return i == given.count;
}

// The same for another table's points, when their hints are fine enough that no label need be
// hashed again.
static bool append_by_hints(hr_table *table, const hr_table *old, hr_member *const *members,
                            const uint32_t *cells, size_t count) {
    const hr_table fixed = *table;
    const hr_table from = *old;
    size_t next = fixed.end;
    size_t i = 0;
    for (; i < count && next < fixed.length - HR_PADDING; i++, next++) {
        uint64_t coordinate =
            hr_coordinate_of_point(&from, members, cells[i]) >> (fixed.shift - from.shift);
        uint16_t owner = hr_table_owner(&from, cells[i]);
        next = write_gaps(&fixed, next, coordinate, owner);
        fixed.entries[next] = hr_point_entry(&fixed, next, coordinate, owner);
        fixed.rest[next] = from.rest[cells[i]];
    }
    table->end = next;
    table->count += i;
    return i == count;
}

static bool append_all(hr_table *table, const hr_table *old, hr_member *const *members) {
    bool fits = true;
    for (size_t first = 0; fits && first < old->end; first += HR_CHUNK) {
        uint32_t cells[HR_CHUNK];
        size_t count = hr_table_list_points(old, first, cells);
        if (table->form == HR_INDEXES && table->shift >= old->shift) {
            fits = append_by_hints(table, old, members, cells, count);
        } else {
            hr_point at[HR_CHUNK];
            uint64_t low[HR_CHUNK];
            hr_points points = {at, old->low ? low : NULL, 0};
            hr_table_read(old, members, cells, count, &points);
            fits = hr_table_append(table, &points);
        }
    }
    return fits;
}

// `empty` has the new size and form.
static bool move_into(hr_table empty, size_t spare, hr_table *table, const hr_owner_rules *rules) {
    for (;; spare *= 4) {
        hr_table moved = empty;
        bool made = hr_table_allocate(&moved, moved.homes + spare, table->low, rules->zone_of);
        if (made && append_all(&moved, table, rules->members)) {
            moved.collisions = table->collisions;
            hr_table_finish(&moved, rules->zone_of);
            hr_table_free(table);
            *table = moved;
            return true;
        }
        hr_table_free(&moved);
        if (!made) {
            return false;
        }
    }
}

bool hr_table_resize(hr_table *table, size_t homes, size_t spare, const hr_owner_rules *rules) {
    return move_into(hr_table_with_homes(table, homes), spare, table, rules);
}

bool hr_table_keep_whole_tokens(hr_table *table, const hr_owner_rules *rules) {
    hr_table empty = hr_table_with_homes(table, table->homes);
    empty.form = HR_WHOLE_TOKENS;
    return table->form == HR_WHOLE_TOKENS || move_into(empty, HR_SPARE, table, rules);
}
