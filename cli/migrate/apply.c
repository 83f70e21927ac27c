// The procedure: check, track, mark, purge, copy, stop, sync, commit, start.
#include "protocol.h"

// A full server that evicts acknowledges every copy, and then drops some.
static bool confirm_nothing_lost(server *at) {
    usage now;
    if (!at->migration->protocol->read_usage(at, &now)) {
        return false;
    }
    bool evicted = now.evictions != at->at_start.evictions;
    if (evicted && at->received_copies) {
        return fail_at(at, "it evicted keys during the copy; free some memory or raise its limit");
    }
    return confirm_marker(at, evicted);
}

// Writes are looked for once more at the end, as listing the clients can take a while.
static bool prove_stopped(migration *run, double seconds) {
    return watch_for(run, seconds, sync_expired) && expect_no_clients(run) &&
           watch_for(run, 0, sync_expired);
}

static bool confirm_and_commit(migration *run) {
    return on_each_server(run, confirm_nothing_lost) && commit(run);
}

static bool prepare(migration *run) {
    stop_watching(run, false);
    return mark_copying(run) && remove_strays(run);
}

static bool stop_clients(migration *run) {
    run->clients_stopped = true;
    return run_hook(run, "stop", run->settings.stop, true) && going_well(run);
}

// There is no falling back if this fails: some new clients may have written.
static bool start_clients(migration *run) {
    run->clients_stopped = !run_hook(run, "start", run->settings.start, false);
    return !run->clients_stopped;
}

static void watch_for_lost_writes(migration *run) {
    run->watched_since = cli_now();
    expect_no_old_ring_writes(run, run->settings.watch_time);
}

static void apply_offline(migration *run) {
    if (expect_no_old_ring_writes(run, 0) && expect_no_clients(run) && prepare(run) &&
        copy_moving_keys(run) && prove_stopped(run, run->settings.watch_time)) {
        confirm_and_commit(run);
    }
}

static void apply_live(migration *run) {
    // Looking for evictions ahead of the stop as well spares a pointless outage.
    if (!prepare(run) || !copy_moving_keys(run) || !on_each_server(run, confirm_nothing_lost) ||
        !catch_up(run) || !stop_clients(run)) {
        return;
    }
    double stopped = cli_now();
    if (!sync_remainder(run)) {
        return;
    }
    run->watched_since = cli_now();
    if (prove_stopped(run, run->settings.quiet_time) && confirm_and_commit(run)) {
        run->gap = cli_now() - stopped;
        if (start_clients(run)) {
            watch_for_lost_writes(run);
        }
    }
}

// With no reports of changes, a copy made before the switch would serve stale values. One that is
// added after it cannot replace a newer value, though it can undo a delete.
static void apply_best_effort(migration *run) {
    if (prepare(run) && stop_clients(run) && commit(run) && start_clients(run)) {
        fill_new_owners(run);
    }
}

// The new owners may have newer data by now, so nothing is purged or copied.
static void resume_committed(migration *run) {
    announce("This migration is committed already, so nothing is copied.");
    if (!run->settings.best_effort && !expect_destinations_intact(run)) {
        return;
    }
    commit(run);
    if (run->settings.offline) {
        return;
    }
    bool watching = !run->settings.best_effort && start_watching(run);
    if (start_clients(run) && watching) {
        watch_for_lost_writes(run);
    }
}

static void restart_old_ring(migration *run) {
    const char *command = run->settings.restart_old;
    if (command && run->clients_stopped && run->truth == TRUTH_OLD) {
        run->clients_stopped = !run_hook(run, "restart", command, false);
        run->needs_attention = run->clients_stopped;
    }
}

void apply(migration *run) {
    if (run->phase == COMMITTED) {
        resume_committed(run);
    } else if (run_checks(run)) {
        if (run->settings.offline) {
            apply_offline(run);
        } else if (run->settings.best_effort) {
            apply_best_effort(run);
        } else {
            apply_live(run);
        }
        restart_old_ring(run);
    }
}
