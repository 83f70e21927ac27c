#include "migrate/pool.h"

// The map holds epoch + 1, since its values are above 0.
static bool touch(server *at, hashring_key name) {
    return hr_map_put(&at->changes.touched, name.data, name.length, at->changes.epoch + 1) ||
           log_no_memory(at->pool->log);
}

static bool note(server *at, hashring_key name, bool is_dirty) {
    change_record *changes = &at->changes;
    pthread_mutex_lock(&changes->lock);
    bool ok = is_dirty && !changes->is_final ? list_add(at->pool->log, &changes->dirty, name, 0)
                                             : touch(at, name);
    pthread_mutex_unlock(&changes->lock);
    return ok;
}

bool note_dirty(server *source, hashring_key key) {
    return note(source, key, true);
}

bool note_changes(server *at, const hashring_key *names, size_t count) {
    server *owners[2][BATCH_KEYS];
    route(at, OLD, names, count, owners[OLD]);
    route(at, NEW, names, count, owners[NEW]);
    ring_side in_use = at->pool->in_use;
    // Once etcd may have committed, a write to the new owner can be a follower's rightful one.
    // Copying the key again would overwrite it.
    bool counts_destination = !at->pool->may_be_committed;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        server *from = owners[OLD][i];
        server *to = owners[NEW][i];
        if (is_marker(names[i])) {
            continue;
        }
        bool is_renamed = parse_name(names[i]).kind != KIND_NONE;
        if (is_renamed || owners[in_use][i] != at) {
            ok = note(at, names[i], false);
        }
        if (!is_renamed && in_use == OLD && from && from != to &&
            (from == at || (to == at && counts_destination))) {
            ok = ok && note_dirty(from, names[i]);
        }
    }
    return ok;
}

key_list take_dirty(server *at, bool is_final) {
    pthread_mutex_lock(&at->changes.lock);
    key_list taken = at->changes.dirty;
    at->changes.dirty = (key_list){0};
    at->changes.is_final = is_final;
    pthread_mutex_unlock(&at->changes.lock);
    return taken;
}

static bool note_again(void *context, key_batch batch) {
    server *at = context;
    uint32_t epoch = begin_epoch(at);
    server *owners[BATCH_KEYS];
    route(at, OLD, batch.keys, batch.count, owners);
    for (size_t i = 0; i < batch.count; i++) {
        if (owners[i] == at) {
            forget_touch(at, batch.keys[i], epoch);
        }
    }
    return note_changes(at, batch.keys, batch.count);
}

void undo_final(server *at) {
    pthread_mutex_lock(&at->changes.lock);
    at->changes.is_final = false;
    pthread_mutex_unlock(&at->changes.lock);
}

bool note_touched_again(server *at) {
    key_list touched = {0};
    bool ok = list_touched(at, &touched) && list_walk(at->pool->log, &touched, note_again, at);
    list_clear(&touched);
    return ok;
}

uint64_t count_dirty(server *at) {
    pthread_mutex_lock(&at->changes.lock);
    uint64_t count = at->changes.dirty.count;
    pthread_mutex_unlock(&at->changes.lock);
    return count;
}

uint32_t begin_epoch(server *at) {
    pthread_mutex_lock(&at->changes.lock);
    uint32_t epoch = ++at->changes.epoch;
    pthread_mutex_unlock(&at->changes.lock);
    return epoch;
}

bool is_touched(server *at, hashring_key name, uint32_t since_epoch) {
    pthread_mutex_lock(&at->changes.lock);
    bool touched = hr_map_get(&at->changes.touched, name.data, name.length) > since_epoch;
    pthread_mutex_unlock(&at->changes.lock);
    return touched;
}

void forget_touch(server *at, hashring_key name, uint32_t before_epoch) {
    pthread_mutex_lock(&at->changes.lock);
    uint32_t held = hr_map_get(&at->changes.touched, name.data, name.length);
    if (held && held <= before_epoch) {
        hr_map_remove(&at->changes.touched, name.data, name.length);
    }
    pthread_mutex_unlock(&at->changes.lock);
}

bool list_touched(server *at, key_list *names) {
    const hr_map *touched = &at->changes.touched;
    bool ok = true;
    pthread_mutex_lock(&at->changes.lock);
    for (size_t i = 0; ok && i < touched->capacity; i++) {
        const hr_map_key *name = touched->entries[i].key;
        ok = !name || list_add(at->pool->log, names, (hashring_key){name->bytes, name->length}, 0);
    }
    pthread_mutex_unlock(&at->changes.lock);
    return ok;
}
