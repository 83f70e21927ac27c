// Whether a Redis server can take part, and whether one can stand in for another.
#include "base/xxh.h"
#include "migrate/redis/redis.h"

#include <inttypes.h>

enum {
    SEALING_BYTES = 48,      // that a longer name adds to a key, with the allocator's rounding
    COMMAND_BYTES = 1 << 14, // that share the query buffer with a payload
    MOST_CLOCK_SHIFT = 500   // milliseconds
};

// twemproxy with redis_auth stores in database 0, whatever its redis_db says.
void redis_check_pool(pool *all) {
    const server *shared = NULL;
    uint64_t keys = 0;
    FOR_EACH_SERVER(at, all) {
        if (is_in_ring(at, OLD)) {
            keys += at->at_start.keys - (at->marker.format != NO_MARKER);
            shared = !shared && redis_other_database(at) >= 0 ? at : shared;
        }
    }
    if (shared && !keys && !all->options->has_database) {
        log_refusal(all->log, CAUSE_DATABASE,
                    "the rings' redis_db is %u, which is empty, while %s has keys in database %ld; "
                    "twemproxy ignores redis_db if it has redis_auth",
                    all->database, shared->address, redis_other_database(shared));
    } else if (shared) {
        log_warning(all->log, "only database %u moves; others, such as %ld on %s, are left alone",
                    all->database, redis_other_database(shared), shared->address);
    }
}

bool redis_check_answer(connection *conn, needed_command command, const reply *answer) {
    return !is_unavailable(answer) ||
           log_refusal(conn->at->pool->log, CAUSE_OTHER,
                       "%s refuses %s (%.200s); an ACL user needs %s", conn->at->address,
                       command.words[0], answer->text, command.rule);
}

// A transaction that is discarded shows which commands are allowed, and runs none of them.
bool redis_check_commands(connection *conn, const needed_command needed[], size_t count) {
    if (!REDIS_ASK(conn, "MULTI") || !REDIS_ASK(conn, "EXEC") || !REDIS_ASK(conn, "MULTI")) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        redis_queue_words(conn, needed[i].words);
    }
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = redis_check_answer(conn, needed[i], redis_receive(conn)) && ok;
    }
    if (!REDIS_ASK(conn, "DISCARD")) {
        log_halt(conn->at->pool->log); // since every later command would only be queued
        return false;
    }
    return ok;
}

static bool check_commands(connection *conn) {
    const needed_command needed[] = {
        {"+scan", REDIS_WORDS("SCAN", "0")},
        {"+type", REDIS_WORDS("TYPE", TRIAL_KEY)},
        {"+dump", REDIS_WORDS("DUMP", TRIAL_KEY)},
        {"+pttl", REDIS_WORDS("PTTL", TRIAL_KEY)},
        {"+hscan", REDIS_WORDS("HSCAN", TRIAL_KEY, "0")},
        {"+sscan", REDIS_WORDS("SSCAN", TRIAL_KEY, "0")},
        {"+restore", REDIS_WORDS("RESTORE", TRIAL_KEY, "0", "")},
        {"+set", REDIS_WORDS("SET", MARKER_KEY, "")},
        {"+unlink", REDIS_WORDS("UNLINK", TRIAL_KEY)},
        {"+renamenx and ~*", REDIS_WORDS("RENAMENX", TRIAL_KEY, "trial")},
        {"+wait", REDIS_WORDS("WAIT", "0", "0")},
        {"+client|id", REDIS_WORDS("CLIENT", "ID")},
        {"+client|list", REDIS_WORDS("CLIENT", "LIST")},
        {"+client|tracking", REDIS_WORDS("CLIENT", "TRACKING", "OFF")},
        {"+subscribe and the channel &" CHANNEL, REDIS_WORDS("SUBSCRIBE", CHANNEL)},
    };
    return REDIS_ASK(conn, "WATCH", TRIAL_KEY) &&
           redis_check_commands(conn, needed, HR_COUNT(needed));
}

// Each library is a list of names and values.
static bool read_functions(connection *conn) {
    const reply *libraries = REDIS_TRY(conn, "FUNCTION", "LIST", "WITHCODE");
    if (hr_starts_with(libraries->text, "NOPERM")) {
        return log_refusal(conn->at->pool->log, CAUSE_OTHER,
                           "%s refuses FUNCTION LIST; an ACL user needs +function|list",
                           conn->at->address);
    }
    bool ok = true;
    for (size_t i = 0; ok && libraries->items && i < libraries->length; i++) {
        const char *name = "";
        uint32_t digest = 1;
        for (size_t field = 0; field < libraries->items[i].length; field += 2) {
            const char *title = reply_item(&libraries->items[i], field)->text;
            hashring_key value = reply_bytes(reply_item(&libraries->items[i], field + 1));
            if (strcmp(title, "library_name") == 0) {
                name = value.data;
            } else if (strcmp(title, "library_code") == 0) {
                digest |= (uint32_t)XXH3_64bits(value.data, value.length);
            }
        }
        ok = hr_map_put_name(&link_of(conn->at)->functions, name, digest);
    }
    return ok || log_no_memory(conn->at->pool->log);
}

static void read_settings(connection *conn) {
    const char *bulk = redis_setting(conn, "proto-max-bulk-len");
    const char *buffer = redis_setting(conn, "client-query-buffer-limit");
    const char *events = redis_setting(conn, "notify-keyspace-events");
    link_of(conn->at)->payload_limit =
        HR_MIN(bulk ? strtoull(bulk, NULL, 10) : UINT64_MAX,
               buffer ? strtoull(buffer, NULL, 10) - COMMAND_BYTES : UINT64_MAX);
    if (events && strpbrk(events, "KE")) {
        log_warning(conn->at->pool->log,
                    "%s has notify-keyspace-events on: its subscribers will see moving keys "
                    "restored, renamed and deleted, although they live on",
                    conn->at->address);
    }
}

bool redis_check_server(server *at) {
    bool moves_keys =
        at->pool->options->mode == MODE_APPLY || at->pool->options->mode == MODE_FORECAST;
    connection *conn = redis_lock(at);
    read_settings(conn);
    if (!link_of(at)->is_unsupported && (at->pool->options->is_cluster || check_commands(conn)) &&
        moves_keys) {
        read_functions(conn);
    }
    return redis_unlock(at, !conn->stream.is_broken);
}

static void compare_functions(const server *from, const server *to) {
    const hr_map *wanted = &link_of(from)->functions;
    for (size_t i = 0; i < wanted->capacity; i++) {
        const hr_map_key *name = wanted->entries[i].key;
        uint32_t held = name ? hr_map_get(&link_of(to)->functions, name->bytes, name->length) : 0;
        if (name && held != wanted->entries[i].value) {
            log_refusal(to->pool->log, CAUSE_OTHER,
                        "%s %s the function library %.*s of %s; copy the libraries with: redis-cli "
                        "-u redis://%s --raw FUNCTION DUMP | head -c -1 | redis-cli -u redis://%s "
                        "-X dump FUNCTION RESTORE dump REPLACE",
                        to->address, held ? "has another version of" : "lacks", (int)name->length,
                        name->bytes, from->address, from->address, to->address);
            return;
        }
    }
}

// A key's expiry can be converted, but the deadlines of hash fields are inside the payload.
static void compare_clocks(const server *from, const server *to) {
    long long shift = redis_clock_shift(from, to);
    if (link_of(from)->has_field_expiry && llabs(shift) > MOST_CLOCK_SHIFT) {
        log_refusal(to->pool->log, CAUSE_OTHER,
                    "the clock of %s is %.1f s %s that of %s, so hash fields would expire at the "
                    "wrong time; set the clocks right",
                    to->address, (double)llabs(shift) / 1000, shift > 0 ? "ahead of" : "behind",
                    from->address);
    }
}

static void compare_durability(const server *from, const server *to) {
    durability had = from->at_start.durability;
    durability has = to->at_start.durability;
    bool persists_less = had.persistence > has.persistence && had.persistence >= SNAPSHOTS &&
                         (had.persistence == APPEND_ONLY || has.persistence == NO_PERSISTENCE);
    bool replicates_less = has.replicas < had.replicas;
    if ((persists_less || replicates_less) && !atomic_exchange(&link_of(to)->was_warned_of, true)) {
        log_warning(to->pool->log, "%s has %s%s%s than %s, whose keys it takes%s", to->address,
                    persists_less ? "less persistence" : "",
                    persists_less && replicates_less ? " and " : "",
                    replicates_less ? "fewer replicas" : "", from->address,
                    replicates_less && !to->pool->options->is_cluster
                        ? "; the cleanup will wait until it has as many"
                        : "");
    }
}

// A full server that does not evict refuses every transaction.
static void check_room_to_seal(const server *from) {
    const usage *start = &from->at_start;
    uint64_t needed = SEALING_BYTES * from->found.counts[OUTGOING] + arriving_at(from).bytes;
    if (start->byte_limit &&
        start->bytes + needed > start->byte_limit + from->found.incoming_bytes &&
        from->found.counts[OUTGOING] &&
        field_is(link_of(from)->info, "maxmemory_policy:", "noeviction")) {
        log_refusal(from->pool->log, CAUSE_OTHER,
                    "%s has no room to seal its old copies: it uses %" PRIu64 " of its %" PRIu64
                    " bytes, and needs %" PRIu64 " more; raise its maxmemory",
                    from->address, start->bytes, start->byte_limit, needed);
    }
}

bool redis_check_source(server *from) {
    if (!from->connected || link_of(from)->is_unsupported) {
        return true;
    }
    check_room_to_seal(from);
    FOR_EACH_SERVER(to, from->pool) {
        transfer_count pair = from->found.to[to->index];
        if ((pair.keys || pair.slots) && !link_of(to)->is_unsupported) {
            compare_functions(from, to);
            compare_clocks(from, to);
            compare_durability(from, to);
        }
    }
    return redis_try_samples(from);
}
