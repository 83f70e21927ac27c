// Key names with their sizes, in constant memory: what outgrows a chunk goes to an unlinked
// temporary file. A name is held once in a chunk, but may recur in another.
#ifndef MIGRATE_KEYSET_H
#define MIGRATE_KEYSET_H

#include "cli.h"

enum { BATCH_KEYS = 1024 };

typedef struct {
    hashring_key *keys;
    uint64_t *sizes;
    size_t count;
} key_batch;

static inline void batch_add(key_batch *batch, hashring_key key, uint64_t size) {
    batch->keys[batch->count] = key;
    batch->sizes[batch->count++] = size;
}

// It may overwrite the batch. False ends the walk.
typedef bool key_visitor(void *context, key_batch batch);

// Zeroed, it is empty.
typedef struct {
    uint64_t count;
    char *chunk;
    size_t used, capacity;
    uint32_t *index; // 1 + offset in the chunk, by hash
    FILE *file;
    size_t chunks_in_file;
} keyset;

struct migration;

bool keyset_add(struct migration *run, keyset *set, hashring_key key, uint64_t size);
bool keyset_each(struct migration *run, const keyset *set, key_visitor *visit, void *context);
void keyset_clear(keyset *set);

// FNV-1a. Markers store such digests, so it must not change.
uint64_t digest_of(const void *data, size_t length);

#endif
