// Hashing many keys at once. The only file that asks what the CPU can do.
#include "hash/lanes.h"

#include <stdatomic.h>

static _Atomic(const hr_lanes *) lanes_in_use;

const hr_lanes *hr_lanes_up_to(size_t vector_bytes) {
#ifdef HR_WIDE_VECTORS
    size_t widest = hr_vector_bytes();
    if (HR_MIN(vector_bytes, widest) >= 32) {
        return HR_MIN(vector_bytes, widest) >= 64 ? &hr_lanes_avx512 : &hr_lanes_avx2;
    }
#endif
    (void)vector_bytes;
    return &hr_lanes_baseline;
}

void hr_use_lanes(const hr_lanes *lanes) {
    atomic_store_explicit(&lanes_in_use, lanes, memory_order_relaxed);
}

const hr_lanes *hr_lanes_in_use(void) {
    const hr_lanes *lanes = atomic_load_explicit(&lanes_in_use, memory_order_relaxed);
    if (HR_UNLIKELY(!lanes)) {
        lanes = hr_lanes_up_to(SIZE_MAX);
        hr_use_lanes(lanes);
    }
    return lanes;
}

bool hr_lanes_are_faster(hr_lane_kind kind, const hashring_key *keys, size_t count) {
    enum { SAMPLE = 8 };
    hr_break_even least = hr_lanes_in_use()->break_even[kind];
    if (!least.keys || count < least.keys) {
        return false;
    }
    size_t sum = 0;
    for (size_t i = 0; i < SAMPLE; i++) {
        sum += keys[i * count / SAMPLE].length;
    }
    return sum / SAMPLE >= least.length;
}

size_t hr_count_without(const hashring_key *keys, size_t count, char byte) {
    return hr_lanes_in_use()->count_without(keys, count, byte);
}

void hr_hash_each(hr_u128 (*of)(const uint8_t *key, size_t length), const hashring_key *keys,
                  size_t count, hr_u128 *positions) {
    for (size_t i = 0; i < count; i++) {
        positions[i] = of(keys[i].data, keys[i].length);
    }
}

void hr_hash_many(const hr_hash *hash, const hashring_key *keys, size_t count, hr_u128 *positions) {
    if (hash->many && count > 1) {
        hash->many(keys, count, positions);
    } else {
        hr_hash_each(hash->of, keys, count, positions);
    }
}
