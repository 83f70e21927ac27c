#include "fleet/publish.h"

#include "ring/transition.h"

typedef struct {
    hr_pool *pool;
    const hashring *ring;
    hashring_publish_options options;
    hr_state *state;
    hashring *rings[2]; // the state's, where it uses them
} publication;

hashring_status hr_check_origins(const hashring *in_use, const hashring *ring, const char *origins,
                                 hashring_error *error) {
    hr_digest digests[2];
    if (!origins) {
        return HASHRING_OK;
    }
    HR_TRY(hr_digest_ring(in_use, &digests[0], error));
    HR_TRY(hr_digest_ring(ring, &digests[1], error));
    return strstr(origins, digests[0].text) || hr_equal(digests[0].text, digests[1].text)
               ? HASHRING_OK
               : hr_fail(error, HASHRING_STALE,
                         "the pool has changed since this ring was made from it, and publishing "
                         "would undo that; make your change again on the pool's ring");
}

static hashring_status readdress(hashring *other, const hashring *was, const hashring *now,
                                 hashring_error *error) {
    hashring_node *updates = HR_NEW(hashring_node, hashring_node_count(other));
    size_t count = 0;
    for (size_t i = 0; updates && i < hashring_node_count(other); i++) {
        const hashring_node *node = hashring_node_at(other, i);
        const hashring_node *old = hashring_find_node(was, node->name);
        const hashring_node *corrected = hashring_find_node(now, node->name);
        if (old && corrected && hr_equal(old->address, node->address)) {
            updates[count] = *node;
            updates[count++].address = corrected->address;
        }
    }
    hashring_status status =
        updates ? hashring_apply(
                      other, &(hashring_change){.update = updates, .update_count = count}, error)
                : hr_no_memory(error);
    free(updates);
    return status;
}

// Replaces the state's ring on one side with one that places keys alike, and gives the other
// side's nodes their new addresses too. Waits for nobody.
static hashring_status correct_addresses(hr_pool *pool, hr_state *state, size_t side,
                                         const hashring *ring, hashring_error *error) {
    hr_state next = *state;
    HR_TRY(hr_pool_store(pool, ring, &next.rings[side], error));
    if (hr_equal(next.rings[side].text, state->rings[side].text)) {
        return HASHRING_OK;
    }
    if (state->phase == HASHRING_HOLD) {
        return hr_fail(error, HASHRING_STALE,
                       "the pool is in a hold, when addresses cannot change; try again");
    }
    hashring *was = NULL;
    hashring *other = NULL;
    hashring_status status = hr_pool_load(pool, state->rings[side], &was, error);
    status = status ? status : hr_pool_load(pool, state->rings[!side], &other, error);
    status = status ? status : readdress(other, was, ring, error);
    status = status ? status : hr_pool_store(pool, other, &next.rings[!side], error);
    hashring_free(was);
    hashring_free(other);
    if (status == HASHRING_INVALID && !hr_uses_side(state, !side)) { // damaged, and not needed
        next.rings[!side] = next.rings[side];
        status = HASHRING_OK;
    }
    return status ? status : hr_pool_switch(pool, state, next, error);
}

static hashring_status load_rings(publication *it, hashring_error *error) {
    for (size_t side = 0; side < HR_COUNT(it->rings); side++) {
        hashring_free(it->rings[side]);
        it->rings[side] = NULL;
        HR_TRY(hr_uses_side(it->state, side)
                   ? hr_pool_load(it->pool, it->state->rings[side], &it->rings[side], error)
                   : HASHRING_OK);
    }
    return HASHRING_OK;
}

// Waits until every follower has the new ring, after which old nodes may be retired. A corrected
// address or a --cache switch waits for nobody, so the wait goes on with that state. Any other
// change has itself waited for every follower.
static hashring_status await_commit(hr_pool *pool, hr_state state, double timeout,
                                    hashring_error *error) {
    while (hr_is_settled(&state)) {
        hashring_status status = hr_pool_await(pool, &state, timeout, error);
        if (status != HASHRING_STALE) {
            return status;
        }
        HR_TRY(hr_pool_state(pool, &state, error));
    }
    return HASHRING_OK;
}

// From BOTH_OLD on. The data is streamed once every client writes to both rings.
static hashring_status stream_and_commit(publication *it, hashring_error *error) {
    hr_state *state = it->state;
    double timeout = it->options.timeout;
    if (state->phase == HASHRING_BOTH_OLD) {
        HR_TRY(load_rings(it, error));
        HR_TRY(hr_pool_await(it->pool, state, timeout, error));
        if (!it->options.stream(it->options.context, it->rings[HR_OLD_RING],
                                it->rings[HR_NEW_RING])) {
            return hr_fail(error, HASHRING_INVALID,
                           "the data was not streamed, so clients still read the old ring");
        }
        HR_TRY(hr_pool_advance(it->pool, state, hr_in_phase(*state, HASHRING_BOTH_NEW), timeout,
                               error));
    }
    if (state->phase == HASHRING_BOTH_NEW) {
        HR_TRY(hr_pool_advance(it->pool, state, hr_in_phase(*state, HASHRING_NEW), timeout, error));
    }
    return await_commit(it->pool, *state, timeout, error);
}

static bool places_alike(const hashring *a, const hashring *b) {
    return a && b && hashring_fingerprint(a) == hashring_fingerprint(b);
}

// An address that was corrected since the change began must not go back to what the file has.
static hashring_status resume(publication *it, hashring_error *error) {
    hr_digest digest;
    HR_TRY(hr_digest_ring(it->ring, &digest, error));
    if (!hr_equal(digest.text, it->state->rings[HR_NEW_RING].text)) {
        hr_warn(&it->pool->warner, "the change goes on with the pool's addresses; to use this "
                                   "ring's, publish it without the option `stream`");
    }
    return stream_and_commit(it, error);
}

// Only the change itself may go on, or an address be corrected.
static hashring_status publish_during_change(publication *it, const char *origins,
                                             hashring_error *error) {
    hr_state *state = it->state;
    bool is_streamed = hr_writes_both(state->phase);
    bool is_new = places_alike(it->ring, it->rings[HR_NEW_RING]);
    if (is_new && is_streamed && it->options.stream) {
        return resume(it, error);
    }
    uint64_t serial = state->serial;
    if (is_new != places_alike(it->ring, it->rings[HR_OLD_RING])) {
        size_t side = is_new ? HR_NEW_RING : HR_OLD_RING;
        HR_TRY(hr_check_origins(it->rings[side], it->ring, origins, error));
        HR_TRY(correct_addresses(it->pool, state, side, it->ring, error));
    }
    return state->serial != serial ? HASHRING_OK
                                   : hr_fail(error, HASHRING_EXISTS,
                                             "a change to pool \"%s\" is under way, in phase %s",
                                             it->pool->url.pool, hashring_phase_name(state->phase));
}

// If the damaged ring is the one being published, storing it again mends it. Otherwise only a cache
// can go on, since it does not need the ring that it had.
static hashring_status publish_over_damage(publication *it, hashring_error *error) {
    hr_digest digest;
    HR_TRY(hr_pool_store(it->pool, it->ring, &digest, error));
    hashring_status status = load_rings(it, error);
    if (status != HASHRING_INVALID || !it->options.cache || !hr_is_settled(it->state)) {
        return status;
    }
    hr_state next = hr_change_to(it->state, digest, HASHRING_NEW);
    next.rings[HR_OLD_RING] = digest;
    HR_TRY(hr_pool_switch(it->pool, it->state, next, error));
    return load_rings(it, error);
}

static hashring_status publish_change(publication *it, const char *origins, hashring_error *error) {
    hr_state *state = it->state;
    hashring_status status = load_rings(it, error);
    HR_TRY(status == HASHRING_INVALID ? publish_over_damage(it, error) : status);
    if (!hr_is_settled(state)) {
        return publish_during_change(it, origins, error);
    }
    size_t side = hr_side_in_use(state);
    HR_TRY(hr_check_origins(it->rings[side], it->ring, origins, error));
    if (places_alike(it->ring, it->rings[side])) {
        uint64_t serial = state->serial;
        HR_TRY(correct_addresses(it->pool, state, side, it->ring, error));
        if (it->options.stream && state->serial != serial) {
            hr_warn(&it->pool->warner, "every key stays on its nodes, so nothing is streamed; a "
                                       "server at a new address must have its node's data already");
        }
        return it->options.stream ? stream_and_commit(it, error) : HASHRING_OK;
    }
    if (!it->options.cache && !it->options.stream) {
        return hr_fail(error, HASHRING_INVALID,
                       "this ring places keys differently, so say how the data follows: give the "
                       "option `cache` if misses are harmless, or the option `stream` for a "
                       "replicated store, or use `hashring migrate` for Redis");
    }
    hr_digest digest;
    HR_TRY(hr_pool_store(it->pool, it->ring, &digest, error));
    if (it->options.cache) {
        return hr_pool_switch(it->pool, state, hr_change_to(state, digest, HASHRING_NEW), error);
    }
    HR_TRY(hr_pool_advance(it->pool, state, hr_change_to(state, digest, HASHRING_BOTH_OLD),
                           it->options.timeout, error));
    return stream_and_commit(it, error);
}

static hashring_status publish_first(publication *it, const hr_snapshot *snapshot,
                                     hashring_error *error) {
    hr_digest digest;
    HR_TRY(hr_pool_store(it->pool, it->ring, &digest, error));
    it->state->cluster = snapshot->cluster;
    return hr_pool_switch(it->pool, it->state, hr_change_to(it->state, digest, HASHRING_NEW),
                          error);
}

hashring_status hr_publish(hr_pool *pool, const hashring *ring,
                           const hashring_publish_options *options, const char *origins,
                           hr_state *state, hashring_error *error) {
    publication it = {pool, ring, *options, state, {0}};
    *state = (hr_state){0};
    HR_TRY(HR_CHECK_RESERVED(options, error));
    HR_TRY(hr_check_routable(ring, error));
    if (options->cache && options->stream) {
        return hr_fail(error, HASHRING_INVALID,
                       "give the option `cache` or the option `stream`, not both");
    }
    it.options.timeout = options->timeout > 0 ? options->timeout : 30;
    hr_snapshot snapshot;
    hashring_status status = hr_pool_read(pool, "", &snapshot, error);
    pool->patience = it.options.timeout; // from now on, as etcd is known to be there
    *state = snapshot.state;
    if (status == HASHRING_OK) {
        hashring_status fault = snapshot.fault.status;
        status = fault == HASHRING_NOT_FOUND ? publish_first(&it, &snapshot, error)
                 : fault                     ? hr_fail(error, fault, "%s", snapshot.fault.message)
                                             : publish_change(&it, origins, error);
    }
    hr_arena_free(&snapshot.arena);
    hashring_free(it.rings[HR_OLD_RING]);
    hashring_free(it.rings[HR_NEW_RING]);
    return status;
}

hashring_status hashring_publish(const char *url, const hashring *ring,
                                 const hashring_publish_options *options, hashring_error *error) {
    options = options ? options : &(hashring_publish_options){0};
    hr_digest origin;
    HR_TRY(options->replaces ? hr_digest_ring(options->replaces, &origin, error) : HASHRING_OK);
    hr_pool pool;
    hr_state state;
    hashring_status status = hr_pool_open(&pool, url, error);
    pool.warner = (hr_warner){options->warn, options->context};
    pool.is_cancelled = options->is_cancelled;
    status = status ? status
                    : hr_publish(&pool, ring, options, options->replaces ? origin.text : NULL,
                                 &state, error);
    hr_pool_close(&pool);
    return status;
}
