// The zone rule for a walk that may go a long way. hr_walk goes back over the circle for each
// round, which needs no memory; this passes each owner once, and queues it for its round.
#ifndef HR_ROUNDS_H
#define HR_ROUNDS_H

#include "base/memory.h"
#include "table/walk.h"

typedef struct {
    uint32_t size;        // how many zones have an owner for it
    uint16_t first, last; // of its queue
} hr_round;

typedef struct {
    hr_walk clockwise;
    hr_zones zones, no_zones;
    hr_round *rounds;
    uint16_t *met;  // by zone
    uint16_t *next; // by owner, in its queue
    size_t round, rounds_used, wanted;
    hr_arena arena;
} hr_rounds;

// False when memory runs out. Free the arena either way.
bool hr_rounds_init(hr_rounds *walk, const hr_zones *zones);
// `zones` are those given above, or the same with a guest.
void hr_rounds_start(hr_rounds *walk, hr_circle circle, size_t start, const hr_zones *zones);
// As for hr_walk. With zones, only one owner may be taken.
void hr_rounds_take(hr_rounds *walk, uint16_t owner);
uint16_t hr_rounds_next(hr_rounds *walk);

#endif
