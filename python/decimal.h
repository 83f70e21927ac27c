// A 64-bit integer as decimal text, eight digits at a time. The library's hr_decimal takes a
// division for each digit, which is several times the cost of a lookup.
#ifndef HRPY_DECIMAL_H
#define HRPY_DECIMAL_H

#include "platform/compiler.h"

#include <hashring.h>

typedef struct {
    char text[24]; // twenty digits and a sign, in three words
} hrpy_digits;

// "0000", "0001" and so on to "9999", end to end.
extern const char hrpy_four_digits[];

// Writes a number below 10^8 with leading zeros, and returns how many those are, up to 7.
HR_INLINE size_t hrpy_write_eight_digits(uint64_t number, char *text) {
    uint32_t first, second;
    memcpy(&first, hrpy_four_digits + (size_t)((uint32_t)number / 10000) * 4, 4);
    memcpy(&second, hrpy_four_digits + (size_t)((uint32_t)number % 10000) * 4, 4);
    uint64_t digits = HR_LITTLE_ENDIAN(32, first) | (uint64_t)HR_LITTLE_ENDIAN(32, second) << 32;
    uint64_t word = HR_LITTLE_ENDIAN(64, digits);
    memcpy(text, &word, sizeof word);
    return (size_t)__builtin_ctzll((digits & 0x0F0F0F0F0F0F0F0F) | UINT64_C(1) << 56) / 8;
}

// `bits` is in two's complement if `is_signed`. The key points into `room`.
HR_INLINE hashring_key hrpy_decimal(uint64_t bits, bool is_signed, hrpy_digits *room) {
    const uint64_t block = 100000000;
    bool is_negative = is_signed && bits >> 63;
    uint64_t rest = is_negative ? -bits : bits;
    char *end = room->text + sizeof room->text, *start = end - 8;
    for (; rest >= block; rest /= block, start -= 8) {
        hrpy_write_eight_digits(rest % block, start);
    }
    start += hrpy_write_eight_digits(rest, start);
    start[-1] = '-';
    start -= is_negative;
    return (hashring_key){start, (size_t)(end - start)};
}

#endif
