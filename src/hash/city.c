// CityHash64, version 1.1.
#include "hash/hash.h"

static const uint64_t k0 = 0xC3A5C85C97CB3127;
static const uint64_t k1 = 0xB492B66FBE98F273;
static const uint64_t k2 = 0x9AE16A3B2F90404F;

typedef struct {
    uint64_t first, second;
} pair;

static uint64_t ror(uint64_t word, unsigned by) {
    return hr_rol64(word, 64 - by);
}

static uint64_t shift_mix(uint64_t word) {
    return word ^ word >> 47;
}

static uint64_t combine_with(uint64_t u, uint64_t v, uint64_t multiplier) {
    return shift_mix((v ^ shift_mix((u ^ v) * multiplier)) * multiplier) * multiplier;
}

static uint64_t combine(uint64_t u, uint64_t v) {
    return combine_with(u, v, 0x9DDFEA08EB382D69);
}

static uint64_t up_to_16(const uint8_t *key, size_t n) {
    uint64_t m = k2 + 2 * n;
    if (n >= 8) {
        uint64_t a = hr_le64(key) + k2;
        uint64_t b = hr_le64(key + n - 8);
        return combine_with(ror(b, 37) * m + a, (ror(a, 25) + b) * m, m);
    }
    if (n >= 4) {
        return combine_with(n + ((uint64_t)hr_le32(key) << 3), hr_le32(key + n - 4), m);
    }
    if (n == 0) {
        return k2;
    }
    uint64_t y = key[0] + ((uint64_t)key[n / 2] << 8);
    uint64_t z = n + ((uint64_t)key[n - 1] << 2);
    return shift_mix(y * k2 ^ z * k0) * k2;
}

static uint64_t up_to_32(const uint8_t *key, size_t n) {
    uint64_t m = k2 + 2 * n;
    uint64_t a = hr_le64(key) * k1;
    uint64_t b = hr_le64(key + 8);
    uint64_t c = hr_le64(key + n - 8) * m;
    return combine_with(ror(a + b, 43) + ror(c, 30) + hr_le64(key + n - 16) * k2,
                        a + ror(b + k2, 18) + c, m);
}

static uint64_t up_to_64(const uint8_t *key, size_t n) {
    uint64_t m = k2 + 2 * n;
    uint64_t a = hr_le64(key) * k2;
    uint64_t b = hr_le64(key + 8);
    uint64_t c = hr_le64(key + n - 24);
    uint64_t d = hr_le64(key + n - 32);
    uint64_t e = hr_le64(key + 16) * k2;
    uint64_t f = hr_le64(key + 24) * 9;
    uint64_t g = hr_le64(key + n - 8);
    uint64_t h = hr_le64(key + n - 16) * m;
    uint64_t u = ror(a + g, 43) + (ror(b, 30) + c) * 9;
    uint64_t v = ((a + g) ^ d) + f + 1;
    uint64_t w = __builtin_bswap64((u + v) * m) + h;
    uint64_t x = ror(e + f, 42) + c;
    uint64_t y = (__builtin_bswap64((v + w) * m) + g) * m;
    uint64_t z = e + f + c;
    a = __builtin_bswap64((x + z) * m + y) + b;
    return shift_mix((z + a) * m + d + h) * m + x;
}

HR_INLINE pair mix_32_bytes(const uint8_t *bytes, uint64_t a, uint64_t b) {
    uint64_t last = hr_le64(bytes + 24);
    a += hr_le64(bytes);
    uint64_t sum = a + hr_le64(bytes + 8) + hr_le64(bytes + 16);
    return (pair){sum + last, ror(a + b + last, 21) + ror(sum, 44) + a};
}

static uint64_t above_64(const uint8_t *key, size_t n) {
    const uint8_t *end = key + n;
    uint64_t y = hr_le64(end - 16) + hr_le64(end - 56);
    uint64_t z = combine(hr_le64(end - 48) + n, hr_le64(end - 24));
    pair v = mix_32_bytes(end - 64, n, z);
    pair w = mix_32_bytes(end - 32, y + k1, hr_le64(end - 40));
    uint64_t x = hr_le64(end - 40) * k1 + hr_le64(key);
    for (const uint8_t *at = key; end - at > 64; at += 64) {
        uint64_t next_z = ror(x + y + v.first + hr_le64(at + 8), 37) * k1 ^ w.second;
        y = ror(y + v.second + hr_le64(at + 48), 42) * k1 + v.first + hr_le64(at + 40);
        x = ror(z + w.first, 33) * k1;
        z = next_z;
        v = mix_32_bytes(at, v.second * k1, z + w.first);
        w = mix_32_bytes(at + 32, x + w.second, y + hr_le64(at + 16));
    }
    return combine(combine(v.first, w.first) + shift_mix(y) * k1 + z,
                   combine(v.second, w.second) + x);
}

static uint64_t city64(const uint8_t *key, size_t length) {
    if (length <= 32) {
        return length <= 16 ? up_to_16(key, length) : up_to_32(key, length);
    }
    return length <= 64 ? up_to_64(key, length) : above_64(key, length);
}

HR_DEFINE_HASH(city64, "city64", 64, HR_MIXING, city64(key, length));
