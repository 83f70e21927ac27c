#include "analysis/tally.h"

static size_t home_of(const hr_tally *tally, hr_pair pair) {
    uint64_t number = pair.from * tally->to_limit + pair.to;
    if (tally->capacity == tally->from_limit * tally->to_limit) { // every pair has its own entry
        return number;
    }
    return hr_high((hr_u128)(number * 0x9E3779B97F4A7C15) * tally->capacity);
}

static void add_now(hr_tally *tally, hr_pair pair) {
    size_t at = home_of(tally, pair);
    // The free entry and the pair's own are told apart without a branch, as either is as likely.
    while ((tally->entries[at].to != 0) &
           ((tally->entries[at].to != pair.to) | (tally->entries[at].from != pair.from))) {
        at = at + 1 == tally->capacity ? 0 : at + 1;
    }
    tally->count += tally->entries[at].to == 0;
    pair.sum += tally->entries[at].sum;
    tally->entries[at] = pair;
}

static void make_room(hr_tally *tally) {
    size_t all_pairs = tally->from_limit * tally->to_limit;
    size_t needed = tally->count + tally->queued;
    if (tally->capacity == all_pairs || 3 * needed < 2 * tally->capacity) {
        return;
    }
    size_t capacity = HR_MIN(HR_MAX(4 * needed, tally->expected * 3 / 2) + 1, all_pairs);
    hr_pair *entries = hr_table_memory(capacity, sizeof *entries);
    if (!entries) {
        tally->failed = true;
        return;
    }
    hr_pair *old = tally->entries;
    size_t old_capacity = tally->capacity;
    tally->entries = memset(entries, 0, capacity * sizeof *entries);
    tally->capacity = capacity;
    tally->count = 0;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].to) {
            add_now(tally, old[i]);
        }
    }
    free(old);
}

void hr_tally_flush(hr_tally *tally) {
    make_room(tally);
    size_t count = tally->failed ? 0 : tally->queued;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&tally->entries[home_of(tally, tally->queue[i])], 1);
    }
    for (size_t i = 0; i < count; i++) {
        add_now(tally, tally->queue[i]);
    }
    tally->queued = 0;
}
