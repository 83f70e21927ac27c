// Riak's hash: SHA-1 of the pair {Bucket, Key} in Erlang's external term format.
#include "hash/hash.h"

#include <sha1.h>

static void add_binary(SHA1_CTX *context, const uint8_t *bytes, size_t length) {
    const uint8_t header[] = {0x6D, (uint8_t)(length >> 24), (uint8_t)(length >> 16),
                              (uint8_t)(length >> 8), (uint8_t)length};
    SHA1Update(context, header, sizeof header);
    SHA1Update(context, bytes, length);
}

// The top 64 bits. A key with no slash has no hash, and the scheme refuses it.
static uint64_t riak(const uint8_t *key, size_t length) {
    static const uint8_t pair_header[] = {0x83, 0x68, 0x02};
    const uint8_t *slash = length ? memchr(key, '/', length) : NULL;
    if (!slash) {
        return 0;
    }
    size_t bucket_length = (size_t)(slash - key);
    SHA1_CTX context;
    SHA1Init(&context);
    SHA1Update(&context, pair_header, sizeof pair_header);
    add_binary(&context, key, bucket_length);
    add_binary(&context, slash + 1, length - bucket_length - 1);
    // SHA1Final pads a byte at a time, which takes longer than the hashing.
    uint8_t padding[SHA1_BLOCK_LENGTH + 8] = {0x80};
    size_t hashed = length + 12;
    size_t zeros = (119 - hashed % SHA1_BLOCK_LENGTH) % SHA1_BLOCK_LENGTH;
    hr_store_le64(padding + 1 + zeros, __builtin_bswap64(hashed * 8));
    SHA1Update(&context, padding, zeros + 9);
    return (uint64_t)context.state[0] << 32 | context.state[1];
}

HR_DEFINE_HASH(riak, 64, riak(key, length));
