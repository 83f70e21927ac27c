// Finding out who writes, from the servers' reports of changes.
#include "protocol.h"

bool start_watching(migration *run) {
    run->keeps_dirty = run->settings.mode == APPLY || run->settings.mode == CLEANUP;
    run->keeps_early = run->phase != COMMITTED;
    bool ok = on_each_server(run, run->protocol->watch);
    run->watched_since = cli_now();
    return ok;
}

void stop_watching(migration *run, bool sources) {
    for (size_t i = 0; run->protocol->unwatch && i < run->server_count; i++) {
        if (sources || !run->servers[i]->in_ring[OLD]) {
            run->protocol->unwatch(run->servers[i]);
        }
    }
}

bool note_changes(void *context, key_batch reported) {
    server *at = context;
    migration *run = at->migration;
    routes owners;
    route_by_both(run, reported, &owners);
    pthread_mutex_lock(&at->reports);
    for (size_t i = 0; i < reported.count; i++) {
        if (owners.from[i] == at && owners.to[i] != at && run->keeps_dirty) {
            keyset_add(run, &at->dirty, reported.keys[i], 0);
        } else if (owners.from[i] != at && owners.to[i] == at && run->keeps_early) {
            keyset_add(run, &at->early, reported.keys[i], 0);
        }
    }
    pthread_mutex_unlock(&at->reports);
    return true;
}

keyset take_reports(server *at, keyset *reports) {
    pthread_mutex_lock(&at->reports);
    keyset taken = *reports;
    *reports = (keyset){0};
    pthread_mutex_unlock(&at->reports);
    return taken;
}

bool pass_barrier(migration *run) {
    return on_each_server(run, run->protocol->barrier);
}

// The last look comes after the time is up, and each begins with a barrier, so no write is missed.
bool watch_for(migration *run, double seconds, server_job *look) {
    for (;;) {
        double left = run->watched_since + seconds - cli_now();
        if (!pass_barrier(run) || !on_each_server(run, look) || left <= 0) {
            return going_well(run);
        }
        idle(run, left);
    }
}

typedef struct {
    server *at;
    uint64_t count;
    char names[1024];
} written_keys;

static bool note_written(void *context, key_batch batch) {
    written_keys *written = context;
    if (!written->at->migration->protocol->measure(written->at, batch)) {
        return false;
    }
    for (size_t i = 0; i < batch.count; i++) {
        size_t used = strlen(written->names);
        if (batch.sizes[i] && ++written->count <= 10 && used < sizeof written->names / 2) {
            snprintf(written->names + used, sizeof written->names - used, " %s",
                     quote_key(batch.keys[i]).text);
        }
    }
    return true;
}

static bool expect_none_exists(server *at, const keyset *reported, const char *complaint) {
    written_keys written = {.at = at};
    if (!keyset_each(at->migration, reported, note_written, &written)) {
        return false;
    }
    at->was_written |= written.count > 0;
    return !written.count || refuse(at->migration, "%s: %s on %s, including%s", complaint,
                                    cli_count(written.count).text, at->address, written.names);
}

bool expect_no_writes(server *at, const keyset *reported) {
    if (at->saw_unnamed_write) {
        return refuse(at->migration, "somebody is still writing to %s", at->address);
    }
    return expect_none_exists(
        at, reported,
        at->migration->phase == COMMITTED
            ? "lost writes: keys were written by the old ring after the commit"
            : "somebody is still writing: moving keys have just changed");
}

static bool expect_none_dirty(server *at) {
    keyset reported = take_reports(at, &at->dirty);
    bool ok = expect_no_writes(at, &reported);
    keyset_clear(&reported);
    return ok;
}

static bool expect_none_early(server *at) {
    keyset reported = take_reports(at, &at->early);
    bool ok = expect_none_exists(at, &reported,
                                 "clients use the new ring already: keys were written where only "
                                 "it puts them");
    keyset_clear(&reported);
    return ok;
}

static bool any_was_written(const migration *run) {
    for (size_t i = 0; i < run->server_count; i++) {
        if (run->servers[i]->was_written) {
            return true;
        }
    }
    return false;
}

bool expect_no_old_ring_writes(migration *run, double seconds) {
    if (watch_for(run, seconds, expect_none_dirty)) {
        return true;
    }
    if (run->phase == COMMITTED && any_was_written(run)) {
        run->needs_attention = true;
        run->remedy = "stop the client that still uses the old ring. What it wrote is only on the "
                      "old owners, so rescue by hand what you need before you run --cleanup";
    }
    return false;
}

// Only a client of the new ring has reason to be on a server that the old ring lacks.
static bool expect_nobody_if_added(server *at) {
    return at->in_ring[OLD] || !at->found.incoming.keys || expect_nobody(at);
}

// If there were such clients, the purge would delete what they wrote.
bool expect_no_new_ring_clients(migration *run) {
    double seconds = add_up(run).incoming ? run->settings.watch_time : 0;
    bool ok = watch_for(run, seconds, expect_none_early);
    run->keeps_early = false; // from here on, such writes are ours
    if (any_was_written(run)) {
        run->truth = TRUTH_SPLIT;
        return false;
    }
    if (ok && run->settings.mode != CHECK && !on_each_server(run, expect_nobody_if_added)) {
        run->remedy = "make sure that no client uses the new ring, as the purge would delete what "
                      "it wrote; then run the same command again";
    }
    return going_well(run);
}
