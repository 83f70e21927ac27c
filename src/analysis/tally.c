#include "analysis/tally.h"

bool hr_tally_init(hr_tally *tally, size_t from_limit, size_t to_limit, size_t expected) {
    enum { LEAST = 4 };
    size_t capacity = LEAST + HR_MIN(expected / from_limit * 5 / 4, 4 * to_limit + 256);
    *tally =
        (hr_tally){.first_rows = hr_table_memory(from_limit * capacity, sizeof(hr_tally_entry))};
    tally->rows = HR_ARENA_NEW(&tally->arena, hr_tally_row, from_limit);
    tally->places = HR_ARENA_NEW(&tally->arena, uint32_t, to_limit);
    if (!tally->first_rows || tally->arena.failed) {
        return false;
    }
    for (size_t from = 0; from < from_limit; from++) {
        tally->rows[from] =
            (hr_tally_row){tally->first_rows + from * capacity, 0, (uint32_t)capacity};
    }
    return true;
}

void hr_tally_free(hr_tally *tally) {
    free(tally->first_rows);
    hr_arena_free(&tally->arena);
}

hr_tally_row hr_tally_sums(hr_tally *tally, size_t from) {
    hr_tally_entry *entries = tally->rows[from].entries;
    uint32_t *places = tally->places; // counted from 1, and all 0 between calls
    uint32_t kept = 0;
    for (size_t i = 0, count = tally->rows[from].count; i < count; i++) {
        // A new pair is added to a zero, so that it needs no branch: either is as likely.
        hr_tally_entry entry = entries[i];
        entries[kept] = (hr_tally_entry){0, entry.to};
        uint32_t is_new = places[entry.to] == 0;
        kept += is_new;
        places[entry.to] += is_new * kept;
        entries[places[entry.to] - 1].amount += entry.amount;
    }
    for (size_t i = 0; i < kept; i++) {
        places[entries[i].to] = 0;
    }
    tally->rows[from].count = kept;
    return tally->rows[from];
}

void hr_tally_make_room(hr_tally *tally, size_t from) {
    hr_tally_row row = hr_tally_sums(tally, from);
    // Merging pays only if it leaves room for many more amounts.
    uint32_t capacity = 4 * row.count + 64;
    if (row.capacity >= capacity / 2) {
        return;
    }
    hr_tally_entry *entries = HR_ARENA_NEW(&tally->arena, hr_tally_entry, capacity);
    if (entries) {
        memcpy(entries, row.entries, row.count * sizeof *entries);
        tally->rows[from] = (hr_tally_row){entries, row.count, capacity};
    } else {
        tally->rows[from].count = 0;
    }
}
