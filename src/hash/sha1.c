// Riak's hash: the top 64 bits of a SHA-1. A key with no slash has none, and the scheme refuses it.
#include "hash/lanes.h"

typedef uint32_t sha1_word;
#include "hash/sha1_rounds.h"

enum { RIAK_PADDING = RIAK_ADDED_BYTES + HR_DIGEST_PADDING };

static const hr_lane_hash riak_lanes = {
    .kind = HR_LANES_RIAK,
    .start = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0},
    .state_words = 5,
    .padding = RIAK_PADDING};

// The whole length if there is no slash.
static size_t bucket_length_of(hashring_key key) {
    const char *slash = key.length ? memchr(key.data, '/', key.length) : NULL;
    return slash ? (size_t)(slash - (const char *)key.data) : key.length;
}

static hr_u128 riak_position(const uint8_t *key, size_t length) {
    size_t bucket_length = bucket_length_of((hashring_key){key, length});
    if (bucket_length == length) {
        return 0;
    }
    uint32_t state[5];
    memcpy(state, riak_lanes.start, sizeof state);
    for (size_t offset = 0; offset < length + RIAK_PADDING; offset += 64) {
        uint8_t with_margins[4 + 64 + 4] = {0};
        uint8_t *block = with_margins + 4;
        size_t indent = riak_indent(offset);
        size_t from = offset + indent - RIAK_ADDED_BYTES;
        if (from <= length) {
            size_t count = HR_MIN(length - from, 64 - indent);
            memcpy(block + indent, key + from, count);
            block[indent + count] = 0x80;
        }
        riak_frame(block, (hashring_key){key, length}, bucket_length, offset);
        if (offset + 64 >= length + RIAK_PADDING) {
            hr_store_le64(block + 56, __builtin_bswap64(((uint64_t)length + RIAK_ADDED_BYTES) * 8));
        }
        uint32_t words[16];
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++) {
            words[i] = __builtin_bswap32(hr_le32(block + 4 * i));
        }
        sha1_compress(state, words);
    }
    return hr_position64((uint64_t)state[0] << 32 | state[1]);
}

static hr_u128 riak_from(const hr_lane_states *states, size_t key) {
    return hr_position64((uint64_t)states->words[0][key] << 32 | states->words[1][key]);
}

static void riak_many(const hashring_key *keys, size_t count, hr_u128 *positions) {
    if (!hr_lanes_are_faster(HR_LANES_RIAK, keys, count)) {
        hr_hash_each(riak_position, keys, count, positions);
        return;
    }
    size_t bucket_lengths[HR_BATCH];
    for (size_t i = 0; i < count; i++) {
        bucket_lengths[i] = bucket_length_of(keys[i]);
    }
    hr_lane_hash hash = riak_lanes;
    hash.bucket_lengths = bucket_lengths;
    hr_hash_in_lanes(&hash, riak_from, riak_position, keys, count, positions);
    for (size_t i = 0; i < count; i++) {
        if (bucket_lengths[i] == keys[i].length) {
            positions[i] = 0;
        }
    }
}

const hr_hash hr_hash_riak = {.id = "riak", .bits = 64, .of = riak_position, .many = riak_many};
