// The two ways to end a migration: --cleanup after the commit, and --abort before it.
#include "protocol.h"

// If a destination has lost its data since the commit, the old copies are all that is left.
static bool expect_destinations_intact(migration *run) {
    for (size_t i = 0; i < run->server_count && !run->settings.drop_strays; i++) {
        server *to = run->servers[i];
        if (to->phase == UNMARKED && arriving_at(to).keys && !to->at_start.evictions) {
            refuse(run, "%s has no marker, so it was emptied or replaced after the commit",
                   to->address);
            run->needs_attention = true;
            run->remedy = "restore that server's data; the old owners still have it as it was at "
                          "the commit. To delete those copies regardless, add --drop-strays";
        }
    }
    return going_well(run);
}

static bool expect_old_ring_unused(migration *run) {
    if (run->settings.memcached) { // it cannot say which keys are written
        return true;
    }
    bool ok = expect_no_old_ring_writes(run, run->settings.watch_time);
    stop_watching(run, true);
    return ok;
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
