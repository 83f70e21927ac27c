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

void hr_md5_many(const hashring_key *keys, size_t count, hr_md5_digest *digests) {
    if (count < 3) { // mostly empty lanes cost more than they save
        for (size_t i = 0; i < count; i++) {
            digests[i] = hr_md5(keys[i].data, keys[i].length);
        }
    } else {
        hr_lanes_in_use()->md5(keys, count, digests);
    }
}

void hr_hash_many(const hr_hash *hash, const hashring_key *keys, size_t count, hr_u128 *positions) {
    if (hash->many) {
        hash->many(keys, count, positions);
    } else {
        for (size_t i = 0; i < count; i++) {
            positions[i] = hash->of(keys[i].data, keys[i].length);
        }
    }
}
