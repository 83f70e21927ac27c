// What the parts of the memcached protocol share. It takes the meta commands of 1.6.10 and later.
#ifndef MIGRATE_MEMCACHED_H
#define MIGRATE_MEMCACHED_H

#include "migrate/protocol.h"

typedef struct {
    server *at;
    int descriptor; // -1 once it has failed, since replies would be out of step
    byte_queue in, out;
} text_connection;

typedef struct {
    text_connection main;
    uint64_t process, started; // its id, and when it began
    double clock_offset;       // from cli_now to the server's Unix time
    uint64_t item_limit;
    bool is_too_old;
    uint64_t expected_writes; // the server's count when the watch began, and ours since
} memcached_link;

static inline memcached_link *memcached_of(const server *at) {
    return at->link;
}

// ---- connection.c. What is read lasts until the next read, and is NULL after a failure.

bool text_open(text_connection *line, server *at);
void text_close(text_connection *line);
// Queues a short piece of a request. Reading sends it.
void text_send(text_connection *line, const char *format, ...) CLI_PRINTF(2);
// Without its ending.
char *text_read_line(text_connection *line);
const char *text_read_value(text_connection *line, size_t length);
// Fails, and closes the connection.
bool text_reject(text_connection *line, const char *reply, const char *what);

// ---- items.c, listing.c

bool memcached_read_marker(server *at, char text[MARKER_SIZE]);
bool memcached_write_marker(server *at, const char *text);
bool memcached_copy(server *from, key_batch batch, server *const targets[]);
bool memcached_remove(server *at, key_batch batch);
bool memcached_measure(server *at, key_batch batch);
bool memcached_scan(server *at, key_visitor *visit, void *context);

#endif
