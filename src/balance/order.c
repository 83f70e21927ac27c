#include "balance/order.h"

#include <string.h>

static void sort_by_byte(uint64_t *keys, uint64_t *spare, uint32_t count, unsigned shift) {
    uint32_t next[UINT8_MAX + 2] = {0};
    for (uint32_t i = 0; i < count; i++) {
        next[(uint8_t)(keys[i] >> shift) + 1]++;
    }
    for (unsigned byte = 0; byte < UINT8_MAX; byte++) {
        next[byte + 1] += next[byte];
    }
    for (uint32_t i = 0; i < count; i++) {
        spare[next[(uint8_t)(keys[i] >> shift)]++] = keys[i];
    }
    memcpy(keys, spare, count * sizeof *keys);
}

void hr_sort_keys(uint64_t *keys, uint64_t *spare, uint32_t count) {
    uint64_t varying = 0;
    for (uint32_t i = 1; i < count; i++) {
        varying |= keys[i] ^ keys[0];
    }
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(varying >> shift)) {
            sort_by_byte(keys, spare, count, shift);
        }
    }
}
