// Deleting the old copies: first the proof, then durability, and only then the deletion.
#include "base/memory.h"
#include "migrate/protocol.h"
#include "migrate/strays.h"

#include <inttypes.h>

// The destinations' markers are checked before each batch, so this bounds the keys that are lost if
// one of them loses its data meanwhile.
enum { DELETED_AT_ONCE = 250 };
enum { SPARE_BYTES = 1 << 18 }; // for our connections' buffers

// What the cleanup will do on one server.
struct cleanup_plan {
    server *at;
    key_list sealed;   // their new owners have the receipt
    key_list equal;    // to their owners' values
    key_list unproved; // strays, to be renamed
    bool *relies_on;   // by server index: whether it holds the other copy of a key to delete
};

static bool track_unless_full(server *at) {
    const usage *start = &at->at_start;
    return (start->byte_limit && start->bytes + SPARE_BYTES > start->byte_limit) ||
           at->pool->protocol->track(at);
}

bool track_where_possible(pool *all) {
    return on_each_server(all, track_unless_full);
}

static bool choose(cleanup_plan *plan, key_list *list, hashring_key name, const server *owner) {
    plan->relies_on[owner->index] = true;
    plan->at->removable++;
    return list_add(plan->at->pool->log, list, name, 0);
}

static bool choose_by_value(void *context, key_batch slice) {
    cleanup_plan *plan = context;
    server *at = plan->at;
    comparison results[BATCH_KEYS];
    migrate_kind kinds[BATCH_KEYS];
    server *owners[BATCH_KEYS];
    route(at, NEW, slice.keys, slice.count, owners);
    bool ok = at->pool->protocol->compare(at, slice, results) && classify(at, slice, kinds);
    for (size_t i = 0; ok && i < slice.count; i++) {
        if (results[i] == EQUAL) {
            ok = choose(plan, &plan->equal, slice.keys[i], owners[i]);
        } else if (results[i] == DIFFERENT && kinds[i] != KIND_NONE) {
            ok = note_kept(at, slice.keys[i], kinds[i]);
        } else if (results[i] == DIFFERENT) {
            ok = list_add(at->pool->log, &plan->unproved, slice.keys[i], 0);
        }
    }
    return ok;
}

static bool choose_by_receipt(void *context, key_batch batch) {
    cleanup_plan *plan = context;
    server *at = plan->at;
    migrate_kind kinds[BATCH_KEYS];
    server *owners[BATCH_KEYS];
    route(at, NEW, batch.keys, batch.count, owners);
    bool ok = classify(at, batch, kinds);
    key_batch others = {batch.keys, batch.sizes, 0};
    for (size_t i = 0; ok && i < batch.count; i++) {
        if (kinds[i] == KIND_OLD && is_proved_copy(batch.keys[i], owners[i])) {
            ok = choose(plan, &plan->sealed, batch.keys[i], owners[i]);
        } else {
            batch_add(&others, batch.keys[i], batch.sizes[i]);
        }
    }
    at->pool->log->stage_done += batch.count - others.count;
    return ok && is_running(at->pool->log) &&
           in_slices(at, others,
                     &(slicing){choose_by_value, plan, .is_unpaced = true, .reads_values = true});
}

static bool plan_on(server *at, void *plans) {
    cleanup_plan *plan = (cleanup_plan *)plans + at->index;
    *plan = (cleanup_plan){.at = at, .relies_on = HR_NEW(bool, at->pool->count)};
    return plan->relies_on ? for_unreachable(at, choose_by_receipt, plan)
                           : log_no_memory(at->pool->log);
}

bool plan_cleanup(pool *all, cleanup_plan **plans) {
    *plans = HR_NEW(cleanup_plan, all->count);
    begin_stage(all->log, "Proving", count_group(all, RENAMED) + count_strays(all));
    return *plans ? on_each_server_with(all, plan_on, *plans) : log_no_memory(all->log);
}

void free_plans(pool *all, cleanup_plan *plans) {
    for (size_t i = 0; plans && i < all->count; i++) {
        list_clear(&plans[i].sealed);
        list_clear(&plans[i].equal);
        list_clear(&plans[i].unproved);
        free(plans[i].relies_on);
    }
    free(plans);
}

// The replicas and persistence that a destination needs: the most that any of its sources has, or
// had when the migration began. False if no deletion relies on it.
static bool find_need(const server *to, const cleanup_plan *plans, durability *needed) {
    bool is_relied_on = false;
    *needed = (durability){0};
    FOR_EACH_SERVER(from, to->pool) {
        if (plans[from->index].relies_on[to->index]) {
            is_relied_on = true;
            *needed = higher_durability(
                *needed, higher_durability(from->marker.durability, from->at_start.durability));
        }
    }
    return is_relied_on && to->pool->protocol->replicate;
}

bool check_replicas(pool *all, const cleanup_plan *plans) {
    FOR_EACH_SERVER(to, all) {
        durability needed;
        if (find_need(to, plans, &needed) && to->at_start.durability.replicas < needed.replicas) {
            log_refusal(all->log, CAUSE_NOT_DURABLE,
                        "%s has %" PRIu64 " replicas, and the old copies of its keys had %" PRIu64,
                        to->address, to->at_start.durability.replicas, needed.replicas);
        }
    }
    return is_clear(all->log);
}

// Replicas keep the order of writes, so one that has the rewritten marker has all before it.
static bool make_durable_on(server *to, void *plans) {
    const protocol *ops = to->pool->protocol;
    durability needed;
    return !find_need(to, plans, &needed) ||
           (ops->replace_marker(to, to->marker.text, to->marker.text) == STORED &&
            ops->replicate(to, needed.replicas) && ops->persist(to, needed.persistence));
}

bool make_durable(pool *all, cleanup_plan *plans) {
    return on_each_server_with(all, make_durable_on, plans);
}

static bool confirm_owners(server *at, key_batch slice) {
    server *owners[BATCH_KEYS];
    route(at, NEW, slice.keys, slice.count, owners);
    bool ok = true;
    for (server *owner = NULL; ok && next_server(owners, slice.count, &owner);) {
        ok = marker_confirm(owner);
    }
    return ok;
}

static bool delete_sealed(void *context, key_batch slice) {
    server *at = context;
    return confirm_owners(at, slice) && at->pool->protocol->remove(at, slice, KIND_OLD);
}

// They are compared again, as either side may have changed while the destinations were saving.
static bool delete_equal(void *context, key_batch slice) {
    server *at = context;
    return confirm_owners(at, slice) && at->pool->protocol->sweep(at, slice, true);
}

// The sealed keys go first. Deleting them needs no transaction, and so makes room on a server that
// is too full to accept one.
static bool delete_on(server *at, void *plans) {
    const cleanup_plan *plan = (cleanup_plan *)plans + at->index;
    return list_in_slices(at, &plan->sealed,
                          &(slicing){delete_sealed, .most_keys = DELETED_AT_ONCE}) &&
           at->pool->protocol->track(at) &&
           list_in_slices(
               at, &plan->equal,
               &(slicing){delete_equal, .reads_values = true, .most_keys = DELETED_AT_ONCE});
}

bool delete_proved(pool *all, cleanup_plan *plans) {
    uint64_t total = 0;
    FOR_EACH_SERVER(at, all) {
        total += at->removable;
    }
    begin_stage(all->log, "Removing", total);
    return on_each_server_with(all, delete_on, plans);
}

static bool keep_slice(void *context, key_batch slice) {
    server *at = context;
    if (!at->pool->options->dry_run) {
        return at->pool->protocol->sweep(at, slice, false);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < slice.count; i++) {
        ok = note_kept(at, slice.keys[i], KIND_LATE);
    }
    return ok;
}

static bool keep_on(server *at, void *plans) {
    const cleanup_plan *plan = (cleanup_plan *)plans + at->index;
    return list_in_slices(at, &plan->unproved,
                          &(slicing){keep_slice, .is_unpaced = true, .reads_values = true});
}

bool keep_unproved(pool *all, cleanup_plan *plans) {
    return on_each_server_with(all, keep_on, plans);
}

static bool has_none_of_attempt(void *context, key_batch batch) {
    bool has_none = true;
    for (size_t i = 0; i < batch.count; i++) {
        has_none &= !is_of_attempt(context, batch.keys[i]);
    }
    return has_none;
}

bool has_sealed_keys(pool *all) {
    bool has_none = true;
    FOR_EACH_SERVER(at, all) {
        has_none = has_none && !at->has_unlisted_seals &&
                   list_walk(all->log, &at->kept[KIND_OLD], has_none_of_attempt, all);
    }
    return !has_none;
}
