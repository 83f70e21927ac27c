// A memory fence that one thread runs on behalf of all the others, so that they need none. It suits
// a fence between very frequent readers and a rare writer. Only Linux has it.
#ifndef HR_FENCE_H
#define HR_FENCE_H

#include <stdbool.h>

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>

// From linux/membarrier.h, which musl does not bring.
enum { HR_MEMBARRIER_RUN = 1 << 3, HR_MEMBARRIER_REGISTER = 1 << 4 };

static inline bool hr_can_fence_others(void) {
    return syscall(SYS_membarrier, HR_MEMBARRIER_REGISTER, 0, 0) == 0;
}

static inline bool hr_fence_others(void) {
    return syscall(SYS_membarrier, HR_MEMBARRIER_RUN, 0, 0) == 0;
}
#else
#define hr_can_fence_others() false
#define hr_fence_others() false
#endif

#endif
