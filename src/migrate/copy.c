#include "migrate/copy.h"

#include "migrate/protocol.h"

enum { FEW_KEYS = 100, MOST_ROUNDS = 20 };

static bool find_targets(server *from, key_batch slice, server *targets[]) {
    route(from, NEW, slice.keys, slice.count, targets);
    for (size_t i = 0; i < slice.count; i++) {
        if (!targets[i]) {
            return log_failure(from->pool->log, CAUSE_OTHER, "%s gives %s to no node",
                               from->pool->options->ring_names[NEW], quote_key(slice.keys[i]).text);
        }
    }
    return true;
}

static bool add_slice(void *context, key_batch slice) {
    server *from = context;
    server *targets[BATCH_KEYS];
    from->sent += slice.count;
    return find_targets(from, slice, targets) && from->pool->protocol->add(from, slice, targets);
}

static const slicing adding = {add_slice, .reads_values = true};

static bool copy_from(server *at) {
    return list_in_slices(at, &at->found.lists[OUTGOING], &adding);
}

bool copy_moving_keys(pool *all) {
    begin_stage(all->log, "Copying", count_group(all, OUTGOING));
    return on_each_server(all, copy_from);
}

// The keys are added to the outgoing list, since some are new and will have to be sealed too.
static bool sync_slice(void *context, key_batch slice) {
    server *from = context;
    key_list *outgoing = &from->found.lists[OUTGOING];
    server *targets[BATCH_KEYS];
    bool ok = find_targets(from, slice, targets);
    for (size_t i = 0; ok && i < slice.count; i++) {
        ok = list_add(from->pool->log, outgoing, slice.keys[i], 0);
    }
    from->sent = outgoing->count;
    return ok && from->pool->protocol->sync(from, slice, targets);
}

// It ignores the rate, since it has to outrun the application.
static bool sync_dirty(server *at, void *is_final) {
    key_list dirty = take_dirty(at, *(bool *)is_final);
    bool ok = list_in_slices(at, &dirty,
                             &(slicing){sync_slice, .is_unpaced = true, .reads_values = true});
    list_clear(&dirty);
    return ok;
}

bool catch_up(pool *all) {
    uint64_t before = UINT64_MAX;
    for (int round = 0; all->protocol->sync && round < MOST_ROUNDS; round++) {
        if (!on_each_server(all, all->protocol->barrier)) {
            return false;
        }
        uint64_t dirty = 0;
        FOR_EACH_SERVER(at, all) {
            dirty += count_dirty(at);
        }
        // The first round always runs: even a few keys may be large ones.
        if (dirty >= before || (round > 0 && dirty <= FEW_KEYS)) {
            break;
        }
        before = dirty;
        begin_stage(all->log, "Catching up", dirty);
        if (!on_each_server_with(all, sync_dirty, &(bool){false})) {
            return false;
        }
    }
    return true;
}

static bool wait_if_destination(server *at) {
    return !(at->received_copies || arriving_at(at).keys) || at->pool->protocol->replicate(at, 0);
}

bool wait_for_replicas(pool *all) {
    return !all->protocol->replicate || on_each_server(all, wait_if_destination);
}

static bool note_all_dirty(void *at, key_batch batch) {
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = note_dirty(at, batch.keys[i]);
    }
    return ok;
}

static bool gather_changes(server *at) {
    return list_walk(at->pool->log, &at->streams, note_all_dirty, at) &&
           at->pool->protocol->barrier(at);
}

// The CAS number is stored in the marker, so that whichever run commits on this server has it.
static bool note_last_cas(server *at) {
    return marker_confirm(at) && at->pool->protocol->read_last_cas(at, &at->marker.cas) &&
           marker_write(at, COPYING) == STORED;
}

bool sync_remainder(pool *all) {
    if (!all->protocol->sync) {
        return on_each_server(all, note_last_cas);
    }
    return on_each_server(all, gather_changes) &&
           on_each_server_with(all, sync_dirty, &(bool){true});
}

bool resume_copying(pool *all) {
    FOR_EACH_SERVER(at, all) {
        undo_final(at);
    }
    return on_each_server(all, all->protocol->barrier) && on_each_server(all, note_touched_again);
}

// Reports stop silently if the main connection closes. Reading the marker after the barrier proves
// that it was still open.
static bool confirm_server(server *at) {
    const protocol *ops = at->pool->protocol;
    usage now;
    if (!ops->barrier(at) || !ops->read_usage(at, &now)) {
        return false;
    }
    // A full server that evicts acknowledges every copy, and then drops some.
    if (at->received_copies && now.evictions != at->at_start.evictions) {
        return log_failure(
            at->pool->log, CAUSE_OTHER,
            "%s: it evicted keys during the copy; free some memory or raise its limit",
            at->address);
    }
    // After a failover, the former primary goes on answering as one for some seconds.
    if (now.durability.replicas < at->at_start.durability.replicas) {
        return log_failure(at->pool->log, CAUSE_UNREACHABLE,
                           "%s has lost a replica, which may have been promoted", at->address);
    }
    return marker_confirm(at);
}

bool confirm_servers(pool *all) {
    return on_each_server(all, confirm_server) && is_clear(all->log);
}

static bool seal_slice(void *context, key_batch slice) {
    server *at = context;
    return at->pool->protocol->seal(at, slice);
}

static bool seal_on(server *at) {
    return list_in_slices(at, &at->found.lists[OUTGOING], &(slicing){.job = seal_slice});
}

bool seal_old_copies(pool *all) {
    begin_stage(all->log, "Sealing", count_group(all, OUTGOING));
    return on_each_server(all, seal_on);
}

// A destination that fails is passed over. The walk ends at the first key that was never sent.
static bool withdraw_slice(void *context, key_batch slice) {
    server *from = context;
    server *targets[BATCH_KEYS];
    key_batch part = EMPTY_BATCH;
    size_t places[BATCH_KEYS];
    slice.count = HR_MIN(slice.count, from->sent);
    route(from, NEW, slice.keys, slice.count, targets);
    for (server *to = NULL; next_server(targets, slice.count, &to);) {
        select_keys(slice, targets, to, &part, places);
        from->pool->protocol->withdraw(to, part);
    }
    from->sent -= slice.count;
    return from->sent > 0;
}

static bool withdraw_from(server *at) {
    return list_in_slices(at, &at->found.lists[OUTGOING],
                          &(slicing){withdraw_slice, .is_unpaced = true});
}

void withdraw_copies(pool *all) {
    if (all->protocol->withdraw) {
        begin_stage(all->log, "Removing copies", all->copied);
        on_each_server(all, withdraw_from);
    }
}

static bool add_those_moving(void *context, key_batch batch) {
    server *at = context;
    server *from[BATCH_KEYS];
    server *to[BATCH_KEYS];
    route(at, OLD, batch.keys, batch.count, from);
    route(at, NEW, batch.keys, batch.count, to);
    key_batch moving = {batch.keys, batch.sizes, 0};
    for (size_t i = 0; i < batch.count; i++) {
        if (from[i] == at && to[i] && to[i] != at && !is_marker(batch.keys[i])) {
            batch_add(&moving, batch.keys[i], batch.sizes[i]);
        }
    }
    return in_slices(at, moving, &adding);
}

static bool fill_from(server *at) {
    return !is_in_ring(at, OLD) || at->pool->protocol->scan(at, add_those_moving, at);
}

bool fill_new_owners(pool *all) {
    begin_stage(all->log, "Copying", count_group(all, OUTGOING));
    return on_each_server(all, fill_from);
}
