// The comparisons of several cells at once that keep lookups free of unpredictable branches.
#ifndef HR_VECTOR_H
#define HR_VECTOR_H

#include "platform/compiler.h"

#include <stdbool.h>

#ifdef __SSE2__
#include <emmintrin.h>

HR_INLINE __m128i hr_load_vector(const void *at) {
    return _mm_loadu_si128((const __m128i *)at);
}
#endif

// Finds the first of eight entries that lies above `limit` on the circle of 32-bit numbers. Those
// that do must come last.
HR_INLINE bool hr_first_above(const uint32_t *entries, uint32_t limit, size_t *index) {
#ifdef __SSE2__
    __m128i limits = _mm_set1_epi32((int)limit);
    __m128i signs = _mm_packs_epi32(_mm_sub_epi32(limits, hr_load_vector(entries)),
                                    _mm_sub_epi32(limits, hr_load_vector(entries + 4)));
    size_t above = (unsigned)_mm_movemask_epi8(_mm_packs_epi16(signs, signs));
    if (HR_UNLIKELY(!above)) {
        return false;
    }
    __asm__("rep bsf %0, %0"
            : "+r"(above)); // __builtin_ctzll, less the sign extension that gcc adds
    *index = above;
    return true;
#else
    uint32_t count = 8;
    for (size_t i = 0; i < 8; i++) {
        count -= (limit - entries[i]) >> 31;
    }
    *index = count;
    return count < 8;
#endif
}

// Bit i is set if entries[i] lies below limit + i * step on that circle, for 16 entries.
HR_INLINE uint32_t hr_match_below(const uint32_t *entries, uint32_t limit, uint32_t step) {
#ifdef __SSE2__
    typedef uint32_t four __attribute__((vector_size(16)));
    four limits = limit + (four){0, step, 2 * step, 3 * step};
    __m128i over[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++, limits += 4 * step) {
        over[i] = _mm_sub_epi32(hr_load_vector(entries + 4 * i), (__m128i)limits);
    }
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(over[0], over[1]), _mm_packs_epi32(over[2], over[3])));
#else
    uint32_t matches = 0;
    for (uint32_t i = 0; i < 16; i++) {
        matches |= (entries[i] - limit - i * step) >> 31 << i;
    }
    return matches;
#endif
}

// Bit i is set if the low half of entries[i] is `owner`, for 16 entries.
HR_INLINE uint32_t hr_match_owners(const uint32_t *entries, uint16_t owner) {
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

// The same for a text of 8 to 32 bytes, read as two halves that may overlap. False for another
// length, or where memchr would be faster.
HR_INLINE bool hr_match_short(const uint8_t *text, size_t length, char byte, uint32_t *matches) {
#ifdef __SSE2__
    if (length > 16 && length <= 32) {
        *matches = hr_match_bytes(text, (uint8_t)byte) |
                   hr_match_bytes(text + length - 16, (uint8_t)byte) << (length - 16);
        return true;
    }
    if (length >= 8 && length <= 16) {
        __m128i halves =
            _mm_set_epi64x((long long)hr_le64(text + length - 8), (long long)hr_le64(text));
        uint32_t both = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(halves, _mm_set1_epi8(byte)));
        *matches = (both & UINT8_MAX) | both >> 8 << (length - 8);
        return true;
    }
#endif
    (void)text, (void)length, (void)byte;
    *matches = 0;
    return false;
}

#endif
