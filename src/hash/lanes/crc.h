// CRCs by carry-less multiplication. A CRC is linear, so here the lanes hold the parts of one key:
// each is multiplied by the power of x that its place stands for, and the products are added. As in
// CRC-32, the lowest bit of a number is its highest term.
//
// It needs load_after, multiply_halves and reverse_bits_of_bytes, as avx512.h has them.
#ifndef HR_LANES_CRC_H
#define HR_LANES_CRC_H

#include "hash/lanes/vectors.h"

typedef struct {
    bool is_reversed;
    const uint8_t *lead;
    pair_vector next_block, places;
} crc_factors;

HR_INLINE pair_vector in_crc_order(bool is_reversed, pair_vector bytes) {
    return is_reversed ? reverse_bits_of_bytes(bytes) : bytes;
}

// Four numbers of 96 bits whose sum has the key's CRC as its remainder. Leading zeros change
// nothing, so blocks are counted from the key's end, and the first two are filled up from `lead`.
HR_INLINE word_vector crc_parts(const crc_factors *crc, hashring_key key) {
    enum { LONGEST_HEAD = 124 }; // which leaves room for the lead's last word
    size_t rest = key.length > LONGEST_HEAD ? (key.length - LONGEST_HEAD + 63) / 64 * 64 : 0;
    size_t head = key.length - rest;
    // An empty mask reads nothing, but takes long over a null pointer.
    uintptr_t at = (uintptr_t)(key.length ? key.data : crc->lead + 128) + head - 128;
    pair_vector sum = in_crc_order(crc->is_reversed, load_after(128 - head, at, crc->lead + head));
    pair_vector block = load_after(64 - HR_MIN(head, 64), at + 64, crc->lead + head + 64);
    for (;; rest -= 64) {
        sum = multiply_halves(sum, crc->next_block) ^ in_crc_order(crc->is_reversed, block);
        if (!rest) {
            return (word_vector)multiply_halves(sum, crc->places);
        }
        memcpy(&block, (const uint8_t *)key.data + key.length - rest, sizeof block);
    }
}

// Adds neighbouring groups of `s` words, and interleaves the sums of `a` with those of `b`.
#define ADD_NEIGHBOURS(a, b, s) (SHUFFLE(a, b, SWAP_FIRST, s) ^ SHUFFLE(a, b, SWAP_SECOND, s))
#define REPEATED(a, b)                                                                             \
    { a, b, a, b, a, b, a, b }

HR_INLINE void fold_keys(const hr_lane_crc *crc, bool is_reversed, const hashring_key *keys,
                         size_t count, hr_crc_remainder *remainders) {
    crc_factors factors = {
        is_reversed, crc->lead, REPEATED(crc->next_block[0], crc->next_block[1]), {0}};
    memcpy(&factors.places, crc->places, sizeof factors.places);
    factors.next_block <<= 32;
    factors.places <<= 32;
    const pair_vector high_terms = (pair_vector)REPEATED(crc->high_terms, 0) << 32;
    for (size_t first = 0; first < count; first += 4) {
        word_vector parts[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            parts[i] = crc_parts(&factors, keys[HR_MIN(first + i, count - 1)]);
        }
        word_vector early = ADD_NEIGHBOURS(parts[0], parts[1], 4);
        word_vector late = ADD_NEIGHBOURS(parts[2], parts[3], 4);
        pair_vector sums = (pair_vector)ADD_NEIGHBOURS(early, late, 8);
        sums = in_crc_order(is_reversed, sums ^ multiply_halves(sums, high_terms));
        memcpy(remainders + first, &sums, sizeof sums);
    }
}

static void crc_in_lanes(const hr_lane_crc *crc, const hashring_key *keys, size_t count,
                         hr_crc_remainder *remainders) {
    if (crc->is_reversed) {
        fold_keys(crc, true, keys, count, remainders);
    } else {
        fold_keys(crc, false, keys, count, remainders);
    }
}

#endif
