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
#if defined(MADV_HUGEPAGE) && !defined(HASHRING_MALLOC)
    enum { HUGE_PAGE = 2 << 20 };
    if (bytes >= HUGE_PAGE) {
        void *memory = NULL;
        if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0) {
            return NULL;
        }
        madvise(memory, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE);
        return memory;
    }
#endif
    return hr_malloc(bytes);
}
