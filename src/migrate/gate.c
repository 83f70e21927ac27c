#include "migrate/gate.h"

#include "migrate/pool.h"

static const double prompt_seconds = 1; // long enough for a live follower to acknowledge

static migrate_gate *gate_of(const pool *all) {
    return all->options->gate;
}

static bool fail(pool *all, const hashring_error *error) {
    if (!is_running(all->log)) { // an interruption also ends a wait for the clients
        return false;
    }
    return error->status == HASHRING_LIMIT
               ? log_refusal(all->log, CAUSE_LAGGING, "%s", error->message)
               : log_failure(all->log,
                             error->status == HASHRING_STALE ? CAUSE_POOL_CHANGED : CAUSE_ETCD,
                             "%s", error->message);
}

static bool is_ours(const pool *all) {
    return hr_equal(gate_of(all)->state.attempt, all->attempt.name);
}

static bool has_rings(const hr_state *state, const hr_digest rings[2]) {
    return hr_equal(state->rings[OLD].text, rings[OLD].text) &&
           hr_equal(state->rings[NEW].text, rings[NEW].text);
}

migrate_client_ring gate_ring(const pool *all) {
    const migrate_gate *gate = gate_of(all);
    const char *in_use = gate->state.rings[hr_side_in_use(&gate->state)].text;
    return hr_equal(in_use, gate->digests[NEW].text)   ? RING_NEW
           : hr_equal(in_use, gate->digests[OLD].text) ? RING_OLD
                                                       : RING_IN_DOUBT;
}

// Fails if the pool has gone on to other rings, or corrected an address, since the run loaded its
// own.
static hashring_status read_again(pool *all, hashring_error *error) {
    migrate_gate *gate = gate_of(all);
    hr_state now;
    HR_TRY(hr_pool_state(&gate->etcd, &now, error));
    if (!has_rings(&now, gate->digests) && !has_rings(&now, gate->state.rings)) {
        return hr_fail(error, HASHRING_STALE, "someone else changed the rings of pool \"%s\"",
                       gate->etcd.url.pool);
    }
    gate->state = now;
    return HASHRING_OK;
}

migrate_client_ring gate_read(pool *all) {
    hashring_error error;
    return read_again(all, &error) == HASHRING_OK || fail(all, &error) ? gate_ring(all)
                                                                       : RING_IN_DOUBT;
}

static void warn_of_laggards(pool *all, const char *consequence) {
    migrate_gate *gate = gate_of(all);
    hashring_error error;
    if (hr_pool_await(&gate->etcd, &gate->state, prompt_seconds, &error) == HASHRING_LIMIT) {
        log_warning(all->log, "%s; %s", error.message, consequence);
    }
}

bool gate_has_followers(pool *all) {
    hr_snapshot snapshot;
    hashring_error error;
    bool was_read = hr_pool_read(&gate_of(all)->etcd, "", &snapshot, &error) == HASHRING_OK ||
                    fail(all, &error);
    hr_arena_free(&snapshot.arena);
    if (was_read && all->options->mode != MODE_APPLY) {
        warn_of_laggards(all, "a migration waits for every client");
    }
    return !was_read || snapshot.record_count;
}

// Ends the attempt's hold, if there is one. A commit may still be on its way to etcd. Only one of
// the two can succeed, and the state then tells which.
static hashring_status call_off(pool *all, const char *attempt_name, hashring_error *error) {
    migrate_gate *gate = gate_of(all);
    for (;;) {
        HR_TRY(read_again(all, error));
        if (gate->state.phase != HASHRING_HOLD || !hr_equal(gate->state.attempt, attempt_name)) {
            return HASHRING_OK;
        }
        hashring_status status = hr_pool_retreat(&gate->etcd, &gate->state, 0, error);
        if (status != HASHRING_STALE) {
            return status;
        }
    }
}

static hashring_status publish_claim(pool *all, hashring_error *error) {
    migrate_gate *gate = gate_of(all);
    hr_state next = gate->state;
    bool applies = all->options->mode == MODE_APPLY && !all->attempt.is_assumed;
    if (applies) {
        HR_TRY(hr_pool_store(&gate->etcd, all->options->rings[NEW], &gate->digests[NEW], error));
        next = hr_change_to(&gate->state, gate->digests[NEW], HASHRING_COPY);
        next.hold_ms = gate->hold_ms;
    } else if (!hr_is_settled(&next)) {
        // Every phase before the commit uses the old ring, so this need wait for nobody.
        next.phase = HASHRING_OLD;
        next.went_forward = false;
    }
    snprintf(next.attempt, sizeof next.attempt, "%s", all->attempt.name);
    return applies ? hr_pool_advance(&gate->etcd, &gate->state, next, all->options->timeout, error)
                   : hr_pool_switch(&gate->etcd, &gate->state, next, error);
}

// The attempt before this one may have changed its phase during the survey. Unless it committed,
// what this run has read of the markers still stands.
bool gate_claim(pool *all) {
    migrate_gate *gate = gate_of(all);
    const hr_state seen = gate->state;
    migrate_client_ring ring = gate_ring(all);
    hashring_error error;
    hashring_status status;
    do {
        if (call_off(all, seen.attempt, &error) != HASHRING_OK) {
            return fail(all, &error);
        }
        if (gate_ring(all) != ring || !hr_equal(gate->state.attempt, seen.attempt)) {
            return log_failure(all->log, CAUSE_FENCED, "another run has changed pool \"%s\"",
                               gate->etcd.url.pool);
        }
    } while ((status = publish_claim(all, &error)) == HASHRING_STALE);
    if (status != HASHRING_OK) {
        return fail(all, &error);
    }
    all->attempt.etcd_serial = gate->state.serial;
    memcpy(all->attempt.etcd_pool, gate->etcd.url.pool, sizeof all->attempt.etcd_pool);
    return true;
}

// Judges the state, which was just read again because a step did not go as planned.
static gate_outcome find_outcome(pool *all) {
    const migrate_gate *gate = gate_of(all);
    if (!is_ours(all)) {
        log_failure(all->log, CAUSE_FENCED, "another run has taken over pool \"%s\"",
                    gate->etcd.url.pool);
    } else if (gate->state.phase == HASHRING_OLD) {
        log_failure(all->log, CAUSE_POOL_CHANGED, "someone took pool \"%s\" back to its old ring",
                    gate->etcd.url.pool);
    } else if (gate->state.phase == HASHRING_NEW) {
        return GATE_PASSED;
    }
    return is_clear(all->log) ? GATE_CALLED_OFF : GATE_FAILED;
}

static hashring_status step(pool *all, hashring_phase phase, double timeout,
                            hashring_error *error) {
    migrate_gate *gate = gate_of(all);
    return hr_pool_advance(&gate->etcd, &gate->state, hr_in_phase(gate->state, phase), timeout,
                           error);
}

gate_outcome gate_call_roll(pool *all) {
    migrate_gate *gate = gate_of(all);
    double timeout = all->options->timeout;
    hashring_error error;
    hashring_status status = step(all, HASHRING_COPY, timeout, &error);
    status = status ? status : hr_pool_await(&gate->etcd, &gate->state, timeout, &error);
    if (status == HASHRING_STALE && call_off(all, all->attempt.name, &error) == HASHRING_OK) {
        return find_outcome(all) == GATE_CALLED_OFF ? GATE_CALLED_OFF : GATE_FAILED;
    }
    return status == HASHRING_OK || fail(all, &error) ? GATE_PASSED : GATE_FAILED;
}

gate_outcome gate_hold_and_commit(pool *all, bool (*sync)(pool *all)) {
    migrate_gate *gate = gate_of(all);
    double limit = gate->hold_ms / 1000.0;
    hashring_error error;
    hashring_status status = step(all, HASHRING_HOLD, all->options->timeout, &error);
    double deadline = hr_now() + limit;
    status = status ? status : hr_pool_await(&gate->etcd, &gate->state, limit, &error);
    if (status == HASHRING_OK && sync(all)) {
        all->may_be_committed = true;
        status = step(all, HASHRING_NEW, deadline - hr_now(), &error);
        if (status == HASHRING_OK) {
            return GATE_PASSED;
        }
    }
    hashring_error fault;
    if (call_off(all, all->attempt.name, &fault) != HASHRING_OK) {
        fail(all, &fault);
        return GATE_FAILED;
    }
    gate_outcome outcome = find_outcome(all);
    all->may_be_committed = outcome == GATE_PASSED;
    if (outcome == GATE_CALLED_OFF) {
        log_warning(all->log, "the hold was called off, as %s",
                    status == HASHRING_STALE ? "it outlasted its limit" : error.message);
    }
    return outcome;
}

void gate_await_release(pool *all) {
    warn_of_laggards(all, "requests there for the moved keys wait until it is");
}
