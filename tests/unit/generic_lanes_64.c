// Vectors of 64 bytes made from the baseline's, so that any processor can test that width.
#include "hash/lanes.h"

#define VECTOR_BYTES 64
#include "hash/lanes/driver.h"

// What avx512.h does by single instructions.
static pair_vector load_after(size_t skipped, uintptr_t address, const uint8_t *filler) {
    byte_vector bytes;
    for (size_t i = 0; i < VECTOR_BYTES; i++) {
        bytes[i] = i < skipped ? filler[i] : *(const uint8_t *)(address + i); // NOLINT: as there
    }
    return (pair_vector)bytes;
}

static pair_vector multiply_halves(pair_vector a, pair_vector b) {
    pair_vector products = {0};
    for (size_t i = 0; i < 8; i++) {
        for (uint64_t bits = b[i]; bits; bits &= bits - 1) {
            hr_u128 term = (hr_u128)a[i] << __builtin_ctzll(bits);
            products[i / 2 * 2] ^= (uint64_t)term;
            products[i / 2 * 2 + 1] ^= hr_high(term);
        }
    }
    return products;
}

static pair_vector reverse_bits_of_bytes(pair_vector bytes) {
    pair_vector reversed = {0};
    for (unsigned bit = 0; bit < 8; bit++) {
        reversed |= (bytes >> bit & 0x0101010101010101) << (7 - bit);
    }
    return reversed;
}

#include "hash/lanes/crc.h"

const hr_lanes generic_lanes_64 = {
    .vector_bytes = VECTOR_BYTES,
    .break_even = break_even,
    .hash = hash_in_lanes,
    .crc = crc_in_lanes,
};
