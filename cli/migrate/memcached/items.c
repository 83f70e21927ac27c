// Reading, writing and deleting memcached items, in pipelines of meta commands.
#include "memcached.h"

#include <inttypes.h>

// A larger TTL is taken for a Unix time.
enum { LONGEST_RELATIVE_TTL = 30 * 24 * 3600, LONGEST_BASE64_KEY = 186, NO_EXPIRY = -1 };

typedef struct {
    bool found;
    size_t offset, length; // among the batch's values
    uint64_t flags;
    int64_t ttl;
} item;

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

static void add_base64(byte_queue *out, hashring_key key) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < key.length; at += 3) {
        size_t count = key.length - at < 3 ? key.length - at : 3;
        uint8_t bytes[3] = {0};
        memcpy(bytes, (const uint8_t *)key.data + at, count);
        uint32_t bits = (uint32_t)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
        for (size_t i = 0; i < 4; i++) {
            queue_add(out, i <= count ? &digits[bits >> (18 - 6 * i) & 63] : "=", 1);
        }
    }
}

// Begins a command, and returns the flag that its key needs.
static const char *send_key(text_connection *line, const char *command, hashring_key key) {
    text_send(line, "%s ", command);
    if (needs_base64(key)) {
        add_base64(&line->out, key);
        return " b";
    }
    queue_add(&line->out, key.data, key.length);
    return "";
}

// The listing gives the sizes, so this only sees that the keys can be asked for.
bool memcached_measure(server *at, key_batch batch) {
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.keys[i].length > LONGEST_BASE64_KEY && needs_base64(batch.keys[i])) {
            return refuse(at->migration,
                          "%s holds %s, which the text protocol cannot name: it has a space, a "
                          "line break or a NUL, and more than %d bytes",
                          at->address, quote_key(batch.keys[i]).text, LONGEST_BASE64_KEY);
        }
    }
    return true;
}

static bool receive_item(text_connection *line, item *read, byte_queue *values) {
    const char *reply = text_read_line(line);
    *read = (item){0};
    if (!reply || strncmp(reply, "VA ", 3) != 0 || !find_field(reply, "t")) {
        return (reply && strncmp(reply, "EN", 2) == 0) || text_reject(line, reply, "mg");
    }
    *read = (item){.found = true,
                   .offset = values->end,
                   .length = (size_t)number_field(reply, "VA "),
                   .flags = number_field(reply, "f"),
                   .ttl = strtoll(find_field(reply, "t"), NULL, 10)};
    const char *value = text_read_value(line, read->length);
    if (value) {
        queue_add(values, value, read->length);
    }
    return value != NULL;
}

static bool read_items(server *from, key_batch batch, item items[], byte_queue *values) {
    text_connection *line = &memcached_of(from)->main;
    take_turn(from);
    for (size_t i = 0; i < batch.count; i++) {
        text_send(line, "%s v f t u\r\n", send_key(line, "mg", batch.keys[i]));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < batch.count; i++) {
        ok = receive_item(line, &items[i], values);
    }
    return end_turn(from, ok);
}

static void send_item(server *to, hashring_key key, const item *copy, const char *values,
                      bool only_adds) {
    text_connection *line = &memcached_of(to)->main;
    int64_t ttl = copy->ttl == NO_EXPIRY ? 0 : copy->ttl;
    if (ttl > LONGEST_RELATIVE_TTL) {
        ttl += (int64_t)(memcached_of(to)->clock_offset + cli_now());
        ttl = ttl < INT32_MAX ? ttl : INT32_MAX;
    }
    const char *flag = send_key(line, "ms", key);
    text_send(line, " %zu%s F%" PRIu64 " T%" PRId64 "%s\r\n", copy->length, flag, copy->flags, ttl,
              only_adds ? " ME" : "");
    queue_add(&line->out, values + copy->offset, copy->length);
    text_send(line, "\r\n");
}

// Counts the replies that say done; `harmless` is the other one that may come.
static bool receive_statuses(server *at, size_t count, const char *what, const char *harmless,
                             uint64_t *done) {
    text_connection *line = &memcached_of(at)->main;
    for (size_t i = 0; i < count; i++) {
        const char *reply = text_read_line(line);
        if (reply && strncmp(reply, "HD", 2) == 0) {
            // A store counts in both cmd_set and total_items.
            memcached_of(at)->expected_writes += strcmp(what, "ms") == 0 ? 2 : 1;
            ++*done;
        } else if (!reply || !harmless || strncmp(reply, harmless, 2) != 0) {
            return text_reject(line, reply, what);
        }
    }
    return true;
}

bool memcached_copy(server *from, key_batch batch, server *const targets[]) {
    migration *run = from->migration;
    bool only_adds = run->settings.best_effort;
    item items[BATCH_KEYS];
    byte_queue values = {0};
    queue_room(&values, 0);
    bool ok = memcached_measure(from, batch) && read_items(from, batch, items, &values);
    uint64_t copied = 0;
    for (server *to = NULL; ok && next_target(targets, batch.count, &to);) {
        size_t count = 0;
        to->received_copies = true;
        take_turn(to);
        for (size_t i = 0; i < batch.count; i++) {
            item *copy = &items[i];
            // With no time left an item is skipped, as T0 would keep it for ever.
            if (targets[i] == to && copy->found && (copy->ttl > 0 || copy->ttl == NO_EXPIRY)) {
                if (only_adds && (copy->ttl == NO_EXPIRY || copy->ttl > run->settings.max_ttl)) {
                    copy->ttl = run->settings.max_ttl;
                }
                send_item(to, batch.keys[i], copy, values.data, only_adds);
                count++;
            }
        }
        ok = end_turn(to, receive_statuses(to, count, "ms", only_adds ? "NS" : NULL, &copied));
    }
    run->copied += copied;
    free(values.data);
    return ok;
}

bool memcached_remove(server *at, key_batch batch) {
    text_connection *line = &memcached_of(at)->main;
    uint64_t removed = 0;
    take_turn(at);
    for (size_t i = 0; i < batch.count; i++) {
        text_send(line, "%s\r\n", send_key(line, "md", batch.keys[i]));
    }
    return end_turn(at, receive_statuses(at, batch.count, "md", "NF", &removed));
}

bool memcached_read_marker(server *at, char text[MARKER_SIZE]) {
    item marker;
    byte_queue value = {0};
    bool ok = read_items(at, MARKER_BATCH, &marker, &value);
    snprintf(text, MARKER_SIZE, "%.*s", (int)value.end, value.data ? value.data : "");
    free(value.data);
    return ok;
}

bool memcached_write_marker(server *at, const char *text) {
    item marker = {.length = strlen(text), .ttl = NO_EXPIRY};
    uint64_t stored = 0;
    take_turn(at);
    send_item(at, MARKER_BATCH.keys[0], &marker, text, false);
    return end_turn(at, receive_statuses(at, 1, "ms", NULL, &stored));
}
