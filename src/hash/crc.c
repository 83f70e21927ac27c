// CRC-32 (zlib's) and CRC-16 (XMODEM), eight bytes at a step.
#include "hash/crc_multiply.h"
#include "hash/haproxy_hashes.h"

// Table k holds the CRC of each byte followed by k zeros. A CRC is linear, so the compiler can
// expand a table from the entries of the eight single bits, lowest first.
#define BITS1(sum, a) (sum), (sum) ^ (a)
#define BITS2(sum, a, b) BITS1(sum, a), BITS1((sum) ^ (b), a)
#define BITS3(sum, a, b, c) BITS2(sum, a, b), BITS2((sum) ^ (c), a, b)
#define BITS4(sum, a, b, c, d) BITS3(sum, a, b, c), BITS3((sum) ^ (d), a, b, c)
#define BITS5(sum, a, b, c, d, e) BITS4(sum, a, b, c, d), BITS4((sum) ^ (e), a, b, c, d)
#define BITS6(sum, a, b, c, d, e, f) BITS5(sum, a, b, c, d, e), BITS5((sum) ^ (f), a, b, c, d, e)
#define BITS7(sum, a, b, c, d, e, f, g)                                                            \
    BITS6(sum, a, b, c, d, e, f), BITS6((sum) ^ (g), a, b, c, d, e, f)
#define TABLE(a, b, c, d, e, f, g, h)                                                              \
    { BITS7(0, a, b, c, d, e, f, g), BITS7(h, a, b, c, d, e, f, g) }

static const uint32_t crc32_tables[8][256] = {TABLE(0x77073096, 0xEE0E612C, 0x076DC419, 0x0EDB8832,
                                                    0x1DB71064, 0x3B6E20C8, 0x76DC4190, 0xEDB88320),
                                              TABLE(0x191B3141, 0x32366282, 0x646CC504, 0xC8D98A08,
                                                    0x4AC21251, 0x958424A2, 0xF0794F05, 0x3B83984B),
                                              TABLE(0x01C26A37, 0x0384D46E, 0x0709A8DC, 0x0E1351B8,
                                                    0x1C26A370, 0x384D46E0, 0x709A8DC0, 0xE1351B80),
                                              TABLE(0xB8BC6765, 0xAA09C88B, 0x8F629757, 0xC5B428EF,
                                                    0x5019579F, 0xA032AF3E, 0x9B14583D, 0xED59B63B),
                                              TABLE(0x3D6029B0, 0x7AC05360, 0xF580A6C0, 0x30704BC1,
                                                    0x60E09782, 0xC1C12F04, 0x58F35849, 0xB1E6B092),
                                              TABLE(0xCB5CD3A5, 0x4DC8A10B, 0x9B914216, 0xEC53826D,
                                                    0x03D6029B, 0x07AC0536, 0x0F580A6C, 0x1EB014D8),
                                              TABLE(0xA6770BB4, 0x979F1129, 0xF44F2413, 0x33EF4E67,
                                                    0x67DE9CCE, 0xCFBD399C, 0x440B7579, 0x8816EAF2),
                                              TABLE(0xCCAA009E, 0x4225077D, 0x844A0EFA, 0xD3E51BB5,
                                                    0x7CBB312B, 0xF9766256, 0x299DC2ED,
                                                    0x533B85DA)};

// Byte-swapped, so that as in CRC-32 the lowest byte of the state is the first to leave it.
static const uint32_t crc16_tables[8][256] = {
    TABLE(0x2110, 0x4220, 0x8440, 0x0881, 0x3112, 0x6224, 0xC448, 0x8891),
    TABLE(0x3133, 0x6266, 0xC4CC, 0xA989, 0x7303, 0xE606, 0xCC0D, 0x981B),
    TABLE(0x3037, 0x606E, 0xC0DC, 0xA1A9, 0x6343, 0xC686, 0xAD1D, 0x5A3B),
    TABLE(0xB476, 0x68ED, 0xF1CA, 0xC385, 0xA71B, 0x4E37, 0x9C6E, 0x38DD),
    TABLE(0x51AA, 0x8344, 0x0689, 0x2D02, 0x5A04, 0xB408, 0x6811, 0xD022),
    TABLE(0xA045, 0x408B, 0xA106, 0x420D, 0x841A, 0x0835, 0x106A, 0x20D4),
    TABLE(0x61B8, 0xE360, 0xC6C1, 0xAD93, 0x7B37, 0xF66E, 0xECDD, 0xF9AB),
    TABLE(0xD347, 0xA68F, 0x6D0F, 0xDA1E, 0xB43D, 0x687B, 0xD0F6, 0x81FD)};

// Of four bytes that `zeros` zero bytes follow.
HR_INLINE uint32_t crc_of_word(const uint32_t tables[8][256], uint32_t word, size_t zeros) {
    return (tables[zeros + 3][word & 0xFF] ^ tables[zeros + 2][word >> 8 & 0xFF]) ^
           (tables[zeros + 1][word >> 16 & 0xFF] ^ tables[zeros][word >> 24]);
}

HR_INLINE uint32_t crc_update(const uint32_t tables[8][256], uint32_t state, const uint8_t *bytes,
                              size_t length) {
    for (size_t at = 0; at + 8 <= length; at += 8) {
        uint32_t second = crc_of_word(tables, hr_le32(bytes + at + 4), 0);
        __asm__(""
                : "+r"(second)); // keeps this half, which need not wait for `state`, out of its way
        state = crc_of_word(tables, hr_le32(bytes + at) ^ state, 4) ^ second;
    }
    // Leading zeros change nothing, so the last few bytes go through as the end of one more step.
    size_t left = length % 8;
    uint64_t tail = (hr_le_tail(bytes, length, left) ^ state) << 8 << (56 - 8 * left);
    return crc_of_word(tables, (uint32_t)tail, 4) ^ crc_of_word(tables, (uint32_t)(tail >> 32), 0) ^
           (uint32_t)((uint64_t)state >> 8 * left);
}

uint32_t hr_crc32_update(uint32_t state, const uint8_t *bytes, size_t length) {
    return crc_update(crc32_tables, state, bytes, length);
}

uint32_t hr_crc32_add_word(uint32_t state, uint32_t word) {
    return crc_of_word(crc32_tables, state ^ word, 0);
}

HR_INLINE uint32_t crc16(const uint8_t *key, size_t length) {
    return __builtin_bswap16((uint16_t)crc_update(crc16_tables, 0, key, length));
}

// twemproxy never cuts its CRC-16 to 16 bits, so the upper half keeps traces of the last two steps.
static uint32_t crc16_uncut(const uint8_t *key, size_t length) {
    size_t at = length - HR_MIN(length, 2);
    uint32_t crc = crc16(key, at);
    for (; at < length; at++) {
        crc = crc << 8 ^ __builtin_bswap16((uint16_t)crc16_tables[0][(crc >> 8 ^ key[at]) & 0xFF]);
    }
    return crc;
}

HR_INLINE hr_u128 finish_crc32(uint32_t state) {
    return hr_position32(~state);
}

HR_INLINE hr_u128 finish_mixed(uint32_t state) {
    return hr_position32(hr_avalanche(~state));
}

// twemproxy's `crc32` and libmemcached's `crc`.
HR_INLINE hr_u128 finish_15_bits(uint32_t state) {
    return hr_position32(~state >> 16 & 0x7FFF);
}

// The low 14 bits of the CRC-16.
HR_INLINE hr_u128 finish_slot(uint32_t state) {
    return hr_position32((uint32_t)__builtin_bswap16((uint16_t)state) << 18);
}

const hr_lane_crc hr_crc32_factors = {.places = {0x1D9513D7, 0x3DB1ECDC, 0xAF449247, 0xF1DA05AA,
                                                 0x81256527, 0xAE689191, 0xCCAA009E, 1},
                                      .next_block = {0x653D9822, 0xCAD38E8F},
                                      .high_terms = 0xB8BC6765,
                                      .lead = {[124] = 0x62, 0xF5, 0x26, 0x92}};

static const hr_lane_crc hr_crc16_factors = {
    .is_reversed = true,
    .places = {0x47E3, 0x4D7A, 0x0E3A, 0x7762, 0x5B44, 0x8E10, 0x81BF, 1},
    .next_block = {0x381D, 0x1B34},
    .high_terms = 0x1CBB};

#ifdef HR_WIDE_VECTORS
HR_BEGIN_TARGET(HR_AVX2)
static void multiply_each(const hashring_key *keys, size_t count, uint32_t *states) {
    for (size_t i = 0; i < count; i++) {
        states[i] = keys[i].length < HR_SHORTEST_MULTIPLIED
                        ? hr_crc32_update(UINT32_MAX, keys[i].data, keys[i].length)
                        : ~hr_crc32_by_multiplying(keys[i].data, keys[i].length);
    }
}
HR_END_TARGET
#endif

HR_INLINE void crc_many(const uint32_t tables[8][256], const hr_lane_crc *crc,
                        hr_u128 (*finish)(uint32_t state),
                        hr_u128 (*of)(const uint8_t *key, size_t length), const hashring_key *keys,
                        size_t count, hr_u128 *positions) {
    if (hr_lanes_are_faster(HR_LANES_CRC, keys, count)) {
        hr_crc_remainder remainders[HR_BATCH];
        hr_lanes_in_use()->crc(crc, keys, count, remainders);
        for (size_t i = 0; i < count; i++) {
            uint32_t state = crc_of_word(tables, remainders[i].word, 0) ^ remainders[i].added;
            __asm__("" : "+r"(state)); // or gcc looks up the tables in vectors, which is slower
            positions[i] = finish(state);
        }
        return;
    }
#ifdef HR_WIDE_VECTORS
    if (crc == &hr_crc32_factors && hr_lanes_in_use()->can_multiply) {
        uint32_t states[HR_BATCH];
        multiply_each(keys, count, states);
        for (size_t i = 0; i < count; i++) {
            positions[i] = finish(states[i]);
        }
        return;
    }
#endif
    hr_hash_each(of, keys, count, positions);
}

// The last arguments are fields of the hr_hash.
#define DEFINE_CRC(name, family, first_state, finish, ...)                                         \
    static hr_u128 name##_position(const uint8_t *key, size_t length) {                            \
        return finish(crc_update(family##_tables, first_state, key, length));                      \
    }                                                                                              \
    static void name##_many(const hashring_key *keys, size_t count, hr_u128 *positions) {          \
        crc_many(family##_tables, &hr_##family##_factors, finish, name##_position, keys, count,    \
                 positions);                                                                       \
    }                                                                                              \
    const hr_hash hr_hash_##name = {.of = name##_position, .many = name##_many, __VA_ARGS__}

DEFINE_CRC(crc32, crc32, UINT32_MAX, finish_crc32, .id = "crc32", .bits = 32);
DEFINE_CRC(crc32_15_bits, crc32, UINT32_MAX, finish_15_bits, .id = "crc32_15_bits", .bits = 32,
           .value_bits = 15);
DEFINE_CRC(crc32_mixed, crc32, UINT32_MAX, finish_mixed, .id = "crc32 avalanche", .bits = 32);
DEFINE_CRC(redis_slot, crc16, 0, finish_slot, .id = "redis_slot", .bits = 14);
HR_DEFINE_HASH(crc16_uncut, "crc16_uncut", 32, HR_CLUMPING, crc16_uncut(key, length));
