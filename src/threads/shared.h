// Publishing rings to running threads. Each reader names the state that it holds in a hazard
// pointer of its own, and a replaced state is freed once no reader names it.
#ifndef HR_SHARED_H
#define HR_SHARED_H

#include "ring/preference.h"
#include "ring/transition.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { HR_CACHE_LINE = 128 }; // two lines on x86-64, whose prefetcher pairs them

typedef struct hr_published {
    hashring_transition transition;
    const hashring *in_use;
    struct hr_published *older; // among those that were replaced
} hr_published;

struct hashring_reader {
    alignas(HR_CACHE_LINE) _Atomic(const hr_published *) held;
    size_t depth;
    hashring_shared *shared;
    bool needs_fence;   // unless publishers can run it on the readers' behalf
    atomic_bool in_use; // a freed reader stays listed for reuse, so that freeing takes no lock
    hashring_reader *next;
    hashring_walk walk;
};

struct hashring_shared {
    alignas(HR_CACHE_LINE) _Atomic(hr_published *) current;
    alignas(HR_CACHE_LINE) pthread_mutex_t lock; // over everything below
    pthread_cond_t published;
    hashring_reader *readers;
    hr_published *replaced;
    bool fences_readers, owes_fence;
};

#endif
