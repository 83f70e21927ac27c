// Working memory that is checked once per group of arrays and freed all together.
#ifndef HR_BALANCE_SCRATCH_H
#define HR_BALANCE_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    union hr_scratch_block *newest;
    bool failed; // some request was refused
} hr_scratch;

// Zeroed room for `count` items, which may be none. NULL, and `failed` set, when memory runs out.
void *hr_scratch_take(hr_scratch *scratch, size_t count, size_t size);
void hr_scratch_free(hr_scratch *scratch);

#endif
