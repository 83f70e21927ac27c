// FNV as twemproxy and libmemcached have it. Their "64-bit" forms keep only the low 32 bits, for
// which 32-bit arithmetic is enough.
#include "hash/lanes.h"

typedef struct {
    bool low_of_64, xor_first, is_signed;
} variant;

HR_INLINE uint32_t start(variant kind) {
    return kind.low_of_64 ? 0x84222325 : 0x811C9DC5;
}

HR_INLINE uint32_t prime(variant kind) {
    return kind.low_of_64 ? 0x1B3 : 0x01000193;
}

HR_INLINE uint32_t step(variant kind, uint32_t hash, uint8_t byte) {
    uint32_t wide = hr_widen(byte, kind.is_signed);
    return kind.xor_first ? (hash ^ wide) * prime(kind) : hash * prime(kind) ^ wide;
}

HR_INLINE hr_u128 finish(variant kind, uint32_t hash, const uint8_t *key, size_t at,
                         size_t length) {
#pragma GCC unroll 4
    for (; at < length; at++) {
        hash = step(kind, hash, key[at]);
    }
    return hr_position32(hash);
}

// Each step waits for a multiplication, so four keys go side by side for as long as all last.
HR_INLINE void hash_in_fours(variant kind, const hashring_key *keys, size_t count,
                             hr_u128 *positions) {
    enum { WAYS = 4 };
    for (; count >= WAYS; count -= WAYS, keys += WAYS, positions += WAYS) {
        uint32_t hashes[WAYS] = {start(kind), start(kind), start(kind), start(kind)};
        size_t shared =
            HR_MIN(HR_MIN(keys[0].length, keys[1].length), HR_MIN(keys[2].length, keys[3].length));
        for (size_t at = 0; at < shared; at++) {
#pragma GCC unroll 4
            for (size_t way = 0; way < WAYS; way++) {
                hashes[way] = step(kind, hashes[way], ((const uint8_t *)keys[way].data)[at]);
            }
        }
#pragma GCC unroll 4
        for (size_t way = 0; way < WAYS; way++) {
            positions[way] = finish(kind, hashes[way], keys[way].data, shared, keys[way].length);
        }
    }
    for (size_t i = 0; i < count; i++) {
        positions[i] = finish(kind, start(kind), keys[i].data, 0, keys[i].length);
    }
}

static hr_u128 fnv_from(const hr_lane_states *states, size_t key) {
    return hr_position32(states->words[0][key]);
}

HR_INLINE void hash_many(variant kind, hr_u128 (*of)(const uint8_t *key, size_t length),
                         const hashring_key *keys, size_t count, hr_u128 *positions) {
    hr_lane_kind lane_kind = kind.xor_first ? HR_LANES_FNV1A : HR_LANES_FNV1;
    if (hr_lanes_are_faster(lane_kind, keys, count)) {
        hr_lane_hash hash = {.kind = lane_kind,
                             .start = {start(kind)},
                             .state_words = 1,
                             .factor = prime(kind),
                             .is_signed = kind.is_signed};
        hr_hash_in_lanes(&hash, fnv_from, of, keys, count, positions);
    } else {
        hash_in_fours(kind, keys, count, positions);
    }
}

#define DEFINE_VARIANT(name, stored_id, ...)                                                       \
    static hr_u128 name##_position(const uint8_t *key, size_t length) {                            \
        return finish((variant){__VA_ARGS__}, start((variant){__VA_ARGS__}), key, 0, length);      \
    }                                                                                              \
    static void name##_many(const hashring_key *keys, size_t count, hr_u128 *positions) {          \
        hash_many((variant){__VA_ARGS__}, name##_position, keys, count, positions);                \
    }                                                                                              \
    const hr_hash hr_hash_##name = {                                                               \
        .id = (stored_id), .bits = 32, .of = name##_position, .many = name##_many}

#define DEFINE_FNV(name, stored_id, low_of_64, xor_first)                                          \
    DEFINE_VARIANT(name##_signed, stored_id "_signed", low_of_64, xor_first, true);                \
    DEFINE_VARIANT(name##_unsigned, stored_id "_unsigned", low_of_64, xor_first, false)

DEFINE_FNV(fnv1_32, "fnv1_32", false, false);
DEFINE_FNV(fnv1a_32, "fnv1a_32", false, true);
DEFINE_FNV(fnv1_64_low, "fnv1_64_low", true, false);
DEFINE_FNV(fnv1a_64_low, "fnv1a_64_low", true, true);
