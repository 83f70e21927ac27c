#include "hash/haproxy_hashes.h"

#include "base/text.h"
#include "hash/lanes.h"

// hash = hash * factor + byte, four bytes at a step so that their multiplications overlap.
HR_INLINE uint32_t multiply_and_add(uint32_t hash, uint32_t factor, const uint8_t *key,
                                    size_t length) {
    const uint32_t square = factor * factor;
    for (; length >= 4; key += 4, length -= 4) {
        hash = hash * (square * square) +
               ((key[0] * factor + key[1]) * square + (key[2] * factor + key[3]));
    }
    for (; length > 0; key++, length--) {
        hash = hash * factor + *key;
    }
    return hash;
}

HR_INLINE uint32_t rotate_by_any(uint32_t word, uint32_t by) {
    return word << (by & 31) | word >> (-by & 31);
}

static uint32_t wt6(const uint8_t *key, size_t length) {
    uint32_t a = 0xA53C965A;
    uint32_t b = 0x5CA6953A;
    uint32_t turn_a = 6;
    uint32_t turn_b = 18;
    for (size_t i = 0; i < length; i++) {
        uint32_t next_a = rotate_by_any(~(b + key[i]), turn_a);
        b = rotate_by_any(~(a ^ key[i]), turn_b);
        a = next_a;
        turn_a = (a >> 16 ^ b) & 0xFFFF;
        turn_b = turn_a >> 11;
    }
    return a ^ b;
}

// The low half of a signed 64-bit number that saturates, as HAProxy's read_int64 does.
static uint32_t leading_integer(const uint8_t *key, size_t length) {
    bool is_negative = length && key[0] == '-';
    const uint64_t most = (uint64_t)INT64_MAX + is_negative;
    uint64_t size = 0;
    for (size_t i = is_negative || (length && key[0] == '+');
         i < length && key[i] >= '0' && key[i] <= '9'; i++) {
        size = size > most / 10 ? most : HR_MIN(size * 10 + (uint64_t)(key[i] - '0'), most);
    }
    return (uint32_t)(is_negative ? -size : size);
}

static uint32_t folded_ip(const uint8_t *key, size_t length) {
    uint8_t address[16];
    uint32_t folded = 0;
    for (size_t end = hr_parse_ip((hashring_key){key, length}, address); end > 0; end -= 4) {
        folded ^= hr_le32(address + end - 4);
    }
    return __builtin_bswap32(folded);
}

#define DEFINE_PLAIN_AND_MIXED(name, stored_id, expression)                                        \
    HR_DEFINE_HASH(name, stored_id, 32, HR_CLUMPING, expression);                                  \
    HR_DEFINE_HASH(name##_mixed, stored_id " avalanche", 32, HR_MIXING, hr_avalanche(expression))

HR_INLINE hr_u128 mixed_position(uint32_t hash) {
    return hr_position32(hr_avalanche(hash));
}

#define DEFINE_MULTIPLYING(name, stored_id, first, by)                                             \
    static const hr_lane_hash name##_lanes = {                                                     \
        .kind = HR_LANES_MULTIPLY_ADD, .start = {first}, .state_words = 1, .factor = (by)};        \
    HR_DEFINE_LANE_HASH(name, stored_id, HR_CLUMPING, name##_lanes,                                \
                        multiply_and_add(first, by, key, length), hr_position32);                  \
    HR_DEFINE_LANE_HASH(name##_mixed, stored_id " avalanche", HR_MIXING, name##_lanes,             \
                        multiply_and_add(first, by, key, length), mixed_position)

DEFINE_MULTIPLYING(sdbm, "sdbm", 0, 65599);
DEFINE_MULTIPLYING(djb2, "djb2", 5381, 33);
DEFINE_PLAIN_AND_MIXED(wt6, "wt6", wt6(key, length));
DEFINE_PLAIN_AND_MIXED(leading_integer, "leading integer", leading_integer(key, length));
DEFINE_PLAIN_AND_MIXED(folded_ip, "folded ip", folded_ip(key, length));
