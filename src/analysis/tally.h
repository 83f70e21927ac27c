// Sums by pair of owners, in memory that grows with the pairs that occur.
#ifndef HR_TALLY_H
#define HR_TALLY_H

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    double sum;
    uint16_t from, to; // `to` is 0 in a free entry
} hr_pair;

enum { HR_TALLY_QUEUE = 32 };

// Set `from_limit` and `to_limit`, and perhaps `expected`, and zero the rest.
typedef struct {
    size_t from_limit, to_limit; // owners are below these
    size_t expected;             // pairs, at most
    hr_pair *entries;
    size_t capacity, count;
    hr_pair queue[HR_TALLY_QUEUE]; // waiting for their entries to reach the cache
    size_t queued;
    bool failed; // memory ran out
} hr_tally;

// Call it before reading `entries`.
void hr_tally_flush(hr_tally *tally);

HR_INLINE void hr_tally_add(hr_tally *tally, uint16_t from, uint16_t to, double amount) {
    tally->queue[tally->queued++] = (hr_pair){amount, from, to};
    if (tally->queued == HR_TALLY_QUEUE) {
        hr_tally_flush(tally);
    }
}

#endif
