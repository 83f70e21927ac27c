// Each hash's work on one block of 64 bytes, with a key in each lane.
#ifndef HR_LANES_COMPRESS_H
#define HR_LANES_COMPRESS_H

#include "hash/lanes/vectors.h"

// Each step of a hash waits for the last, so this many vectors are worked on side by side.
enum { WAYS = 3, LANES = WAYS * WIDTH };

// Measured on Zen 5 with keys of one length, which suit a loop best.
static const hr_break_even break_even[HR_LANES_KINDS] = {
    [HR_LANES_MD5] = {4, 0},
#if VECTOR_BYTES > 16 || defined(__SSE2__) || defined(__ARM_NEON) // not emulated word by word
    [HR_LANES_SHA1] = {4, 0},
    [HR_LANES_ONE_AT_A_TIME] = {12, 12},
#endif
#if VECTOR_BYTES > 16
    [HR_LANES_FNV1] = {24, VECTOR_BYTES == 64 ? 12 : 20},
    [HR_LANES_FNV1A] = {24, VECTOR_BYTES == 64 ? 12 : 20},
    [HR_LANES_MULTIPLY_ADD] = {24, VECTOR_BYTES == 64 ? 16 : 24},
#endif
#if VECTOR_BYTES == 64 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    [HR_LANES_CRC] = {8, 16},
#endif
};

typedef word_vector md5_word;
#define MD5_WAYS WAYS
#include "hash/md5_rounds.h"

typedef word_vector sha1_word;
#include "hash/sha1_rounds.h"

typedef struct {
    word_vector block[16][WAYS]; // little-endian words; after a key's end come 0x80 and zeros
    word_vector state[5][WAYS];
    word_vector lengths[WAYS];
    uint32_t offset;  // of the block
    uint32_t longest; // of the lengths
    size_t count;     // of the lanes that have a key
} lane_group;

// MD5 and SHA-1 end the last block with the message's length in bits. Other blocks get 0.
HR_INLINE word_vector bit_count(const lane_group *group, size_t way, uint32_t added) {
    word_vector lengths = group->lengths[way] + added;
    return (word_vector)((signed_vector)lengths < (int32_t)group->offset + 56) & lengths << 3;
}

HR_NOINLINE static void compress_md5(lane_group *group) {
    for (size_t way = 0; way < WAYS; way++) {
        group->block[14][way] |= bit_count(group, way, 0);
    }
    md5_compress(group->state, group->block);
}

// SHA-1 has enough independent work to keep the processor busy with one vector.
HR_NOINLINE static void compress_sha1(lane_group *group, uint32_t added_bytes) {
    for (size_t way = 0; way * WIDTH < group->count; way++) {
        word_vector state[5];
        word_vector block[16];
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++) {
            block[i] = swap_bytes(group->block[i][way]);
        }
        block[15] |= bit_count(group, way, added_bytes);
        for (size_t i = 0; i < 5; i++) {
            state[i] = group->state[i][way];
        }
        sha1_compress(state, block);
        for (size_t i = 0; i < 5; i++) {
            group->state[i][way] = state[i];
        }
    }
}

// What stays the same through a block, for the hashes that take a byte at a time.
typedef struct {
    hr_lane_kind kind;
    bool is_signed;
    uint32_t factor;
} byte_hash;

HR_INLINE word_vector add_byte(byte_hash hash, word_vector state, word_vector word, unsigned at) {
    word_vector top = word << (24 - 8 * at);
    word_vector byte = hash.is_signed ? (word_vector)((signed_vector)top >> 24) : top >> 24;
    switch (hash.kind) {
    case HR_LANES_FNV1:
        return state * hash.factor ^ byte;
    case HR_LANES_FNV1A:
        return (state ^ byte) * hash.factor;
    case HR_LANES_MULTIPLY_ADD:
        return state * hash.factor + byte;
    default:
        state += byte;
        state += state << 10;
        return state ^ state >> 6;
    }
}

// Every lane takes as many words as the longest, and its state is noted as it reaches the word in
// which its key ends. From there it takes the zero to three bytes of that tail.
HR_INLINE void compress_bytes(byte_hash hash, lane_group *group) {
    if (!break_even[hash.kind].keys) { // never called, so the compiler may drop it
        return;
    }
    word_vector states[WAYS];
    word_vector noted[WAYS] = {0};
    signed_vector whole[WAYS];
#pragma GCC unroll 8
    for (size_t way = 0; way < WAYS; way++) {
        states[way] = group->state[0][way];
        whole[way] = (signed_vector)(group->lengths[way] - group->offset) >> 2;
    }
    word_vector tails[WAYS] = {0};
    int32_t words = (int32_t)HR_MIN((group->longest - group->offset + 3) / 4, 16);
    for (int32_t at = 0; at < words; at++) {
#pragma GCC unroll 8
        for (size_t way = 0; way < WAYS; way++) {
            word_vector word = group->block[at][way];
            noted[way] |= (word_vector)(whole[way] == at) & states[way];
            tails[way] |= (word_vector)(whole[way] == at) & word;
#pragma GCC unroll 4
            for (unsigned byte = 0; byte < 4; byte++) {
                states[way] = add_byte(hash, states[way], word, byte);
            }
        }
    }
#pragma GCC unroll 8
    for (size_t way = 0; way < WAYS; way++) {
        word_vector state = SELECT(whole[way] < words, noted[way], states[way]);
        signed_vector left = (signed_vector)(group->lengths[way] % 4) & (whole[way] < words);
#pragma GCC unroll 3
        for (unsigned at = 0; at < 3; at++) {
            state = SELECT(left > (int32_t)at, add_byte(hash, state, tails[way], at), state);
        }
        group->state[0][way] = state;
    }
}

HR_INLINE void compress_chars(hr_lane_kind kind, const hr_lane_hash *hash, lane_group *group) {
    if (hash->is_signed) {
        compress_bytes((byte_hash){.kind = kind, .is_signed = true, .factor = hash->factor}, group);
    } else {
        compress_bytes((byte_hash){.kind = kind, .factor = hash->factor}, group);
    }
}

// Every case names its kind again, so that each gets a loop of its own.
HR_NOINLINE static void compress_group(const hr_lane_hash *hash, lane_group *group) {
    switch (hash->kind) {
    case HR_LANES_MD5:
        compress_md5(group);
        break;
    case HR_LANES_SHA1:
        compress_sha1(group, hash->bucket_lengths ? RIAK_ADDED_BYTES : 0);
        break;
    case HR_LANES_FNV1:
        compress_chars(HR_LANES_FNV1, hash, group);
        break;
    case HR_LANES_FNV1A:
        compress_chars(HR_LANES_FNV1A, hash, group);
        break;
    case HR_LANES_MULTIPLY_ADD:
        compress_bytes((byte_hash){.kind = HR_LANES_MULTIPLY_ADD, .factor = hash->factor}, group);
        break;
    default:
        compress_chars(HR_LANES_ONE_AT_A_TIME, hash, group);
    }
}

#endif
