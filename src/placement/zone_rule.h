// The zone rule, which keeps a key's copies in different zones.
//
// Copies are dealt in rounds, and each round gives one to every zone that has a node left. So no
// zone has two copies until all have one. On a circle, a zone's nodes take their turns in the order
// met, and each round's nodes are listed in that order too:
//
//     clockwise     a1  a2  b1  a3  c1  b2
//     round          0   1   0   2   0   1
//     preference    a1  b1  c1  a2  b2  a3
//
// walk.c follows this to the letter. Tests hold the faster forms in points/ to the same answers.
#ifndef HR_ZONE_RULE_H
#define HR_ZONE_RULE_H

#include "platform/compiler.h"

// How many copies a round deals. `sizes` has the number of nodes in each zone.
HR_INLINE size_t hr_round_size(const uint32_t *sizes, size_t zone_count, size_t round) {
    size_t size = 0;
    for (size_t zone = 0; zone < zone_count; zone++) {
        size += sizes[zone] > round;
    }
    return size;
}

typedef struct {
    uint32_t whole_rounds;
    uint32_t left_over; // copies for a last round, which some zones miss
} hr_deal;

// The zones must have as many nodes as there are copies.
HR_INLINE hr_deal hr_deal_copies(const uint32_t *sizes, size_t zone_count, size_t copies) {
    hr_deal deal = {.left_over = (uint32_t)copies};
    for (size_t size;
         deal.left_over &&
         (size = hr_round_size(sizes, zone_count, deal.whole_rounds)) <= deal.left_over;) {
        deal.whole_rounds++;
        deal.left_over -= (uint32_t)size;
    }
    return deal;
}

// The fewest and the most copies of a key that a zone of this size holds.
HR_INLINE uint32_t hr_fewest_in_zone(hr_deal deal, uint32_t size) {
    return HR_MIN(size, deal.whole_rounds);
}

HR_INLINE uint32_t hr_most_in_zone(hr_deal deal, uint32_t size) {
    return HR_MIN(size, deal.whole_rounds + (deal.left_over > 0));
}

#endif
