// Listing, measuring, copying and removing keys in Redis. Copies go by DUMP and RESTORE, because
// MIGRATE blocks the source while the destination loads, and leaves the copy of a deleted key.
#include "redis.h"

#include <math.h>

enum { NO_EXPIRY = -1, LARGE_PAYLOAD = 1 << 16 };
static const double clock_tolerance = 0.005;

bool redis_visit_names(const redisReply *names, key_visitor *visit, void *context) {
    hashring_key keys[BATCH_KEYS];
    uint64_t sizes[BATCH_KEYS];
    key_batch batch = {keys, sizes, 0};
    bool ok = true;
    for (size_t next = 0; ok && next < names->elements;) {
        for (batch.count = 0; next < names->elements && batch.count < BATCH_KEYS; next++) {
            const redisReply *name = names->element[next];
            batch_add(&batch, (hashring_key){name->str, (size_t)name->len}, 0);
        }
        ok = visit(context, batch);
    }
    return ok;
}

bool redis_scan(server *at, key_visitor *visit, void *context) {
    char cursor[32] = "0";
    bool ok;
    do {
        redisReply *page = redis_ask(main_of(at), REDIS_REPLY_ARRAY, "SCAN %s COUNT 1000", cursor);
        ok = page && ((page->elements == 2 && page->element[0]->str) ||
                      fail_at(at, "unexpected reply to SCAN"));
        if (ok) {
            snprintf(cursor, sizeof cursor, "%s", page->element[0]->str);
            ok = redis_visit_names(page->element[1], visit, context);
        }
        freeReplyObject(page);
    } while (ok && strcmp(cursor, "0") != 0);
    return ok;
}

static bool receive_number(connection *line, const char *what, long long *number) {
    redisReply *reply = redis_accept(line, redis_receive(line), what);
    if (!reply) {
        return false;
    }
    *number = reply->integer; // 0 for nil
    freeReplyObject(reply);
    return true;
}

bool redis_measure(server *at, key_batch batch) {
    connection *line = main_of(at);
    take_turn(at);
    for (size_t i = 0; i < batch.count; i++) {
        redis_begin(line, 3, "MEMORY");
        redis_add_text(line, "USAGE");
        redis_add(line, batch.keys[i]);
    }
    bool ok = true;
    for (size_t i = 0; i < batch.count; i++) {
        long long size = 0;
        ok = receive_number(line, "MEMORY USAGE", &size) && ok;
        batch.sizes[i] = (uint64_t)size;
    }
    return end_turn(at, ok);
}

bool redis_remove(server *at, key_batch batch) {
    take_turn(at);
    redis_begin(main_of(at), 1 + batch.count, "UNLINK");
    for (size_t i = 0; i < batch.count; i++) {
        redis_add(main_of(at), batch.keys[i]);
    }
    return end_turn(at, redis_skip(main_of(at), 1, "UNLINK"));
}

// A batch as it was read from its source.
typedef struct {
    key_batch batch;
    redisReply *payloads[BATCH_KEYS];
    long long expiries[BATCH_KEYS]; // milliseconds; or NO_EXPIRY, or -2 for a key that is gone
    bool is_absolute;
    double read_at;
} snapshot;

static bool clocks_agree(const server *from, server *const targets[], size_t count) {
    const redis_link *source = link_of(from);
    for (server *to = NULL; next_target(targets, count, &to);) {
        if (fabs(source->clock_offset - link_of(to)->clock_offset) >
            source->clock_error + link_of(to)->clock_error + clock_tolerance) {
            return false;
        }
    }
    return true;
}

static bool read_snapshot(server *from, snapshot *read) {
    connection *line = main_of(from);
    const char *expiry_command = read->is_absolute ? "PEXPIRETIME" : "PTTL";
    take_turn(from);
    for (size_t i = 0; i < read->batch.count; i++) {
        redis_begin(line, 2, "DUMP");
        redis_add(line, read->batch.keys[i]);
        redis_begin(line, 2, expiry_command);
        redis_add(line, read->batch.keys[i]);
    }
    bool ok = true;
    for (size_t i = 0; i < read->batch.count; i++) {
        read->payloads[i] = redis_accept(line, redis_receive(line), "DUMP");
        ok = receive_number(line, expiry_command, &read->expiries[i]) && read->payloads[i] && ok;
    }
    read->read_at = cli_now();
    return end_turn(from, ok);
}

// Returns how many commands it added.
static size_t add_restore(connection *line, const snapshot *read, size_t i, long long aged) {
    const redisReply *payload = read->payloads[i];
    bool lasts = read->expiries[i] == NO_EXPIRY;
    long long expiry = lasts ? 0 : read->expiries[i] - aged;
    bool is_gone = payload->type != REDIS_REPLY_STRING || (!lasts && expiry <= 0); // 0 is for ever
    // REPLACE would block the server while it freed a large earlier copy.
    bool unlinks = is_gone || (size_t)payload->len > LARGE_PAYLOAD;
    if (unlinks) {
        redis_begin(line, 2, "UNLINK");
        redis_add(line, read->batch.keys[i]);
    }
    if (is_gone) {
        return 1;
    }
    bool is_absolute = read->is_absolute && !lasts;
    redis_begin(line, is_absolute ? 6 : 5, "RESTORE");
    redis_add(line, read->batch.keys[i]);
    redis_add_number(line, (uint64_t)expiry);
    redis_add(line, (hashring_key){payload->str, (size_t)payload->len});
    redis_add_text(line, "REPLACE");
    if (is_absolute) {
        redis_add_text(line, "ABSTTL");
    }
    return unlinks ? 2 : 1;
}

static bool write_snapshot(server *to, const snapshot *read, server *const targets[]) {
    to->received_copies = true;
    take_turn(to);
    long long aged = read->is_absolute ? 0 : (long long)((cli_now() - read->read_at) * 1000);
    size_t commands = 0;
    for (size_t i = 0; i < read->batch.count; i++) {
        commands += targets[i] == to ? add_restore(main_of(to), read, i, aged) : 0;
    }
    return end_turn(to, redis_skip(main_of(to), commands, "RESTORE"));
}

// Consumer groups change without a report. A payload starts with its type: 15, 19 and 21 are the
// encodings of a stream, and any after Redis 8.0's last, 25, might be another.
static bool may_be_stream(const redisReply *payload) {
    unsigned char type = (unsigned char)payload->str[0];
    return type == 15 || type == 19 || type == 21 || type > 25;
}

bool redis_copy(server *from, key_batch batch, server *const targets[]) {
    migration *run = from->migration;
    snapshot read = {.batch = batch,
                     .is_absolute = link_of(from)->has_expire_time &&
                                    clocks_agree(from, targets, batch.count)};
    bool ok = read_snapshot(from, &read);
    for (server *to = NULL; ok && next_target(targets, batch.count, &to);) {
        ok = write_snapshot(to, &read, targets);
    }
    uint64_t copied = 0;
    for (size_t i = 0; i < batch.count; i++) {
        if (ok && read.payloads[i]->type == REDIS_REPLY_STRING) {
            copied++;
            ok = !may_be_stream(read.payloads[i]) ||
                 keyset_add(run, &from->untracked, batch.keys[i], 0);
        }
        freeReplyObject(read.payloads[i]);
    }
    run->copied += copied;
    return ok;
}
