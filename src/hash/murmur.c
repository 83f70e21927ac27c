// MurmurHash2 and MurmurHash3, and Cassandra's variant of the latter.
#include "hash/hash.h"
#include "hash/murmur3_steps.h"

// twemproxy and libmemcached derive the seed from the length.
static uint32_t murmur2(const uint8_t *key, size_t length) {
    const uint32_t multiplier = 0x5BD1E995;
    uint32_t hash = 0xDEADBEEF * (uint32_t)length ^ (uint32_t)length;
    for (size_t at = 0; at + 4 <= length; at += 4) {
        uint32_t word = hr_le32(key + at) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    if (length % 4) {
        hash = (hash ^ (uint32_t)hr_le_tail(key, length, length % 4)) * multiplier;
    }
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}

// MurmurHash64A, with the seed that Envoy took from libstdc++'s std::hash.
static uint64_t murmur2_64(const uint8_t *key, size_t length) {
    const uint64_t multiplier = 0xC6A4A7935BD1E995;
    uint64_t hash = 0xC70F6907 ^ length * multiplier;
    for (size_t at = 0; at + 8 <= length; at += 8) {
        uint64_t word = hr_le64(key + at) * multiplier;
        hash = (hash ^ (word ^ word >> 47) * multiplier) * multiplier;
    }
    if (length % 8) {
        hash = (hash ^ hr_le_tail(key, length, length % 8)) * multiplier;
    }
    hash = (hash ^ hash >> 47) * multiplier;
    return hash ^ hash >> 47;
}

static uint32_t scramble32(uint32_t word) {
    return HR_MURMUR3_SCRAMBLE(word);
}

static uint32_t murmur3_32(const uint8_t *key, size_t length) {
    uint32_t hash = 0;
    for (size_t at = 0; at + 4 <= length; at += 4) {
        hash ^= scramble32(hr_le32(key + at));
        hash = HR_MURMUR3_MIX(hash);
    }
    hash ^= scramble32((uint32_t)hr_le_tail(key, length, length % 4)) ^ (uint32_t)length;
    return HR_MURMUR3_FINISH(hash);
}

static const uint64_t c1 = 0x87C37B91114253D5;
static const uint64_t c2 = 0x4CF5AD432745937F;

static uint64_t scramble_first(uint64_t word) {
    return hr_rol64(word * c1, 31) * c2;
}

static uint64_t scramble_second(uint64_t word) {
    return hr_rol64(word * c2, 33) * c1;
}

static uint64_t avalanche(uint64_t word) {
    word = (word ^ word >> 33) * 0xFF51AFD7ED558CCD;
    word = (word ^ word >> 33) * 0xC4CEB9FE1A85EC53;
    return word ^ word >> 33;
}

// Cassandra XORs in each tail byte as a signed Java byte, so one of 0x80 or more inverts all the
// bytes above it. The multiplication counts, for each byte, such bytes below it.
static uint64_t extend_signs(uint64_t word) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t inverted = ((word >> 7 & ones) * ones << 8) & ones;
    return word ^ inverted * 0xFF;
}

// h2 * 2^64 + h1.
HR_INLINE hr_u128 murmur3_128(const uint8_t *key, size_t length, bool signed_tail) {
    uint64_t h1 = 0;
    uint64_t h2 = 0;
    size_t at = 0;
    for (; at + 16 <= length; at += 16) {
        h1 = (hr_rol64(h1 ^ scramble_first(hr_le64(key + at)), 27) + h2) * 5 + 0x52DCE729;
        h2 = (hr_rol64(h2 ^ scramble_second(hr_le64(key + at + 8)), 31) + h1) * 5 + 0x38495AB5;
    }
    uint64_t first = hr_le_tail(key, length, length % 8);
    uint64_t second = 0;
    if (length - at >= 8) {
        second = first;
        first = hr_le64(key + at);
    }
    if (signed_tail && ((first | second) & 0x8080808080808080)) {
        first = extend_signs(first);
        second = extend_signs(second);
    }
    h1 ^= scramble_first(first) ^ length;
    h2 ^= scramble_second(second) ^ length;
    h1 += h2;
    h2 = avalanche(h2 + h1);
    h1 = avalanche(h1) + h2;
    return hr_join(h2 + h1, h1);
}

// The signed token plus 2^63, which keeps its order. Cassandra turns the lowest into the highest.
static uint64_t cassandra_murmur3(const uint8_t *key, size_t length) {
    uint64_t position = (uint64_t)murmur3_128(key, length, true) ^ (uint64_t)1 << 63;
    return position ? position : UINT64_MAX;
}

HR_DEFINE_HASH(murmur2, "murmur2", 32, HR_CLUMPING, murmur2(key, length));
HR_DEFINE_HASH(murmur2_64, "murmur2_64", 64, HR_MIXING, murmur2_64(key, length));
HR_DEFINE_HASH(murmur3_32, "murmur3_32", 32, HR_MIXING, murmur3_32(key, length));
HR_DEFINE_HASH(murmur3_128, "murmur3_128", 128, HR_MIXING, murmur3_128(key, length, false));
HR_DEFINE_HASH(cassandra_murmur3, "cassandra_murmur3", 64, HR_MIXING,
               cassandra_murmur3(key, length));
HR_DEFINE_HASH(murmur3_128_low, "murmur3_128_low", 64, HR_MIXING,
               (uint64_t)murmur3_128(key, length, false));
