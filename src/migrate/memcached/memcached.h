// What the parts of the memcached protocol share. It takes the meta commands of 1.6.10 and later.
#ifndef MIGRATE_MEMCACHED_H
#define MIGRATE_MEMCACHED_H

#include "base/memory.h"
#include "base/text.h"
#include "migrate/fields.h"
#include "migrate/protocol.h"

typedef struct {
    stream main;
    double clock_offset; // from hr_now to the server's Unix time
    uint64_t item_limit;
    bool is_too_old, has_extstore;
    uint64_t expected_writes; // the server's count when tracking began, and ours since
} memcached_link;

static inline memcached_link *link_of(const server *at) {
    return at->link;
}

// ---- connection.c. What is read lasts until the next read, and is NULL after a failure.

// Logs in. Close the stream even after a failure.
bool memcached_open(stream *conn, const server *at);
// Queues a short piece of a request. Reading sends it.
void memcached_send(stream *conn, const char *format, ...) HR_PRINTF(2, 3);
// Without its ending.
char *memcached_read_line(stream *conn);
const char *memcached_read_value(stream *conn, size_t length);
// Fails, and gives up the connection.
bool memcached_reject(stream *conn, const char *reply, const char *what);

// ---- items.c

enum { NO_EXPIRY = -1 };

typedef struct {
    bool found;
    bool is_stale;         // invalidated, or a placeholder that awaits its value
    bool gave_token;       // our read won the right to refresh it
    size_t offset, length; // among the batch's values
    uint64_t flags, cas, digest[2];
    int64_t ttl;
} item;

// With no queue for the values, it takes their digests.
bool memcached_read(server *at, key_batch batch, item items[], byte_queue *values);
// Only `found` and `cas`.
bool memcached_read_cas(server *at, key_batch batch, item items[]);
// Deletes the found items that still have their CAS numbers, and leaves the changed ones `found`.
bool memcached_delete(server *at, key_batch batch, item items[]);
bool memcached_check_keys(server *from, key_batch moving, server *const targets[]);
bool memcached_add(server *from, key_batch batch, server *const targets[]);
char *memcached_read_marker(server *at);
write_outcome memcached_replace_marker(server *at, const char *expected, const char *text);

// ---- strays.c, listing.c

bool memcached_read_last_cas(server *at, uint64_t *cas);
bool memcached_classify(server *at, key_batch batch, migrate_kind kinds[]);
bool memcached_compare(server *at, key_batch batch, comparison results[]);
bool memcached_sweep(server *at, key_batch batch, bool deletes);
bool memcached_remove(server *at, key_batch batch, migrate_kind kind);
bool memcached_scan(server *at, key_visitor *visit, void *context);

#endif
