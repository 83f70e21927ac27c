// Measuring, copying and removing keys in Redis. Copies go by DUMP and RESTORE, because
// MIGRATE blocks the source while the destination loads, and leaves the copy of a deleted key.
#include "redis.h"

#include <math.h>

enum { NO_EXPIRY = -1, LARGE_PAYLOAD = 1 << 16, WORTH_A_ROUND_TRIP = 256 };
static const double clock_tolerance = 0.005;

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

// Where no key has an expiry, one question saves one for each key. A key that gains an expiry after
// this is reported and synced again, as it would be after its own question.
static bool may_have_expiries(server *at, size_t key_count) {
    redis_link *link = link_of(at);
    if (link->had_expiries || key_count < WORTH_A_ROUND_TRIP) {
        return true;
    }
    char name[32];
    char counts[128];
    snprintf(name, sizeof name, "db%u:", at->migration->settings.database);
    redisReply *info = redis_ask(&link->main, REDIS_REPLY_STRING, "INFO keyspace");
    copy_field(info ? info->str : "", name, counts, sizeof counts);
    freeReplyObject(info);
    return link->had_expiries = !strstr(counts, ",expires=0,");
}

static bool read_snapshot(server *from, snapshot *read) {
    connection *line = main_of(from);
    const char *expiry_command = read->is_absolute ? "PEXPIRETIME" : "PTTL";
    bool asks_expiry = may_have_expiries(from, read->batch.count);
    take_turn(from);
    for (size_t i = 0; i < read->batch.count; i++) {
        redis_begin(line, 2, "DUMP");
        redis_add(line, read->batch.keys[i]);
        if (asks_expiry) {
            redis_begin(line, 2, expiry_command);
            redis_add(line, read->batch.keys[i]);
        }
    }
    bool ok = true;
    for (size_t i = 0; i < read->batch.count; i++) {
        read->payloads[i] = redis_accept(line, redis_receive(line), "DUMP");
        read->expiries[i] = NO_EXPIRY;
        ok = (!asks_expiry || receive_number(line, expiry_command, &read->expiries[i])) &&
             read->payloads[i] && ok;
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
