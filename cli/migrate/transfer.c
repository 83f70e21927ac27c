// Copying and removing keys on all servers at once, in batches that are bounded in bytes.
#include "protocol.h"

enum { BATCH_BYTES = 1 << 21, PACED_BATCHES_A_SECOND = 20, FEW_KEYS = 100, MOST_ROUNDS = 20 };

typedef bool batch_job(server *at, key_batch batch);

static size_t fitting(key_batch batch, size_t first, size_t most_keys) {
    size_t count = 1;
    for (uint64_t bytes = batch.sizes[first]; first + count < batch.count && count < most_keys;
         count++) {
        bytes += batch.sizes[first + count];
        if (bytes > BATCH_BYTES) {
            break;
        }
    }
    return count;
}

// Catching up is not `paced`, since it has to outrun the application.
static bool in_slices(server *at, key_batch batch, batch_job *job, bool paced) {
    migration *run = at->migration;
    double rate = run->settings.rate;
    size_t most_keys = paced && rate > 0 ? (size_t)(rate / PACED_BATCHES_A_SECOND) : BATCH_KEYS;
    for (size_t first = 0; first < batch.count;) {
        key_batch slice = {batch.keys + first, batch.sizes + first,
                           fitting(batch, first, most_keys)};
        if (!(paced ? pace(run, slice.count) : going_well(run)) || !job(at, slice)) {
            return false;
        }
        run->stage_done += slice.count;
        first += slice.count;
    }
    return true;
}

static bool remove_slice(server *at, key_batch slice) {
    bool ok = at->migration->protocol->remove(at, slice);
    at->migration->removed += ok ? slice.count : 0;
    return ok;
}

static bool copy_slice(server *from, key_batch slice) {
    server *targets[BATCH_KEYS];
    route(from->migration, NEW, slice, targets);
    for (size_t i = 0; i < slice.count; i++) {
        if (!targets[i]) {
            return fail_at(from, "the new ring gives %s to no node", quote_key(slice.keys[i]).text);
        }
    }
    return from->migration->protocol->copy(from, slice, targets);
}

static bool remove_batch(void *at, key_batch batch) {
    return in_slices(at, batch, remove_slice, true);
}

static bool copy_batch(void *at, key_batch batch) {
    return in_slices(at, batch, copy_slice, true);
}

static bool sync_batch(void *context, key_batch batch) {
    server *at = context;
    return at->migration->protocol->measure(at, batch) && in_slices(at, batch, copy_slice, false);
}

// Empties the set.
static bool consume(server *at, keyset *set, key_visitor *visit) {
    bool ok = keyset_each(at->migration, set, visit, at);
    keyset_clear(set);
    return ok;
}

static bool remove_strays_from(server *at) {
    return consume(at, &at->strays, remove_batch);
}

bool remove_strays(migration *run) {
    totals found = add_up(run);
    begin_stage(run, "Purging", found.incoming + found.foreign);
    return on_each_server(run, remove_strays_from);
}

static bool remove_old_copies_from(server *at) {
    return consume(at, &at->moving, remove_batch);
}

bool remove_old_copies(migration *run) {
    begin_stage(run, "Removing", add_up(run).moving.keys);
    return on_each_server(run, remove_old_copies_from);
}

static bool copy_from(server *at) {
    return consume(at, &at->moving, copy_batch);
}

bool copy_moving_keys(migration *run) {
    begin_stage(run, "Copying", add_up(run).moving.keys);
    return on_each_server(run, copy_from);
}

static bool sync_dirty(server *at) {
    keyset taken = take_reports(at, &at->dirty);
    return consume(at, &taken, sync_batch);
}

static uint64_t count_dirty(migration *run) {
    uint64_t count = 0;
    for (size_t i = 0; i < run->server_count; i++) {
        pthread_mutex_lock(&run->servers[i]->reports);
        count += run->servers[i]->dirty.count;
        pthread_mutex_unlock(&run->servers[i]->reports);
    }
    return count;
}

bool catch_up(migration *run) {
    uint64_t before = UINT64_MAX;
    for (int round = 0; round < MOST_ROUNDS && pass_barrier(run); round++) {
        uint64_t dirty = count_dirty(run);
        // The first round always runs: even a few keys may be large ones.
        if (dirty >= before || (round > 0 && dirty <= FEW_KEYS)) {
            break;
        }
        before = dirty;
        begin_stage(run, "Catching up", dirty);
        on_each_server(run, sync_dirty);
    }
    return going_well(run);
}

static bool sync_dirty_and_untracked(server *at) {
    return consume(at, &at->untracked, note_changes) && sync_dirty(at);
}

bool sync_remainder(migration *run) {
    return pass_barrier(run) && on_each_server(run, sync_dirty_and_untracked);
}

bool sync_expired(server *at) {
    keyset taken = take_reports(at, &at->dirty);
    bool ok = expect_no_writes(at, &taken) && keyset_each(at->migration, &taken, sync_batch, at);
    keyset_clear(&taken);
    return ok;
}

static bool copy_those_moving(void *context, key_batch batch) {
    server *at = context;
    routes owners;
    route_by_both(at->migration, batch, &owners);
    key_batch moving = {batch.keys, batch.sizes, 0};
    for (size_t i = 0; i < batch.count; i++) {
        if (owners.from[i] == at && owners.to[i] && owners.to[i] != at) {
            batch_add(&moving, batch.keys[i], batch.sizes[i]);
        }
    }
    return copy_batch(at, moving);
}

static bool fill_from(server *at) {
    return !at->in_ring[OLD] || at->migration->protocol->scan(at, copy_those_moving, at);
}

bool fill_new_owners(migration *run) {
    begin_stage(run, "Copying", add_up(run).moving.keys);
    return on_each_server(run, fill_from);
}
