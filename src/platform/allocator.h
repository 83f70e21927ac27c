// Where the core gets its memory. To replace the allocator, define all four of HASHRING_MALLOC,
// HASHRING_CALLOC, HASHRING_REALLOC and HASHRING_FREE when compiling the core on its own.
#ifndef HR_ALLOCATOR_H
#define HR_ALLOCATOR_H

#include <stdlib.h>

#ifdef HASHRING_MALLOC
#define hr_malloc HASHRING_MALLOC
#define hr_calloc HASHRING_CALLOC
#define hr_realloc HASHRING_REALLOC
#define hr_free HASHRING_FREE
#else
#define hr_malloc malloc
#define hr_calloc calloc
#define hr_realloc realloc
#define hr_free free
#endif

// Not zeroed, and on huge pages when large, which spares lookups most of their TLB misses.
void *hr_table_memory(size_t count, size_t size);

#endif
