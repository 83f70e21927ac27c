#include "base/map.h"

#include "base/memory.h"
#include "base/xxh.h"

static uint32_t hash_of(const void *key, size_t length) {
    return (uint32_t)XXH3_64bits(key, length);
}

// The key's entry, or the free entry where it would go.
static hr_map_entry *probe(const hr_map *map, const void *key, size_t length, uint32_t hash) {
    for (size_t at = hash;; at++) {
        hr_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key->length == length &&
                            (length == 0 || memcmp(entry->key->bytes, key, length) == 0))) {
            return entry;
        }
    }
}

__attribute__((flatten)) uint32_t hr_map_get(const hr_map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, hash_of(key, length))->value : 0;
}

__attribute__((flatten)) void hr_map_get_many(const hr_map *map, const hashring_key *keys,
                                              size_t count, uint32_t *values) {
    if (map->count == 0) {
        memset(values, 0, count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = hash_of(keys[i].data, keys[i].length);
        __builtin_prefetch(&map->entries[values[i] & (map->capacity - 1)]);
    }
    for (size_t i = 0; i < count; i++) {
        const hr_map_entry *entry = &map->entries[values[i] & (map->capacity - 1)];
        if (entry->hash == values[i]) {
            __builtin_prefetch(entry->key);
        }
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = probe(map, keys[i].data, keys[i].length, values[i])->value;
    }
}

static bool grow(hr_map *map) {
    size_t capacity = map->capacity ? map->capacity * 2 : map->expects_misses ? 32 : 8;
    hr_map_entry *entries = hr_table_memory(capacity, sizeof *entries);
    if (!entries) {
        return false;
    }
    memset(entries, 0, capacity * sizeof *entries);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].key) {
            size_t at = map->entries[i].hash & (capacity - 1);
            while (entries[at].key) {
                at = (at + 1) & (capacity - 1);
            }
            entries[at] = map->entries[i];
        }
    }
    hr_free(map->entries);
    map->entries = entries;
    map->capacity = capacity;
    return true;
}

bool hr_map_put(hr_map *map, const void *key, size_t length, uint32_t value) {
    enum { SMALL = 4096 };
    size_t entries_per_key = map->expects_misses && map->capacity < SMALL ? 32 : 2;
    if (map->count >= map->capacity / entries_per_key && !grow(map)) {
        return false;
    }
    uint32_t hash = hash_of(key, length);
    hr_map_entry *entry = probe(map, key, length, hash);
    if (!entry->key) {
        entry->key = hr_malloc(sizeof *entry->key + length);
        if (!entry->key) {
            return false;
        }
        entry->key->length = length;
        if (length) {
            memcpy(entry->key->bytes, key, length);
        }
        entry->hash = hash;
        map->count++;
        map->key_bytes += sizeof *entry->key + length;
    }
    entry->value = value;
    return true;
}

void hr_map_remove(hr_map *map, const void *key, size_t length) {
    hr_map_entry *hole = map->count ? probe(map, key, length, hash_of(key, length)) : NULL;
    if (!hole || !hole->key) {
        return;
    }
    hr_free(hole->key);
    map->key_bytes -= sizeof *hole->key + length;
    // Later entries move back, so that no probe stops short of them.
    size_t mask = map->capacity - 1;
    size_t vacant = (size_t)(hole - map->entries);
    for (size_t at = (vacant + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        if (((at - map->entries[at].hash) & mask) >= ((at - vacant) & mask)) {
            map->entries[vacant] = map->entries[at];
            vacant = at;
        }
    }
    map->entries[vacant] = (hr_map_entry){0};
    if (--map->count == 0) {
        hr_free(map->entries);
        *map = (hr_map){0};
    }
}

bool hr_map_copy(hr_map *copy, const hr_map *map) {
    *copy = (hr_map){0};
    // Full size at once: filling a smaller table in entry order would pile the keys up.
    while (copy->capacity < map->capacity) {
        if (!grow(copy)) {
            return false;
        }
    }
    for (size_t i = 0; i < map->capacity; i++) {
        const hr_map_entry *entry = &map->entries[i];
        if (entry->key && !hr_map_put(copy, entry->key->bytes, entry->key->length, entry->value)) {
            return false;
        }
    }
    return true;
}

size_t hr_map_memory(const hr_map *map) {
    return map->capacity * sizeof *map->entries + map->key_bytes;
}

void hr_map_free(hr_map *map) {
    for (size_t i = 0; i < map->capacity; i++) {
        hr_free(map->entries[i].key);
    }
    hr_free(map->entries);
    *map = (hr_map){0};
}

uint32_t hr_map_get_name(const hr_map *map, const char *name) {
    return hr_map_get(map, name, strlen(name));
}

bool hr_map_put_name(hr_map *map, const char *name, uint32_t value) {
    return hr_map_put(map, name, strlen(name), value);
}
