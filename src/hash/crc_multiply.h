// One key's CRC-32 by carry-less multiplication. It takes half the time of the tables, and needs
// one cache line of constants where they need up to 128. As everywhere in CRC-32, the lowest bit of
// a number is its highest term.
#ifndef HR_CRC_MULTIPLY_H
#define HR_CRC_MULTIPLY_H

#include "hash/lanes.h"

extern const hr_lane_crc hr_crc32_factors;

#ifdef HR_WIDE_VECTORS
HR_BEGIN_TARGET(HR_AVX2)

enum { HR_SHORTEST_MULTIPLIED = 9, HR_LONGEST_MULTIPLIED = 64 };

HR_INLINE __m128i hr_multiply_words(uint64_t a, uint64_t b) {
    return _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)a), _mm_cvtsi64_si128((long long)b),
                                0);
}

// Each word is multiplied by the power of x that its place stands for. Leading zeros change
// nothing, so words are counted from the end, and the first is filled up.
HR_INLINE uint32_t hr_crc32_of_words(uint32_t state, const uint8_t *bytes, size_t length) {
    size_t whole_words = (length - 1) / 8;
    size_t head = length - 8 * whole_words;
    const uint64_t *place = hr_crc32_factors.places + 7 - whole_words;
    __m128i sum = hr_multiply_words((hr_le64(bytes) ^ state) << (64 - 8 * head), *place);
    uint64_t word = hr_le64(bytes + head) ^ (uint64_t)state >> 8 >> 8 * (head - 1);
    for (const uint8_t *at = bytes + head + 8; at < bytes + length; at += 8) {
        sum ^= hr_multiply_words(word, *++place);
        word = hr_le64(at);
    }
    sum ^= _mm_cvtsi64_si128((long long)word);
    // Barrett's reduction, with x^95 divided by the polynomial, and the polynomial.
    const __m128i divisor = _mm_set_epi64x(0x1DB710641, (long long)0xB4E5B025F7011641);
    __m128i quotient = _mm_clmulepi64_si128(sum, divisor, 0x00);
    return (uint32_t)_mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, divisor, 0x10), 2);
}

// Of at least HR_SHORTEST_MULTIPLIED bytes.
HR_INLINE uint32_t hr_crc32_by_multiplying(const uint8_t *bytes, size_t length) {
    enum { STEP = HR_LONGEST_MULTIPLIED - 8 }; // which leaves enough for the last
    uint32_t state = UINT32_MAX;
    for (; HR_UNLIKELY(length > HR_LONGEST_MULTIPLIED); bytes += STEP, length -= STEP) {
        state = hr_crc32_of_words(state, bytes, STEP);
    }
    return ~hr_crc32_of_words(state, bytes, length);
}

HR_END_TARGET
#endif

#endif
