// The procedure, from top to bottom.
//
// A key *moves* when the two rings give it different servers. A *stray* is a key on a server that
// the ring in use does not give it to. Clients use the old ring until the *commit*, and the new one
// after it. They are either stopped for the commit, or follow a pool in etcd and wait through a
// hold (gate.h).
//
// A value is deleted or overwritten only with proof that it is a copy. Either a run has watched it
// stay unchanged since copying it, or it equals its owner's value. Any other value is renamed, and
// listed as *kept*.
//
// To *sweep* strays is to apply that rule to them. To *seal* an old copy is to rename it after the
// commit, which records that it was unchanged until then. marker.h explains *witness* and
// *receipt*, and changes.h explains *dirty* and *touched*.
#include "migrate/checks.h"
#include "migrate/copy.h"
#include "migrate/gate.h"
#include "migrate/protocol.h"
#include "migrate/strays.h"

enum { MOST_HOLDS = 4 };
static const double between_holds = 0.25; // seconds, for the requests that waited to get through

typedef struct {
    const migrate_options *options;
    const migrate_callbacks *callbacks;
    run_log log;
    pool all;
    migration_state state;
    migrate_result result;
    bool has_changed_servers, needs_attention;
} run;

// ---- Steps that several modes take

static bool run_hook(run *self, migrate_hook *hook) {
    const char *problem = "";
    return !hook || hook(self->callbacks->context, &problem) ||
           log_refusal(&self->log, CAUSE_OTHER, "%s", problem);
}

// Tracking comes before a survey, so that every key is either found or reported.
static bool track(pool *all) {
    return on_each_server(all, all->protocol->track);
}

// Finds out which ring the clients use. It scans the keys only if the markers do not tell.
static bool find_client_ring(run *self) {
    return self->state.client_ring != RING_UNKNOWN ||
           (survey(&self->all, false) && settle_by_data(&self->all, &self->state));
}

static bool mark(run *self, migrate_phase phase) {
    bool ok = begin_attempt(&self->all, &self->state, phase);
    self->has_changed_servers |=
        self->all.servers[0]->marker.attempt.serial == self->all.attempt.serial ||
        self->all.attempt.etcd_serial;
    return ok;
}

static bool refuse_in_this_phase(run *self, const char *reason) {
    return log_refusal(&self->log, CAUSE_WRONG_PHASE, "the migration from %s to %s %s",
                       self->options->ring_names[OLD], self->options->ring_names[NEW], reason);
}

// A destination without the receipt may lack keys, and the old copies are then all that is left.
static bool expect_receipts(run *self) {
    pool *all = &self->all;
    if (all->attempt.is_assumed || self->options->assumed) {
        return true;
    }
    FOR_EACH_SERVER(to, all) {
        if (!is_in_ring(to, NEW) || deserves_receipt(to)) {
            continue;
        }
        if (!all->surveyed && !survey(all, false)) {
            return false;
        }
        if (arriving_at(to).keys || arriving_at(to).sealed) {
            self->needs_attention = true;
            log_refusal(&self->log, CAUSE_NO_RECEIPT,
                        "%s may lack keys that were copied to it: it has %s", to->address,
                        to->marker.format == NO_MARKER
                            ? "no marker, so it was emptied, replaced or made to evict"
                            : "gone back to a time before the commit, so it may also hold outdated "
                              "values and deleted keys");
        }
    }
    return is_clear(&self->log);
}

// A server cannot tell a pool's followers from other clients. So connected clients block the commit
// only if the pool has no followers. Otherwise, what the others write is kept as `late`.
static bool has_followers(run *self) {
    return self->options->gate && gate_has_followers(&self->all);
}

// ---- Status and forecast: these change nothing

static void show_status(run *self) {
    has_followers(self); // called for its warning about followers that lag
    if (self->state.phase == COMMITTED) {
        expect_receipts(self);
    } else if (find_client_ring(self) && self->state.phase != COPYING &&
               (self->all.surveyed || survey(&self->all, false))) {
        list_renamed(&self->all);
    }
}

// All that must hold before the first change. It goes on after a refusal, to give every reason.
static bool check(run *self) {
    pool *all = &self->all;
    migration_state *state = &self->state;
    if (all->protocol->check_pool) {
        all->protocol->check_pool(all);
    }
    size_t earlier_problems = self->log.problem_count;
    if (!check_servers(all)) {
        return false;
    }
    bool servers_passed = self->log.problem_count == earlier_problems;
    double tracked_since = hr_now();
    bool goes_on = servers_passed ? track(all) : self->options->mode == MODE_FORECAST;
    if (!goes_on || !survey(all, true)) {
        return false;
    }
    report_forecast(all, state);
    if (state->client_ring == RING_UNKNOWN) {
        settle_by_data(all, state);
    }
    if (state->client_ring == RING_NEW) {
        return refuse_in_this_phase(self, "is not needed: the data matches the second already");
    }
    if (state->client_ring == RING_OLD && check_purge(all, state) && !state->has_witness &&
        !self->options->assumed && !check_for_omitted_server(all)) {
        state->client_ring = RING_UNKNOWN;
    }
    if (check_transfers(all) && self->options->mode == MODE_FORECAST) {
        self->result.estimated_outage_seconds = estimate_outage(all, tracked_since);
    }
    return list_renamed(all) && is_clear(&self->log);
}

static void forecast(run *self) {
    if (self->state.client_ring == RING_NEW) {
        show_status(self);
        return;
    }
    check(self);
    if (self->all.surveyed && !self->options->best_effort && is_running(&self->log) &&
        !has_followers(self)) {
        report_clients(&self->all);
    }
}

// ---- Apply

static bool copy_changes(pool *all) {
    return catch_up(all) && wait_for_replicas(all) && catch_up(all);
}

// While the clients run. Replicas are waited for twice, so that a stalled one wastes no copy.
static bool copy(pool *all) {
    return wait_for_replicas(all) && copy_moving_keys(all) && copy_changes(all);
}

static bool sync_and_confirm(pool *all) {
    return sync_remainder(all) && confirm_servers(all);
}

// The outage. A best-effort run has copied nothing so far: memcached reports no changes, so such
// copies would go stale. That run also lets clients stay connected.
static bool stop_and_commit(run *self) {
    pool *all = &self->all;
    if (!confirm_servers(all)) { // which spares a pointless outage
        return false;
    }
    self->result.left_stopped = self->callbacks->stop != NULL;
    if (!run_hook(self, self->callbacks->stop)) {
        return false;
    }
    double stopped = hr_now();
    bool ok = (self->options->best_effort || expect_no_clients(all)) && sync_and_confirm(all) &&
              commit(all, &self->state);
    self->result.committed = ok;
    self->result.outage_seconds = ok && self->callbacks->stop ? hr_now() - stopped : 0;
    return ok;
}

// One try at a hold. The slow checks come first, so that the hold is short. The followers are
// checked last, and then only the keys written meanwhile are left to copy.
static gate_outcome hold(run *self) {
    pool *all = &self->all;
    gate_outcome outcome = confirm_servers(all) ? gate_call_roll(all) : GATE_FAILED;
    if (outcome != GATE_PASSED || !catch_up(all)) {
        return outcome == GATE_CALLED_OFF ? outcome : GATE_FAILED;
    }
    double began = hr_now();
    outcome = gate_hold_and_commit(all, sync_and_confirm);
    self->result.outage_seconds = outcome == GATE_PASSED ? hr_now() - began : 0;
    return outcome;
}

// In place of stop_and_commit. Tracking goes on between holds, so nothing is copied twice.
static bool hold_and_commit(run *self) {
    pool *all = &self->all;
    gate_outcome outcome = hold(self);
    for (int holds = 1; outcome == GATE_CALLED_OFF; holds++) {
        if (holds == MOST_HOLDS) {
            return log_failure(&self->log, CAUSE_HOLD_LIMIT, "the hold was called off %d times",
                               holds);
        }
        hr_sleep(between_holds);
        outcome = resume_copying(all) && copy_changes(all) ? hold(self) : GATE_FAILED;
    }
    self->result.committed = outcome == GATE_PASSED;
    if (!self->result.committed && (all->may_be_committed || gate_ring(all) != RING_OLD)) {
        self->state.client_ring = RING_IN_DOUBT; // so the copies stay
    }
    if (!self->result.committed || !record_commit(all, &self->state)) {
        return false;
    }
    gate_await_release(all); // as sealing would compete with the requests that waited
    return true;
}

// There is no falling back if this fails: some clients may have written by the new ring.
static void start_clients(run *self) {
    self->result.left_stopped = !run_hook(self, self->callbacks->start);
}

// Once an old copy is renamed, a stale client's write makes a new key. The cleanup keeps that key
// instead of taking it for the old copy.
static void seal(run *self) {
    pool *all = &self->all;
    double began = hr_now();
    uint64_t late_before = count_kept(all, KIND_LATE);
    seal_old_copies(all);
    sweep_written_strays(all);
    self->result.seal_seconds = hr_now() - began;
    self->needs_attention = count_kept(all, KIND_LATE) > late_before;
}

// Undoes a run that has not committed. The clients are restarted on the old ring before the copies
// are removed, unless a newer run may have moved them to the new one.
static void give_up(run *self) {
    pool *all = &self->all;
    log_resume(&self->log, IS_IGNORED);
    bool is_latest = is_still_latest(all, &self->state);
    log_resume(&self->log, HALTS_ITSELF);
    self->needs_attention = self->state.client_ring != RING_OLD;
    if (!self->needs_attention && self->result.left_stopped && self->callbacks->restart_old) {
        self->result.left_stopped = !run_hook(self, self->callbacks->restart_old);
        self->needs_attention = self->result.left_stopped;
    }
    log_resume(&self->log, IS_IGNORED);
    if (is_latest && self->state.client_ring == RING_OLD) {
        withdraw_copies(all);
    }
}

static void apply(run *self) {
    pool *all = &self->all;
    if (self->state.phase == COMMITTED) {
        // The new owners may have newer data, so nothing is copied.
        self->result.left_stopped = self->callbacks->start != NULL;
        if (expect_receipts(self) && complete_markers(all, &self->state)) {
            start_clients(self);
        }
        return;
    }
    if (self->state.client_ring == RING_NEW) {
        refuse_in_this_phase(self, "is done already");
        return;
    }
    if (!check(self) ||
        (!self->callbacks->stop && !has_followers(self) && !expect_no_clients(all))) {
        return;
    }
    if (mark(self, COPYING) && sweep_strays(all) && (self->options->best_effort || copy(all)) &&
        (self->options->gate ? hold_and_commit(self) : stop_and_commit(self))) {
        start_clients(self);
        if (all->protocol->seal) {
            seal(self);
        } else if (self->options->best_effort) {
            fill_new_owners(all);
        }
    } else if (self->state.phase != COMMITTED && self->has_changed_servers) {
        give_up(self);
    }
}

// ---- The two ways to end a migration

static void clean_up(run *self) {
    pool *all = &self->all;
    migration_state *state = &self->state;
    bool acts = !self->options->dry_run;
    if (!find_client_ring(self)) {
        return;
    }
    if (state->phase == UNMARKED && !count_group(all, OUTGOING)) {
        state->client_ring = RING_NEW; // version 0.1.0 finished it, or no key moves
        self->needs_attention = list_renamed(all) && count_group(all, RENAMED);
        return;
    }
    if (state->client_ring != RING_NEW || state->phase == UNMARKED) {
        refuse_in_this_phase(self, "is not committed, so there are no old copies");
        return;
    }
    // While a witness is left, the operator can still go back to the old ring.
    bool is_ready = check_servers(all) && is_clear(&self->log) &&
                    (!state->has_witness || state->phase == DONE || expect_receipts(self)) &&
                    (!acts || (complete_markers(all, state) && track_where_possible(all)));
    cleanup_plan *plans = NULL;
    if (is_ready && survey(all, false) && plan_cleanup(all, &plans)) {
        if (!acts) {
            check_replicas(all, plans);
            keep_unproved(all, plans);
        } else if (check_replicas(all, plans) && make_durable(all, plans)) {
            self->has_changed_servers = true;
            if (delete_proved(all, plans) && keep_unproved(all, plans) &&
                sweep_written_strays(all) && !has_sealed_keys(all)) {
                mark_done(all, state);
            }
        }
    }
    free_plans(all, plans);
    self->needs_attention |= is_clear(&self->log) && count_kept(all, KIND_NONE);
}

static void abort_migration(run *self) {
    pool *all = &self->all;
    if (!find_client_ring(self)) {
        return;
    }
    if (self->state.client_ring == RING_NEW) {
        refuse_in_this_phase(self, "is committed, so it is too late to abort");
        return;
    }
    const migrate_gate *gate = self->options->gate;
    bool is_under_way = self->state.phase != UNMARKED || (gate && !hr_is_settled(&gate->state));
    if (!is_under_way && !self->options->assumed) {
        list_renamed(all);
    } else if (check_servers(all) && is_clear(&self->log) && track(all) && survey(all, false) &&
               check_purge(all, &self->state) && mark(self, COPYING) && list_renamed(all) &&
               sweep_strays(all) && sweep_written_strays(all)) {
        mark_done(all, &self->state);
    }
    self->needs_attention = is_clear(&self->log) && count_kept(all, KIND_NONE);
}

// ---- What the operator decides, ahead of any mode

static bool record_assumption(run *self) {
    pool *all = &self->all;
    if (self->options->assumed == RING_NEW) {
        return mark(self, COMMITTED);
    }
    // The other modes mark after their checks. On memcached, a later run deletes the strays that
    // a `copying` marker explains, so they are checked first.
    return self->options->mode != MODE_NONE ||
           ((!self->options->memcached || (survey(all, false) && check_purge(all, &self->state))) &&
            mark(self, COPYING));
}

static bool apply_overrides(run *self) {
    const migrate_options *options = self->options;
    pool *all = &self->all;
    if (options->assumed && self->state.phase == UNMARKED && !record_assumption(self)) {
        return false;
    }
    if (!options->rescues && !options->discards) {
        return true;
    }
    if (!find_client_ring(self) || !(all->surveyed || survey(all, false))) {
        return false;
    }
    self->has_changed_servers = true;
    return (!options->rescues || rescue(all)) && (!options->discards || discard(all));
}

// ---- The run as a whole

static void carry_out(run *self) {
    static void (*const modes[])(run *) = {
        [MODE_FORECAST] = forecast, [MODE_STATUS] = show_status,    [MODE_APPLY] = apply,
        [MODE_CLEANUP] = clean_up,  [MODE_ABORT] = abort_migration, [MODE_NONE] = NULL};
    migrate_mode mode = self->options->mode;
    self->state = read_state(&self->all);
    bool may_go_on = mode == MODE_FORECAST ? is_running(&self->log) : is_clear(&self->log);
    if (may_go_on && (accept_state(&self->all, &self->state) || mode == MODE_FORECAST) &&
        apply_overrides(self) && modes[mode]) {
        modes[mode](self);
    }
    if (self->log.was_fenced && self->state.client_ring == RING_OLD) {
        log_resume(&self->log, IS_IGNORED);
        is_still_latest(&self->all, &self->state);
    }
}

static migrate_outcome outcome_of(const run *self) {
    bool may_be_committed = self->state.client_ring != RING_OLD;
    bool was_to_start = self->options->mode == MODE_APPLY && self->state.phase == COMMITTED &&
                        self->state.client_ring == RING_NEW;
    if (self->needs_attention ||
        (self->log.has_problem &&
         (was_to_start || (self->has_changed_servers && may_be_committed)))) {
        return OUTCOME_NEEDS_ATTENTION;
    }
    if (!self->log.has_problem) {
        return OUTCOME_OK;
    }
    return self->has_changed_servers ? OUTCOME_ABORTED
           : self->log.refused       ? OUTCOME_REFUSED
                                     : OUTCOME_FAILED;
}

migrate_result migrate(const migrate_options *options, const migrate_callbacks *callbacks) {
    run self = {options, callbacks, .log = {callbacks, .lock = PTHREAD_MUTEX_INITIALIZER}};
    migrate_result *result = &self.result;
    double began = hr_now();
    if (pool_open(&self.all, options, &self.log)) {
        carry_out(&self);
        report_pool(&self.all, result);
    }
    result->outcome = outcome_of(&self);
    result->phase = self.state.phase;
    result->client_ring = self.state.client_ring;
    result->commit_is_unfinished = self.state.phase == COMMITTED && self.state.has_witness;
    pool_close(&self.all);
    result->seconds = hr_now() - began;
    return *result;
}
