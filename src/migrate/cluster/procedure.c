// Moving a Redis Cluster's slots, from top to bottom.
//
// Slots move in rounds. Before each, the run reads the whole cluster afresh and waits until it is
// healthy, so a first run, a run after a kill and a run that has met a failover all go the same
// way. Problems are held back, and reported only if the run gives up.
#include "migrate/cluster/cluster.h"

enum { MOST_TRIES = 4 }; // in a row
static const double default_node_timeout = 15;
static const double shortest_pause = 0.0002, longest_pause = 0.02; // between two looks

static migrate_slots count_slots(cluster *self) {
    migrate_slots slots = {0};
    FOR_EACH_MOVE(move, self) {
        slots.left += move->from != NULL;
        slots.open += move->is_open;
    }
    slots.moved = HR_MAX(self->slots_at_start, slots.left) - slots.left;
    return slots;
}

// A run that `has_begun` waits out a failover. Any other waits only for gossip.
static bool await_cluster(cluster *self, double patience, bool has_begun) {
    double deadline = hr_now() + patience;
    for (double pause = shortest_pause;; pause = HR_MIN(2 * pause, longest_pause)) {
        readiness state = inspect(self);
        if (state != READY &&
            (!is_running(self->log) || hr_now() > deadline || (state == UNFIT && !has_begun))) {
            return false;
        }
        log_forget(self->log);
        if (state == READY) {
            return true;
        }
        self->needs_connections |= state == UNFIT;
        hr_sleep(pause);
    }
}

static bool take_round(cluster *self) {
    if (!choose_round(self)) {
        return false;
    }
    self->log->defers_cancellation = true; // so that an interruption leaves no slot open
    double began = hr_now();
    bool ok = move_round(self);
    self->round_seconds = hr_now() - began;
    return ok && await_replicas(self);
}

// Open slots come ahead of the survey, since a failover may have hidden some of their keys.
static bool take_step(cluster *self) {
    self->round_count = 0;
    if (!clear_finished_flags(self)) {
        return false;
    }
    migrate_slots slots = count_slots(self);
    if (slots.open) {
        return take_round(self);
    }
    self->log->defers_cancellation = false;
    if (!self->all.surveyed) {
        bool ok = survey_slots(self);
        self->starts_slowly = ok && needs_slow_start(self);
        begin_stage(self->log, "Moving", count_moving_keys(self));
        return ok;
    }
    pause_for_clients(self);
    return !slots.left ||
           (check_databases(self) && pace(self->log, self->options.rate, 0) && take_round(self));
}

// After a round that failed. The source no longer has the keys, and the replicas may not have them.
static void warn_of_lost_destinations(cluster *self) {
    uint32_t first = HR_REDIS_SLOTS;
    uint32_t last = 0;
    for (size_t i = 0; i < self->round_count; i++) {
        first = HR_MIN(first, self->round[i]->slot);
        last = HR_MAX(last, self->round[i]->slot);
    }
    FOR_EACH_NODE(node, self) {
        if (self->round_count && node->taking && !node->view.self) {
            log_warning(self->log,
                        "%s failed while it was taking some of the slots from %u to %u, and its "
                        "replica may lack keys that it had just received; check your data there",
                        node->at->address, first, last);
        }
    }
}

static bool move_slots(cluster *self, double patience) {
    for (int failures = 0;;) {
        bool is_last = self->all.surveyed && !count_slots(self).left;
        bool ok = take_step(self);
        if (ok && is_last) {
            return true;
        }
        failures = ok ? 0 : failures + 1;
        self->log->defers_cancellation &= ok;
        bool is_refused = !self->round_count && self->log->refused;
        if (!ok && (failures == MOST_TRIES || is_refused || !is_running(self->log))) {
            close_untouched_slots(self);
            return false;
        }
        self->needs_connections |= !ok;
        log_forget(self->log);
        if (!await_cluster(self, patience, true)) {
            return false;
        }
        if (!ok) {
            warn_of_lost_destinations(self);
        }
    }
}

static bool carry_out(cluster *self, migrate_result *result) {
    double patience = self->options.timeout;
    if ((self->options.mode == MODE_APPLY && !check_other_runs(self)) ||
        !await_cluster(self, patience, false)) {
        return false;
    }
    result->phase = COPYING;
    self->slots_at_start = count_slots(self).left;
    if (self->options.mode == MODE_APPLY) {
        return move_slots(self, patience + self->node_timeout);
    }
    return self->options.mode == MODE_STATUS || (check_databases(self) && survey_slots(self));
}

static migrate_outcome outcome_of(const cluster *self, const migrate_result *result, bool ok) {
    if (result->kept[KIND_EARLY] || (!ok && self->has_changed && result->slots.open)) {
        return OUTCOME_NEEDS_ATTENTION;
    }
    return ok                   ? OUTCOME_OK
           : self->has_changed  ? OUTCOME_ABORTED
           : self->log->refused ? OUTCOME_REFUSED
                                : OUTCOME_FAILED;
}

migrate_result migrate_cluster(const migrate_options *options, const migrate_callbacks *callbacks) {
    run_log log = {callbacks, .lock = PTHREAD_MUTEX_INITIALIZER, .policy = HALTS_ITSELF};
    migrate_result result = {.outcome = OUTCOME_FAILED};
    double began = hr_now();
    cluster *self = HR_NEW(cluster, 1);
    if (!self) {
        log_no_memory(&log);
        return result;
    }
    self->options = *options;
    self->log = &log;
    self->needs_connections = true;
    self->node_timeout = default_node_timeout;
    log.holds_problems = true;
    bool ok = read_ring_slots(self) && pool_open(&self->all, &self->options, &log) &&
              carry_out(self, &result);
    pool_disconnect(&self->all);
    begin_stage(&log, NULL, 0);
    if (ok) {
        log_forget(&log); // such as a replica that has gone away
    }
    log_release(&log);
    report_kept(&self->all, &result);
    result.slots = count_slots(self);
    result.phase = result.phase && !result.slots.left ? DONE : result.phase;
    result.copied = self->all.copied;
    result.outcome = outcome_of(self, &result, ok);
    result.seconds = hr_now() - began;
    free_members(self);
    pool_close(&self->all);
    free(self);
    return result;
}

bool is_redis_cluster(const migrate_options *options, bool if_unknown) {
    for (ring_side side = OLD; side <= NEW; side++) {
        if (!hr_equal(hashring_get_config(options->rings[side])->scheme, "redis-cluster")) {
            return false;
        }
    }
    migrate_options trial = *options;
    trial.is_cluster = true;
    run_log quiet = {.lock = PTHREAD_MUTEX_INITIALIZER, .policy = IS_IGNORED};
    pool all;
    pool_open(&all, &trial, &quiet);
    bool has_answer = false;
    bool has_cluster_node = false;
    for (size_t i = 0; i < all.count; i++) {
        const char *info = link_of(all.servers[i]) ? link_of(all.servers[i])->info : NULL;
        has_answer |= info != NULL;
        has_cluster_node |= info && number_field(info, "cluster_enabled:");
    }
    pool_close(&all);
    return has_answer ? has_cluster_node : if_unknown;
}
