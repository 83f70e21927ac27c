// The transactions that change a pool's state.
#include "fleet/pool.h"
#include "platform/clock.h"

enum { USUAL_HOLD_MS = 1000 };

static json_t *is_state(const hr_pool *pool, const hr_state *state) {
    hr_pool_key key = hr_key_in(pool, "state");
    return state->serial ? hr_etcd_compare(key.text, "VALUE", "value", hr_etcd_text(state->text))
                         : hr_etcd_is_absent(key.text);
}

// An empty range fails every comparison of values, so having no clients is a case of its own.
static json_t *is_acknowledged(const hr_pool *pool, const hr_state *state, bool has_clients) {
    hr_pool_key key = hr_key_in(pool, "clients/");
    return has_clients ? hr_etcd_compare(key.text, "VALUE", "value", hr_etcd_text(state->text))
                       : hr_etcd_is_absent(key.text);
}

static bool found_state(const json_t *reply, const hr_state *state) {
    hr_text text = {0};
    hr_etcd_decode(json_array_get(hr_etcd_found(reply, 0), 0), "value", &text);
    bool is_same = hr_equal(text.bytes, state->text);
    free(text.bytes);
    return is_same;
}

hashring_status hr_changed_meanwhile(const hr_pool *pool, hashring_error *error) {
    return hr_fail(error, HASHRING_STALE, "someone else changed pool \"%s\" meanwhile",
                   pool->url.pool);
}

static hashring_status name_laggards(hr_pool *pool, const hr_state *state, hashring_error *error) {
    hr_snapshot snapshot;
    hr_name_list names = {0};
    hashring_status status = hr_pool_read(pool, "", &snapshot, error);
    const char *last = NULL;
    for (const hr_record *each = snapshot.records;
         each && each < snapshot.records + snapshot.record_count; each++) {
        if (!hr_equal(each->text, state->text) && !hr_equal(each->name, last)) {
            hr_list_name(&names, last = each->name);
        }
    }
    hr_arena_free(&snapshot.arena);
    HR_TRY(status);
    return names.count ? hr_fail(error, HASHRING_LIMIT, "phase %s is not yet acknowledged by %s",
                                 hashring_phase_name(state->phase), names.text)
                       : HASHRING_OK;
}

// Polls with a transaction that only reads, which costs etcd no write to its log.
static hashring_status await(hr_pool *pool, const hr_state *state, double deadline,
                             bool *has_clients, hashring_error *error) {
    const double quiet_seconds = 2;
    double began = hr_now();
    for (bool has_warned = false;; hr_sleep(HR_MIN(0.0005 + (hr_now() - began) / 20, 0.05))) {
        json_t *one = hr_etcd_range(hr_key_in(pool, "clients/").text);
        json_object_set_new(one, "limit", json_integer(1));
        json_t *request =
            json_pack("{s[oo] s[o{so}]}", "compare", is_state(pool, state),
                      is_acknowledged(pool, state, true), "failure",
                      hr_etcd_get(hr_key_in(pool, "state").text), "request_range", one);
        json_t *reply;
        HR_TRY(hr_pool_transact(pool, request, false, &reply, error));
        bool are_current = json_is_true(json_object_get(reply, "succeeded"));
        bool is_same = are_current || found_state(reply, state);
        *has_clients = are_current || hr_etcd_found(reply, 1);
        json_decref(reply);
        if (!is_same || are_current || !*has_clients) {
            return is_same ? HASHRING_OK : hr_changed_meanwhile(pool, error);
        }
        hashring_error lagging;
        if (hr_now() >= deadline ||
            (pool->is_cancelled && pool->is_cancelled(pool->warner.context))) {
            HR_TRY(name_laggards(pool, state, error));
        } else if (!has_warned && hr_now() > began + quiet_seconds &&
                   name_laggards(pool, state, &lagging) != HASHRING_OK) {
            hr_warn(&pool->warner, "%s", lagging.message);
            has_warned = true;
        }
    }
}

hashring_status hr_pool_await(hr_pool *pool, const hr_state *state, double timeout,
                              hashring_error *error) {
    bool has_clients;
    return await(pool, state, hr_now() + timeout, &has_clients, error);
}

static json_t *delete_between(hr_pool_key first, hr_pool_key end) {
    return json_pack("{s{so so}}", "request_delete_range", "key", hr_etcd_text(first.text),
                     "range_end", hr_etcd_text(end.text));
}

// Deletes every ring that the new state does not name. Whoever stored such a ring read an earlier
// state, and so can no longer publish it.
static json_t *put_and_delete_other_rings(const hr_pool *pool, const hr_state *next, json_t *put) {
    bool is_rising = strcmp(next->rings[0].text, next->rings[1].text) < 0;
    const char *low = next->rings[!is_rising].text;
    const char *high = next->rings[is_rising].text;
    // A slash is followed by 0 in ASCII. The range between the two is empty if they are the same.
    return json_pack("[oooo]", put,
                     delete_between(hr_key_in(pool, "rings/"), hr_key_in(pool, "rings/%s/", low)),
                     delete_between(hr_key_in(pool, "rings/%s0", low),
                                    hr_key_in(pool, "rings/%s%s", high,
                                              is_rising || !hr_equal(low, high) ? "/" : "0")),
                     delete_between(hr_key_in(pool, "rings/%s0", high), hr_key_in(pool, "rings0")));
}

// Takes over `conditions`. Gives HASHRING_EXISTS if they failed although the state is still
// `*state`.
static hashring_status write_state(hr_pool *pool, json_t *conditions, hr_state *state,
                                   hr_state next, hashring_error *error) {
    hr_pool_key key = hr_key_in(pool, "state");
    next.serial = state->serial + 1;
    next.random = hr_random();
    hr_format_state(&next);
    json_t *put = hr_etcd_put(key.text, next.text, strlen(next.text));
    bool has_same_rings = hr_equal(next.rings[0].text, state->rings[0].text) &&
                          hr_equal(next.rings[1].text, state->rings[1].text);
    json_t *request = json_pack("{so so s[o]}", "compare", conditions, "success",
                                has_same_rings ? json_pack("[o]", put)
                                               : put_and_delete_other_rings(pool, &next, put),
                                "failure", hr_etcd_get(key.text));
    json_t *reply;
    HR_TRY(hr_pool_transact(pool, request, false, &reply, error));
    // It finds its own state if an earlier try succeeded and the reply was lost.
    bool is_written =
        json_is_true(json_object_get(reply, "succeeded")) || found_state(reply, &next);
    bool is_unchanged = !is_written && found_state(reply, state);
    json_decref(reply);
    if (!is_written) {
        (void)hr_changed_meanwhile(pool, error);
        return is_unchanged ? HASHRING_EXISTS : HASHRING_STALE;
    }
    *state = next;
    if (pool->on_step) {
        pool->on_step(pool->warner.context, state);
    }
    return HASHRING_OK;
}

// A client may join or leave between the last poll and the write.
static hashring_status write_when_acknowledged(hr_pool *pool, hr_state *state, hr_state next,
                                               double timeout, hashring_error *error) {
    double deadline = hr_now() + timeout;
    hashring_status status = HASHRING_EXISTS;
    while (status == HASHRING_EXISTS) {
        bool has_clients;
        HR_TRY(await(pool, state, deadline, &has_clients, error));
        status = write_state(
            pool,
            json_pack("[oo]", is_state(pool, state), is_acknowledged(pool, state, has_clients)),
            state, next, error);
    }
    return status;
}

hashring_status hr_pool_advance(hr_pool *pool, hr_state *state, hr_state next, double timeout,
                                hashring_error *error) {
    next.went_forward = true;
    return write_when_acknowledged(pool, state, next, timeout, error);
}

static hashring_status write_now(hr_pool *pool, json_t *condition, hr_state *state, hr_state next,
                                 hashring_error *error) {
    hashring_status status = write_state(pool, json_pack("[o]", condition), state, next, error);
    return status == HASHRING_EXISTS ? HASHRING_STALE : status;
}

hashring_status hr_pool_switch(hr_pool *pool, hr_state *state, hr_state next,
                               hashring_error *error) {
    return write_now(pool, is_state(pool, state), state, next, error);
}

hashring_status hr_pool_retreat(hr_pool *pool, hr_state *state, double timeout,
                                hashring_error *error) {
    if (hr_is_settled(state)) {
        return hr_fail(error, HASHRING_INVALID, "no change is under way in pool \"%s\"%s",
                       pool->url.pool,
                       state->phase == HASHRING_NEW
                           ? "; to reverse one that is committed, publish the old ring"
                           : "");
    }
    hr_state next = hr_in_phase(*state, state->phase == HASHRING_HOLD       ? HASHRING_COPY
                                        : state->phase == HASHRING_BOTH_NEW ? HASHRING_BOTH_OLD
                                                                            : HASHRING_OLD);
    next.went_forward = false;
    return state->went_forward ? hr_pool_switch(pool, state, next, error)
                               : write_when_acknowledged(pool, state, next, timeout, error);
}

hashring_status hr_pool_overwrite(hr_pool *pool, const hr_snapshot *snapshot, hr_state *next,
                                  hashring_error *error) {
    json_t *is_unchanged = hr_etcd_compare(hr_key_in(pool, "state").text, "MOD", "mod_revision",
                                           json_integer((json_int_t)snapshot->revision));
    return write_now(pool, is_unchanged, next, *next, error);
}

hr_state hr_change_to(const hr_state *state, hr_digest ring, hashring_phase phase) {
    hr_state next = {.phase = phase,
                     .rings = {state->serial ? state->rings[hr_side_in_use(state)] : ring, ring},
                     .hold_ms = USUAL_HOLD_MS,
                     .cluster = state->cluster};
    snprintf(next.attempt, sizeof next.attempt, "%016llx", (unsigned long long)hr_random());
    return next;
}
