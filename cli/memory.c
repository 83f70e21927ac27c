// Allocation that ends the command instead of failing.
#include "base/memory.h"
#include "cli.h"

static void **kept;
static size_t kept_count, kept_capacity;

static void *checked(void *memory) {
    if (!memory) {
        cli_fail("out of memory");
    }
    return memory;
}

void *cli_allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *cli_resize(void *memory, size_t count, size_t size) {
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count ? count : 1, size, &bytes);
    return checked(overflows ? NULL : realloc(memory, bytes));
}

void *cli_keep(size_t count, size_t size) {
    if (!HR_RESERVE(kept, kept_capacity, kept_count + 1)) {
        cli_fail("out of memory");
    }
    return kept[kept_count++] = cli_allocate(count, size);
}

char *cli_keep_string(const char *text, size_t length) {
    return memcpy(cli_keep(length + 1, 1), text, length);
}

void cli_free_kept(void) {
    while (kept_count) {
        free(kept[--kept_count]);
    }
    free(kept);
    kept = NULL;
    kept_capacity = 0;
}
