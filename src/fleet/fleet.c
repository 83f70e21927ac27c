// The caller's handle on a follower. A forked child has neither its parent's thread nor a record,
// and the locks that it inherits may be taken. So it leaves all that alone and starts another
// follower.
#include "fleet/curl.h"
#include "fleet/follower.h"

struct hashring_fleet {
    hr_follower *follower;
    unsigned forks; // hr_forks when that was started
    const char *url;
    hashring_follow_options options;
    hr_arena arena;
};

struct hashring_fleet_reader {
    hashring_reader *reader;
    unsigned forks;
    hashring_fleet *fleet;
};

static hashring_status start(hashring_fleet *fleet, const char *url, hashring_error *error) {
    hashring_follow_options *options = &fleet->options;
    HR_TRY(HR_CHECK_RESERVED(options, error));
    HR_TRY(options->name ? hr_check_name(options->name, "name", error) : HASHRING_OK);
    if (options->name && strchr(options->name, '/')) {
        return hr_fail(error, HASHRING_INVALID,
                       "a client's name cannot have a slash, as \"%s\" does", options->name);
    }
    options->timeout = options->timeout > 0 ? options->timeout : 10;
    options->name = hr_arena_string(&fleet->arena, options->name);
    fleet->url = hr_arena_string(&fleet->arena, url);
    fleet->forks = hr_forks;
    HR_TRY(fleet->arena.failed ? hr_no_memory(error) : HASHRING_OK);
    HR_TRY(hr_follower_new(url, options, false, &fleet->follower, error));
    return hr_follower_await_start(fleet->follower, error);
}

hashring_fleet *hashring_follow(const char *url, const hashring_follow_options *options,
                                hashring_error *error) {
    hashring_fleet *fleet = calloc(1, sizeof *fleet);
    if (fleet && options) {
        fleet->options = *options;
    }
    if ((fleet ? start(fleet, url, error) : hr_no_memory(error)) != HASHRING_OK) {
        hashring_fleet_free(fleet);
        return NULL;
    }
    return fleet;
}

void hashring_fleet_free(hashring_fleet *fleet) {
    if (fleet) {
        if (fleet->follower && fleet->forks == hr_forks) {
            hr_follower_free(fleet->follower);
        }
        hr_arena_free(&fleet->arena);
        free(fleet);
    }
}

HR_NOINLINE static hashring_status attach(hashring_fleet_reader *reader, hashring_error *error) {
    hashring_fleet *fleet = reader->fleet;
    hashring_status status = HASHRING_OK;
    pthread_mutex_lock(&hr_restart_lock);
    if (fleet->forks != hr_forks) {
        status = hr_follower_new(fleet->url, &fleet->options, true, &fleet->follower, error);
        fleet->forks = status == HASHRING_OK ? hr_forks : fleet->forks;
    }
    pthread_mutex_unlock(&hr_restart_lock);
    HR_TRY(status);
    hashring_reader *own = hashring_reader_new(fleet->follower->shared, error);
    if (!own) {
        return HASHRING_NO_MEMORY;
    }
    *reader = (hashring_fleet_reader){own, hr_forks, fleet};
    return HASHRING_OK;
}

hashring_fleet_reader *hashring_fleet_reader_new(hashring_fleet *fleet, hashring_error *error) {
    hashring_fleet_reader *reader = calloc(1, sizeof *reader);
    if (reader) {
        reader->fleet = fleet;
    }
    if ((reader ? attach(reader, error) : hr_no_memory(error)) != HASHRING_OK) {
        free(reader);
        return NULL;
    }
    return reader;
}

const hashring_transition *hashring_fleet_route_keys(hashring_fleet_reader *reader,
                                                     const hashring_key *keys, size_t count,
                                                     double timeout, hashring_route routes[]) {
    return reader->forks == hr_forks || attach(reader, NULL) == HASHRING_OK
               ? hashring_reader_route_keys(reader->reader, keys, count, timeout, routes)
               : NULL;
}

HR_NOINLINE static const hashring_transition *route_after_fork(hashring_fleet_reader *reader,
                                                               const void *key, size_t length,
                                                               double timeout,
                                                               hashring_route *route) {
    return hashring_fleet_route_keys(reader, &(hashring_key){key, length}, 1, timeout, route);
}

const hashring_transition *hashring_fleet_route(hashring_fleet_reader *reader, const void *key,
                                                size_t length, double timeout,
                                                hashring_route *route) {
    return HR_UNLIKELY(reader->forks != hr_forks)
               ? route_after_fork(reader, key, length, timeout, route)
               : hashring_reader_route(reader->reader, key, length, timeout, route);
}

hashring_walk *hashring_fleet_walk(hashring_fleet_reader *reader, const hashring *ring) {
    return hashring_reader_walk(reader->reader, ring);
}

void hashring_fleet_release(hashring_fleet_reader *reader) {
    hashring_reader_release(reader->reader);
}

void hashring_fleet_reader_free(hashring_fleet_reader *reader) {
    if (reader) {
        hashring_reader_free(reader->reader);
        free(reader);
    }
}
