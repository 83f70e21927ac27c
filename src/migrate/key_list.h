// Key names with their sizes, in constant memory: what outgrows a chunk goes to an unlinked
// temporary file. A name is held once in a chunk, but may recur in another.
#ifndef MIGRATE_KEY_LIST_H
#define MIGRATE_KEY_LIST_H

#include "migrate/log.h"

enum { BATCH_KEYS = 1024 };

typedef struct {
    hashring_key *keys;
    uint64_t *sizes;
    size_t count;
} key_batch;

// Its room lasts to the end of the enclosing block.
#define EMPTY_BATCH ((key_batch){(hashring_key[BATCH_KEYS]){{0}}, (uint64_t[BATCH_KEYS]){0}, 0})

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
} key_list;

bool list_add(run_log *log, key_list *list, hashring_key key, uint64_t size);
// In the order of adding.
bool list_walk(run_log *log, const key_list *list, key_visitor *visit, void *context);
void list_clear(key_list *list);

#endif
