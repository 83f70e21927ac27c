// The comparisons of several slots at once that keep lookups free of unpredictable branches.
#ifndef HR_VECTOR_H
#define HR_VECTOR_H

#include "base/compiler.h"

#ifdef __SSE2__
#include <emmintrin.h>

HR_INLINE __m128i hr_load_vector(const void *at) {
    return _mm_loadu_si128((const __m128i *)at);
}
#endif

// How many of entries[0] to entries[7] are below `limit`, which falls by `step` for each. Those
// that are must come first.
HR_INLINE size_t hr_count_below(const int32_t *entries, int32_t limit, int32_t step) {
#ifdef __SSE2__
    __m128i limits = _mm_set1_epi32(limit);
    __m128i first = _mm_sub_epi32(limits, _mm_setr_epi32(0, step, 2 * step, 3 * step));
    __m128i second = _mm_sub_epi32(limits, _mm_setr_epi32(4 * step, 5 * step, 6 * step, 7 * step));
    __m128i below = _mm_packs_epi32(_mm_cmpgt_epi32(first, hr_load_vector(entries)),
                                    _mm_cmpgt_epi32(second, hr_load_vector(entries + 4)));
    return (unsigned)__builtin_ctz(~(unsigned)_mm_movemask_epi8(below)) / 2;
#else
    uint32_t count = 0;
    for (int32_t i = 0; i < 8; i++) {
        count += entries[i] < limit - i * step;
    }
    return count;
#endif
}

// Bit i is set if the low half of entries[i] is `owner`, for 16 entries.
HR_INLINE uint32_t hr_match_owners(const int32_t *entries, uint16_t owner) {
#ifdef __SSE2__
    __m128i owners[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) { // sign-extended, so that packing does not saturate
        owners[i] = _mm_madd_epi16(hr_load_vector(entries + 4 * i), _mm_set1_epi32(1));
    }
    __m128i wanted = _mm_set1_epi16((short)owner);
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_cmpeq_epi16(_mm_packs_epi32(owners[0], owners[1]), wanted),
                        _mm_cmpeq_epi16(_mm_packs_epi32(owners[2], owners[3]), wanted)));
#else
    uint32_t matches = 0;
    for (unsigned i = 0; i < 16; i++) {
        matches |= (uint32_t)((uint16_t)entries[i] == owner) << i;
    }
    return matches;
#endif
}

// Bit i is set if bytes[i] is `byte`, for 16 bytes.
HR_INLINE uint32_t hr_match_bytes(const uint8_t *bytes, uint8_t byte) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(hr_load_vector(bytes), _mm_set1_epi8((char)byte)));
#else
    uint32_t matches = 0;
    for (unsigned i = 0; i < 16; i++) {
        matches |= (uint32_t)(bytes[i] == byte) << i;
    }
    return matches;
#endif
}

#endif
