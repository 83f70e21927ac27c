// FNV as twemproxy and libmemcached have it. Their "64-bit" forms keep only the low 32 bits, for
// which 32-bit arithmetic is enough.
#include "hash/hash.h"

HR_INLINE uint32_t fnv(const uint8_t *key, size_t length, bool low_of_64, bool xor_first,
                       bool is_signed) {
    uint32_t hash = low_of_64 ? 0x84222325 : 0x811C9DC5;
    uint32_t prime = low_of_64 ? 0x1B3 : 0x01000193;
#pragma GCC unroll 4
    for (size_t i = 0; i < length; i++) {
        uint32_t byte = hr_widen(key[i], is_signed);
        hash = xor_first ? (hash ^ byte) * prime : hash * prime ^ byte;
    }
    return hash;
}

#define DEFINE_FNV(name, low_of_64, xor_first)                                                     \
    HR_DEFINE_HASH(name##_signed, 32, fnv(key, length, low_of_64, xor_first, true));               \
    HR_DEFINE_HASH(name##_unsigned, 32, fnv(key, length, low_of_64, xor_first, false))

DEFINE_FNV(fnv1_32, false, false);
DEFINE_FNV(fnv1a_32, false, true);
DEFINE_FNV(fnv1_64_low, true, false);
DEFINE_FNV(fnv1a_64_low, true, true);
