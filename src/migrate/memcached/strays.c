// memcached cannot rename, so an old copy is known by its CAS number instead: those only rise, and
// the marker holds the last one before the commit. A value that is kept stays under its own name.
#include "migrate/memcached/memcached.h"

enum { TTL_ERROR = 2 }; // a copy's TTL is rounded to whole seconds twice

bool memcached_read_last_cas(server *at, uint64_t *cas) {
    item rewritten = {0};
    bool ok = memcached_replace_marker(at, at->marker.text, at->marker.text) == STORED &&
              memcached_read_cas(at, (key_batch){&MARKER_NAME, NULL, 1}, &rewritten);
    *cas = rewritten.cas;
    return ok;
}

static void find_kinds(const server *at, key_batch batch, const item items[],
                       migrate_kind kinds[]) {
    server *owners[BATCH_KEYS];
    route(at, OLD, batch.keys, batch.count, owners);
    for (size_t i = 0; i < batch.count; i++) {
        bool is_old = owners[i] == at && items[i].cas && items[i].cas <= at->marker.cas;
        kinds[i] = !items[i].found ? KIND_NONE : is_old ? KIND_OLD : KIND_LATE;
    }
}

bool memcached_classify(server *at, key_batch batch, migrate_kind kinds[]) {
    item items[BATCH_KEYS];
    bool ok = memcached_read_cas(at, batch, items);
    if (ok) {
        find_kinds(at, batch, items, kinds);
    }
    return ok;
}

static bool is_equal(const item *one, const item *other) {
    bool expire_together = one->ttl == other->ttl || (one->ttl >= 0 && other->ttl >= 0 &&
                                                      llabs(one->ttl - other->ttl) <= TTL_ERROR);
    return other->found && !other->is_stale && one->flags == other->flags && expire_together &&
           memcmp(one->digest, other->digest, sizeof one->digest) == 0;
}

static bool compare_items(server *at, key_batch batch, item items[], comparison results[]) {
    server *owners[BATCH_KEYS];
    route(at, at->pool->in_use, batch.keys, batch.count, owners);
    bool ok = memcached_read(at, batch, items, NULL);
    for (size_t i = 0; ok && i < batch.count; i++) {
        results[i] = items[i].found ? DIFFERENT : GONE;
    }
    key_batch part = EMPTY_BATCH;
    size_t places[BATCH_KEYS];
    item theirs[BATCH_KEYS];
    for (server *owner = NULL; ok && next_server(owners, batch.count, &owner);) {
        select_keys(batch, owners, owner, &part, places);
        ok = memcached_read(owner, part, theirs, NULL);
        for (size_t i = 0; ok && i < part.count; i++) {
            if (items[places[i]].found && is_equal(&items[places[i]], &theirs[i])) {
                results[places[i]] = EQUAL;
            }
        }
    }
    return ok;
}

bool memcached_compare(server *at, key_batch batch, comparison results[]) {
    item items[BATCH_KEYS];
    return compare_items(at, batch, items, results);
}

// An item that changes between the reading and the deleting is a late write.
static bool delete_unchanged(server *at, key_batch batch, item items[]) {
    bool ok = memcached_delete(at, batch, items);
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = !items[i].found || note_kept(at, batch.keys[i], KIND_LATE);
    }
    return ok;
}

// Before the commit, a stray must go whatever it holds, or the new ring would serve it. The marker
// is checked after the CAS numbers are read. A write that follows a newer run's commit has another
// number, and so survives.
static bool purge(server *at, key_batch batch) {
    item items[BATCH_KEYS];
    bool ok = true;
    for (bool has_changed = true; ok && has_changed;) {
        ok = is_running(at->pool->log) && memcached_read_cas(at, batch, items) &&
             marker_confirm(at) && memcached_delete(at, batch, items);
        has_changed = false;
        for (size_t i = 0; ok && i < batch.count; i++) {
            has_changed |= items[i].found;
        }
    }
    return ok;
}

bool memcached_sweep(server *at, key_batch batch, bool deletes) {
    if (at->pool->in_use == OLD) {
        return purge(at, batch);
    }
    item items[BATCH_KEYS];
    comparison results[BATCH_KEYS];
    migrate_kind kinds[BATCH_KEYS];
    if (!compare_items(at, batch, items, results)) {
        return false;
    }
    find_kinds(at, batch, items, kinds);
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        items[i].found = deletes && results[i] == EQUAL;
        ok = results[i] != DIFFERENT || note_kept(at, batch.keys[i], kinds[i]);
    }
    return ok && delete_unchanged(at, batch, items);
}

bool memcached_remove(server *at, key_batch batch, migrate_kind kind) {
    item items[BATCH_KEYS];
    migrate_kind kinds[BATCH_KEYS];
    if (!memcached_read_cas(at, batch, items)) {
        return false;
    }
    find_kinds(at, batch, items, kinds);
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = !items[i].found || kinds[i] == kind || note_kept(at, batch.keys[i], kinds[i]);
        items[i].found = kinds[i] == kind;
    }
    return ok && delete_unchanged(at, batch, items);
}
