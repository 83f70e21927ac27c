#include "base/memory.h"

#include "platform/compiler.h"

enum { LARGEST_CHUNK = 1 << 20, ALIGNMENT = 8 };

void *hr_zeroed(size_t count, size_t size) {
    return hr_calloc(count ? count : 1, size);
}

bool hr_reserve(void *array, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity) {
        return true;
    }
    size_t grown = HR_MAX(needed, *capacity * 2);
    size_t bytes;
    void *items;
    memcpy(&items, array, sizeof items);
    if (__builtin_mul_overflow(grown, size, &bytes) || !(items = hr_realloc(items, bytes))) {
        return false;
    }
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return true;
}

struct hr_chunk {
    hr_chunk *older;
    unsigned char bytes[];
};

void *hr_arena_alloc(hr_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t room = arena->room;
    if (bytes > room || !arena->newest) {
        // Chunks start small, because every node has an arena of its own.
        room = HR_MAX(bytes, HR_MIN(arena->bytes, LARGEST_CHUNK));
        hr_chunk *chunk = hr_calloc(1, sizeof *chunk + room);
        if (!chunk) {
            arena->failed = true;
            return NULL;
        }
        chunk->older = arena->newest;
        arena->newest = chunk;
        arena->bytes += sizeof *chunk + room;
    }
    arena->room = (uint32_t)(room - bytes);
    return arena->newest->bytes + arena->room;
}

char *hr_arena_bytes(hr_arena *arena, const void *bytes, size_t length) {
    char *copy = hr_arena_alloc(arena, length + 1, 1);
    if (copy && length) {
        memcpy(copy, bytes, length);
    }
    return copy;
}

char *hr_arena_string(hr_arena *arena, const char *string) {
    return string ? hr_arena_bytes(arena, string, strlen(string)) : NULL;
}

void hr_arena_free(hr_arena *arena) {
    while (arena->newest) {
        hr_chunk *older = arena->newest->older;
        hr_free(arena->newest);
        arena->newest = older;
    }
    *arena = (hr_arena){0};
}

void *hr_duplicate(const void *array, size_t count, size_t size, bool *copied) {
    void *copy = array ? hr_table_memory(count, size) : NULL;
    if (copy) {
        memcpy(copy, array, count * size);
    } else if (array) {
        *copied = false;
    }
    return copy;
}
