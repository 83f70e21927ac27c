// MD5 of many keys, one to a vector lane. A lane takes the next key as soon as its own is done, so
// keys of mixed lengths keep all lanes busy. Before including this, define MD5_VECTOR_BYTES and the
// function's name, MD5_LANES_FUNCTION.
#ifndef HR_MD5_LANES_H
#define HR_MD5_LANES_H

#include <stdint.h>

typedef uint32_t md5_word __attribute__((vector_size(MD5_VECTOR_BYTES)));
#define MD5_WAYS 3
#include "hash/md5_rounds.h"

enum { LANES = MD5_WAYS * MD5_VECTOR_BYTES / 4 };

typedef union {
    md5_word vectors[16][MD5_WAYS];
    uint32_t words[16 * LANES];
} lane_block;

typedef union {
    md5_word vectors[4][MD5_WAYS];
    uint32_t words[4][LANES];
} lane_state;

typedef union {
    md5_word vectors[MD5_WAYS];
    uint32_t words[LANES];
} lane_mask;

HR_NOINLINE static void compress_lanes(lane_state *state, lane_block *block,
                                       const lane_mask *continuing) {
    for (unsigned word = 0; word < 4; word++) {
        for (unsigned way = 0; way < MD5_WAYS; way++) {
            md5_word kept = continuing->vectors[way];
            state->vectors[word][way] =
                (state->vectors[word][way] & kept) | (md5_initial[word] & ~kept);
        }
    }
    md5_compress(state->vectors, block->vectors);
#pragma GCC unroll 64
    for (unsigned i = 0; i < 16 * MD5_WAYS; i++) {
        block->vectors[i / MD5_WAYS][i % MD5_WAYS] = (md5_word){0};
    }
}

void MD5_LANES_FUNCTION(const hashring_key *keys, size_t count, hr_md5_digest *digests) {
    lane_state state = {0};
    lane_block block = {0};
    lane_mask continuing = {0};
    size_t key_of[LANES] = {0};
    size_t offset_of[LANES] = {0};
    for (size_t next = 0, done = 0; done < count;) {
        for (size_t lane = 0; lane < LANES; lane++) {
            if (!continuing.words[lane]) {
                key_of[lane] = next++;
                offset_of[lane] = 0;
            }
            if (key_of[lane] < count) {
                const hashring_key *key = &keys[key_of[lane]];
                md5_pack(key->data, key->length, offset_of[lane], block.words + lane, LANES);
            }
        }
        compress_lanes(&state, &block, &continuing);
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t key = key_of[lane];
            if (key >= count) {
                continue;
            }
            // Stored after every block, which costs less than a branch on mixed lengths.
            digests[key] = (hr_md5_digest){{state.words[0][lane], state.words[1][lane],
                                            state.words[2][lane], state.words[3][lane]}};
            bool last = md5_is_last_block(keys[key].length, offset_of[lane]);
            continuing.words[lane] = (uint32_t)last - 1;
            offset_of[lane] += 64;
            done += last;
        }
    }
}

#endif
