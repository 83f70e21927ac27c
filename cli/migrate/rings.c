// The two rings. Where an operand is a URL, the pool's state says which of its rings is meant, so
// that the same command means the same migration before and after the commit.
#include "command.h"
#include "fleet/publish.h"
#include "migrate/gate.h"
#include "ring/transition.h"

static hashring_status read_operand(migration *run, ring_side side, hashring_warn_fn *warn,
                                    hashring_error *error) {
    run->rings[side] =
        cli_try_read_ring(run->arguments->operands[side],
                          &(hashring_read_options){.warn = warn, .context = run}, error);
    return run->rings[side] ? HASHRING_OK : error->status;
}

static hashring_status load_from_pool(migration *run, ring_side side, hr_digest digest,
                                      hashring_error *error) {
    migrate_gate *gate = run->options.gate;
    gate->digests[side] = digest;
    hashring_free(run->rings[side]);
    return hr_pool_load(&gate->etcd, digest, &run->rings[side], error);
}

// A node that has only changed its address is one whose keys move.
static bool routes_alike(const hashring *one, const hashring *other) {
    bool is_same = hashring_fingerprint(one) == hashring_fingerprint(other);
    for (size_t i = 0; is_same && i < hashring_node_count(one); i++) {
        const hashring_node *node = hashring_node_at(one, i);
        const hashring_node *twin = hashring_find_node(other, node->name);
        is_same = !twin || hr_equal(hashring_node_address(node), hashring_node_address(twin));
    }
    return is_same;
}

static hashring_status another_change(const migrate_gate *gate, hashring_error *error) {
    return hr_fail(error, HASHRING_EXISTS,
                   "another change to pool \"%s\" is under way, in phase %s", gate->etcd.url.pool,
                   hashring_phase_name(gate->state.phase));
}

static hashring_status find_old_ring(migration *run, hashring_error *error) {
    migrate_gate *gate = run->options.gate;
    const hr_state *state = &gate->state;
    const hashring *wanted = run->rings[NEW];
    HR_TRY(hr_digest_ring(wanted, &gate->digests[NEW], error));
    if (!hr_is_settled(state)) {
        HR_TRY(load_from_pool(run, OLD, state->rings[NEW], error));
        return hashring_fingerprint(run->rings[OLD]) == hashring_fingerprint(wanted)
                   ? load_from_pool(run, OLD, state->rings[OLD], error)
                   : another_change(gate, error);
    }
    HR_TRY(load_from_pool(run, OLD, state->rings[hr_side_in_use(state)], error));
    if (routes_alike(run->rings[OLD], wanted)) {
        gate->digests[NEW] = gate->digests[OLD];
        return load_from_pool(run, OLD, state->rings[OLD], error);
    }
    if (run->options.mode != MODE_APPLY && run->options.mode != MODE_FORECAST) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_routable(wanted, error));
    hashring_status status =
        hr_check_origins(run->rings[OLD], wanted, cli_origins(gate->etcd.url.pool), error);
    run->causes[CAUSE_OUTDATED_RING] = status == HASHRING_STALE;
    return status;
}

static hashring_status read_with_pool(migration *run, hashring_warn_fn *warn,
                                      hashring_error *error) {
    migrate_gate *gate = run->options.gate;
    const hr_state *state = &gate->state;
    char *const *operands = run->arguments->operands;
    HR_TRY(hr_pool_open(&gate->etcd, run->url, error));
    hashring_status status = hr_pool_state(&gate->etcd, &gate->state, error);
    run->causes[status == HASHRING_STALE ? CAUSE_ETCD_BEHIND : CAUSE_ETCD] = status != HASHRING_OK;
    HR_TRY(status);
    gate->etcd.patience = run->options.timeout; // from now on, as etcd is known to be there
    gate->etcd.is_cancelled = cli_is_interrupted;
    gate->etcd.warner = (hr_warner){warn, run};
    if (hr_writes_both(state->phase)) {
        return another_change(gate, error);
    }
    if (!hr_equal(operands[NEW], run->url)) {
        HR_TRY(read_operand(run, NEW, warn, error));
        return find_old_ring(run, error);
    }
    gate->digests[OLD] = state->rings[OLD];
    HR_TRY(load_from_pool(run, NEW, state->rings[NEW], error));
    return hr_equal(operands[OLD], run->url) ? load_from_pool(run, OLD, state->rings[OLD], error)
                                             : read_operand(run, OLD, warn, error);
}

// Not cli_read_ring, since a failure and any warnings belong in the run's report.
migrate_outcome read_rings(migration *run, hashring_warn_fn *warn) {
    hashring_error error;
    hashring_status status =
        run->url ? read_with_pool(run, warn, &error) : read_operand(run, OLD, warn, &error);
    status = status || run->url ? status : read_operand(run, NEW, warn, &error);
    run->options.rings[OLD] = run->rings[OLD];
    run->options.rings[NEW] = run->rings[NEW];
    if (status == HASHRING_OK) {
        return OUTCOME_OK;
    }
    report_problem(run, "%s", error.message);
    run->causes[CAUSE_OTHER_CHANGE] = run->url && status == HASHRING_EXISTS;
    return run->causes[CAUSE_OTHER_CHANGE] || status == HASHRING_STALE ? OUTCOME_REFUSED
                                                                       : OUTCOME_FAILED;
}
