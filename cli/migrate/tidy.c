// The two ways to end a migration: --cleanup after the commit, and --abort before it.
#include "protocol.h"

// What a server's marker says has become of its copies since the commit, or NULL.
static const char *sign_of_loss(const server *at) {
    if (!at->in_ring[NEW]) {
        return NULL;
    }
    if (at->phase == COPYING && at->restarted) {
        return "has restarted with data from before the commit";
    }
    bool evicts = at->migration->settings.memcached && at->at_start.evictions;
    return at->phase == UNMARKED && !evicts
               ? "has no marker, so it was emptied, replaced or made to evict after the commit"
               : NULL;
}

// If a destination has lost its data since the commit, the old copies are all that is left.
bool expect_destinations_intact(migration *run) {
    for (size_t i = 0; i < run->server_count && !run->settings.drop_strays; i++) {
        server *to = run->servers[i];
        const char *loss = sign_of_loss(to);
        if (loss && !run->surveyed && !survey(run)) {
            return false;
        }
        if (loss && arriving_at(to).keys) {
            refuse(run, "%s %s", to->address, loss);
            run->needs_attention = true;
            run->remedy = "restore that server's data; the old owners still have it as it was at "
                          "the commit. To do without it, give --apply or --cleanup --drop-strays";
        }
    }
    return going_well(run);
}

// Only a client of the old ring has reason to be on a server that the new ring lacks.
static bool expect_nobody_if_removed(server *at) {
    return at->in_ring[NEW] || expect_nobody(at);
}

static bool expect_old_ring_unused(migration *run) {
    if (!run->settings.memcached) { // which cannot say what keys are written
        expect_no_old_ring_writes(run, run->settings.watch_time);
        stop_watching(run, true);
    }
    if (going_well(run) && !on_each_server(run, expect_nobody_if_removed)) {
        run->remedy = "make sure that no client uses the old ring, and rescue by hand what it "
                      "wrote after the commit; then run the same command again";
    }
    return going_well(run);
}

void clean_up(migration *run) {
    if (run->phase == UNMARKED && survey(run) && !add_up(run).moving.keys && !add_up(run).foreign) {
        run->truth = TRUTH_NEW; // done already
        return;
    }
    if (run->phase != COMMITTED) {
        if (going_well(run)) {
            refuse(run, "no server has a commit from %s to %s, so there are no old copies",
                   run->settings.paths[OLD], run->settings.paths[NEW]);
            run->remedy = "check the order of OLD and NEW; --cleanup comes after --apply";
        }
        return;
    }
    // Were a `copying` marker the last to go, a kill would leave the migration looking unfinished.
    if (start_watching(run) && survey(run) && expect_destinations_intact(run) &&
        expect_old_ring_unused(run) && commit(run) && going_well(run) && remove_old_copies(run)) {
        remove_markers(run, NEW);
    }
}

void abort_migration(migration *run) {
    if (run->phase == COMMITTED) {
        refuse(run, "the migration is committed, so it is too late to abort");
        run->remedy = "put the clients on NEW and run --cleanup. Going back is then a new "
                      "migration, with the rings in the other order";
    } else if (run->phase == UNMARKED) {
        if (survey(run) && run->truth != TRUTH_OLD) {
            refuse(run, "there is no migration to abort, and the data does not match %s",
                   run->settings.paths[OLD]);
            run->remedy = "check the two rings and their order with --status";
        }
    } else if (start_watching(run) && survey(run) && expect_no_new_ring_clients(run)) {
        stop_watching(run, true);
        run->changed_servers = true;
        if (remove_strays(run)) {
            remove_markers(run, OLD);
        }
    }
}
