// Opening a pool, and reading its state and records.
#include "fleet/pool.h"

#include "platform/clock.h"

hashring_status hr_pool_open(hr_pool *pool, const char *url, hashring_error *error) {
    *pool = (hr_pool){0};
    HR_TRY(hr_parse_url(url, &pool->url, error));
    return hr_etcd_new(&pool->url, &pool->etcd, error);
}

void hr_pool_close(hr_pool *pool) {
    hr_etcd_free(pool->etcd);
    pool->etcd = NULL;
}

hr_pool_key hr_key_in(const hr_pool *pool, const char *format, ...) {
    hr_pool_key key;
    size_t used = (size_t)snprintf(key.text, sizeof key.text, "/hashring/%s/", pool->url.pool);
    va_list list;
    va_start(list, format);
    vsnprintf(key.text + used, sizeof key.text - used, format, list);
    va_end(list);
    return key;
}

hashring_status hr_pool_transact(hr_pool *pool, json_t *request, bool large, json_t **reply,
                                 hashring_error *error) {
    double deadline = hr_now() + pool->patience;
    json_t *answer;
    hashring_status status;
    while ((status = hr_etcd_transact(pool->etcd, json_incref(request), large, &answer, error)) ==
               HASHRING_IO &&
           hr_now() < deadline &&
           !(pool->is_cancelled && pool->is_cancelled(pool->warner.context))) {
        hr_sleep(0.05);
    }
    json_decref(request);
    if (reply) {
        *reply = answer;
    } else {
        json_decref(answer);
    }
    return status;
}

hashring_status hr_pool_do(hr_pool *pool, json_t *operation, hashring_error *error) {
    return hr_pool_transact(pool, json_pack("{s[o]}", "success", operation), false, NULL, error);
}

// The gateway writes 64-bit numbers as strings.
static uint64_t number_in(const json_t *object, const char *field) {
    const char *text = json_string_value(json_object_get(object, field));
    return text ? strtoull(text, NULL, 10) : 0;
}

static void judge_state(const hr_pool *pool, const json_t *found, const hr_text *text,
                        hr_snapshot *snapshot) {
    hashring_error *fault = &snapshot->fault;
    const char *name = pool->url.pool;
    if (!found) {
        (void)hr_fail(fault, HASHRING_NOT_FOUND,
                      "etcd has no ring for pool \"%s\"; publish one first", name);
    } else if (!hr_parse_state(text->bytes, text->length, &snapshot->state)) {
        snapshot->state = (hr_state){0};
        (void)hr_fail(fault, HASHRING_INVALID,
                      "%s in etcd is damaged, or not from this version of hashring; `hashring "
                      "fleet --repair` mends that",
                      hr_key_in(pool, "state").text);
    } else if (snapshot->state.cluster != snapshot->cluster) {
        (void)hr_fail(
            fault, HASHRING_STALE,
            "the state of pool \"%s\" comes from another etcd cluster, as after a restore, and so "
            "may be out of date; `hashring fleet --repair` mends that",
            name);
    }
}

static const char *decode(const json_t *found, const char *field, hr_text *scratch,
                          hr_arena *arena) {
    scratch->length = 0;
    hr_etcd_decode(found, field, scratch);
    arena->failed |= scratch->failed;
    return arena->failed ? NULL : hr_arena_string(arena, scratch->bytes);
}

static void read_records(const hr_pool *pool, const json_t *found, hr_text *scratch,
                         hr_snapshot *snapshot) {
    size_t prefix = strlen(hr_key_in(pool, "clients/").text);
    snapshot->records = HR_ARENA_NEW(&snapshot->arena, hr_record, json_array_size(found));
    for (size_t i = 0; i < json_array_size(found); i++) {
        char *key = (char *)decode(json_array_get(found, i), "key", scratch, &snapshot->arena);
        const char *text = decode(json_array_get(found, i), "value", scratch, &snapshot->arena);
        if (snapshot->arena.failed) {
            return;
        }
        char *name = key + HR_MIN(prefix, strlen(key));
        char *slash = strchr(name, '/');
        if (slash) {
            *slash = '\0';
        }
        snapshot->records[snapshot->record_count++] =
            (hr_record){name, slash ? slash + 1 : "", text};
    }
}

// A record that is ahead of the state is the only sign of a restore under the old cluster token.
static void judge_records(const hr_pool *pool, hr_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->record_count && !snapshot->fault.status; i++) {
        const char *text = snapshot->records[i].text;
        hr_state held;
        if (!hr_equal(text, snapshot->state.text) && hr_parse_state(text, strlen(text), &held) &&
            held.serial >= snapshot->state.serial) {
            (void)hr_gone_back(pool, &snapshot->fault);
        }
    }
}

// Clients that have a state would never adopt a newly published one, whose serial is lower.
static void judge_absence(const hr_pool *pool, hr_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->record_count; i++) {
        if (snapshot->fault.status == HASHRING_NOT_FOUND &&
            !hr_equal(snapshot->records[i].text, HR_JOINING)) {
            (void)hr_fail(&snapshot->fault, HASHRING_INVALID,
                          "pool \"%s\" has clients, such as \"%s\", but its state is gone; "
                          "`hashring fleet --repair` mends that",
                          pool->url.pool, snapshot->records[i].name);
        }
    }
}

hashring_status hr_gone_back(const hr_pool *pool, hashring_error *error) {
    return hr_fail(
        error, HASHRING_STALE,
        "pool \"%s\" has gone back to an earlier state; `hashring fleet --repair` mends that",
        pool->url.pool);
}

hashring_status hr_pool_read(hr_pool *pool, const char *name, hr_snapshot *snapshot,
                             hashring_error *error) {
    *snapshot = (hr_snapshot){0};
    json_t *request = json_pack("{s[o]}", "success", hr_etcd_get(hr_key_in(pool, "state").text));
    if (name &&
        json_array_append_new(
            json_object_get(request, "success"),
            hr_etcd_get(hr_key_in(pool, "clients/%s%s", name, *name ? "/" : "").text)) != 0) {
        json_decref(request);
        request = NULL;
    }
    json_t *reply;
    HR_TRY(hr_pool_transact(pool, request, false, &reply, error));
    const json_t *found = json_array_get(hr_etcd_found(reply, 0), 0);
    hr_text text = {0};
    snapshot->cluster = number_in(json_object_get(reply, "header"), "cluster_id");
    snapshot->revision = number_in(found, "mod_revision");
    if (decode(found, "value", &text, &snapshot->arena)) {
        judge_state(pool, found, &text, snapshot);
        read_records(pool, hr_etcd_found(reply, 1), &text, snapshot);
        judge_records(pool, snapshot);
        judge_absence(pool, snapshot);
    }
    free(text.bytes);
    json_decref(reply);
    return snapshot->arena.failed ? hr_no_memory(error) : HASHRING_OK;
}

hashring_status hr_pool_state(hr_pool *pool, hr_state *state, hashring_error *error) {
    hr_snapshot snapshot;
    hashring_status status = hr_pool_read(pool, NULL, &snapshot, error);
    hr_arena_free(&snapshot.arena);
    HR_TRY(status);
    *state = snapshot.state;
    return snapshot.fault.status
               ? hr_fail(error, snapshot.fault.status, "%s", snapshot.fault.message)
               : HASHRING_OK;
}
