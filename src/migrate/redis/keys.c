// What the procedure does to keys in Redis, each as edits for the guard.
#include "migrate/redis/redis.h"

enum {
    // A key that keeps changing is tried this often, and then kept.
    MOST_TRIES = 6,
    LARGE_PAYLOAD = 1 << 20
};

static bool sweep_once(server *at, key_batch *pending, bool deletes, bool is_last_try) {
    uint32_t epoch = begin_epoch(at);
    comparison results[BATCH_KEYS];
    key_edit edits[BATCH_KEYS];
    size_t count = 0;
    bool ok = redis_compare(at, *pending, results);
    for (size_t i = 0; ok && i < pending->count; i++) {
        hashring_key name = pending->keys[i];
        migrate_kind kind = parse_name(name).kind;
        if (results[i] == GONE) {
            forget_touch(at, name, epoch);
        } else if (kind != KIND_NONE && (results[i] == DIFFERENT || is_last_try)) {
            ok = note_kept(at, name, kind);
        } else if (results[i] == DIFFERENT) {
            edits[count++] = (key_edit){name, .if_untouched = KEEP, .if_touched = KEEP};
        } else if (deletes) {
            edits[count++] =
                (key_edit){name, .if_untouched = DELETE, .if_touched = is_last_try ? KEEP : LEAVE};
        }
    }
    ok = ok && redis_edit(at, edits, count, epoch);
    pending->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (edits[i].was_skipped) {
            batch_add(pending, edits[i].name, 0);
        }
    }
    return ok;
}

bool redis_sweep(server *at, key_batch batch, bool deletes) {
    bool ok = true;
    for (int tries = 1; ok && batch.count; tries++) {
        ok = sweep_once(at, &batch, deletes, tries == MOST_TRIES);
    }
    return ok;
}

static bool sweep_touched(server *at, const key_edit edits[], size_t count) {
    key_batch touched = EMPTY_BATCH;
    for (size_t i = 0; i < count; i++) {
        if (is_touched(at, edits[i].name, 0)) {
            batch_add(&touched, edits[i].name, 0);
        }
    }
    return redis_sweep(at, touched, true);
}

// A copy that somebody has touched is theirs, so it is swept before it is replaced.
static bool replace_copies(server *to, key_edit edits[], size_t count) {
    bool ok = true;
    for (int tries = 1; ok && count; tries++) {
        for (size_t i = 0; i < count; i++) {
            edits[i].if_untouched = DELETE;
            edits[i].if_touched = tries == MOST_TRIES ? KEEP : LEAVE;
        }
        ok = sweep_touched(to, edits, count) && redis_edit(to, edits, count, 0);
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            if (edits[i].was_skipped) {
                edits[left++] = edits[i];
            }
        }
        count = left;
    }
    return ok;
}

// A key that is in the way before the commit may be our own copy, as SCAN can give a name twice.
static bool add_copies(server *to, key_edit edits[], size_t count) {
    bool ok = redis_edit(to, edits, count, 0);
    for (size_t i = 0; ok && i < count; i++) {
        server *from = to->pool->servers[edits[i].copy->from->index];
        ok = !edits[i].key_existed || to->pool->in_use == NEW || note_dirty(from, edits[i].name);
    }
    return ok;
}

// Consumer groups change without a report. A payload starts with its type: 15, 19 and 21 are the
// encodings of a stream, and any after Redis 8.0's last, 25, might be another.
static bool may_be_stream(hashring_key payload) {
    unsigned char type = payload.length ? *(const unsigned char *)payload.data : 0;
    return type == 15 || type == 19 || type == 21 || type > 25;
}

typedef bool copy_writer(server *to, key_edit edits[], size_t count);

static bool write_to(server *to, key_batch batch, server *const targets[], const dump dumps[],
                     copy_writer *write) {
    key_edit edits[BATCH_KEYS];
    size_t count = 0;
    size_t largest = 0;
    for (size_t i = 0; i < batch.count; i++) {
        if (targets[i] == to) {
            largest =
                !count || dumps[i].payload.length > dumps[largest].payload.length ? i : largest;
            edits[count++] = (key_edit){parse_name(batch.keys[i]).key, .copy = &dumps[i]};
        }
    }
    size_t length = dumps[largest].payload.length;
    if (!redis_check_payload(dumps[largest].from, batch.keys[largest], length, to)) {
        return false;
    }
    to->received_copies = true;
    bool ok = write(to, edits, count);
    // A server that hides its limits just hangs up on a payload that exceeds them.
    connection *conn = redis_lock(to);
    if (!ok && conn->stream.is_broken && length > LARGE_PAYLOAD) {
        log_refusal(to->pool->log, CAUSE_OTHER,
                    "%s was being sent %s, of %zu bytes; see that its proto-max-bulk-len and "
                    "client-query-buffer-limit allow that",
                    to->address, quote_key(batch.keys[largest]).text, length);
    }
    return redis_unlock(to, ok);
}

static bool copy(server *from, key_batch batch, server *const targets[], copy_writer *write) {
    dump dumps[BATCH_KEYS];
    hr_arena replies;
    bool ok = redis_dump(from, batch, dumps, &replies);
    for (server *to = NULL; ok && next_server(targets, batch.count, &to);) {
        ok = write_to(to, batch, targets, dumps, write);
    }
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = !may_be_stream(dumps[i].payload) ||
             list_add(from->pool->log, &from->streams, batch.keys[i], 0);
    }
    hr_arena_free(&replies);
    return ok;
}

bool redis_add_keys(server *from, key_batch batch, server *const targets[]) {
    return copy(from, batch, targets, add_copies);
}

bool redis_sync(server *from, key_batch batch, server *const targets[]) {
    return copy(from, batch, targets, replace_copies);
}

static bool edit_untouched(server *at, key_batch batch, key_action action) {
    key_edit edits[BATCH_KEYS];
    for (size_t i = 0; i < batch.count; i++) {
        edits[i] = (key_edit){batch.keys[i], .if_untouched = action, .if_touched = LEAVE};
    }
    return redis_edit(at, edits, batch.count, 0);
}

bool redis_seal(server *at, key_batch batch) {
    return edit_untouched(at, batch, SEAL);
}

bool redis_withdraw(server *at, key_batch batch) {
    return edit_untouched(at, batch, DELETE);
}

// No client writes to a renamed key, so this needs no guard, and works on a server that is full.
bool redis_remove(server *at, key_batch batch, migrate_kind kind) {
    (void)kind;
    connection *conn = redis_lock(at);
    redis_begin(conn, 1 + batch.count, "UNLINK");
    for (size_t i = 0; i < batch.count; i++) {
        redis_add(conn, batch.keys[i]);
    }
    const reply *removed = redis_receive(conn);
    at->pool->removed += (uint64_t)removed->number;
    return redis_unlock(at, redis_accept(conn, removed, "UNLINK"));
}
