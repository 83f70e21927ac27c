// Reading keys from Redis: their names, sizes and values. Copies go by DUMP and RESTORE, because
// MIGRATE blocks the source while the destination loads, and leaves the copy of a deleted key.
#include "migrate/redis/redis.h"

enum { WORTH_A_ROUND_TRIP = 256 };

static bool visit_page(const reply *names, key_visitor *visit, void *context) {
    key_batch batch = EMPTY_BATCH;
    bool ok = true;
    for (size_t first = 0; ok && reply_item(names, first)->type != REDIS_REPLY_NIL;) {
        for (batch.count = 0; first < names->length && batch.count < BATCH_KEYS; first++) {
            batch_add(&batch, reply_bytes(&names->items[first]), 0);
        }
        ok = visit(context, batch);
    }
    return ok;
}

bool redis_scan(server *at, key_visitor *visit, void *context) {
    char cursor[64] = "0";
    bool ok;
    do {
        connection *conn = redis_lock(at);
        const reply *page = REDIS_ASK(conn, "SCAN", cursor, "COUNT", "1000");
        hr_arena replies = redis_take_replies(conn);
        redis_unlock(at, true);
        snprintf(cursor, sizeof cursor, "%s", page ? reply_item(page, 0)->text : "");
        ok = page &&
             (cursor[0] ||
              log_failure(at->pool->log, CAUSE_PROTOCOL, "%s: SCAN gave no cursor", at->address)) &&
             visit_page(reply_item(page, 1), visit, context);
        hr_arena_free(&replies);
    } while (ok && strcmp(cursor, "0") != 0);
    return ok;
}

bool redis_measure(server *at, key_batch batch) {
    connection *conn = redis_lock(at);
    size_t asked = at->lacks_sizes ? 0 : batch.count;
    for (size_t i = 0; i < asked; i++) {
        // The default of five samples can be wrong tenfold; no limit could stall the server.
        redis_begin(conn, 5, "MEMORY");
        redis_add_text(conn, "USAGE");
        redis_add(conn, batch.keys[i]);
        redis_add_text(conn, "SAMPLES");
        redis_add_text(conn, "1000000");
    }
    for (size_t i = 0; i < batch.count; i++) {
        const reply *size = i < asked ? redis_receive(conn) : NULL;
        // A cluster's node redirects for a key that it no longer has.
        bool is_known = size && (!is_error(size) || hr_starts_with(size->text, "ASK ") ||
                                 hr_starts_with(size->text, "MOVED "));
        if (!is_known && !conn->stream.is_broken) {
            at->lacks_sizes = true;
        }
        batch.sizes[i] = is_known ? (uint64_t)size->number : 1;
    }
    return redis_unlock(at, !conn->stream.is_broken);
}

void redis_queue_expiry(connection *conn, hashring_key name) {
    redis_queue_on(conn, link_of(conn->at)->has_expire_time ? "PEXPIRETIME" : "PTTL", NULL, name);
}

long long redis_expiry_in(const server *at, const reply *answer) {
    bool is_relative = answer->number >= 0 && !link_of(at)->has_expire_time;
    return answer->number + (is_relative ? redis_now(at) : 0);
}

// If the database has no expiries, one INFO saves asking for each key's. A key that gains one later
// is reported and synced again, like any other that changes after it is read.
static bool may_have_expiries(connection *conn, size_t key_count) {
    redis_link *link = link_of(conn->at);
    if (link->had_expiries || key_count < WORTH_A_ROUND_TRIP) {
        return true;
    }
    char name[32];
    char counts[128];
    snprintf(name, sizeof name, "db%u:", conn->at->pool->database);
    copy_field(REDIS_TRY(conn, "INFO", "keyspace")->text, name, counts, sizeof counts);
    return link->had_expiries = !strstr(counts, ",expires=0,");
}

static long long use_before_trial(const redis_link *link, hashring_key name, long long use) {
    for (const sample *tried = link->samples; tried < link->samples + link->sample_count; tried++) {
        if (tried->was_tried && tried->name.length == name.length &&
            memcmp(tried->name.bytes, name.data, name.length) == 0) {
            return tried->use;
        }
    }
    return use;
}

bool redis_dump(server *from, key_batch batch, dump dumps[], hr_arena *replies) {
    const redis_link *link = link_of(from);
    connection *conn = redis_lock(from);
    bool asks_expiry = may_have_expiries(conn, batch.count);
    for (size_t i = 0; i < batch.count; i++) {
        // Before DUMP, which would reset the idle time and raise the frequency.
        redis_queue_on(conn, "OBJECT", link->counts_frequency ? "FREQ" : "IDLETIME", batch.keys[i]);
        if (asks_expiry) {
            redis_queue_expiry(conn, batch.keys[i]);
        }
        redis_queue_on(conn, "DUMP", NULL, batch.keys[i]);
    }
    redis_queue_on(conn, "GET", NULL, MARKER_NAME);
    bool ok = true;
    for (size_t i = 0; i < batch.count; i++) {
        const reply *use = redis_receive(conn);
        const reply *expiry = asks_expiry ? redis_receive(conn) : &(reply){.number = NO_EXPIRY};
        dumps[i] = (dump){.expiry = redis_expiry_in(from, expiry),
                          .use = use->type == REDIS_REPLY_INTEGER ? use->number : -1,
                          .from = from};
        dumps[i].use = use_before_trial(link, batch.keys[i], dumps[i].use);
        const reply *payload = redis_receive(conn);
        ok = ok && redis_accept(conn, expiry, "PTTL") && redis_accept(conn, payload, "DUMP");
        if (payload->type == REDIS_REPLY_STRING && dumps[i].expiry != NO_KEY) {
            dumps[i].payload = reply_bytes(payload);
        }
    }
    // SWAPDB is not reported, and would make keys look deleted.
    bool is_marked = strcmp(redis_receive(conn)->text, from->marker.text) == 0;
    *replies = redis_take_replies(conn);
    return redis_unlock(from, ok && (is_marked || link->is_unsupported || marker_confirm(from)));
}

void redis_queue_restore(connection *conn, hashring_key key, const dump *copy) {
    bool expires = copy->expiry != NO_EXPIRY;
    // To RESTORE, 0 is no expiry.
    long long expiry =
        expires ? HR_MAX(copy->expiry + redis_clock_shift(copy->from, conn->at), 1) : 0;
    bool has_frequency = link_of(copy->from)->counts_frequency;
    bool has_use = copy->use > 0 || (copy->use == 0 && has_frequency);
    redis_begin(conn, 4 + (size_t)expires + (has_use ? 2 : 0), "RESTORE");
    redis_add(conn, key);
    redis_add_number(conn, (uint64_t)expiry);
    redis_add(conn, copy->payload);
    if (expires) {
        redis_add_text(conn, "ABSTTL");
    }
    if (has_use) {
        redis_add_text(conn, has_frequency ? "FREQ" : "IDLETIME");
        redis_add_number(conn, (uint64_t)copy->use);
    }
}
