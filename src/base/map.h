// A hash map from byte strings, which it copies, to numbers above 0.
#ifndef HR_MAP_H
#define HR_MAP_H

#include "hashring.h"

typedef struct {
    size_t length;
    char bytes[];
} hr_map_key;

typedef struct {
    hr_map_key *key; // NULL in a free entry
    uint32_t hash, value;
} hr_map_entry;

// Zero-initialise to use. An empty map holds no memory.
typedef struct {
    hr_map_entry *entries;
    size_t capacity, count, key_bytes;
    bool expects_misses; // so it stays sparse while small, and a miss is a predictable branch
} hr_map;

// 0 when absent.
uint32_t hr_map_get(const hr_map *map, const void *key, size_t length);
// The same for many keys, overlapping their cache misses.
void hr_map_get_many(const hr_map *map, const hashring_key *keys, size_t count, uint32_t *values);
// False when memory runs out, and then nothing has changed.
bool hr_map_put(hr_map *map, const void *key, size_t length, uint32_t value);
void hr_map_remove(hr_map *map, const void *key, size_t length);
bool hr_map_copy(hr_map *copy, const hr_map *map);
size_t hr_map_memory(const hr_map *map);
void hr_map_free(hr_map *map);

uint32_t hr_map_get_name(const hr_map *map, const char *name);
bool hr_map_put_name(hr_map *map, const char *name, uint32_t value);

#endif
