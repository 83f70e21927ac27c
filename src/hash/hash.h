// Every hash, behind one signature.
//
// A position is a hash value moved to the top of 128 bits, so that tables need not know its width.
#ifndef HR_HASH_H
#define HR_HASH_H

#include "hashring.h"
#include "platform/compiler.h"

// Keys that callers hash at a time; a multiple of every lane count.
enum { HR_BATCH = 96 };

typedef struct {
    uint32_t words[4]; // little-endian words of the digest
} hr_md5_digest;

// Whether similar keys get positions that pass for random, or ones that may lie in clumps.
typedef enum { HR_CLUMPING, HR_MIXING } hr_spread;

typedef struct hr_hash {
    const char *id;      // part of fingerprints: never change one
    unsigned bits;       // the width of its ring
    unsigned value_bits; // set when its values are narrower than that
    hr_spread spread;
    hr_u128 (*of)(const uint8_t *key, size_t length);
    // Where a batch is faster than a loop over `of`.
    void (*many)(const hashring_key *keys, size_t count, hr_u128 *positions);
} hr_hash;

HR_INLINE hr_u128 hr_position32(uint32_t value) {
    return (hr_u128)value << 96;
}

HR_INLINE hr_u128 hr_position64(uint64_t value) {
    return (hr_u128)value << 64;
}

// The distance between the positions of consecutive hash values.
HR_INLINE hr_u128 hr_hash_step(const hr_hash *hash) {
    return (hr_u128)1 << (128 - hash->bits);
}

// What a peer's `char` gives when widened: x86-64 extends its sign, ARM Linux does not.
HR_INLINE uint32_t hr_widen(uint8_t byte, bool is_signed) {
    return is_signed ? (uint32_t)(int32_t)(int8_t)byte : byte;
}

// Defines hr_hash_NAME from an expression in `key` and `length`.
#define HR_DEFINE_HASH(name, stored_id, width, how_spread, expression)                             \
    static hr_u128 name##_position(const uint8_t *key, size_t length) {                            \
        return (expression) * ((hr_u128)1 << (128 - (width)));                                     \
    }                                                                                              \
    const hr_hash hr_hash_##name = {                                                               \
        .id = (stored_id), .bits = (width), .spread = (how_spread), .of = name##_position}

// A batch as a plain loop.
void hr_hash_each(hr_u128 (*of)(const uint8_t *key, size_t length), const hashring_key *keys,
                  size_t count, hr_u128 *positions);

// Here and in hr_md5_many, `count` is at most HR_BATCH.
void hr_hash_many(const hr_hash *hash, const hashring_key *keys, size_t count, hr_u128 *positions);

// Starts to fetch the second batch's bytes, and the third's pointers, while the first is hashed.
HR_INLINE void hr_prefetch_next_batch(const hashring_key *keys, size_t count) {
    for (size_t i = HR_BATCH; i < HR_MIN(count, 2 * HR_BATCH); i++) {
        __builtin_prefetch(keys[i].data);
    }
    for (size_t i = 2 * HR_BATCH; i < HR_MIN(count, 3 * HR_BATCH); i += 64 / sizeof *keys) {
        __builtin_prefetch(&keys[i]);
    }
}

// The number of keys before the first that contains the byte.
size_t hr_count_without(const hashring_key *keys, size_t count, char byte);

extern const hr_hash hr_hash_xxh3, hr_hash_xxh64, hr_hash_city64;
extern const hr_hash hr_hash_sha1_32;
extern const hr_hash hr_hash_md5, hr_hash_md5_64, hr_hash_md5_32, hr_hash_md5_first_word;
extern const hr_hash hr_hash_murmur2, hr_hash_murmur2_64, hr_hash_murmur3_32, hr_hash_murmur3_128;
extern const hr_hash hr_hash_crc32, hr_hash_crc32_15_bits, hr_hash_crc16_uncut, hr_hash_redis_slot;
extern const hr_hash hr_hash_lookup3, hr_hash_cassandra_murmur3, hr_hash_cassandra_md5;
extern const hr_hash hr_hash_riak, hr_hash_md5_first_two_words, hr_hash_murmur3_128_low;
// These read bytes as `char`, so each comes signed and unsigned.
extern const hr_hash hr_hash_fnv1_32_signed, hr_hash_fnv1_32_unsigned;
extern const hr_hash hr_hash_fnv1a_32_signed, hr_hash_fnv1a_32_unsigned;
extern const hr_hash hr_hash_fnv1_64_low_signed, hr_hash_fnv1_64_low_unsigned;
extern const hr_hash hr_hash_fnv1a_64_low_signed, hr_hash_fnv1a_64_low_unsigned;
extern const hr_hash hr_hash_one_at_a_time_signed, hr_hash_one_at_a_time_unsigned;
extern const hr_hash hr_hash_hsieh_signed, hr_hash_hsieh_unsigned;

hr_md5_digest hr_md5(const uint8_t *key, size_t length);
void hr_md5_many(const hashring_key *keys, size_t count, hr_md5_digest *digests);

// Continues a CRC-32 that is held inverted, as it is between bytes.
uint32_t hr_crc32_update(uint32_t state, const uint8_t *bytes, size_t length);
// The same for the four little-endian bytes of a word.
uint32_t hr_crc32_add_word(uint32_t state, uint32_t word);

#endif
