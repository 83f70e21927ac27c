// Reading, writing and deleting memcached items, in pipelines of meta commands.
#include "base/xxh.h"
#include "format/document.h"
#include "migrate/memcached/memcached.h"

#include <inttypes.h>

// A larger TTL is taken for a Unix time.
enum { LONGEST_RELATIVE_TTL = 30 * 24 * 3600, LONGEST_BASE64_KEY = 186 };

// memcached 1.6.18 stalls on a TLS record that begins in one command and goes on into the next, so
// what is sent is cut between commands.
enum { HALF_A_RECORD = 1 << 13 };

static bool needs_base64(hashring_key key) {
    const unsigned char *bytes = key.data;
    bool fits = key.length <= LONGEST_BASE64_KEY;
    for (size_t i = 0; i < key.length; i++) {
        bool is_separator = !bytes[i] || strchr(" \r\n", bytes[i]);
        if (is_separator || (fits && (bytes[i] < ' ' || bytes[i] == 127))) {
            return true;
        }
    }
    return false;
}

// Begins a command, and returns the flag that its key needs.
static const char *send_key(stream *conn, const char *command, hashring_key key) {
    if (conn->tls && conn->out.end - conn->out.start > HALF_A_RECORD) {
        stream_flush(conn);
    }
    memcached_send(conn, "%s ", command);
    if (!needs_base64(key)) {
        queue_add(&conn->out, key.data, key.length);
        return "";
    }
    hr_text encoded = {0};
    hr_base64_append(&encoded, key);
    queue_add(&conn->out, encoded.bytes ? encoded.bytes : "", encoded.length);
    conn->out.failed |= encoded.failed;
    free(encoded.bytes);
    return " b";
}

static bool expect_valid_keys(const server *at, key_batch batch) {
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.keys[i].length > LONGEST_BASE64_KEY && needs_base64(batch.keys[i])) {
            return log_refusal(at->pool->log, CAUSE_OTHER,
                               "%s holds %s, which the text protocol cannot name: it has a space, "
                               "a line break or a NUL, and more than %d bytes",
                               at->address, quote_key(batch.keys[i]).text, LONGEST_BASE64_KEY);
        }
    }
    return true;
}

// An item that is too large is refused, and takes the one already there with it.
bool memcached_check_keys(server *from, key_batch moving, server *const targets[]) {
    expect_valid_keys(from, moving);
    for (size_t i = 0; i < moving.count; i++) {
        uint64_t limit = link_of(targets[i])->item_limit;
        if (limit < link_of(from)->item_limit && moving.sizes[i] > limit) {
            log_refusal(from->pool->log, CAUSE_OTHER,
                        "%s takes items of up to %" PRIu64 " bytes, too small for %s on %s; raise "
                        "its -I",
                        targets[i]->address, limit, quote_key(moving.keys[i]).text, from->address);
        }
    }
    return true;
}

static bool receive_item(stream *conn, item *read, byte_queue *values) {
    const char *reply = memcached_read_line(conn);
    *read = (item){0};
    bool has_value = reply && hr_starts_with(reply, "VA ");
    if (!reply || !(has_value || hr_starts_with(reply, "HD"))) {
        return (reply && hr_starts_with(reply, "EN")) || memcached_reject(conn, reply, "mg");
    }
    const char *ttl = find_field(reply, "t");
    *read = (item){.found = true,
                   .is_stale =
                       find_field(reply, "X") || find_field(reply, "Z") || find_field(reply, "W"),
                   .gave_token = find_field(reply, "W") != NULL,
                   .offset = values ? values->end : 0,
                   .length = (size_t)number_field(reply, "VA "),
                   .flags = number_field(reply, "f"),
                   .cas = number_field(reply, "c"),
                   .ttl = ttl ? strtoll(ttl, NULL, 10) : 0};
    const char *value = has_value ? memcached_read_value(conn, read->length) : "";
    if (value && values) {
        queue_add(values, value, read->length);
    } else if (value) {
        XXH128_hash_t digest = XXH3_128bits(value, read->length);
        memcpy(read->digest, &digest, sizeof read->digest);
    }
    return value && (!values || !values->failed || log_no_memory(conn->net->log));
}

// The first reader of an invalidated item is given the right to refresh it, which memcached calls a
// token. Before the commit the clients still need that, so invalidating the item again gives it
// back.
static bool return_tokens(server *at, key_batch batch, const item items[]) {
    stream *conn = &link_of(at)->main;
    bool ok = true;
    lock_server(at);
    for (size_t i = 0; ok && at->pool->in_use == OLD && i < batch.count; i++) {
        if (items[i].gave_token) {
            memcached_send(conn, "%s I C%" PRIu64 "\r\n", send_key(conn, "md", batch.keys[i]),
                           items[i].cas);
            ok = memcached_read_line(conn) != NULL;
        }
    }
    return unlock_server(at, ok);
}

static bool read_items(server *at, key_batch batch, const char *flags, item items[],
                       byte_queue *values) {
    if (!expect_valid_keys(at, batch)) {
        return false;
    }
    stream *conn = &link_of(at)->main;
    lock_server(at);
    for (size_t i = 0; i < batch.count; i++) {
        memcached_send(conn, "%s %s\r\n", send_key(conn, "mg", batch.keys[i]), flags);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = receive_item(conn, &items[i], values);
    }
    return unlock_server(at, ok);
}

// `u` leaves the item's place in the LRU alone.
bool memcached_read(server *at, key_batch batch, item items[], byte_queue *values) {
    return read_items(at, batch, "v f t c u", items, values) && return_tokens(at, batch, items);
}

bool memcached_read_cas(server *at, key_batch batch, item items[]) {
    return read_items(at, batch, "c u", items, NULL);
}

// A server that was started with -C gives 0, which is no number to ask for.
static void send_cas(stream *conn, uint64_t cas) {
    if (cas) {
        memcached_send(conn, " C%" PRIu64, cas);
    }
}

// It replaces the item if that was `found`, and otherwise adds it.
static void send_item(server *to, hashring_key key, const item *copy, const char *value) {
    stream *conn = &link_of(to)->main;
    int64_t ttl = copy->ttl == NO_EXPIRY ? 0 : copy->ttl;
    if (ttl > LONGEST_RELATIVE_TTL) {
        ttl = HR_MIN(ttl + (int64_t)(link_of(to)->clock_offset + hr_now()), INT32_MAX);
    }
    const char *flag = send_key(conn, "ms", key);
    memcached_send(conn, " %zu%s F%" PRIu64 " T%" PRId64 "%s", copy->length, flag, copy->flags, ttl,
                   copy->found ? "" : " ME");
    send_cas(conn, copy->found ? copy->cas : 0);
    memcached_send(conn, "\r\n");
    stream_send(conn, value, copy->length);
    memcached_send(conn, "\r\n");
    if (conn->tls && copy->length > HALF_A_RECORD) {
        stream_flush(conn);
    }
}

typedef enum { FAILED, WENT_THROUGH, MISSED, CONFLICTED } status;

static status receive_status(server *at, const char *command) {
    stream *conn = &link_of(at)->main;
    const char *reply = memcached_read_line(conn);
    bool stores = strcmp(command, "ms") == 0;
    link_of(at)->expected_writes += stores; // in cmd_set, whatever comes of it
    if (reply && hr_starts_with(reply, "HD")) {
        link_of(at)->expected_writes++; // in total_items or delete_hits
        return WENT_THROUGH;
    }
    if (reply && hr_starts_with(reply, "NF")) {
        return MISSED;
    }
    if (reply && (hr_starts_with(reply, "NS") || hr_starts_with(reply, "EX"))) {
        return CONFLICTED;
    }
    memcached_reject(conn, reply, command);
    return FAILED;
}

static bool add_to(server *to, key_batch batch, server *const targets[], const item items[],
                   const char *values) {
    const migrate_options *options = to->pool->options;
    size_t count = 0;
    to->received_copies = true;
    lock_server(to);
    for (size_t i = 0; i < batch.count; i++) {
        item copy = items[i];
        // With no time left an item is skipped, as T0 would keep it for ever.
        if (targets[i] == to && copy.found && !copy.is_stale &&
            (copy.ttl > 0 || copy.ttl == NO_EXPIRY)) {
            if (options->best_effort && (copy.ttl == NO_EXPIRY || copy.ttl > options->max_ttl)) {
                copy.ttl = options->max_ttl;
            }
            copy.found = false;
            send_item(to, batch.keys[i], &copy, values + copy.offset);
            count++;
        }
    }
    status last = WENT_THROUGH;
    while (last != FAILED && count--) {
        last = receive_status(to, "ms");
        to->pool->copied += last == WENT_THROUGH;
    }
    return unlock_server(to, last != FAILED);
}

bool memcached_add(server *from, key_batch batch, server *const targets[]) {
    item items[BATCH_KEYS];
    byte_queue values = {0};
    bool ok = memcached_read(from, batch, items, &values);
    for (server *to = NULL; ok && values.data && next_server(targets, batch.count, &to);) {
        // After the commit, the clients' writes may evict the marker.
        ok = (to->pool->in_use == NEW || marker_confirm(to)) &&
             add_to(to, batch, targets, items, values.data);
    }
    free(values.data);
    return ok;
}

bool memcached_delete(server *at, key_batch batch, item items[]) {
    stream *conn = &link_of(at)->main;
    lock_server(at);
    for (size_t i = 0; i < batch.count; i++) {
        if (items[i].found) {
            memcached_send(conn, "%s", send_key(conn, "md", batch.keys[i]));
            send_cas(conn, items[i].cas);
            memcached_send(conn, "\r\n");
        }
    }
    status last = WENT_THROUGH;
    for (size_t i = 0; last != FAILED && i < batch.count; i++) {
        if (items[i].found) {
            last = receive_status(at, "md");
            items[i].found = last == CONFLICTED;
            at->pool->removed += last == WENT_THROUGH;
        }
    }
    return unlock_server(at, last != FAILED);
}

// Reading it counts as a use, which keeps it from being evicted.
static char *read_marker_item(server *at, item *read) {
    byte_queue text = {0};
    bool ok = read_items(at, (key_batch){&MARKER_NAME, NULL, 1}, "v c", read, &text);
    queue_add(&text, "", 1);
    ok = ok && (!text.failed || log_no_memory(at->pool->log));
    if (!ok) {
        free(text.data);
        return NULL;
    }
    return text.data;
}

char *memcached_read_marker(server *at) {
    return read_marker_item(at, &(item){0});
}

write_outcome memcached_replace_marker(server *at, const char *expected, const char *text) {
    status last = CONFLICTED;
    while (last == CONFLICTED || last == MISSED) {
        item held = {0};
        char *found = read_marker_item(at, &held);
        bool ok = found && (strcmp(found, expected) == 0 || strcmp(found, text) == 0 ||
                            marker_differs(at, found));
        free(found);
        if (!ok) {
            return NOT_STORED;
        }
        held.length = strlen(text);
        held.ttl = NO_EXPIRY;
        lock_server(at);
        send_item(at, MARKER_NAME, &held, text);
        last = receive_status(at, "ms");
        unlock_server(at, true);
    }
    return last == WENT_THROUGH ? STORED : MAYBE_STORED;
}
