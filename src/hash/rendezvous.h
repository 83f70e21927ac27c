// Scoring a key against a block of nodes, for rendezvous hashing. No two nodes of a ring ever get
// the same score.
#ifndef HR_RENDEZVOUS_H
#define HR_RENDEZVOUS_H

#include "base/text.h"
#include "hash/hash.h"
#include "hash/murmur3_steps.h"

enum { HR_BLOCK_NODES = 256, HR_WIDEST_VECTOR = 64 };

// The arrays repeat their last node to the end of the widest vector, so that no lane is empty.
typedef struct {
    union {
        uint64_t hashes[HR_BLOCK_NODES]; // go-redis: of the names, after hr_xorshift
        // pymemcache: MurmurHash3 as it stands after each name and the dash that follows it.
        struct {
            uint32_t states[HR_BLOCK_NODES];  // after the whole words
            uint32_t tails[HR_BLOCK_NODES];   // the bytes left over
            uint32_t lengths[HR_BLOCK_NODES]; // which are all equal modulo 4
            uint32_t numbers[HR_BLOCK_NODES]; // from 1; a score's low half, which settles ties
        };
    };
    size_t count;
} hr_node_block;

typedef struct {
    _Alignas(HR_WIDEST_VECTOR) uint64_t at[HR_BLOCK_NODES];
    size_t count; // with the repeats that fill the last vector
} hr_scores;

#define HR_GO_REDIS_MULTIPLIER 2685821657736338717U

// go-redis applies this to the exclusive or of two hashes. It is linear, so we apply it to each.
HR_INLINE uint64_t hr_xorshift(uint64_t x) {
    x ^= x >> 12;
    x ^= x << 25;
    return x ^ x >> 27;
}

// pymemcache hashes the low byte of each code point. This takes up to `wanted` of them (at most 4)
// from the front of `text`, as a little-endian word, and returns how many.
HR_INLINE size_t hr_take_low_bytes(hashring_key *text, size_t wanted, uint32_t *word) {
    const uint8_t *bytes = text->data;
    size_t count = wanted;
    size_t used = wanted;
    if (text->length >= 4 && !(hr_le32(bytes) & 0x80808080)) {
        *word = hr_le32(bytes) & UINT32_MAX >> (32 - 8 * wanted);
    } else {
        *word = 0;
        for (count = used = 0; count < wanted && used < text->length; count++) {
            uint32_t code;
            size_t size =
                bytes[used] < 0x80 ? 0 : hr_utf8_decode(bytes + used, text->length - used, &code);
            *word |= (size ? code & 0xFF : bytes[used]) << 8 * count;
            used += size ? size : 1;
        }
    }
    *text = (hashring_key){used ? bytes + used : bytes, text->length - used};
    return count;
}

#endif
