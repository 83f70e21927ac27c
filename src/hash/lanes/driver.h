// Takes a batch of keys through any hash, a block of 64 bytes at a time. First every key has its
// first block hashed, then those that have a second, and so on, so few lanes are ever idle.
//
//     keys ──pack──▶ a row of bytes for each key ──transpose──▶ a vector for each word ──▶ compress
#ifndef HR_LANES_DRIVER_H
#define HR_LANES_DRIVER_H

#include "hash/lanes/compress.h"

// Copies may spill over either end of a block, which spares them branches. What spills over the end
// lands in the next row's margin.
typedef struct {
    _Alignas(VECTOR_BYTES) uint8_t margin[VECTOR_BYTES == 64 ? 64 : 32];
    uint8_t block[64];
} lane_row;

enum { LONGEST_IN_LANES = 1 << 28 }; // so that a length in bits fits a word

// Writes the 64 bytes of the key from `from`, with 0x80 and zeros after its end. `from` is 0, or is
// at least 52 and at most 8 past the end. No byte outside the key is read.
HR_INLINE void pack(uint8_t *block, hashring_key key, size_t from) {
    const uint8_t *bytes = key.data;
    ptrdiff_t count = (ptrdiff_t)(HR_MIN(key.length, from + 64) - from);
#ifdef MASKED_LOADS
    uint64_t mask = low_bits((size_t)HR_MAX(count, 0));
    // An empty mask reads nothing, but takes long over a null pointer.
    _mm512_storeu_si512(block, _mm512_maskz_loadu_epi8(mask, count > 0 ? bytes + from : block));
#else
    memset(block, 0, 32); // in halves, or gcc uses a slow string instruction
    memset(block + 32, 0, 32);
    if (key.length >= 16) {
#pragma GCC unroll 4
        for (ptrdiff_t piece = 0; piece < 64; piece += 16) {
            ptrdiff_t at = HR_MIN(piece, count - 16);
            memcpy(block + at, bytes + ((ptrdiff_t)from + at), 16);
        }
    } else if (key.length >= 8) {
        memcpy(block, bytes, 8);
        memcpy(block + count - 8, bytes + count - 8, 8);
    } else if (key.length >= 4) {
        memcpy(block, bytes, 4);
        memcpy(block + count - 4, bytes + count - 4, 4);
    } else if (key.length) {
        block[0] = bytes[0];
        block[count / 2] = bytes[count / 2];
        block[count - 1] = bytes[count - 1];
    }
#endif
    block[count] = 0x80;
}

HR_INLINE void pack_group(const hr_lane_hash *hash, const hashring_key *keys,
                          const uint8_t *numbers, lane_row *rows, lane_group *group, bool is_riak,
                          size_t offset) {
    uint32_t lengths[LANES] = {0};
    size_t longest = 0;
    size_t count = group->count;
    size_t first = numbers[0];
    for (size_t lane = 0; lane < count; lane++) {
        // For the first block the keys are still in a row, which spares a load.
        hashring_key key = keys[offset ? numbers[lane] : first + lane];
        uint8_t *block = (uint8_t *)&rows[lane] + offsetof(lane_row, block);
        if (is_riak) {
            size_t indent = riak_indent(offset);
            pack(block + indent, key, offset + indent - RIAK_ADDED_BYTES);
            riak_frame(block, key, hash->bucket_lengths[numbers[lane]], offset);
        } else {
            pack(block, key, offset);
        }
        lengths[lane] = (uint32_t)key.length;
        longest = HR_MAX(longest, key.length);
    }
    for (size_t lane = count; lane % WIDTH; lane++) {
        pack(rows[lane].block, (hashring_key){0}, 0);
    }
    memcpy(group->lengths, lengths, sizeof lengths);
    group->longest = (uint32_t)HR_MIN(longest, LONGEST_IN_LANES);
}

// Only the first `bytes` of each row are needed.
HR_INLINE void transpose_group(const lane_row *rows, size_t bytes, lane_group *group) {
    for (size_t way = 0; way < WAYS; way++) {
        for (size_t at = 0; at < bytes; at += VECTOR_BYTES) {
            word_vector square[WIDTH];
            if (way * WIDTH >= group->count) {
#pragma GCC unroll 16
                for (size_t word = 0; word < WIDTH; word++) {
                    group->block[at / 4 + word][way] = (word_vector){0};
                }
                continue;
            }
#pragma GCC unroll 16
            for (size_t lane = 0; lane < WIDTH; lane++) {
                word_vector row;
                memcpy(&row, rows[way * WIDTH + lane].block + at, VECTOR_BYTES);
                square[lane] = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? swap_bytes(row) : row;
            }
            transpose(square);
#pragma GCC unroll 16
            for (size_t word = 0; word < WIDTH; word++) {
                group->block[at / 4 + word][way] = square[word];
            }
        }
    }
}

// Whether the group's states are side by side, with none of another key in its idle lanes.
HR_INLINE bool is_in_a_row(const lane_group *group, const uint8_t *numbers) {
    return group->offset == 0 ||
           (group->count == LANES && numbers[LANES - 1] - numbers[0] == LANES - 1);
}

HR_INLINE void load_states(const hr_lane_hash *hash, const hr_lane_states *states,
                           const uint8_t *numbers, lane_group *group) {
    bool in_a_row = is_in_a_row(group, numbers);
    for (size_t word = 0; word < hash->state_words; word++) {
        for (size_t way = 0; way < WAYS; way++) {
            group->state[word][way] = (word_vector){0} + hash->start[word];
            if (in_a_row && group->offset) {
                memcpy(&group->state[word][way], &states->words[word][numbers[0] + way * WIDTH],
                       VECTOR_BYTES);
            }
        }
        for (size_t lane = 0; !in_a_row && lane < group->count; lane++) {
            uint32_t state = states->words[word][numbers[lane]];
            __asm__("" : "+r"(state)); // or gcc gathers into vectors, which is slower
            memcpy((uint32_t *)group->state[word] + lane, &state, sizeof state);
        }
    }
}

HR_INLINE void store_states(const hr_lane_hash *hash, const lane_group *group,
                            const uint8_t *numbers, hr_lane_states *states) {
    bool in_a_row = is_in_a_row(group, numbers);
    size_t first = numbers[0];
    for (size_t word = 0; word < hash->state_words; word++) {
        for (size_t way = 0; in_a_row && way < WAYS; way++) {
            memcpy(&states->words[word][first + way * WIDTH], &group->state[word][way],
                   VECTOR_BYTES);
        }
        for (size_t lane = 0; !in_a_row && lane < group->count; lane++) {
            memcpy(&states->words[word][numbers[lane]], (const uint32_t *)group->state[word] + lane,
                   4);
        }
    }
}

// Hashes the block at `offset` of up to LANES keys, and returns the length of the longest.
static size_t hash_group(const hr_lane_hash *hash, const hashring_key *keys, const uint8_t *numbers,
                         size_t count, size_t offset, hr_lane_states *states) {
    lane_row rows[LANES + 1];
    lane_group group;
    group.count = count;
    group.offset = (uint32_t)offset;
    if (hash->bucket_lengths) {
        pack_group(hash, keys, numbers, rows, &group, true, offset);
    } else if (offset == 0) { // a constant makes the commonest case quicker
        pack_group(hash, keys, numbers, rows, &group, false, 0);
    } else {
        pack_group(hash, keys, numbers, rows, &group, false, offset);
    }
    transpose_group(rows, hash->padding ? 64 : HR_MIN(group.longest - offset, 64), &group);
    load_states(hash, states, numbers, &group);
    compress_group(hash, &group);
    store_states(hash, &group, numbers, states);
    return group.longest;
}

static size_t hash_in_lanes(const hr_lane_hash *hash, const hashring_key *keys, size_t count,
                            hr_lane_states *states) {
    _Static_assert(HR_BATCH % LANES == 0, "a group stores the states of all its lanes");
    enum { GROUP_COST = 3 }; // a group's block takes as long as so many of a single key
    uint8_t *numbers = states->unfinished;
    for (size_t i = 0; i < HR_BATCH; i++) {
        numbers[i] = (uint8_t)i;
    }
    for (size_t offset = 0;;) {
        size_t longest = 0;
        for (size_t first = 0; first < count; first += LANES) {
            size_t length = hash_group(hash, keys, numbers + first, HR_MIN(count - first, LANES),
                                       offset, states);
            longest = HR_MAX(longest, length);
        }
        offset += 64;
        if (longest + hash->padding <= offset) {
            return 0;
        }
        size_t kept = 0;
        size_t padding = hash->padding;
        for (size_t i = 0; i < count; i++) {
            uint8_t number = numbers[i];
            numbers[kept] = number;
            kept += keys[number].length + padding > offset;
        }
        count = kept;
        // The keys that are left can start again without lanes, or go on in them.
        size_t blocks = (longest + padding + 63) / 64;
        if (longest == LONGEST_IN_LANES || count * blocks < GROUP_COST * (blocks - offset / 64)) {
            return count;
        }
    }
}

#endif
