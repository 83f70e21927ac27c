// MD5 of one key, and the hashes that are cut from its digest.
#include "hash/lanes.h"

typedef uint32_t md5_word;
#define MD5_WAYS 1
#define MD5_SETTLE(word) __asm__("" : "+r"(word))
#include "hash/md5_rounds.h"

static const hr_lane_hash md5_lanes = {.kind = HR_LANES_MD5,
                                       .start = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476},
                                       .state_words = 4,
                                       .padding = HR_DIGEST_PADDING};

HR_INLINE bool is_last_block(size_t length, size_t offset) {
    return length + HR_DIGEST_PADDING <= offset + 64;
}

HR_NOINLINE static void compress_early_block(md5_word state[4][1], md5_word block[16][1]) {
    md5_compress(state, block);
}

// Writes the padded message's block at `offset` into zeroed words. Unlike the lanes' wide copies,
// word-sized stores reach the first round without waiting for the cache, which is worth a quarter.
HR_INLINE void pack_words(const uint8_t *key, size_t length, size_t offset, md5_word words[16][1]) {
    if (offset <= length) {
        size_t whole = HR_MIN((length - offset) / 4, 16);
        for (size_t i = 0; i < whole; i++) {
            uint32_t word = hr_le32(key + offset + 4 * i);
            MD5_SETTLE(word); // or the loop becomes a memcpy
            words[i][0] = word;
        }
        if (whole < 16) {
            words[whole][0] =
                (uint32_t)hr_le_tail(key, length, length % 4) | 0x80U << 8 * (length % 4);
        }
    }
    if (is_last_block(length, offset)) {
        words[14][0] = (uint32_t)(length << 3);
        words[15][0] = (uint32_t)(length >> 29);
    }
}

// Inlined, so that a caller that wants one word of the digest skips the steps after it.
HR_INLINE hr_md5_digest digest_of(const uint8_t *key, size_t length) {
    md5_word state[4][1];
    memcpy(state, md5_lanes.start, sizeof state);
    for (size_t offset = 0;; offset += 64) {
        md5_word block[16][1] = {{0}};
        pack_words(key, length, offset, block);
        if (is_last_block(length, offset)) {
            md5_compress(state, block);
            return (hr_md5_digest){{state[0][0], state[1][0], state[2][0], state[3][0]}};
        }
        compress_early_block(state, block);
    }
}

HR_NOINLINE hr_md5_digest hr_md5(const uint8_t *key, size_t length) {
    return digest_of(key, length);
}

HR_INLINE hr_md5_digest digest_in(const hr_lane_states *states, size_t key) {
    return (hr_md5_digest){{states->words[0][key], states->words[1][key], states->words[2][key],
                            states->words[3][key]}};
}

void hr_md5_many(const hashring_key *keys, size_t count, hr_md5_digest *digests) {
    if (!hr_lanes_are_faster(md5_lanes.kind, keys, count)) {
        for (size_t i = 0; i < count; i++) {
            digests[i] = hr_md5(keys[i].data, keys[i].length);
        }
        return;
    }
    hr_lane_states states;
    size_t unfinished = hr_lanes_in_use()->hash(&md5_lanes, keys, count, &states);
    for (size_t i = 0; i < count; i++) {
        digests[i] = digest_in(&states, i);
    }
    for (size_t i = 0; i < unfinished; i++) {
        size_t key = states.unfinished[i];
        digests[key] = hr_md5(keys[key].data, keys[key].length);
    }
}

static uint64_t big_endian_pair(const uint32_t words[2]) {
    return __builtin_bswap64((uint64_t)words[1] << 32 | words[0]);
}

static hr_u128 md5_from(const hr_md5_digest *digest) {
    return hr_join(big_endian_pair(digest->words), big_endian_pair(digest->words + 2));
}

static hr_u128 md5_64_from(const hr_md5_digest *digest) {
    return hr_position64(big_endian_pair(digest->words));
}

static hr_u128 md5_32_from(const hr_md5_digest *digest) {
    return hr_position32(__builtin_bswap32(digest->words[3]));
}

static hr_u128 md5_first_word_from(const hr_md5_digest *digest) {
    return hr_position32(digest->words[0]);
}

static hr_u128 md5_first_two_words_from(const hr_md5_digest *digest) {
    return hr_position64((uint64_t)digest->words[1] << 32 | digest->words[0]);
}

// RandomPartitioner's token is the digest's absolute value, 0 to 2^127 inclusive. It is doubled to
// fill the ring, and the one value that would overflow takes the odd position at the very top.
static hr_u128 cassandra_md5_from(const hr_md5_digest *digest) {
    hr_u128 value = md5_from(digest);
    hr_u128 sign = -(value >> 127);
    hr_u128 token = (value ^ sign) - sign;
    return (token << 1) - (token >> 127);
}

#define DEFINE_MD5_HASH(name, stored_id, width, digest_function)                                   \
    static hr_u128 name##_position(const uint8_t *key, size_t length) {                            \
        hr_md5_digest digest = digest_function(key, length);                                       \
        return name##_from(&digest);                                                               \
    }                                                                                              \
    static hr_u128 name##_from_lanes(const hr_lane_states *states, size_t key) {                   \
        hr_md5_digest digest = digest_in(states, key);                                             \
        return name##_from(&digest);                                                               \
    }                                                                                              \
    static void name##_many(const hashring_key *keys, size_t count, hr_u128 *positions) {          \
        hr_hash_in_lanes(&md5_lanes, name##_from_lanes, name##_position, keys, count, positions);  \
    }                                                                                              \
    const hr_hash hr_hash_##name = {.id = (stored_id),                                             \
                                    .bits = (width),                                               \
                                    .spread = HR_MIXING,                                           \
                                    .of = name##_position,                                         \
                                    .many = name##_many}

DEFINE_MD5_HASH(md5, "md5", 128, hr_md5);
DEFINE_MD5_HASH(md5_64, "md5_64", 64, hr_md5);
DEFINE_MD5_HASH(md5_32, "md5_32", 32, hr_md5);
DEFINE_MD5_HASH(md5_first_word, "md5_first_word", 32, digest_of);
DEFINE_MD5_HASH(cassandra_md5, "cassandra_md5", 128, hr_md5);
DEFINE_MD5_HASH(md5_first_two_words, "md5_first_two_words", 64, hr_md5);
