// The publisher's side.
#include "threads/shared.h"

#include "platform/fence.h"

static hashring_status check_given(hashring **ring, hashring_error *error) {
    return ring && *ring ? HASHRING_OK : hr_fail(error, HASHRING_INVALID, "the ring is NULL");
}

static void let_go(const hashring *ring) {
    hashring *own = (hashring *)ring;
    if (--own->published_in == 0) {
        hashring_free(own);
    }
}

static void free_state(hr_published *state) {
    let_go(state->transition.before);
    let_go(state->transition.after);
    free(state);
}

static hr_published *new_state(hashring_shared *shared, hashring_transition transition) {
    hr_published *state = malloc(sizeof *state);
    if (state) {
        *state = (hr_published){.transition = transition, .in_use = hr_ring_in_use(&transition)};
        hashring *rings[] = {(hashring *)transition.before, (hashring *)transition.after};
        for (size_t i = 0; i < HR_COUNT(rings); i++) {
            if (rings[i]->published_in++ == 0) {
                rings[i]->published_as = (struct hr_version){shared, 2 * transition.generation + i};
            }
        }
    }
    return state;
}

hashring_shared *hashring_shared_new(hashring **ring, hashring_error *error) {
    if (check_given(ring, error) != HASHRING_OK) {
        return NULL;
    }
    hashring_shared *shared = aligned_alloc(HR_CACHE_LINE, sizeof *shared);
    hashring_transition first = {.before = *ring, .after = *ring, .phase = HASHRING_NEW};
    hr_published *state = shared ? new_state(shared, first) : NULL;
    if (!state) {
        free(shared);
        (void)hr_no_memory(error);
        return NULL;
    }
    *shared = (hashring_shared){.current = state,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .published = PTHREAD_COND_INITIALIZER,
                                .fences_readers = hr_can_fence_others()};
    *ring = NULL;
    return shared;
}

static bool is_held(const hashring_shared *shared, const hr_published *state) {
    for (hashring_reader *reader = shared->readers; reader; reader = reader->next) {
        if (atomic_load(&reader->held) == state) {
            return true;
        }
    }
    return false;
}

// Until the fence has run, a reader may hold a state and its hazard pointer not show it.
static size_t free_unheld(hashring_shared *shared) {
    shared->owes_fence = shared->owes_fence && shared->readers && !hr_fence_others();
    size_t kept = 0;
    for (hr_published **link = &shared->replaced, *state; (state = *link) != NULL;) {
        if (shared->owes_fence || is_held(shared, state)) {
            link = &state->older;
            kept++;
        } else {
            *link = state->older;
            free_state(state);
        }
    }
    return kept;
}

static hashring_status check_newcomer(const hashring_shared *shared, const hashring *ring,
                                      hashring_error *error) {
    if (ring->published_in) {
        return hr_fail(error, HASHRING_INVALID, "that ring is already published; publish a clone");
    }
    struct hr_version origin = ring->cloned_from;
    if (origin.shared == shared &&
        origin.number != atomic_load(&shared->current)->in_use->published_as.number) {
        return hr_fail(error, HASHRING_STALE,
                       "another ring was published since this one was cloned; clone again, and "
                       "repeat the change");
    }
    return HASHRING_OK;
}

// NULL keeps a ring.
static hashring_status replace(hashring_shared *shared, hashring *before, hashring *after,
                               hashring_phase phase, hashring_error *error) {
    hr_published *current = atomic_load(&shared->current);
    HR_TRY(before ? check_newcomer(shared, before, error) : HASHRING_OK);
    HR_TRY(after ? check_newcomer(shared, after, error) : HASHRING_OK);
    hashring_transition next = {.before = before ? before : current->transition.before,
                                .after = after ? after : current->transition.after,
                                .phase = phase,
                                .generation = current->transition.generation + 1};
    next.before = phase == HASHRING_NEW ? next.after : next.before;
    hr_published *state = new_state(shared, next);
    if (!state) {
        return hr_no_memory(error);
    }
    if (before && before != next.before) {
        hashring_free(before);
    }
    atomic_store(&shared->current, state);
    current->older = shared->replaced;
    shared->replaced = current;
    shared->owes_fence = shared->fences_readers;
    pthread_cond_broadcast(&shared->published);
    free_unheld(shared);
    return HASHRING_OK;
}

static hashring_status publish(hashring_shared *shared, hashring **before, hashring **after,
                               hashring_phase phase, hashring_error *error) {
    pthread_mutex_lock(&shared->lock);
    hashring_status status = replace(shared, *before, *after, phase, error);
    pthread_mutex_unlock(&shared->lock);
    if (status == HASHRING_OK) {
        *before = *after = NULL;
    }
    return status;
}

hashring_status hashring_shared_publish(hashring_shared *shared, hashring **ring,
                                        hashring_error *error) {
    HR_TRY(check_given(ring, error));
    return publish(shared, &(hashring *){NULL}, ring, HASHRING_NEW, error);
}

hashring_status hashring_shared_publish_transition(hashring_shared *shared, hashring **before,
                                                   hashring **after, hashring_phase phase,
                                                   hashring_error *error) {
    hashring *none = NULL;
    hashring **given[] = {before ? before : &none, after ? after : &none};
    if (!hashring_phase_name(phase)) {
        return hr_fail(error, HASHRING_INVALID, "%d is not a phase", (int)phase);
    }
    for (size_t i = 0; i < HR_COUNT(given); i++) {
        HR_TRY(*given[i] ? hr_check_routable(*given[i], error) : HASHRING_OK);
    }
    return publish(shared, given[0], given[1], phase, error);
}

hashring *hashring_shared_clone(hashring_shared *shared, hashring_error *error) {
    pthread_mutex_lock(&shared->lock);
    hashring *copy = hashring_clone(atomic_load(&shared->current)->in_use, error);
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
    free_state(atomic_load(&shared->current));
    pthread_cond_destroy(&shared->published);
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}
