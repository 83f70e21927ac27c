// What must hold before anything is written.
#include "protocol.h"

// Stale copies are about as many as the keys that move. This many times more are live data.
enum { LOPSIDED = 10 };

static const server *with_a_stray(const migration *run, bool foreign) {
    for (size_t i = 0;; i++) {
        const census *found = &run->servers[i]->found;
        if (foreign ? found->foreign : found->incoming.keys) {
            return run->servers[i];
        }
    }
}

// A purge by the wrong ring destroys live data.
static void check_strays(migration *run, totals found) {
    const char *const *paths = run->settings.paths;
    uint64_t unexplained = found.foreign + (run->phase == COPYING ? 0 : found.incoming);
    if (run->truth == TRUTH_NEW) {
        refuse(run, "the data matches %s already, and not %s", paths[NEW], paths[OLD]);
        run->remedy = "nothing, if that migration is done; otherwise swap OLD and NEW";
    } else if (run->phase == UNMARKED && found.incoming > LOPSIDED * found.moving.keys) {
        refuse(run,
               "the data matches %s better: %s keys are where only it puts them, and %s where "
               "only %s does",
               paths[NEW], cli_count(found.incoming).text, cli_count(found.moving.keys).text,
               paths[OLD]);
        run->remedy = "nothing, if that migration is done; otherwise swap OLD and NEW. If the "
                      "clients do use OLD, delete those strays by hand";
    } else if (unexplained && !run->settings.drop_strays) {
        const server *at = with_a_stray(run, found.foreign);
        const sized_key *example = &at->found.a_stray;
        refuse(run, "%s does not match the data: %s of %s keys are strays, such as %s on %s",
               paths[OLD], cli_count(unexplained).text, cli_count(found.keys).text,
               quote_key((hashring_key){example->name, example->length}).text, at->address);
        run->remedy = "compare OLD with the clients' configuration: hash, tag, names, weights and "
                      "order. Only if it is right and no client needs those keys, add "
                      "--drop-strays, which deletes them";
    }
}

static void check_room(server *to) {
    migration *run = to->migration;
    uint64_t arriving = arriving_at(to).bytes;
    usage start = to->at_start;
    // The purge frees the copies of an earlier attempt.
    uint64_t allowed = start.byte_limit + to->found.incoming.bytes;
    if (!arriving || !start.byte_limit || start.bytes + arriving <= allowed) {
        return;
    }
    if (run->settings.best_effort) {
        warn_of(run, "%s will evict keys to make room for the copies", to->address);
        return;
    }
    refuse(run, "%s has no room: it uses %s of its %s, and %s would arrive; raise its memory limit",
           to->address, cli_bytes((double)start.bytes).text,
           cli_bytes((double)start.byte_limit).text, cli_bytes((double)arriving).text);
}

static void check_destinations(migration *run) {
    for (size_t to = 0; to < run->server_count; to++) {
        check_room(run->servers[to]);
        for (size_t from = 0; from < run->server_count; from++) {
            if (run->servers[from]->found.moving_to[to].keys) {
                run->protocol->check_pair(run->servers[from], run->servers[to]);
            }
        }
    }
}

bool run_checks(migration *run) {
    if (run->protocol->check_pool) {
        run->protocol->check_pool(run);
    }
    if (!on_each_server(run, run->protocol->check_server) || !start_watching(run) || !survey(run)) {
        return false;
    }
    if (!run->settings.json) {
        print_forecast(run);
    }
    totals found = add_up(run);
    if (found.unowned) {
        refuse(run, "%s gives %s keys to no node", run->settings.paths[NEW],
               cli_count(found.unowned).text);
    }
    check_strays(run, found);
    if (going_well(run) && expect_no_new_ring_clients(run)) {
        check_destinations(run);
    }
    return going_well(run);
}
