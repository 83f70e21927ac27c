// Whether the destinations will take the moving keys' payloads, by size and by type.
#include "migrate/redis/redis.h"

#include <inttypes.h>

enum { LARGEST_NEEDLESS_TRIAL = 1 << 20 };

bool redis_check_payload(const server *from, hashring_key key, size_t length, const server *to) {
    uint64_t limit = link_of(to)->payload_limit;
    return !limit || length <= limit ||
           log_refusal(to->pool->log, CAUSE_OTHER,
                       "%s on %s takes %zu bytes to send, and %s accepts %" PRIu64 "; raise its "
                       "proto-max-bulk-len and client-query-buffer-limit",
                       quote_key(key).text, from->address, length, to->address, limit);
}

// A payload is often far smaller than the key in memory, so only DUMP can tell.
static bool check_size(server *from, hashring_key key, const server *to) {
    dump copy;
    hr_arena replies;
    bool ok = redis_dump(from, (key_batch){&key, NULL, 1}, &copy, &replies);
    redis_check_payload(from, key, copy.payload.length, to);
    hr_arena_free(&replies);
    return ok;
}

static bool is_same_version(const server *one, const server *other) {
    return strcmp(link_of(one)->version, link_of(other)->version) == 0;
}

static bool note_type(server *from, hashring_key key, uint64_t size, const char *type) {
    redis_link *link = link_of(from);
    sample *same = link->samples;
    while (same < link->samples + link->sample_count && strcmp(same->type, type) != 0) {
        same++;
    }
    bool is_new = same == link->samples + link->sample_count;
    if (is_new ? link->sample_count == MOST_SAMPLES : size >= same->size) {
        return true;
    }
    link->sample_count += is_new;
    snprintf(same->type, sizeof same->type, "%s", type);
    same->size = size;
    same->name.length = 0;
    hr_text_append(&same->name, key.data, key.length);
    return !same->name.failed || log_no_memory(from->pool->log);
}

static bool read_types(server *from, key_batch moving) {
    connection *conn = redis_lock(from);
    for (size_t i = 0; i < moving.count; i++) {
        redis_queue_on(conn, "TYPE", NULL, moving.keys[i]);
        redis_queue_on(conn, "OBJECT", "ENCODING", moving.keys[i]);
    }
    bool ok = true;
    for (size_t i = 0; i < moving.count; i++) {
        const reply *type = redis_receive(conn);
        const reply *encoding = redis_receive(conn);
        char both[TYPE_SIZE];
        // All of a string's encodings are dumped as one type.
        bool is_plain = strcmp(type->text, "string") == 0 || encoding->type != REDIS_REPLY_STRING;
        if (is_plain) {
            snprintf(both, sizeof both, "%s", type->text);
        } else {
            snprintf(both, sizeof both, "%s (%s)", type->text, encoding->text);
        }
        if (!is_error(type) && strcmp(type->text, "none") != 0) {
            ok = ok && note_type(from, moving.keys[i], moving.sizes[i], both);
        }
        if (strcmp(type->text, "stream") == 0) {
            from->stream_count++;
            from->stream_bytes += moving.sizes[i];
        }
    }
    link_of(from)->typed_keys += moving.count;
    return redis_unlock(from, ok && !conn->stream.is_broken);
}

// Between servers of one version, the types of the first keys will do. A forecast counts streams.
bool redis_check_keys(server *from, key_batch moving, server *const targets[]) {
    bool needs_types =
        link_of(from)->typed_keys < BATCH_KEYS || from->pool->options->mode == MODE_FORECAST;
    for (server *to = NULL; next_server(targets, moving.count, &to);) {
        needs_types = needs_types || !is_same_version(from, to);
    }
    bool ok = !needs_types || read_types(from, moving);
    for (size_t i = 0; ok && i < moving.count; i++) {
        uint64_t limit = link_of(targets[i])->payload_limit;
        ok = moving.sizes[i] <= limit || check_size(from, moving.keys[i], targets[i]);
    }
    return ok;
}

// With an expiry in the past, the server reads the payload and stores nothing.
static bool try_on(server *to, const server *from, const sample *tried, hashring_key payload) {
    connection *conn = redis_lock(to);
    redis_queue_restore(conn, (hashring_key){TRIAL_KEY, strlen(TRIAL_KEY)},
                        &(dump){payload, .expiry = 0, .use = -1, .from = to});
    const reply *verdict = redis_receive(conn);
    if (!is_error(verdict) || is_unavailable(verdict) || hr_starts_with(verdict->text, "OOM") ||
        conn->stream.is_broken) {
        return redis_unlock(to, redis_accept(conn, verdict, "RESTORE"));
    }
    log_refusal(to->pool->log, CAUSE_OTHER,
                "%s (%s) does not accept a %s from %s (%s): %.200s. A destination needs its "
                "sources' modules, and must be the same product in the same or a later version; "
                "Valkey also takes keys from Redis 7.2 and earlier",
                to->address, link_of(to)->version, tried->type, from->address,
                link_of(from)->version, verdict->text);
    return redis_unlock(to, false);
}

static bool try_sample(server *from, sample *tried) {
    hashring_key name = {tried->name.bytes, tried->name.length};
    dump copy = {0};
    hr_arena replies = {0};
    bool ok = true;
    FOR_EACH_SERVER(to, from->pool) {
        if (!ok || !from->found.to[to->index].keys || link_of(to)->is_unsupported ||
            (tried->size > LARGEST_NEEDLESS_TRIAL && is_same_version(from, to))) {
            continue;
        }
        if (!tried->was_tried) {
            ok = redis_dump(from, (key_batch){&name, NULL, 1}, &copy, &replies);
            tried->use = copy.use;
            tried->was_tried = true;
        }
        ok = ok && (!copy.payload.data || copy.payload.length > link_of(to)->payload_limit ||
                    try_on(to, from, tried, copy.payload));
    }
    hr_arena_free(&replies);
    return ok;
}

bool redis_try_samples(server *from) {
    redis_link *link = link_of(from);
    for (size_t i = 0; i < link->sample_count && try_sample(from, &link->samples[i]); i++) {
    }
    return is_running(from->pool->log);
}
