// Allocation helpers: arrays, and arenas that are freed at once.
#ifndef HR_MEMORY_H
#define HR_MEMORY_H

#include "platform/allocator.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zeroed. NULL only when memory runs out, even for a count of 0.
void *hr_zeroed(size_t count, size_t size);
#define HR_NEW(type, count) ((type *)hr_zeroed(count, sizeof(type)))

// Makes room for `needed` items in the malloc'd array whose pointer is at `array`, by doubling.
bool hr_reserve(void *array, size_t *capacity, size_t needed, size_t size);
#define HR_RESERVE(array, capacity, needed)                                                        \
    hr_reserve(&(array), &(capacity), needed, sizeof(*(array)))

// A copy in hr_table_memory. NULL stays NULL. Clears `*copied` when memory runs out.
void *hr_duplicate(const void *array, size_t count, size_t size, bool *copied);

typedef struct hr_chunk hr_chunk;

// Zero-initialise to use. After a failure `failed` stays set, so a run of copies needs one check.
typedef struct {
    hr_chunk *newest;
    size_t bytes;
    uint32_t room; // left in the newest chunk
    bool failed;
} hr_arena;

// Zeroed.
void *hr_arena_alloc(hr_arena *arena, size_t count, size_t size);
#define HR_ARENA_NEW(arena, type, count) ((type *)hr_arena_alloc(arena, count, sizeof(type)))
// Adds a NUL.
char *hr_arena_bytes(hr_arena *arena, const void *bytes, size_t length);
// NULL stays NULL.
char *hr_arena_string(hr_arena *arena, const char *string);
void hr_arena_free(hr_arena *arena);

#endif
