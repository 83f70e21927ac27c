// One key's CRC-32 by carry-less multiplication. It takes under half the time of the tables, and
// needs a few cache lines of constants where they need up to 128. As everywhere in CRC-32, the
// lowest bit of a number is its highest term.
#ifndef HR_CRC_MULTIPLY_H
#define HR_CRC_MULTIPLY_H

#include "hash/lanes.h"

extern const hr_lane_crc hr_crc32_factors;

#ifdef HR_WIDE_VECTORS
HR_BEGIN_TARGET(HR_AVX2)

enum { HR_SHORTEST_MULTIPLIED = 9 };

// Multiplies the block's two words by the powers of x at `first_place` and the next, and adds them.
HR_INLINE __m128i hr_crc32_fold(__m128i block, size_t first_place) {
    __m128i factors = hr_load_vector(hr_crc32_factors.places + first_place);
    return _mm_clmulepi64_si128(block, factors, 0x00) ^ _mm_clmulepi64_si128(block, factors, 0x11);
}

// Of at least HR_SHORTEST_MULTIPLIED bytes. Leading zeros change nothing, so blocks of 16 bytes are
// counted from the key's end, and the first is filled up. CRC-32 inverts the first four bytes.
HR_INLINE uint32_t hr_crc32_by_multiplying(const uint8_t *bytes, size_t length) {
    // Read from an offset of n, these move n bytes to a block's end, and invert those that follow.
    static const _Alignas(64) struct {
        int8_t moves[32], inverts[32];
    } window = {{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
                 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15},
                {-1, -1, -1, -1}};
    __m128i sum, last;
    if (HR_UNLIKELY(length <= 16)) {
        uint64_t low = (hr_le64(bytes) ^ UINT32_MAX) << 8 * (16 - length);
        uint64_t high = hr_le64(bytes + length - 8) ^ (uint64_t)UINT32_MAX >> 8 >> 8 * (length - 9);
        sum = _mm_setzero_si128();
        last = _mm_set_epi64x((long long)high, (long long)low);
    } else {
        size_t at = (length - 1) % 16 + 1;
        sum = _mm_shuffle_epi8(hr_load_vector(bytes) ^ hr_load_vector(window.inverts),
                               hr_load_vector(window.moves + at));
        last = hr_load_vector(bytes + at) ^ hr_load_vector(window.inverts + at);
        while (HR_UNLIKELY((at += 16) < length)) {
            sum = hr_crc32_fold(sum, 5) ^ last;
            last = hr_load_vector(bytes + at);
        }
        sum = hr_crc32_fold(sum, 4);
    }
    sum ^= _mm_clmulepi64_si128(last, hr_load_vector(hr_crc32_factors.places + 6), 0x00) ^
           _mm_srli_si128(last, 8);
    // Barrett's reduction, with x^95 divided by the polynomial, and the polynomial.
    const __m128i divisor = _mm_set_epi64x(0x1DB710641, (long long)0xB4E5B025F7011641);
    __m128i quotient = _mm_clmulepi64_si128(sum, divisor, 0x00);
    return ~(uint32_t)_mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, divisor, 0x10), 2);
}

HR_END_TARGET
#endif

#endif
