#include "base/map.h"

#include "base/memory.h"
#include "base/xxh.h"

static uint32_t hash_of(const void *key, size_t length) {
    return (uint32_t)XXH3_64bits(key, length);
}

// The key's slot, or the free slot where it would go.
static hr_map_slot *probe(const hr_map *map, const void *key, size_t length, uint32_t hash) {
    for (size_t at = hash;; at++) {
        hr_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->key->length == length &&
                           (length == 0 || memcmp(slot->key->bytes, key, length) == 0))) {
            return slot;
        }
    }
}

uint32_t hr_map_get(const hr_map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, hash_of(key, length))->value : 0;
}

void hr_map_get_many(const hr_map *map, const hashring_key *keys, size_t count, uint32_t *values) {
    if (map->count == 0) {
        memset(values, 0, count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = hash_of(keys[i].data, keys[i].length);
        __builtin_prefetch(&map->slots[values[i] & (map->capacity - 1)]);
    }
    for (size_t i = 0; i < count; i++) {
        const hr_map_slot *slot = &map->slots[values[i] & (map->capacity - 1)];
        if (slot->hash == values[i]) {
            __builtin_prefetch(slot->key);
        }
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = probe(map, keys[i].data, keys[i].length, values[i])->value;
    }
}

static bool grow(hr_map *map) {
    size_t capacity = map->capacity ? map->capacity * 2 : 8;
    hr_map_slot *slots = hr_table_memory(capacity, sizeof *slots);
    if (!slots) {
        return false;
    }
    memset(slots, 0, capacity * sizeof *slots);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key) {
            size_t at = map->slots[i].hash & (capacity - 1);
            while (slots[at].key) {
                at = (at + 1) & (capacity - 1);
            }
            slots[at] = map->slots[i];
        }
    }
    hr_free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
    return true;
}

bool hr_map_put(hr_map *map, const void *key, size_t length, uint32_t value) {
    if (map->count >= map->capacity / 2 && !grow(map)) {
        return false;
    }
    uint32_t hash = hash_of(key, length);
    hr_map_slot *slot = probe(map, key, length, hash);
    if (!slot->key) {
        slot->key = hr_malloc(sizeof *slot->key + length);
        if (!slot->key) {
            return false;
        }
        slot->key->length = length;
        if (length) {
            memcpy(slot->key->bytes, key, length);
        }
        slot->hash = hash;
        map->count++;
        map->key_bytes += sizeof *slot->key + length;
    }
    slot->value = value;
    return true;
}

void hr_map_replace(hr_map *map, const void *key, size_t length, uint32_t value) {
    probe(map, key, length, hash_of(key, length))->value = value;
}

void hr_map_remove(hr_map *map, const void *key, size_t length) {
    hr_map_slot *hole = map->count ? probe(map, key, length, hash_of(key, length)) : NULL;
    if (!hole || !hole->key) {
        return;
    }
    hr_free(hole->key);
    map->key_bytes -= sizeof *hole->key + length;
    // Later entries move back, so that no probe stops short of them.
    size_t mask = map->capacity - 1;
    size_t vacant = (size_t)(hole - map->slots);
    for (size_t at = (vacant + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
        if (((at - map->slots[at].hash) & mask) >= ((at - vacant) & mask)) {
            map->slots[vacant] = map->slots[at];
            vacant = at;
        }
    }
    map->slots[vacant] = (hr_map_slot){0};
    if (--map->count == 0) {
        hr_free(map->slots);
        *map = (hr_map){0};
    }
}

bool hr_map_copy(hr_map *copy, const hr_map *map) {
    *copy = (hr_map){0};
    // Full size at once: filling a smaller table in slot order would pile the keys up.
    while (copy->capacity < map->capacity) {
        if (!grow(copy)) {
            return false;
        }
    }
    for (size_t i = 0; i < map->capacity; i++) {
        const hr_map_slot *slot = &map->slots[i];
        if (slot->key && !hr_map_put(copy, slot->key->bytes, slot->key->length, slot->value)) {
            return false;
        }
    }
    return true;
}

size_t hr_map_memory(const hr_map *map) {
    return map->capacity * sizeof *map->slots + map->key_bytes;
}

void hr_map_free(hr_map *map) {
    for (size_t i = 0; i < map->capacity; i++) {
        hr_free(map->slots[i].key);
    }
    hr_free(map->slots);
    *map = (hr_map){0};
}

uint32_t hr_map_get_name(const hr_map *map, const char *name) {
    return hr_map_get(map, name, strlen(name));
}

bool hr_map_put_name(hr_map *map, const char *name, uint32_t value) {
    return hr_map_put(map, name, strlen(name), value);
}
