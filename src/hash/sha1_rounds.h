// SHA-1's compression function, written once for plain words and for vectors of them, and the
// message that Riak gives it. Before including this, define the type sha1_word.
#ifndef HR_SHA1_ROUNDS_H
#define HR_SHA1_ROUNDS_H

#include "hash/hash.h"

HR_INLINE sha1_word sha1_rotate(sha1_word word, unsigned by) {
    return word << by | word >> (32 - by);
}

// As in FIPS 180-4, section 6.1.3. It overwrites the words.
HR_INLINE void sha1_compress(sha1_word state[5], sha1_word words[16]) {
    static const uint32_t constants[] = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};
    sha1_word a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma GCC unroll 80
    for (size_t step = 0; step < 80; step++) {
        sha1_word *word = &words[step % 16];
        if (step >= 16) {
            *word = sha1_rotate(words[(step + 13) % 16] ^ words[(step + 8) % 16] ^
                                    words[(step + 2) % 16] ^ *word,
                                1);
        }
        sha1_word mixed = step < 20        ? d ^ (b & (c ^ d))
                          : step / 20 == 2 ? (b & c) + (d & (b ^ c))
                                           : b ^ c ^ d;
        sha1_word next = sha1_rotate(a, 5) + mixed + e + constants[step / 20] + *word;
        e = d;
        d = c;
        c = sha1_rotate(b, 30);
        b = a;
        a = next;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
}

// Riak hashes the pair {Bucket, Key} in Erlang's external term format:
//
//     83 68 02   6D length bucket   6D length key        each length has four big-endian bytes
//
// So what follows the slash of "bucket/key" comes 12 bytes later in the message.
enum { RIAK_ADDED_BYTES = 12 };

// To make the message's block at `offset`, first copy all of "bucket/key" as if it came that much
// later. This is where in the block the copy begins.
HR_INLINE size_t riak_indent(size_t offset) {
    return offset ? 0 : RIAK_ADDED_BYTES;
}

HR_INLINE void riak_binary_header(uint8_t *at, size_t length) {
    uint32_t big_endian = HR_LITTLE_ENDIAN(32, __builtin_bswap32((uint32_t)length));
    at[0] = 0x6D;
    memcpy(at + 1, &big_endian, sizeof big_endian);
}

// Then this writes what comes before the key. It may spill four bytes over either end of the block.
HR_INLINE void riak_frame(uint8_t *block, hashring_key key, size_t bucket_length, size_t offset) {
    enum { BUCKET_AT = 8 };
    size_t bucket_end = BUCKET_AT + bucket_length;
    if (offset == 0) {
        memcpy(block, (const uint8_t[]){0x83, 0x68, 0x02}, 3);
        riak_binary_header(block + 3, bucket_length);
    }
    size_t from = HR_MAX(offset, BUCKET_AT);
    if (from < bucket_end) {
        memcpy(block + (from - offset), (const uint8_t *)key.data + (from - BUCKET_AT),
               HR_MIN(bucket_end, offset + 64) - from);
    }
    if (offset < bucket_end + 5 && bucket_end < offset + 64) {
        riak_binary_header(block + (ptrdiff_t)(bucket_end - offset),
                           key.length - bucket_length - 1);
    }
}

#endif
