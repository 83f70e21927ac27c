// MD5 of many keys, one to a vector lane. A lane takes the next key as soon as its own is done, so
// keys of mixed lengths keep all lanes busy.
#ifndef HR_MD5_LANES_H
#define HR_MD5_LANES_H

typedef uint32_t md5_word __attribute__((vector_size(VECTOR_BYTES)));
#define MD5_WAYS 3
#include "hash/md5_rounds.h"

enum { WIDTH = VECTOR_BYTES / 4, LANES = MD5_WAYS * WIDTH };

#if VECTOR_BYTES == 64
#define EACH_LANE(f, s)                                                                            \
    f(0, s), f(1, s), f(2, s), f(3, s), f(4, s), f(5, s), f(6, s), f(7, s), f(8, s), f(9, s),      \
        f(10, s), f(11, s), f(12, s), f(13, s), f(14, s), f(15, s)
#elif VECTOR_BYTES == 32
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s), f(4, s), f(5, s), f(6, s), f(7, s)
#else
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s)
#endif
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (md5_word){__VA_ARGS__})
#endif
#define UPPER(i, s) ((i) & (s) ? WIDTH + (i) - (s) : (i))
#define LOWER(i, s) ((i) & (s) ? WIDTH + (i) : (i) + (s))

// Exchanges the off-diagonal squares of side `s`; doing so for every side transposes the matrix.
#define SWAP_SQUARES(rows, s)                                                                      \
    _Pragma("GCC unroll 16") for (size_t row = 0; row < WIDTH; row++) {                            \
        if (!(row & (s))) {                                                                        \
            md5_word upper = (rows)[row];                                                          \
            md5_word lower = (rows)[row + (s)];                                                    \
            (rows)[row] = SHUFFLE(upper, lower, EACH_LANE(UPPER, s));                              \
            (rows)[row + (s)] = SHUFFLE(upper, lower, EACH_LANE(LOWER, s));                        \
        }                                                                                          \
    }

typedef union {
    md5_word vectors[16 / WIDTH];
    uint32_t words[16];
} lane_block;

typedef union {
    md5_word vectors[4][MD5_WAYS];
    uint32_t words[4][LANES];
} lane_state;

typedef union {
    md5_word vectors[MD5_WAYS];
    uint32_t words[LANES];
} lane_mask;

// Copies 8 to 64 bytes in overlapping pieces, which needs few branches on the count.
HR_INLINE void copy_pieces(uint8_t *block, const uint8_t *bytes, size_t count) {
    if (count >= 16) {
#pragma GCC unroll 4
        for (size_t at = 0; at < 64; at += 16) {
            memcpy(block + HR_MIN(at, count - 16), bytes + HR_MIN(at, count - 16), 16);
        }
    } else {
        memcpy(block, bytes, 8);
        memcpy(block + count - 8, bytes + count - 8, 8);
    }
}

// Writes the padded message's block at `offset`.
HR_INLINE void pack(const uint8_t *key, size_t length, size_t offset, uint32_t words[16]) {
    uint8_t *block = (uint8_t *)words;
    memset(block, 0, 32); // in halves, or gcc uses a slow string instruction
    memset(block + 32, 0, 32);
    hr_store_le64(block + 56, md5_is_last_block(length, offset) ? (uint64_t)length << 3 : 0);
    if (offset <= length) {
        size_t count = HR_MIN(length - offset, 64);
        block[count % 64] = 0x80; // a full block overwrites it
        if (count < 8) {
            hr_store_le64(block, hr_le_tail(key, length, count) | (uint64_t)0x80 << 8 * count);
        } else {
            copy_pieces(block, key + offset, count);
        }
    }
    for (size_t i = 0; i < 16; i++) {
        words[i] = HR_LITTLE_ENDIAN(32, words[i]);
    }
}

// From a block for each lane to a vector for each word.
HR_INLINE void transpose(const lane_block *blocks, md5_word message[16][MD5_WAYS]) {
    for (size_t way = 0; way < MD5_WAYS; way++) {
        for (size_t part = 0; part < 16 / WIDTH; part++) {
            md5_word rows[WIDTH];
#pragma GCC unroll 16
            for (size_t lane = 0; lane < WIDTH; lane++) {
                rows[lane] = blocks[way * WIDTH + lane].vectors[part];
            }
            SWAP_SQUARES(rows, 1)
            SWAP_SQUARES(rows, 2)
#if VECTOR_BYTES >= 32
            SWAP_SQUARES(rows, 4)
#endif
#if VECTOR_BYTES == 64
            SWAP_SQUARES(rows, 8)
#endif
#pragma GCC unroll 16
            for (size_t word = 0; word < WIDTH; word++) {
                message[part * WIDTH + word][way] = rows[word];
            }
        }
    }
}

// Lanes that are not `continuing` start afresh.
HR_NOINLINE static void compress_lanes(lane_state *state, const lane_block *blocks,
                                       const lane_mask *continuing) {
    md5_word message[16][MD5_WAYS];
    transpose(blocks, message);
    for (unsigned word = 0; word < 4; word++) {
        for (unsigned way = 0; way < MD5_WAYS; way++) {
            md5_word kept = continuing->vectors[way];
            state->vectors[word][way] =
                (state->vectors[word][way] & kept) | (md5_initial[word] & ~kept);
        }
    }
    md5_compress(state->vectors, message);
}

HR_INLINE hr_md5_digest digest_in(const lane_state *state, size_t lane) {
    return (hr_md5_digest){{state->words[0][lane], state->words[1][lane], state->words[2][lane],
                            state->words[3][lane]}};
}

// While whole sets of keys have one block each, lanes need no bookkeeping. Returns how many it did.
HR_INLINE size_t hash_short_keys(const hashring_key *keys, size_t count, hr_md5_digest *digests,
                                 lane_state *state, lane_block *blocks) {
    size_t done = 0;
    for (size_t lanes; (lanes = HR_MIN(count - done, LANES)) > 0; done += lanes) {
        for (size_t lane = 0; lane < lanes; lane++) {
            hashring_key key = keys[done + lane];
            if (!md5_is_last_block(key.length, 0)) {
                return done;
            }
            pack(key.data, key.length, 0, blocks[lane].words);
        }
        compress_lanes(state, blocks, &(lane_mask){.words = {0}});
        for (size_t lane = 0; lane < lanes; lane++) {
            digests[done + lane] = digest_in(state, lane);
        }
    }
    return done;
}

static void md5_in_lanes(const hashring_key *keys, size_t count, hr_md5_digest *digests) {
    lane_state state = {0};
    lane_block blocks[LANES] = {0};
    lane_mask continuing = {0};
    size_t key_of[LANES] = {0};
    size_t offset_of[LANES] = {0};
    size_t done = hash_short_keys(keys, count, digests, &state, blocks);
    for (size_t next = done; done < count;) {
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t kept = (size_t)(int32_t)continuing.words[lane]; // a mask, to spare a branch
            key_of[lane] = (key_of[lane] & kept) | (next & ~kept);
            offset_of[lane] &= kept;
            next += 1 + kept;
            if (key_of[lane] < count) {
                const hashring_key *key = &keys[key_of[lane]];
                pack(key->data, key->length, offset_of[lane], blocks[lane].words);
            }
        }
        compress_lanes(&state, blocks, &continuing);
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t key = key_of[lane];
            if (key < count) { // stored after every block, which costs less than a branch
                bool last = md5_is_last_block(keys[key].length, offset_of[lane]);
                digests[key] = digest_in(&state, lane);
                continuing.words[lane] = (uint32_t)last - 1;
                offset_of[lane] += 64;
                done += last;
            }
        }
    }
}

#endif
