// The guard, through which keys are changed:
//
//   WATCH the marker and the keys     a write from now on makes EXEC do nothing
//   check the marker                  no newer attempt has taken over
//   pass the barrier                  every earlier write has been reported
//   MULTI ... EXEC                    with the keys that others touched treated as theirs
//
// A key that is treated alike either way is not watched, so a busy key cannot hold up the rest.
#include "migrate/redis/redis.h"

#include <time.h>

enum { MOST_WATCHED = 96 }; // WATCH takes quadratic time

char *redis_read_marker(server *at) {
    connection *conn = redis_lock(at);
    const reply *found = link_of(at)->is_unsupported ? NULL : REDIS_ASK(conn, "GET", MARKER_KEY);
    bool ok = found || link_of(at)->is_unsupported;
    char *text = ok ? strdup(found ? found->text : "") : NULL;
    redis_unlock(at, !ok || text || log_no_memory(at->pool->log));
    return text;
}

// Follows a queued WATCH. Another run may have written `alternative`, which is as good.
static bool expect_marker(connection *conn, const char *expected, const char *alternative) {
    redis_queue_on(conn, "GET", NULL, MARKER_NAME);
    const reply *watching = redis_receive(conn);
    const reply *found = redis_receive(conn);
    return redis_accept(conn, watching, "WATCH") && redis_accept(conn, found, "GET") &&
           (strcmp(found->text, expected) == 0 || strcmp(found->text, alternative) == 0 ||
            marker_differs(conn->at, found->text));
}

write_outcome redis_replace_marker(server *at, const char *expected, const char *text) {
    connection *conn = redis_lock(at);
    const reply *results = NULL;
    bool was_sent;
    do {
        redis_queue_on(conn, "WATCH", NULL, MARKER_NAME);
        was_sent = expect_marker(conn, expected, text);
        if (was_sent) {
            redis_begin(conn, 1, "MULTI");
            redis_queue_words(conn, REDIS_WORDS("SET", MARKER_KEY, text));
            results = redis_execute(conn, 1);
        }
    } while (was_sent && results && results->type == REDIS_REPLY_NIL);
    write_outcome outcome = was_sent && conn->stream.is_broken ? MAYBE_STORED : NOT_STORED;
    if (was_sent && results && redis_accept(conn, reply_item(results, 0), "SET")) {
        outcome = STORED;
    }
    redis_unlock(at, true);
    return outcome;
}

// What one try at a transaction does to a key.
typedef struct {
    bool is_watched;
    key_action action;
    uint64_t number; // in its new name
} step;

static migrate_kind kind_of(const server *at, key_action action) {
    return action == SEAL ? KIND_OLD : at->pool->in_use == OLD ? KIND_EARLY : KIND_LATE;
}

// The number that makes a renamed key's name unique. Only one run of an attempt seals, so a counter
// will do there. Any run may keep a key, so those numbers come from the clock.
static uint64_t next_number(server *at, migrate_kind kind) {
    uint64_t *last = &link_of(at)->last_numbers[kind];
    struct timespec now = {0};
    if (kind != KIND_OLD) {
        clock_gettime(CLOCK_REALTIME, &now);
    }
    uint64_t microseconds = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    return *last = HR_MAX(*last + 1, microseconds);
}

static bool restores(const key_edit *edit) {
    return edit->copy && edit->copy->payload.data && !edit->was_skipped;
}

// Returns how many commands it queued.
static size_t queue_edit(connection *conn, const key_edit *edit, step *next) {
    if (next->action == DELETE) {
        redis_queue_on(conn, "UNLINK", NULL, edit->name);
    } else if (next->action != LEAVE) {
        migrate_kind kind = kind_of(conn->at, next->action);
        char prefix[PREFIX_SIZE];
        next->number = next_number(conn->at, kind);
        redis_begin(conn, 3, "RENAMENX");
        redis_add(conn, edit->name);
        redis_add_joined(conn,
                         write_prefix(prefix, conn->at->pool->attempt.name, kind, next->number),
                         edit->name);
    }
    if (restores(edit)) {
        redis_queue_restore(conn, edit->name, edit->copy);
    }
    return (size_t)(next->action != LEAVE) + restores(edit);
}

static bool note_renamed(server *at, hashring_key key, const step *taken) {
    migrate_kind kind = kind_of(at, taken->action);
    char text[PREFIX_SIZE];
    hashring_key prefix = write_prefix(text, at->pool->attempt.name, kind, taken->number);
    hr_text name = {0};
    hr_text_append(&name, prefix.data, prefix.length);
    hr_text_append(&name, key.data, key.length);
    bool ok = name.failed ? log_no_memory(at->pool->log)
                          : note_kept(at, (hashring_key){name.bytes, name.length}, kind);
    free(name.bytes);
    return ok;
}

static bool fail_edit(connection *conn, const key_edit *edit, const reply *result) {
    return log_failure(conn->at->pool->log, CAUSE_OTHER, "%s: cannot store or rename %s: %.300s",
                       conn->at->address, quote_key(edit->name).text,
                       is_error(result) ? result->text : "its new name is taken");
}

static bool read_results(connection *conn, key_edit edits[], const step steps[], size_t count,
                         const reply *results, uint32_t epoch) {
    server *at = conn->at;
    uint64_t done[KEEP + 1] = {0};
    uint64_t restored = 0;
    bool ok = true;
    for (size_t i = 0, next = 0; i < count; i++) {
        key_action action = steps[i].action;
        const reply *result = action == LEAVE ? NULL : reply_item(results, next++);
        if (result && result->number == 1) {
            done[action] += !restores(&edits[i]);
            ok = (action != KEEP || note_renamed(at, edits[i].name, &steps[i])) && ok;
        }
        if (result && (result->number == 1 || hr_starts_with(result->text, "ERR no such key") ||
                       (action == DELETE && !is_error(result)))) {
            forget_touch(at, edits[i].name, epoch);
        } else if (result) {
            ok = ok && fail_edit(conn, &edits[i], result);
        }
        if (restores(&edits[i])) {
            result = reply_item(results, next++);
            edits[i].key_existed = action == LEAVE && hr_starts_with(result->text, "BUSYKEY");
            restored += !is_error(result);
            ok = ok &&
                 (!is_error(result) || edits[i].key_existed || fail_edit(conn, &edits[i], result));
        }
    }
    at->pool->removed += done[DELETE];
    at->pool->sealed += done[SEAL];
    at->pool->copied += restored;
    return ok;
}

static bool depends_on_touch(const key_edit *edit) {
    return edit->if_untouched != edit->if_touched;
}

static bool watch(connection *conn, const key_edit edits[], step steps[], size_t count,
                  uint32_t since_epoch) {
    size_t watched = 0;
    for (size_t i = 0; i < count; i++) {
        steps[i].is_watched =
            depends_on_touch(&edits[i]) && !is_touched(conn->at, edits[i].name, since_epoch);
        watched += steps[i].is_watched;
    }
    redis_begin(conn, 2 + watched, "WATCH");
    redis_add(conn, MARKER_NAME);
    for (size_t i = 0; i < count; i++) {
        if (steps[i].is_watched) {
            redis_add(conn, edits[i].name);
        }
    }
    const char *marker_text = conn->at->marker.text;
    return expect_marker(conn, marker_text, marker_text) &&
           (!watched || redis_barrier_after_reply(conn->at));
}

// A transaction fails when a watched key is written. That key is then touched and no longer
// watched, so the retries come to an end. An expired key that Redis has yet to remove is the
// exception, hence the deadline.
static bool transact(connection *conn, key_edit edits[], size_t count, uint32_t since_epoch) {
    server *at = conn->at;
    step steps[BATCH_KEYS];
    double deadline = hr_now() + at->pool->options->timeout;
    while (watch(conn, edits, steps, count, since_epoch)) {
        uint32_t epoch = begin_epoch(at);
        size_t commands = 0;
        redis_begin(conn, 1, "MULTI");
        for (size_t i = 0; i < count; i++) {
            key_edit *edit = &edits[i];
            bool is_ours = steps[i].is_watched && !is_touched(at, edit->name, since_epoch);
            steps[i].action = is_ours ? edit->if_untouched : edit->if_touched;
            edit->was_skipped = depends_on_touch(edit) && steps[i].action == LEAVE;
            commands += queue_edit(conn, edit, &steps[i]);
        }
        const reply *results = redis_execute(conn, commands);
        if (!results || results->type != REDIS_REPLY_NIL) {
            return results && read_results(conn, edits, steps, count, results, epoch);
        }
        hr_arena_free(&conn->replies);
        if (hr_now() > deadline) {
            return log_failure(at->pool->log, CAUSE_TIMEOUT,
                               "%s: no transaction got through within the timeout", at->address);
        }
    }
    return false;
}

bool redis_edit(server *at, key_edit edits[], size_t count, uint32_t since_epoch) {
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        for (size_t watched = 0; end < count && watched < MOST_WATCHED; end++) {
            watched += depends_on_touch(&edits[end]);
        }
        ok = redis_unlock(at, transact(redis_lock(at), edits + first, end - first, since_epoch));
    }
    return ok;
}
