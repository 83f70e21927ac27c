// Publishing rings to running threads. Each reader names the ring that it holds in a hazard pointer
// of its own, and a replaced ring is freed once no reader names it.
#include "ring/ring.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { CACHE_LINE = 128 }; // two lines on x86-64, whose prefetcher pairs them

struct hashring_reader {
    alignas(CACHE_LINE) _Atomic(const hashring *) held;
    size_t depth;
    hashring_shared *shared;
    atomic_bool in_use; // a freed reader stays listed for reuse, so that freeing takes no lock
    hashring_reader *next;
};

struct hashring_shared {
    alignas(CACHE_LINE) _Atomic(hashring *) current;
    alignas(CACHE_LINE) pthread_mutex_t lock; // over everything below
    hashring_reader *readers;
    hashring **retired;
    size_t retired_count, retired_capacity;
};

static hashring_status check_given(hashring **ring, hashring_error *error) {
    return ring && *ring ? HASHRING_OK : hr_fail(error, HASHRING_INVALID, "the ring is NULL");
}

hashring_shared *hashring_shared_new(hashring **ring, hashring_error *error) {
    if (check_given(ring, error) != HASHRING_OK) {
        return NULL;
    }
    hashring_shared *shared = aligned_alloc(CACHE_LINE, sizeof *shared);
    if (!shared) {
        (void)hr_no_memory(error);
        return NULL;
    }
    *shared = (hashring_shared){.current = *ring, .lock = PTHREAD_MUTEX_INITIALIZER};
    (*ring)->published_as = (struct hr_version){shared, 0};
    *ring = NULL;
    return shared;
}

static bool is_held(const hashring_shared *shared, const hashring *ring) {
    for (hashring_reader *reader = shared->readers; reader; reader = reader->next) {
        if (atomic_load(&reader->held) == ring) {
            return true;
        }
    }
    return false;
}

static size_t free_unheld(hashring_shared *shared) {
    size_t kept = 0;
    for (size_t i = 0; i < shared->retired_count; i++) {
        if (is_held(shared, shared->retired[i])) {
            shared->retired[kept++] = shared->retired[i];
        } else {
            hashring_free(shared->retired[i]);
        }
    }
    return shared->retired_count = kept;
}

static hashring_status replace(hashring_shared *shared, hashring **ring, hashring_error *error) {
    bool known = *ring == atomic_load(&shared->current);
    for (size_t i = 0; i < shared->retired_count; i++) {
        known = known || *ring == shared->retired[i];
    }
    if (known) {
        return hr_fail(error, HASHRING_INVALID, "that ring is already published; publish a clone");
    }
    struct hr_version current = atomic_load(&shared->current)->published_as;
    struct hr_version origin = (*ring)->cloned_from;
    if (origin.shared == shared && origin.number != current.number) {
        return hr_fail(error, HASHRING_STALE,
                       "another ring was published since this one was cloned; clone again, and "
                       "repeat the change");
    }
    if (!hr_reserve(&shared->retired, &shared->retired_capacity, shared->retired_count + 1,
                    sizeof(hashring *))) {
        return hr_no_memory(error);
    }
    (*ring)->published_as = (struct hr_version){shared, current.number + 1};
    shared->retired[shared->retired_count++] = atomic_exchange(&shared->current, *ring);
    *ring = NULL;
    free_unheld(shared);
    return HASHRING_OK;
}

hashring_status hashring_shared_publish(hashring_shared *shared, hashring **ring,
                                        hashring_error *error) {
    HR_TRY(check_given(ring, error));
    pthread_mutex_lock(&shared->lock);
    hashring_status status = replace(shared, ring, error);
    pthread_mutex_unlock(&shared->lock);
    return status;
}

hashring *hashring_shared_clone(hashring_shared *shared, hashring_error *error) {
    pthread_mutex_lock(&shared->lock);
    hashring *copy = hashring_clone(atomic_load(&shared->current), error);
    pthread_mutex_unlock(&shared->lock);
    return copy;
}

size_t hashring_shared_collect(hashring_shared *shared) {
    pthread_mutex_lock(&shared->lock);
    size_t held = free_unheld(shared);
    pthread_mutex_unlock(&shared->lock);
    return held;
}

void hashring_shared_free(hashring_shared *shared) {
    if (!shared) {
        return;
    }
    while (shared->readers) {
        hashring_reader *reader = shared->readers;
        shared->readers = reader->next;
        free(reader);
    }
    free_unheld(shared);
    free(shared->retired);
    hashring_free(atomic_load(&shared->current));
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}

hashring_reader *hashring_reader_new(hashring_shared *shared, hashring_error *error) {
    pthread_mutex_lock(&shared->lock);
    hashring_reader *reader = shared->readers;
    while (reader && atomic_load(&reader->in_use)) {
        reader = reader->next;
    }
    if (reader) {
        atomic_store(&reader->in_use, true);
    } else if ((reader = aligned_alloc(CACHE_LINE, sizeof *reader)) != NULL) {
        *reader = (hashring_reader){.shared = shared, .in_use = true, .next = shared->readers};
        shared->readers = reader;
    } else {
        (void)hr_no_memory(error);
    }
    pthread_mutex_unlock(&shared->lock);
    return reader;
}

const hashring *hashring_reader_acquire(hashring_reader *reader) {
    const hashring *ring = atomic_load_explicit(&reader->held, memory_order_relaxed);
    if (HR_UNLIKELY(ring)) {
        reader->depth++;
        return ring;
    }
    // If it is still current after we have named it, any publisher that replaces it sees the name.
    _Atomic(hashring *) *current = &reader->shared->current;
    for (;;) {
        const hashring *named = atomic_load_explicit(current, memory_order_relaxed);
        atomic_exchange(&reader->held, named);
        ring = atomic_load(current);
        if (!HR_UNLIKELY(ring != named)) {
            return ring;
        }
    }
}

void hashring_reader_release(hashring_reader *reader) {
    if (HR_UNLIKELY(reader->depth)) {
        reader->depth--;
    } else {
        atomic_store_explicit(&reader->held, NULL, memory_order_release);
    }
}

void hashring_reader_free(hashring_reader *reader) {
    if (reader) {
        reader->depth = 0;
        atomic_store(&reader->held, NULL);
        atomic_store(&reader->in_use, false);
    }
}
