// What only AVX-512 can do. Its masked loads read just the bytes that they are told to, so a key of
// any length takes no branch.
#ifndef HR_LANES_AVX512_H
#define HR_LANES_AVX512_H

#include "hash/lanes/vectors.h"

#define MASKED_LOADS

// The first `count` bits; it is at most 255.
HR_INLINE uint64_t low_bits(size_t count) {
    return _bzhi_u64(UINT64_MAX, count);
}

// The 64 bytes at `address`, but `filler`'s in place of the first `skipped`, which are not read.
HR_INLINE pair_vector load_after(size_t skipped, uintptr_t address, const uint8_t *filler) {
    return (pair_vector)_mm512_mask_loadu_epi8(_mm512_loadu_si512(filler), ~low_bits(skipped),
                                               (const void *)address); // NOLINT: outside the key
}

// In each 16 bytes, the carry-less product of the low halves plus that of the high halves.
HR_INLINE pair_vector multiply_halves(pair_vector a, pair_vector b) {
    return (pair_vector)(_mm512_clmulepi64_epi128((__m512i)a, (__m512i)b, 0x00) ^
                         _mm512_clmulepi64_epi128((__m512i)a, (__m512i)b, 0x11));
}

HR_INLINE pair_vector reverse_bits_of_bytes(pair_vector bytes) {
    const __m512i matrix = _mm512_set1_epi64((long long)0x8040201008040201);
    return (pair_vector)_mm512_gf2p8affine_epi64_epi8((__m512i)bytes, matrix, 0);
}

#endif
