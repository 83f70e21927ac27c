// Sums by pair of owners, in memory that grows with the pairs that occur. Each first owner has a
// row, to which amounts are appended. Those of the same pair are merged when the row is full or is
// read, which takes far fewer cache misses than finding each pair as it comes.
#ifndef HR_TALLY_H
#define HR_TALLY_H

#include "base/memory.h"
#include "platform/compiler.h"

typedef struct __attribute__((packed)) {
    double amount;
    uint16_t to;
} hr_tally_entry;

typedef struct {
    hr_tally_entry *entries;
    uint32_t count, capacity;
} hr_tally_row;

typedef struct {
    hr_tally_row *rows;
    uint32_t *places; // scratch, by second owner
    hr_tally_entry *first_rows;
    hr_arena arena; // once it has failed, amounts have been lost
} hr_tally;

// Owners are below the limits. `expected` is how many amounts will come, or 0 if that is unknown.
// False when memory runs out. Free the tally either way.
bool hr_tally_init(hr_tally *tally, size_t from_limit, size_t to_limit, size_t expected);
void hr_tally_free(hr_tally *tally);

// A row with one entry for each of its pairs, in the order of their first amounts.
hr_tally_row hr_tally_sums(hr_tally *tally, size_t from);

void hr_tally_make_room(hr_tally *tally, size_t from);

HR_INLINE void hr_tally_add(hr_tally *tally, uint16_t from, uint16_t to, double amount) {
    hr_tally_row *row = &tally->rows[from];
    row->entries[row->count] = (hr_tally_entry){amount, to};
    if (HR_UNLIKELY(++row->count == row->capacity)) {
        hr_tally_make_room(tally, from);
    }
}

#endif
