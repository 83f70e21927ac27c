#include "migrate/strays.h"

#include "base/memory.h"
#include "base/text.h"
#include "migrate/protocol.h"

#include <inttypes.h>

static bool sweep_slice(void *context, key_batch slice) {
    server *at = context;
    return at->pool->protocol->sweep(at, slice, true);
}

static bool sweep_on(server *at) {
    const slicing sweeping = {sweep_slice, .reads_values = true};
    return list_in_slices(at, &at->found.lists[misplaced_group(at->pool)], &sweeping) &&
           list_in_slices(at, &at->found.lists[FOREIGN], &sweeping);
}

bool sweep_strays(pool *all) {
    begin_stage(all->log, "Sweeping", count_strays(all));
    return on_each_server(all, sweep_on);
}

// The run that committed may still have been sealing when a cleanup scanned.
static bool note_if_present(server *at, key_batch sealed) {
    comparison results[BATCH_KEYS];
    bool ok = !sealed.count || at->pool->protocol->compare(at, sealed, results);
    for (size_t i = 0; ok && i < sealed.count; i++) {
        at->has_unlisted_seals |= results[i] != GONE && is_of_attempt(at->pool, sealed.keys[i]);
    }
    return ok;
}

static bool sweep_if_stray(void *context, key_batch slice) {
    server *at = context;
    key_batch strays = {slice.keys, slice.sizes, 0};
    key_batch sealed = EMPTY_BATCH;
    for (size_t i = 0; i < slice.count; i++) {
        migrate_kind kind = parse_name(slice.keys[i]).kind;
        if (kind == KIND_NONE) {
            batch_add(&strays, slice.keys[i], slice.sizes[i]);
        } else if (kind == KIND_OLD) {
            batch_add(&sealed, slice.keys[i], slice.sizes[i]);
        }
    }
    return note_if_present(at, sealed) &&
           at->pool->protocol->sweep(at, strays, at->pool->in_use == OLD);
}

static bool sweep_written_on(server *at) {
    key_list written = {0};
    bool ok = at->pool->protocol->barrier(at) && list_touched(at, &written) &&
              list_in_slices(at, &written,
                             &(slicing){sweep_if_stray, .is_unpaced = true, .reads_values = true});
    list_clear(&written);
    return ok;
}

bool sweep_written_strays(pool *all) {
    return on_each_server(all, sweep_written_on);
}

static bool note_renamed(void *at, key_batch batch) {
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = note_kept(at, batch.keys[i], parse_name(batch.keys[i]).kind);
    }
    return ok;
}

bool list_renamed(pool *all) {
    bool ok = true;
    FOR_EACH_SERVER(at, all) {
        ok = ok && list_walk(all->log, &at->found.lists[RENAMED], note_renamed, at);
    }
    return ok;
}

bool for_unreachable(server *at, key_visitor *visit, void *context) {
    const key_list *lists = at->found.lists;
    return list_walk(at->pool->log, &lists[RENAMED], visit, context) &&
           list_walk(at->pool->log, &lists[misplaced_group(at->pool)], visit, context) &&
           list_walk(at->pool->log, &lists[FOREIGN], visit, context);
}

bool classify(server *at, key_batch batch, migrate_kind kinds[]) {
    if (at->pool->protocol->classify && at->pool->in_use == NEW) {
        return at->pool->protocol->classify(at, batch, kinds);
    }
    for (size_t i = 0; i < batch.count; i++) {
        kinds[i] = parse_name(batch.keys[i]).kind;
    }
    return true;
}

bool is_of_attempt(const pool *all, hashring_key name) {
    parsed_name parsed = parse_name(name);
    return parsed.kind == KIND_NONE ||
           hr_compare_keys(parsed.attempt,
                           (hashring_key){all->attempt.name, strlen(all->attempt.name)}) == 0;
}

bool is_proved_copy(hashring_key name, const server *owner) {
    return owner && has_receipt(owner) && is_of_attempt(owner->pool, name);
}

// Narrows the batch to the keys that are kept as that kind.
static bool select_kind(server *at, key_batch *batch, migrate_kind kind) {
    migrate_kind kinds[BATCH_KEYS];
    size_t count = batch->count;
    bool ok = classify(at, *batch, kinds);
    batch->count = 0;
    for (size_t i = 0; ok && i < count; i++) {
        if (kinds[i] == kind) {
            batch_add(batch, batch->keys[i], batch->sizes[i]);
        }
    }
    return ok;
}

static bool discard_slice(void *context, key_batch slice) {
    server *at = context;
    return at->pool->protocol->remove(at, slice, at->pool->options->discards);
}

static bool discard_batch(void *context, key_batch batch) {
    server *at = context;
    return select_kind(at, &batch, at->pool->options->discards) &&
           in_slices(at, batch, &(slicing){.job = discard_slice});
}

static bool discard_on(server *at) {
    return for_unreachable(at, discard_batch, at);
}

bool discard(pool *all) {
    begin_stage(all->log, "Discarding", count_group(all, RENAMED));
    return on_each_server(all, discard_on);
}

// The latest of each key's kept values.
typedef struct {
    hr_map places; // 1 + an index in `versions`
    struct version {
        uint64_t serial, number;
    } * versions;
    size_t count, capacity;
    server *at;
    uint64_t skipped;
} latest_values;

static bool note_versions(void *context, key_batch batch) {
    latest_values *latest = context;
    run_log *log = latest->at->pool->log;
    for (size_t i = 0; i < batch.count; i++) {
        parsed_name name = parse_name(batch.keys[i]);
        if (name.kind != latest->at->pool->options->rescues) {
            continue;
        }
        uint32_t place = hr_map_get(&latest->places, name.key.data, name.key.length);
        if (!place) {
            place = (uint32_t)++latest->count;
            if (!HR_RESERVE(latest->versions, latest->capacity, latest->count) ||
                !hr_map_put(&latest->places, name.key.data, name.key.length, place)) {
                return log_no_memory(log);
            }
            latest->versions[place - 1] = (struct version){0};
        }
        struct version *best = &latest->versions[place - 1];
        if (name.serial != best->serial ? name.serial > best->serial : name.number > best->number) {
            *best = (struct version){name.serial, name.number};
        }
    }
    return is_running(log);
}

static bool is_latest(const latest_values *latest, hashring_key stored) {
    parsed_name name = parse_name(stored);
    uint32_t place = hr_map_get(&latest->places, name.key.data, name.key.length);
    return !place || (latest->versions[place - 1].serial == name.serial &&
                      latest->versions[place - 1].number == name.number);
}

static bool rescue_slice(void *context, key_batch slice) {
    server *at = context;
    server *owners[BATCH_KEYS];
    route(at, at->pool->in_use, slice.keys, slice.count, owners);
    return at->pool->protocol->add(at, slice, owners);
}

// An owner with the receipt did get its copy. If it lacks the key now, a client has deleted it.
// The exception is best effort, which copies after the commit.
static bool rescue_all(void *context, key_batch batch) {
    latest_values *latest = context;
    server *at = latest->at;
    const migrate_options *options = at->pool->options;
    bool trusts_receipts = options->rescues == KIND_OLD && !options->best_effort;
    server *owners[BATCH_KEYS];
    route(at, at->pool->in_use, batch.keys, batch.count, owners);
    key_batch wanted = {batch.keys, batch.sizes, 0};
    for (size_t i = 0; i < batch.count; i++) {
        if (trusts_receipts && is_proved_copy(batch.keys[i], owners[i])) {
            latest->skipped++;
        } else if (is_latest(latest, batch.keys[i])) {
            batch_add(&wanted, batch.keys[i], batch.sizes[i]);
        }
    }
    return in_slices(at, wanted, &(slicing){rescue_slice, .reads_values = true});
}

static bool rescue_kind(void *context, key_batch batch) {
    server *at = ((latest_values *)context)->at;
    return select_kind(at, &batch, at->pool->options->rescues) && rescue_all(context, batch);
}

// A run that is killed after the commit leaves old copies under their own names.
static bool may_have_unsealed(const server *at) {
    const pool *all = at->pool;
    return all->protocol->seal && all->in_use == NEW && at->marker.phase != DONE;
}

bool rescue(pool *all) {
    latest_values latest = {0};
    bool ok = true;
    FOR_EACH_SERVER(at, all) {
        latest.at = at;
        ok = ok && list_walk(all->log, &at->found.lists[RENAMED], note_versions, &latest);
    }
    begin_stage(all->log, "Rescuing", latest.count);
    FOR_EACH_SERVER(at, all) {
        latest.at = at;
        ok = ok && for_unreachable(at, rescue_kind, &latest);
        if (all->options->rescues == KIND_OLD && may_have_unsealed(at)) {
            ok = ok && list_walk(all->log, &at->found.lists[OUTGOING], rescue_all, &latest);
        }
    }
    begin_stage(all->log, NULL, 0);
    if (latest.skipped) {
        log_warning(all->log,
                    "%" PRIu64 " old copies were passed over, since their new owners have lost "
                    "nothing since the commit%s",
                    latest.skipped,
                    all->options->memcached
                        ? ". To finish a best-effort copy, add the option `best-effort`"
                        : "");
    }
    hr_map_free(&latest.places);
    free(latest.versions);
    return ok;
}
