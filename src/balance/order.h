// Sorted and random orders that are the same on every platform.
#ifndef HR_BALANCE_ORDER_H
#define HR_BALANCE_ORDER_H

#include <stdint.h>

// Sorts in linear time. `spare` is room for another `count` keys.
void hr_sort_keys(uint64_t *keys, uint64_t *spare, uint32_t count);

// A number below `limit`, from SplitMix64.
static inline uint32_t hr_random_below(uint64_t *state, uint32_t limit) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)(((bits >> 32) * limit) >> 32);
}

#endif
