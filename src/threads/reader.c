// The reader's side, which takes no lock unless it has to wait out a hold.
#include "platform/clock.h"
#include "threads/shared.h"

hashring_reader *hashring_reader_new(hashring_shared *shared, hashring_error *error) {
    pthread_mutex_lock(&shared->lock);
    hashring_reader *reader = shared->readers;
    while (reader && atomic_load(&reader->in_use)) {
        reader = reader->next;
    }
    if (reader) {
        atomic_store(&reader->in_use, true);
    } else if ((reader = aligned_alloc(HR_CACHE_LINE, sizeof *reader)) != NULL) {
        *reader = (hashring_reader){.shared = shared,
                                    .needs_fence = !shared->fences_readers,
                                    .in_use = true,
                                    .next = shared->readers};
        shared->readers = reader;
    } else {
        (void)hr_no_memory(error);
    }
    pthread_mutex_unlock(&shared->lock);
    return reader;
}

HR_INLINE const hr_published *acquire(hashring_reader *reader) {
    const hr_published *state = atomic_load_explicit(&reader->held, memory_order_relaxed);
    if (HR_UNLIKELY(state)) {
        reader->depth++;
        return state;
    }
    // If it is still current after we have named it, any publisher that replaces it sees the name.
    _Atomic(hr_published *) *current = &reader->shared->current;
    for (;;) {
        const hr_published *named = atomic_load_explicit(current, memory_order_relaxed);
        if (HR_UNLIKELY(reader->needs_fence)) {
            atomic_exchange(&reader->held, named);
        } else {
            atomic_store_explicit(&reader->held, named, memory_order_release);
            atomic_signal_fence(memory_order_seq_cst);
        }
        state = atomic_load(current);
        if (!HR_UNLIKELY(state != named)) {
            return state;
        }
    }
}

const hashring *hashring_reader_acquire(hashring_reader *reader) {
    return acquire(reader)->in_use;
}

const hashring_transition *hashring_reader_acquire_transition(hashring_reader *reader) {
    return &acquire(reader)->transition;
}

void hashring_reader_release(hashring_reader *reader) {
    if (HR_UNLIKELY(reader->depth)) {
        reader->depth--;
    } else {
        atomic_store_explicit(&reader->held, NULL, memory_order_release);
    }
}

// False if the deadline comes first.
static bool wait_for_next(hashring_shared *shared, uint64_t generation, double deadline) {
    pthread_mutex_lock(&shared->lock);
    bool in_time = true;
    while (in_time && atomic_load(&shared->current)->transition.generation == generation) {
        in_time = hr_wait_until(&shared->published, &shared->lock, deadline);
    }
    pthread_mutex_unlock(&shared->lock);
    return in_time;
}

const hashring_transition *hashring_reader_route_keys(hashring_reader *reader,
                                                      const hashring_key *keys, size_t count,
                                                      double timeout, hashring_route routes[]) {
    for (double deadline = 0;;) {
        const hashring_transition *transition = &acquire(reader)->transition;
        bool waits = count == 0 && transition->phase == HASHRING_HOLD;
        for (size_t i = 0; i < count; i++) {
            hashring_get_route(transition, keys[i].data, keys[i].length, &routes[i]);
            waits |= routes[i].wait;
        }
        if (!waits) {
            return transition;
        }
        uint64_t generation = transition->generation;
        bool is_nested = reader->depth;
        hashring_reader_release(reader);
        deadline = deadline > 0 ? deadline : hr_now() + timeout;
        if (is_nested || !wait_for_next(reader->shared, generation, deadline)) {
            return NULL;
        }
    }
}

// Out of line, so that the settled phases save no registers for it.
HR_NOINLINE static const hashring_transition *
route_in_change(hashring_reader *reader, const void *key, size_t length, double timeout,
                hashring_route *route, const hashring_transition *transition) {
    hr_route_twice(transition, key, length, route);
    if (!route->wait) {
        return transition;
    }
    hashring_reader_release(reader);
    return hashring_reader_route_keys(reader, &(hashring_key){key, length}, 1, timeout, route);
}

const hashring_transition *hashring_reader_route(hashring_reader *reader, const void *key,
                                                 size_t length, double timeout,
                                                 hashring_route *route) {
    const hashring_transition *transition = &acquire(reader)->transition;
    if (HR_UNLIKELY(hr_uses_both(transition->phase))) {
        return route_in_change(reader, key, length, timeout, route, transition);
    }
    hr_route_once(transition, key, length, route);
    return transition;
}

hashring_walk *hashring_reader_walk(hashring_reader *reader, const hashring *ring) {
    return hr_walk_without_queues(&reader->walk, ring);
}

void hashring_reader_free(hashring_reader *reader) {
    if (reader) {
        reader->depth = 0;
        atomic_store(&reader->held, NULL);
        atomic_store(&reader->in_use, false);
    }
}
