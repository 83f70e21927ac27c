// Two rings' nodes matched by name, and which copies move between two preference lists.
#ifndef HR_MATCHING_H
#define HR_MATCHING_H

#include "ring/ring.h"

typedef struct {
    const hashring *before, *after;
    uint16_t *old_id;                // by new owner number; 0 for an added node
    uint16_t *new_id;                // the other way
    bool *old_changed, *new_changed; // by owner number
    uint32_t *held;                  // scratch, by old owner number
    uint16_t *senders, *receivers;   // the result of hr_match_moves
    hr_arena arena;
} hr_matching;

// False when memory runs out. Free it either way.
bool hr_matching_init(hr_matching *matching, const hashring *before, const hashring *after);
void hr_matching_free(hr_matching *matching);

typedef struct {
    const uint16_t *owners; // padded with 0
    size_t width;
} hr_list;

size_t hr_find_moves(hr_matching *matching, hr_list before, hr_list after);

// Pairs each copy that the new list adds with a node to send it, and returns how many there are.
HR_INLINE size_t hr_match_moves(hr_matching *matching, hr_list before, hr_list after) {
    if (before.width == 1 && after.width == 1) {
        uint16_t from = matching->senders[0] = before.owners[0];
        uint16_t to = matching->receivers[0] = after.owners[0];
        return to && (!from || from != matching->old_id[to]);
    }
    bool differs = before.width != after.width || before.owners[0] == 0;
    for (size_t i = 0; i < HR_MIN(before.width, after.width); i++) {
        differs |= before.owners[i] != matching->old_id[after.owners[i]];
    }
    return differs ? hr_find_moves(matching, before, after) : 0;
}

#endif
