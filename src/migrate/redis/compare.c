// Whether a stray is equal to its owner's value: the same expiry, and either the same DUMP or, for
// hashes and sets, whose order is not fixed, the same members and deadlines. Values are compared by
// 128-bit digests, so that two large ones are never held at once.
#include "base/xxh.h"
#include "migrate/redis/redis.h"

#include <limits.h>

enum {
    TRAILER_BYTES = 10, // a payload's version and checksum
    HELD_BYTES = 1 << 20,
    // An expiry that had to be converted between clocks comes this close, in milliseconds.
    CONVERSION_ERROR = 250
};

typedef struct {
    bool exists, is_hash, is_set;
    long long expiry;
    XXH128_hash_t digest;
} summary;

static bool summarise(server *at, key_batch batch, summary summaries[]) {
    connection *conn = redis_lock(at);
    for (size_t i = 0; i < batch.count; i++) {
        redis_queue_on(conn, "TYPE", NULL, batch.keys[i]);
        redis_queue_expiry(conn, batch.keys[i]);
        redis_queue_on(conn, "DUMP", NULL, batch.keys[i]);
    }
    bool ok = true;
    for (size_t i = 0; i < batch.count; i++) {
        const reply *type = redis_receive(conn);
        const reply *expiry = redis_receive(conn);
        long long deadline = redis_expiry_in(at, expiry);
        const reply *payload = redis_receive(conn);
        ok = ok && redis_accept(conn, type, "TYPE") && redis_accept(conn, expiry, "PTTL") &&
             redis_accept(conn, payload, "DUMP");
        bool exists = payload->type == REDIS_REPLY_STRING && payload->length > TRAILER_BYTES;
        summaries[i] = (summary){
            exists, strcmp(type->text, "hash") == 0, strcmp(type->text, "set") == 0, deadline,
            XXH3_128bits(payload->text, exists ? payload->length - TRAILER_BYTES : 0)};
        if (conn->replies.bytes > HELD_BYTES) {
            hr_arena_free(&conn->replies);
        }
    }
    return redis_unlock(at, ok);
}

static bool expire_together(const server *at, long long expiry, const server *owner,
                            long long owners) {
    if (expiry == owners || expiry < 0 || owners < 0) {
        return expiry == owners;
    }
    long long shift = redis_clock_shift(at, owner);
    bool was_converted = shift || !link_of(at)->has_expire_time || !link_of(owner)->has_expire_time;
    return was_converted && llabs(expiry + shift - owners) <= CONVERSION_ERROR;
}

typedef struct {
    XXH128_hash_t digest; // of a member, or of a field and its value
    long long deadline;   // LLONG_MAX for none
} member;

typedef struct {
    member *items;
    size_t count, capacity;
} member_list;

static bool read_deadlines(connection *conn, hashring_key name, const reply *page, member added[]) {
    size_t count = page->length / 2;
    redis_begin(conn, 4 + count, "HPEXPIRETIME");
    redis_add(conn, name);
    redis_add_text(conn, "FIELDS");
    redis_add_number(conn, count);
    for (size_t i = 0; i < count; i++) {
        redis_add(conn, reply_bytes(&page->items[2 * i]));
    }
    const reply *deadlines = redis_receive(conn);
    for (size_t i = 0; i < count; i++) {
        const reply *deadline = reply_item(deadlines, i);
        bool lasts = deadline->type != REDIS_REPLY_INTEGER || deadline->number == NO_EXPIRY;
        added[i].deadline = lasts ? LLONG_MAX : deadline->number;
    }
    return hr_starts_with(deadlines->text, "WRONGTYPE") ||
           redis_accept(conn, deadlines, "HPEXPIRETIME");
}

static bool add_members(connection *conn, hashring_key name, bool is_hash, const reply *page,
                        member_list *members) {
    size_t width = is_hash ? 2 : 1;
    size_t count = page->type == REDIS_REPLY_ARRAY ? page->length / width : 0;
    if (!HR_RESERVE(members->items, members->capacity, members->count + count + 1)) {
        return log_no_memory(conn->at->pool->log);
    }
    member *added = members->items + members->count;
    members->count += count;
    for (size_t i = 0; i < count; i++) {
        hashring_key first = reply_bytes(&page->items[width * i]);
        hashring_key last = reply_bytes(&page->items[width * i + width - 1]);
        XXH128_hash_t parts[] = {XXH3_128bits(first.data, first.length),
                                 XXH3_128bits(last.data, last.length)};
        added[i] = (member){XXH3_128bits(parts, sizeof parts), LLONG_MAX};
    }
    return !is_hash || !count || !link_of(conn->at)->has_field_expiry ||
           read_deadlines(conn, name, page, added);
}

// A key that has changed its type meanwhile has no members.
static bool read_members(server *at, hashring_key name, bool is_hash, member_list *members) {
    const char *command = is_hash ? "HSCAN" : "SSCAN";
    char cursor[64] = "0";
    bool ok;
    do {
        connection *conn = redis_lock(at);
        redis_begin(conn, 5, command);
        redis_add(conn, name);
        redis_add_text(conn, cursor);
        redis_add_text(conn, "COUNT");
        redis_add_text(conn, "1000");
        const reply *page = redis_receive(conn);
        snprintf(cursor, sizeof cursor, "%s", reply_item(page, 0)->text);
        ok = redis_unlock(at, hr_starts_with(page->text, "WRONGTYPE") ||
                                  (redis_accept(conn, page, command) &&
                                   add_members(conn, name, is_hash, reply_item(page, 1), members)));
    } while (ok && cursor[0] && strcmp(cursor, "0") != 0);
    return ok;
}

static int compare_members(const void *one, const void *other) {
    const member *first = one;
    const member *second = other;
    int order = XXH128_cmp(&first->digest, &second->digest);
    return order ? order : HR_ORDER(first->deadline, second->deadline);
}

// Leaves those that are alive at `now`, in order, without the repeats that a scan can give.
static void normalise(member_list *members, long long now) {
    if (members->count) {
        qsort(members->items, members->count, sizeof(member), compare_members);
    }
    size_t count = 0;
    for (size_t i = 0; i < members->count; i++) {
        if (members->items[i].deadline > now &&
            (!count || compare_members(&members->items[count - 1], &members->items[i]))) {
            members->items[count++] = members->items[i];
        }
    }
    members->count = count;
}

// Fields may expire between the two readings, so both are taken as they stand at the end.
static bool compare_by_members(server *at, hashring_key name, server *owner, bool is_hash,
                               comparison *result) {
    member_list ours = {0};
    member_list theirs = {0};
    bool ok = read_members(at, name, is_hash, &ours) &&
              read_members(owner, parse_name(name).key, is_hash, &theirs);
    long long now = HR_MAX(redis_now(at), redis_now(owner)) + 1 +
                    (long long)(1000 * HR_MAX(at->round_trip, owner->round_trip));
    normalise(&ours, now);
    normalise(&theirs, now);
    bool is_equal = ok && ours.count == theirs.count;
    for (size_t i = 0; is_equal && i < ours.count; i++) {
        is_equal = compare_members(&ours.items[i], &theirs.items[i]) == 0;
    }
    *result = is_equal ? EQUAL : DIFFERENT;
    free(ours.items);
    free(theirs.items);
    return ok;
}

bool redis_compare(server *at, key_batch batch, comparison results[]) {
    summary ours[BATCH_KEYS];
    summary theirs[BATCH_KEYS];
    server *owners[BATCH_KEYS];
    route(at, at->pool->in_use, batch.keys, batch.count, owners);
    bool ok = summarise(at, batch, ours);
    for (size_t i = 0; i < batch.count; i++) {
        results[i] = ours[i].exists ? DIFFERENT : GONE;
        // A key is never a copy of itself.
        bool is_itself = owners[i] == at && parse_name(batch.keys[i]).kind == KIND_NONE;
        results[i] = is_itself ? GONE : results[i];
        owners[i] = results[i] == GONE ? NULL : owners[i];
    }
    key_batch part = EMPTY_BATCH;
    size_t places[BATCH_KEYS];
    for (server *owner = NULL; ok && next_server(owners, batch.count, &owner);) {
        select_keys(batch, owners, owner, &part, places);
        for (size_t i = 0; i < part.count; i++) {
            part.keys[i] = parse_name(part.keys[i]).key;
        }
        ok = summarise(owner, part, theirs);
        for (size_t i = 0; ok && i < part.count; i++) {
            const summary *stray = &ours[places[i]];
            if (!theirs[i].exists || !expire_together(at, stray->expiry, owner, theirs[i].expiry)) {
                continue;
            }
            if (XXH128_isEqual(stray->digest, theirs[i].digest)) {
                results[places[i]] = EQUAL;
            } else if ((stray->is_hash && theirs[i].is_hash) ||
                       (stray->is_set && theirs[i].is_set)) {
                ok = compare_by_members(at, batch.keys[places[i]], owner, stray->is_hash,
                                        &results[places[i]]);
            }
        }
    }
    return ok;
}
