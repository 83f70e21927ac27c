// Rendezvous scores, one node to a vector lane.
#ifndef HR_SCORES_LANES_H
#define HR_SCORES_LANES_H

#include "hash/lanes/vectors.h"

// Vectors of 16 bytes seldom multiply or compare 64-bit lanes, so there plain registers do better.
#define SCORE_BYTES (VECTOR_BYTES > 16 ? VECTOR_BYTES : 8)
typedef uint64_t score_vector __attribute__((vector_size(SCORE_BYTES)));

// For pointers into arrays of plain numbers, which need not be aligned. A variable of such a type
// crashes mingw's gcc 12 at -O0.
typedef uint32_t loose_words __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef uint64_t loose_scores __attribute__((vector_size(SCORE_BYTES), aligned(8), may_alias));
typedef uint64_t loose_pairs __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));

enum { SCORE_LANES = SCORE_BYTES / 8 };

// AVX2 compares only signed numbers, so its vectors hold scores with the top bit flipped.
#if VECTOR_BYTES == 32
#define FLIP ((uint64_t)1 << 63)
#define IS_ABOVE(a, b) ((score_vector)_mm256_cmpgt_epi64((__m256i)(a), (__m256i)(b)))
#else
#define FLIP ((uint64_t)0)
#define IS_ABOVE(a, b) ((score_vector)((a) > (b)))
#endif

HR_INLINE score_vector greater_scores(score_vector a, score_vector b) {
#if VECTOR_BYTES == 64
    return (score_vector)_mm512_max_epu64((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    return (score_vector)_mm256_blendv_epi8((__m256i)b, (__m256i)a, (__m256i)IS_ABOVE(a, b));
#else
    return (score_vector){HR_MAX(a[0], b[0])};
#endif
}

HR_INLINE uint64_t greatest_lane(score_vector scores) {
#if VECTOR_BYTES == 64
    return _mm512_reduce_max_epu64((__m512i)scores);
#else
    uint64_t greatest = 0;
    for (size_t lane = 0; lane < SCORE_LANES; lane++) {
        greatest = HR_MAX(greatest, scores[lane] ^ FLIP);
    }
    return greatest;
#endif
}

static uint64_t greatest_score(const hr_scores *scores, uint64_t limit) {
    const loose_scores *all = (const loose_scores *)scores->at;
    const score_vector least = (score_vector){0} + FLIP;
    score_vector greatest = least;
    for (size_t i = 0; i < scores->count / SCORE_LANES; i++) {
        score_vector above = IS_ABOVE(all[i], least ^ limit);
        greatest = greater_scores(greatest, (above & least) | (~above & all[i]));
    }
    return greatest_lane(greatest);
}

HR_INLINE score_vector times_multiplier(score_vector x) {
#if VECTOR_BYTES == 32 // gcc would make a long run of shifts and additions
    score_vector by = (score_vector){0} + HR_GO_REDIS_MULTIPLIER;
    // Each half of x times the multiplier's other half. Both products go to the upper half.
    score_vector crossed = (score_vector)((word_vector)x * (word_vector)(by >> 32 | by << 32));
    return (score_vector)_mm256_mul_epu32((__m256i)x, (__m256i)by) + (crossed << 32) +
           (crossed & ~(uint64_t)UINT32_MAX);
#else
    return x * HR_GO_REDIS_MULTIPLIER;
#endif
}

static uint64_t score_go_redis(const hr_node_block *block, uint64_t hash, hr_scores *scores) {
    // Without AVX-512 a maximum takes several steps, so several vectors share the wait for it.
    enum { AT_ONCE = VECTOR_BYTES == 64 ? 1 : VECTOR_BYTES == 32 ? 2 : 4 };
    const loose_scores *names = (const loose_scores *)block->hashes;
    loose_scores *all = (loose_scores *)scores->at;
    const size_t count = block->count;
    score_vector greatest = (score_vector){0} + FLIP;
    hash ^= FLIP; // which flips the product too, since the multiplier is odd
    size_t done = 0;
    for (; done * SCORE_LANES < count; done += AT_ONCE) {
        score_vector of_these = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < AT_ONCE; i++) {
            score_vector next = times_multiplier(names[done + i] ^ hash);
            all[done + i] = next;
            of_these = i ? greater_scores(of_these, next) : next;
        }
        greatest = greater_scores(greatest, of_these);
    }
    scores->count = done * SCORE_LANES;
    return greatest_lane(greatest);
}

// The key's first bytes complete each name's tail. Its later words are the same in every lane, so
// they are scrambled only once.
static uint64_t score_pymemcache(const hr_node_block *block, hashring_key key, hr_scores *scores) {
    word_vector hashes[HR_BLOCK_NODES / WIDTH];
    size_t vectors = (block->count + WIDTH - 1) / WIDTH;
    size_t tail_bytes = block->lengths[0] % 4;
    uint32_t word;
    size_t length = hr_take_low_bytes(&key, 4 - tail_bytes, &word);
    for (size_t i = 0; i < vectors; i++) {
        word_vector first = ((const loose_words *)block->tails)[i] | word << 8 * tail_bytes;
        hashes[i] = ((const loose_words *)block->states)[i] ^ HR_MURMUR3_SCRAMBLE(first);
    }
    for (size_t taken = tail_bytes + length; taken == 4; length += taken) {
        taken = hr_take_low_bytes(&key, 4, &word);
        word = HR_MURMUR3_SCRAMBLE(word);
        for (size_t i = 0; i < vectors; i++) {
            hashes[i] = HR_MURMUR3_MIX(hashes[i]) ^ word;
        }
    }
    loose_pairs *all = (loose_pairs *)scores->at;
    for (size_t i = 0; i < vectors; i++) {
        word_vector hash =
            hashes[i] ^ (((const loose_words *)block->lengths)[i] + (uint32_t)length);
        HR_MURMUR3_FINISH(hash);
        hash ^= (uint32_t)(FLIP >> 32);
        // Each hash goes above its node's number, first those of the low halves and then the high.
        pair_vector numbers = (pair_vector)((const loose_words *)block->numbers)[i];
        all[2 * i] = (pair_vector)hash << 32 | (numbers & UINT32_MAX);
        all[2 * i + 1] = ((pair_vector)hash & ~(uint64_t)UINT32_MAX) | numbers >> 32;
    }
    scores->count = vectors * WIDTH;
    return greatest_score(scores, UINT64_MAX);
}

#endif
