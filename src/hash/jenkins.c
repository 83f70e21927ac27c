// Bob Jenkins's one-at-a-time and lookup3, as twemproxy and libmemcached call them.
#include "hash/lanes.h"

HR_INLINE hr_u128 finish_one_at_a_time(uint32_t hash) {
    hash += hash << 3;
    hash ^= hash >> 11;
    return hr_position32(hash + (hash << 15));
}

HR_INLINE uint32_t one_at_a_time(const uint8_t *key, size_t length, bool is_signed) {
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++) {
        hash += hr_widen(key[i], is_signed);
        hash += hash << 10;
        hash ^= hash >> 6;
    }
    return hash;
}

HR_INLINE void mix(uint32_t words[3]) {
    static const uint8_t rotations[] = {4, 6, 8, 16, 19, 4};
#pragma GCC unroll 6
    for (unsigned step = 0; step < 6; step++) {
        uint32_t *x = &words[step % 3];
        uint32_t *y = &words[(step + 2) % 3];
        *x = (*x - *y) ^ hr_rol32(*y, rotations[step]);
        *y += words[(step + 1) % 3];
    }
}

HR_INLINE void finish(uint32_t words[3]) {
    static const uint8_t rotations[] = {14, 11, 25, 16, 4, 14, 24};
#pragma GCC unroll 7
    for (unsigned step = 0; step < 7; step++) {
        uint32_t *x = &words[(step + 2) % 3];
        uint32_t y = words[(step + 1) % 3];
        *x = (*x ^ y) - hr_rol32(y, rotations[step]);
    }
}

HR_INLINE void add_block(uint32_t words[3], const uint8_t block[12]) {
    words[0] += hr_le32(block);
    words[1] += hr_le32(block + 4);
    words[2] += hr_le32(block + 8);
}

static uint32_t lookup3(const uint8_t *key, size_t length) {
    uint32_t seed = 0xDEADBEEF + (uint32_t)length + 13; // both peers pass 13 as the initial value
    uint32_t words[3] = {seed, seed, seed};
    if (length == 0) {
        return seed;
    }
    size_t at = 0;
    for (; length - at > 12; at += 12) {
        add_block(words, key + at);
        mix(words);
    }
    size_t left = length - at;
    if (left < 8) {
        uint64_t tail = hr_le_tail(key, length, left);
        words[0] += (uint32_t)tail;
        words[1] += (uint32_t)(tail >> 32);
    } else {
        words[0] += hr_le32(key + at);
        words[1] += hr_le32(key + at + 4);
        words[2] += (uint32_t)hr_le_tail(key, length, left - 8);
    }
    finish(words);
    return words[2];
}

static const hr_lane_hash signed_lanes = {
    .kind = HR_LANES_ONE_AT_A_TIME, .state_words = 1, .is_signed = true};
static const hr_lane_hash unsigned_lanes = {.kind = HR_LANES_ONE_AT_A_TIME, .state_words = 1};

HR_DEFINE_LANE_HASH(one_at_a_time_signed, "one_at_a_time_signed", HR_CLUMPING, signed_lanes,
                    one_at_a_time(key, length, true), finish_one_at_a_time);
HR_DEFINE_LANE_HASH(one_at_a_time_unsigned, "one_at_a_time_unsigned", HR_CLUMPING, unsigned_lanes,
                    one_at_a_time(key, length, false), finish_one_at_a_time);
HR_DEFINE_HASH(lookup3, "lookup3", 32, HR_CLUMPING, lookup3(key, length));
