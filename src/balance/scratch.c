#include "balance/scratch.h"

#include <stdint.h>
#include <stdlib.h>

typedef union hr_scratch_block {
    union hr_scratch_block *older;
    max_align_t alignment;
} block;

void *hr_scratch_take(hr_scratch *scratch, size_t count, size_t size) {
    bool overflows = count > (SIZE_MAX - sizeof(block)) / size;
    block *taken = overflows ? NULL : calloc(1, sizeof(block) + count * size);
    if (!taken) {
        scratch->failed = true;
        return NULL;
    }
    taken->older = scratch->newest;
    scratch->newest = taken;
    return taken + 1;
}

void hr_scratch_free(hr_scratch *scratch) {
    while (scratch->newest) {
        block *older = scratch->newest->older;
        free(scratch->newest);
        scratch->newest = older;
    }
}
