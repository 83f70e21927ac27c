// Counters that threads share. Until a process starts a second thread they skip the atomic
// instructions, as glibc's mutex does; that makes them several times faster. Only glibc can tell.
#ifndef HR_COUNTER_H
#define HR_COUNTER_H

#include "platform/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HR_IS_SINGLE_THREADED __libc_single_threaded
#else
#define HR_IS_SINGLE_THREADED false
#endif

// Returns the new value.
HR_INLINE uint64_t hr_counter_add(_Atomic uint64_t *counter, int64_t amount) {
    if (!HR_IS_SINGLE_THREADED) {
        return atomic_fetch_add(counter, (uint64_t)amount) + (uint64_t)amount;
    }
    uint64_t sum = *counter + (uint64_t)amount;
    atomic_store_explicit(counter, sum, memory_order_relaxed);
    return sum;
}

// Adds one, unless the counter has moved from `seen`, which was just read from it.
HR_INLINE bool hr_counter_raise_from(_Atomic uint64_t *counter, uint64_t seen) {
    if (!HR_IS_SINGLE_THREADED) {
        return atomic_compare_exchange_weak(counter, &seen, seen + 1);
    }
    atomic_store_explicit(counter, seen + 1, memory_order_relaxed);
    return true;
}

#endif
