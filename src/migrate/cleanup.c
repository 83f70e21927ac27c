// Deleting the old copies: first the proof, then durability, and only then the deletion.
#include "base/memory.h"
#include "migrate/protocol.h"
#include "migrate/strays.h"

#include <inttypes.h>

// The most that a destination's loss can take with it before its marker shows the loss.
enum { DELETED_AT_ONCE = 250 };
enum { SPARE_BYTES = 1 << 18 }; // for our connections' buffers

// One server's part.
struct choices {
    server *at;
    key_list sealed;   // their new owners have the receipt
    key_list equal;    // to their owners' values
    key_list unproved; // strays, to be renamed
    bool *relies_on;   // by server index: whether it holds the other copy of a chosen key
};

static bool track_unless_full(server *at) {
    const usage *start = &at->at_start;
    return (start->byte_limit && start->bytes + SPARE_BYTES > start->byte_limit) ||
           at->pool->protocol->track(at);
}

bool track_where_possible(pool *all) {
    return on_each_server(all, track_unless_full);
}

static bool choose(choices *own, key_list *list, hashring_key name, const server *owner) {
    own->relies_on[owner->index] = true;
    own->at->removable++;
    return list_add(own->at->pool->log, list, name, 0);
}

static bool choose_by_value(void *context, key_batch slice) {
    choices *own = context;
    server *at = own->at;
    comparison results[BATCH_KEYS];
    migrate_kind kinds[BATCH_KEYS];
    server *owners[BATCH_KEYS];
    route(at, NEW, slice.keys, slice.count, owners);
    bool ok = at->pool->protocol->compare(at, slice, results) && classify(at, slice, kinds);
    for (size_t i = 0; ok && i < slice.count; i++) {
        if (results[i] == EQUAL) {
            ok = choose(own, &own->equal, slice.keys[i], owners[i]);
        } else if (results[i] == DIFFERENT && kinds[i] != KIND_NONE) {
            ok = note_kept(at, slice.keys[i], kinds[i]);
        } else if (results[i] == DIFFERENT) {
            ok = list_add(at->pool->log, &own->unproved, slice.keys[i], 0);
        }
    }
    return ok;
}

static bool choose_by_receipt(void *context, key_batch batch) {
    choices *own = context;
    server *at = own->at;
    migrate_kind kinds[BATCH_KEYS];
    server *owners[BATCH_KEYS];
    route(at, NEW, batch.keys, batch.count, owners);
    bool ok = classify(at, batch, kinds);
    key_batch others = {batch.keys, batch.sizes, 0};
    for (size_t i = 0; ok && i < batch.count; i++) {
        if (kinds[i] == KIND_OLD && is_proved_copy(batch.keys[i], owners[i])) {
            ok = choose(own, &own->sealed, batch.keys[i], owners[i]);
        } else {
            batch_add(&others, batch.keys[i], batch.sizes[i]);
        }
    }
    at->pool->log->stage_done += batch.count - others.count;
    return ok && is_running(at->pool->log) &&
           in_slices(at, others,
                     &(slicing){choose_by_value, own, .is_unpaced = true, .reads_values = true});
}

static bool choose_on(server *at, void *chosen) {
    choices *own = (choices *)chosen + at->index;
    *own = (choices){.at = at, .relies_on = HR_NEW(bool, at->pool->count)};
    return own->relies_on ? for_unreachable(at, choose_by_receipt, own)
                          : log_no_memory(at->pool->log);
}

bool choose_copies(pool *all, choices **chosen) {
    *chosen = HR_NEW(choices, all->count);
    begin_stage(all->log, "Proving", count_group(all, RENAMED) + count_strays(all));
    return *chosen ? on_each_server_with(all, choose_on, *chosen) : log_no_memory(all->log);
}

void free_choices(pool *all, choices *chosen) {
    for (size_t i = 0; chosen && i < all->count; i++) {
        list_clear(&chosen[i].sealed);
        list_clear(&chosen[i].equal);
        list_clear(&chosen[i].unproved);
        free(chosen[i].relies_on);
    }
    free(chosen);
}

// What the sources that rely on a destination have, or had when the migration began. False if none
// does.
static bool find_need(const server *to, const choices *chosen, durability *needed) {
    bool is_relied_on = false;
    *needed = (durability){0};
    FOR_EACH_SERVER(from, to->pool) {
        if (chosen[from->index].relies_on[to->index]) {
            is_relied_on = true;
            *needed = higher_durability(
                *needed, higher_durability(from->marker.durability, from->at_start.durability));
        }
    }
    return is_relied_on && to->pool->protocol->replicate;
}

bool check_replicas(pool *all, const choices *chosen) {
    FOR_EACH_SERVER(to, all) {
        durability needed;
        if (find_need(to, chosen, &needed) && to->at_start.durability.replicas < needed.replicas) {
            log_refusal(all->log, CAUSE_NOT_DURABLE,
                        "%s has %" PRIu64 " replicas, and the old copies of its keys had %" PRIu64,
                        to->address, to->at_start.durability.replicas, needed.replicas);
        }
    }
    return is_clear(all->log);
}

// Replicas keep the order of writes, so one that has the rewritten marker has all before it.
static bool make_durable_on(server *to, void *chosen) {
    const protocol *speak = to->pool->protocol;
    durability needed;
    return !find_need(to, chosen, &needed) ||
           (speak->replace_marker(to, to->marker.text, to->marker.text) == STORED &&
            speak->replicate(to, needed.replicas) && speak->persist(to, needed.persistence));
}

bool make_durable(pool *all, choices *chosen) {
    return on_each_server_with(all, make_durable_on, chosen);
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

// The sealed ones go first, which makes room on a server too full to be guarded.
static bool delete_on(server *at, void *chosen) {
    const choices *own = (choices *)chosen + at->index;
    return list_in_slices(at, &own->sealed,
                          &(slicing){delete_sealed, .most_keys = DELETED_AT_ONCE}) &&
           at->pool->protocol->track(at) &&
           list_in_slices(
               at, &own->equal,
               &(slicing){delete_equal, .reads_values = true, .most_keys = DELETED_AT_ONCE});
}

bool delete_chosen(pool *all, choices *chosen) {
    uint64_t total = 0;
    FOR_EACH_SERVER(at, all) {
        total += at->removable;
    }
    begin_stage(all->log, "Removing", total);
    return on_each_server_with(all, delete_on, chosen);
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

static bool keep_on(server *at, void *chosen) {
    const choices *own = (choices *)chosen + at->index;
    return list_in_slices(at, &own->unproved,
                          &(slicing){keep_slice, .is_unpaced = true, .reads_values = true});
}

bool keep_unproved(pool *all, choices *chosen) {
    return on_each_server_with(all, keep_on, chosen);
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
