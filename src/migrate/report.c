// What a run leaves on the servers, for its caller.
#include "migrate/protocol.h"

bool note_kept(server *at, hashring_key name, migrate_kind kind) {
    pthread_mutex_lock(&at->changes.lock);
    bool ok = list_add(at->pool->log, &at->kept[kind], name, 0);
    pthread_mutex_unlock(&at->changes.lock);
    return ok;
}

uint64_t count_kept(const pool *all, migrate_kind kind) {
    uint64_t count = 0;
    FOR_EACH_SERVER(at, all) {
        for (migrate_kind each = KIND_OLD; each < KIND_COUNT; each++) {
            count += kind == each || kind == KIND_NONE ? at->kept[each].count : 0;
        }
    }
    return count;
}

typedef struct {
    const migrate_callbacks *callbacks;
    migrate_kept_key entry;
} listing;

static bool report_batch(void *context, key_batch batch) {
    listing *list = context;
    for (size_t i = 0; i < batch.count; i++) {
        list->entry.name = batch.keys[i];
        list->entry.key = parse_name(batch.keys[i]).key;
        list->callbacks->kept(list->callbacks->context, &list->entry);
    }
    return true;
}

void report_kept(pool *all, migrate_result *result) {
    for (migrate_kind kind = KIND_OLD; all->count && kind < KIND_COUNT; kind++) {
        result->kept[kind] = count_kept(all, kind);
        FOR_EACH_SERVER(at, all) {
            listing list = {all->log->callbacks, {.kind = kind, .server = at->address}};
            list_walk(all->log, &at->kept[kind], report_batch, &list);
        }
    }
}

static migrate_server describe(const server *at) {
    const survey_findings *found = &at->found;
    uint64_t marked = at->marker.format != NO_MARKER;
    return (migrate_server){
        .address = at->address,
        .in_ring = {is_in_ring(at, OLD), is_in_ring(at, NEW)},
        .was_read = at->marker.text != NULL,
        .phase = at->marker.phase,
        .has_receipt = has_receipt(at),
        .keys = at->pool->surveyed ? found->keys : HR_MAX(at->at_start.keys, marked) - marked,
        .strays = found->counts[misplaced_group(at->pool)] + found->counts[FOREIGN],
        .removable = at->removable};
}

void report_pool(pool *all, migrate_result *result) {
    const migrate_callbacks *callbacks = all->log->callbacks;
    pool_disconnect(all); // so that no other thread reports anything from here on
    FOR_EACH_SERVER(at, all) {
        migrate_server described = describe(at);
        callbacks->server(callbacks->context, &described);
    }
    report_kept(all, result);
    result->surveyed = all->surveyed;
    result->copied = all->copied;
    result->sealed = all->sealed;
    result->removed = all->removed;
}
