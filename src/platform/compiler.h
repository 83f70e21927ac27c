// What we ask of the compiler beyond C11. gcc and clang have all of it on 64-bit targets, and
// clang on wasm32.
#ifndef HR_COMPILER_H
#define HR_COMPILER_H

#include <stdint.h>
#include <string.h>

__extension__ typedef unsigned __int128 hr_u128;
// For structs that live in an arena, which aligns to 8.
typedef hr_u128 hr_loose_u128 __attribute__((aligned(8)));
#define HR_U128_MAX (~(hr_u128)0)

// The amalgamation has headers in its one source file, where clang would warn of those not used.
#define HR_INLINE static inline __attribute__((always_inline, unused))
#define HR_NOINLINE __attribute__((noinline))
#define HR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#if defined(__MINGW32__) && !defined(__clang__)
#define HR_PRINTF_KIND gnu_printf // mingw-w64 brings its own, which knows %zu
#else
#define HR_PRINTF_KIND printf
#endif
#define HR_PRINTF(format_at, arguments_at)                                                         \
    __attribute__((format(HR_PRINTF_KIND, format_at, arguments_at)))
#define HR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HR_MAX(a, b) ((a) > (b) ? (a) : (b))
// The result that qsort wants.
#define HR_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HR_LITTLE_ENDIAN(bits, value) (value)
#else
#define HR_LITTLE_ENDIAN(bits, value) __builtin_bswap##bits(value)
#endif

HR_INLINE uint32_t hr_le16(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

HR_INLINE uint32_t hr_le32(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return HR_LITTLE_ENDIAN(32, word);
}

HR_INLINE uint64_t hr_le64(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return HR_LITTLE_ENDIAN(64, word);
}

HR_INLINE void hr_store_le64(uint8_t *bytes, uint64_t value) {
    uint64_t word = HR_LITTLE_ENDIAN(64, value);
    memcpy(bytes, &word, sizeof word);
}

// The last `count` (0 to 7) of `length` bytes as a little-endian number, without reading past them.
HR_INLINE uint64_t hr_le_tail(const uint8_t *bytes, size_t length, size_t count) {
    if (length >= 8) {
        return hr_le64(bytes + length - 8) >> 8 >> (56 - 8 * count);
    }
    uint64_t word = 0;
    for (size_t i = 1; i <= count; i++) {
        word = word << 8 | bytes[length - i];
    }
    return word;
}

HR_INLINE uint32_t hr_rol32(uint32_t word, unsigned by) {
    return word << by | word >> (32 - by);
}

HR_INLINE uint64_t hr_rol64(uint64_t word, unsigned by) {
    return word << by | word >> (64 - by);
}

HR_INLINE hr_u128 hr_join(uint64_t high, uint64_t low) {
    return (hr_u128)high << 64 | low;
}

HR_INLINE uint64_t hr_high(hr_u128 value) {
    return (uint64_t)(value >> 64);
}

#endif
