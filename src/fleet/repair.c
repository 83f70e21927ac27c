// Getting a pool out of trouble.
#include "fleet/publish.h"
#include "platform/clock.h"

hashring_status hr_undo(hr_pool *pool, double timeout, hr_state *state, hashring_error *error) {
    HR_TRY(hr_pool_state(pool, state, error));
    pool->patience = timeout;
    while (state->phase != HASHRING_OLD) {
        HR_TRY(hr_pool_retreat(pool, state, timeout, error));
    }
    return HASHRING_OK;
}

hashring_status hr_forget(hr_pool *pool, const char *name, hashring_error *error) {
    hr_snapshot snapshot;
    hashring_status status = hr_pool_read(pool, "", &snapshot, error);
    bool is_known = false;
    for (size_t i = 0; i < snapshot.record_count; i++) {
        is_known |= hr_equal(snapshot.records[i].name, name);
    }
    hr_arena_free(&snapshot.arena);
    HR_TRY(status);
    if (!is_known) {
        return hr_fail(error, HASHRING_NOT_FOUND, "pool \"%s\" has no client named \"%.255s\"",
                       pool->url.pool, name);
    }
    json_t *request =
        json_pack("{s[oo]}", "success", hr_etcd_delete(hr_key_in(pool, "clients/%s/", name).text),
                  hr_etcd_delete(hr_key_in(pool, "clients/%s", name).text));
    return hr_pool_transact(pool, request, false, NULL, error);
}

static bool has_ring(hr_pool *pool, hr_digest digest, hashring_error *error) {
    hr_text text = {0};
    hashring_status status = hr_pool_fetch(pool, digest, &text, error);
    free(text.bytes);
    return status == HASHRING_OK;
}

static hashring_status republish(hr_pool *pool, const hr_snapshot *snapshot, hr_state *state,
                                 hashring_error *error) {
    *state = snapshot->state;
    for (size_t i = 0; i < snapshot->record_count; i++) {
        hr_state held;
        const char *text = snapshot->records[i].text;
        if (hr_parse_state(text, strlen(text), &held) && held.serial >= state->serial) {
            *state = held;
        }
    }
    if (!state->serial) {
        return hr_fail(error, HASHRING_NOT_FOUND,
                       "no client of pool \"%s\" has a state to repair it from; delete %s from "
                       "etcd, and publish a ring",
                       pool->url.pool, hr_key_in(pool, "%s", "").text);
    }
    for (size_t side = 0; side < HR_COUNT(state->rings); side++) {
        hashring_error fault;
        if (!has_ring(pool, state->rings[side], &fault)) {
            if (hr_uses_side(state, side) || fault.status == HASHRING_IO) {
                return hr_fail(error, fault.status, "%s", fault.message);
            }
            state->rings[side] = state->rings[!side];
        }
    }
    if (snapshot->fault.status == HASHRING_OK) {
        return HASHRING_OK;
    }
    state->phase = state->phase == HASHRING_HOLD ? HASHRING_COPY : state->phase;
    state->cluster = snapshot->cluster;
    state->went_forward = false;
    // A client may have adopted a state that it has yet to acknowledge.
    state->serial += 1000;
    return hr_pool_overwrite(pool, snapshot, state, error);
}

hashring_status hr_repair(hr_pool *pool, hr_state *state, hashring_error *error) {
    const double clients_report_within = 2.5; // seconds; each rewrites its record and its rings
    hr_snapshot snapshot;
    hr_sleep(clients_report_within);
    hashring_status status = hr_pool_read(pool, "", &snapshot, error);
    status = status ? status : republish(pool, &snapshot, state, error);
    hr_arena_free(&snapshot.arena);
    return status;
}
