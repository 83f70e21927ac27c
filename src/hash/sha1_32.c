// The first four bytes of a SHA-1, big-endian, from which Dalli takes its tokens.
#include "hash/hash.h"

typedef uint32_t sha1_word;
#include "hash/sha1_rounds.h"

static uint32_t sha1_32(const uint8_t *key, size_t length) {
    enum { BLOCK = 64, PADDING = 1 + 8 };
    uint32_t state[] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    for (size_t offset = 0; offset < length + PADDING; offset += BLOCK) {
        uint8_t block[BLOCK + 1] = {0};
        if (offset <= length) {
            size_t count = HR_MIN(length - offset, BLOCK);
            memcpy(block, key + offset, count);
            block[count] = 0x80;
        }
        if (offset + BLOCK >= length + PADDING) {
            hr_store_le64(block + BLOCK - 8, __builtin_bswap64((uint64_t)length * 8));
        }
        uint32_t words[16];
        for (size_t i = 0; i < HR_COUNT(words); i++) {
            words[i] = __builtin_bswap32(hr_le32(block + 4 * i));
        }
        sha1_compress(state, words);
    }
    return state[0];
}

HR_DEFINE_HASH(sha1_32, "sha1_32", 32, sha1_32(key, length));
