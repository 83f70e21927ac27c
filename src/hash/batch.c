// Hashing many keys at once. The only file that asks what the CPU can do.
#include "hash/hash.h"

bool hr_cpu_has_avx2(void) {
#ifdef __AVX2__
    return true;
#elif defined(__x86_64__) && !defined(HR_AMALGAMATED) // which has one set of flags for all its code
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

void hr_md5_many(const hashring_key *keys, size_t count, hr_md5_digest *digests) {
    if (count < 3) { // mostly empty lanes cost more than they save
        for (size_t i = 0; i < count; i++) {
            digests[i] = hr_md5(keys[i].data, keys[i].length);
        }
    } else if (hr_cpu_has_avx2()) {
        hr_md5_lanes_avx2(keys, count, digests);
    } else {
        hr_md5_lanes_baseline(keys, count, digests);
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
