#include "platform/allocator.h"

#include "platform/compiler.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

void *hr_table_memory(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(HR_MAX(count, 1), size, &bytes)) {
        return NULL;
    }
    char *memory = hr_malloc(bytes);
#if defined(MADV_HUGEPAGE) && !defined(HASHRING_MALLOC)
    enum { HUGE_PAGE = 2 << 20 };
    size_t before = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && bytes >= before + HUGE_PAGE) {
        madvise(memory + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#endif
    return memory;
}
