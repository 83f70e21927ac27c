// SHA-1, as Dalli and Riak use it.
#include "hash/lanes.h"

typedef uint32_t sha1_word;
#include "hash/sha1_rounds.h"

static const hr_lane_hash sha1_lanes = {
    .kind = HR_LANES_SHA1,
    .start = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0},
    .state_words = 5,
    .padding = HR_DIGEST_PADDING};

// The top 64 bits of the digest: of the key, or of Riak's pair if there is a bucket's length.
HR_INLINE uint64_t sha1_top(hashring_key key, const size_t *bucket_length) {
    size_t added = bucket_length ? RIAK_ADDED_BYTES : 0;
    size_t padded = key.length + added + HR_DIGEST_PADDING;
    uint32_t state[5];
    memcpy(state, sha1_lanes.start, sizeof state);
    for (size_t offset = 0; offset < padded; offset += 64) {
        uint8_t with_margins[4 + 64 + 4] = {0};
        uint8_t *block = with_margins + 4;
        size_t indent = bucket_length ? riak_indent(offset) : 0;
        size_t from = offset + indent - added;
        if (from <= key.length) {
            size_t count = HR_MIN(key.length - from, 64 - indent);
            memcpy(block + indent, count ? (const uint8_t *)key.data + from : (const uint8_t *)"",
                   count);
            block[indent + count] = 0x80;
        }
        if (bucket_length) {
            riak_frame(block, key, *bucket_length, offset);
        }
        if (offset + 64 >= padded) {
            hr_store_le64(block + 56, __builtin_bswap64(((uint64_t)key.length + added) * 8));
        }
        uint32_t words[16];
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++) {
            words[i] = __builtin_bswap32(hr_le32(block + 4 * i));
        }
        sha1_compress(state, words);
    }
    return (uint64_t)state[0] << 32 | state[1];
}

// Dalli's tokens.
HR_DEFINE_LANE_HASH(sha1_32, "sha1_32", HR_MIXING, sha1_lanes,
                    (uint32_t)(sha1_top((hashring_key){key, length}, NULL) >> 32), hr_position32);

// The whole length if there is no slash.
static size_t bucket_length_of(hashring_key key) {
    const char *slash = key.length ? memchr(key.data, '/', key.length) : NULL;
    return slash ? (size_t)(slash - (const char *)key.data) : key.length;
}

// A key with no slash has no hash, and the scheme refuses it.
static hr_u128 riak_position(const uint8_t *bytes, size_t length) {
    hashring_key key = {bytes, length};
    size_t bucket_length = bucket_length_of(key);
    return bucket_length < length ? hr_position64(sha1_top(key, &bucket_length)) : 0;
}

static hr_u128 riak_from(const hr_lane_states *states, size_t key) {
    return hr_position64((uint64_t)states->words[0][key] << 32 | states->words[1][key]);
}

static void riak_many(const hashring_key *keys, size_t count, hr_u128 *positions) {
    if (!hr_lanes_are_faster(HR_LANES_SHA1, keys, count)) {
        hr_hash_each(riak_position, keys, count, positions);
        return;
    }
    size_t bucket_lengths[HR_BATCH];
    for (size_t i = 0; i < count; i++) {
        bucket_lengths[i] = bucket_length_of(keys[i]);
    }
    hr_lane_hash hash = sha1_lanes;
    hash.padding += RIAK_ADDED_BYTES;
    hash.bucket_lengths = bucket_lengths;
    hr_hash_in_lanes(&hash, riak_from, riak_position, keys, count, positions);
    for (size_t i = 0; i < count; i++) {
        if (bucket_lengths[i] == keys[i].length) {
            positions[i] = 0;
        }
    }
}

const hr_hash hr_hash_riak = {
    .id = "riak", .bits = 64, .spread = HR_MIXING, .of = riak_position, .many = riak_many};
