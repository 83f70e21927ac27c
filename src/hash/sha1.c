// Riak's hash: SHA-1 of the pair {Bucket, Key} in Erlang's external term format.
#include "hash/hash.h"

enum { SHA1_BLOCK = 64 };

typedef struct {
    uint32_t state[5];
    uint8_t block[SHA1_BLOCK];
    size_t filled;
} sha1;

// As in FIPS 180-4, section 6.1.3.
static void sha1_compress(sha1 *hash) {
    static const uint32_t constants[] = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};
    uint32_t words[16];
    uint32_t a = hash->state[0], b = hash->state[1], c = hash->state[2], d = hash->state[3],
             e = hash->state[4];
#pragma GCC unroll 80
    for (size_t step = 0; step < 80; step++) {
        uint32_t *word = &words[step % 16];
        *word = step < 16 ? __builtin_bswap32(hr_le32(hash->block + 4 * step))
                          : hr_rol32(words[(step + 13) % 16] ^ words[(step + 8) % 16] ^
                                         words[(step + 2) % 16] ^ *word,
                                     1);
        uint32_t mixed = step < 20        ? d ^ (b & (c ^ d))
                         : step / 20 == 2 ? (b & c) + (d & (b ^ c))
                                          : b ^ c ^ d;
        uint32_t next = hr_rol32(a, 5) + mixed + e + constants[step / 20] + *word;
        e = d;
        d = c;
        c = hr_rol32(b, 30);
        b = a;
        a = next;
    }
    hash->state[0] += a;
    hash->state[1] += b;
    hash->state[2] += c;
    hash->state[3] += d;
    hash->state[4] += e;
    hash->filled = 0;
    memset(hash->block, 0, sizeof hash->block);
}

HR_INLINE void sha1_add(sha1 *hash, const uint8_t *bytes, size_t length) {
    for (size_t room; length >= (room = SHA1_BLOCK - hash->filled); bytes += room, length -= room) {
        memcpy(hash->block + hash->filled, bytes, room);
        sha1_compress(hash);
    }
    memcpy(hash->block + hash->filled, bytes, length);
    hash->filled += length;
}

HR_INLINE void add_binary(sha1 *hash, const uint8_t *bytes, size_t length) {
    const uint8_t header[] = {0x6D, (uint8_t)(length >> 24), (uint8_t)(length >> 16),
                              (uint8_t)(length >> 8), (uint8_t)length};
    sha1_add(hash, header, sizeof header);
    sha1_add(hash, bytes, length);
}

// The top 64 bits. A key with no slash has no hash, and the scheme refuses it.
static uint64_t riak(const uint8_t *key, size_t length) {
    const uint8_t *slash = length ? memchr(key, '/', length) : NULL;
    if (!slash) {
        return 0;
    }
    size_t bucket_length = (size_t)(slash - key);
    // The block begins with the header of a pair.
    sha1 hash = {
        {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}, {0x83, 0x68, 0x02}, 3};
    add_binary(&hash, key, bucket_length);
    add_binary(&hash, slash + 1, length - bucket_length - 1);
    hash.block[hash.filled] = 0x80;
    if (hash.filled >= SHA1_BLOCK - 8) {
        sha1_compress(&hash);
    }
    hr_store_le64(hash.block + SHA1_BLOCK - 8, __builtin_bswap64(((uint64_t)length + 12) * 8));
    sha1_compress(&hash);
    return (uint64_t)hash.state[0] << 32 | hash.state[1];
}

HR_DEFINE_HASH(riak, "riak", 64, riak(key, length));
