// The warnings of stats and plans, collected for the caller.
#ifndef HR_WARNINGS_H
#define HR_WARNINGS_H

#include "ring/ring.h"

// Set `arena`, which holds the texts and the list and records any failure, and zero the rest.
typedef struct {
    hr_arena *arena;
    const char **texts;
    size_t count, capacity;
} hr_warnings;

// Adds hashring_check's warnings on the ring, and returns what adds more.
hr_warner hr_warnings_begin(hr_warnings *warnings, const hashring *ring);
// For a result that was measured from arcs.
void hr_warn_if_unhashed(const hr_warner *warner, const hashring *ring);

#endif
