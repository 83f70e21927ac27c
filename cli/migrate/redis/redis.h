// What the parts of the Redis protocol share.
#ifndef MIGRATE_REDIS_H
#define MIGRATE_REDIS_H

#include "migrate/protocol.h"

#include <hiredis/hiredis.h>

// A run that changes things has the first name, by which a second such run finds it.
#define WRITING_NAME "hashring-migrate"
#define READING_NAME "hashring-migrate-reader"

typedef struct {
    server *at;
    const char *purpose; // for messages
    redisContext *context;
    byte_queue commands; // not yet sent
} connection;

typedef struct {
    connection main, tracking;

    pthread_t tracker;
    pthread_mutex_t tracking_turn;
    bool is_tracking, tracker_must_end;

    char *info; // as it was on connecting
    long long client_id;
    double clock_offset, clock_error;
    bool has_expire_time, had_expiries, persists;
    bool warned_of_safety;
} redis_link;

static inline redis_link *link_of(const server *at) {
    return at->link;
}

static inline connection *main_of(const server *at) {
    return &link_of(at)->main;
}

// ---- connection.c. Replies are the caller's to free, and NULL after a failure.

bool redis_open(connection *line, server *at, const char *purpose);
void redis_close(connection *line);
// Starts a command of `count` words, the first of which is `name`. Add the others in order.
void redis_begin(connection *line, size_t count, const char *name);
void redis_add(connection *line, hashring_key word);
void redis_add_text(connection *line, const char *word);
void redis_add_number(connection *line, uint64_t number);
// The next reply, which may be an error reply. It first sends the commands that are waiting.
redisReply *redis_receive(connection *line);
bool redis_fail_connection(connection *line);
// Records the server's `complaint` about the command `what`.
bool redis_reject(connection *line, const char *what, const char *complaint);
// Fails at an error reply to `what`, and frees that.
redisReply *redis_accept(connection *line, redisReply *reply, const char *what);
// Reads that many replies, all of them even after an error, and drops them.
bool redis_skip(connection *line, size_t count, const char *what);
// One command in hiredis's format. redis_try returns an error reply instead of failing.
redisReply *redis_try(connection *line, const char *format, ...);
redisReply *redis_ask(connection *line, int expected_type, const char *format, ...);
bool redis_do(connection *line, const char *format, ...);

// ---- The entries of redis_protocol that server.c does not define, and their parts.

bool redis_admit(server *at);
void redis_check_pool(migration *run);
bool redis_check_server(server *at);
void redis_check_pair(server *from, server *to);
bool redis_list_clients(server *at, client_list *clients);
bool redis_introduce(server *at);
bool redis_expect_no_rival(server *at);

bool redis_scan(server *at, key_visitor *visit, void *context);
bool redis_measure(server *at, key_batch batch);
bool redis_copy(server *from, key_batch batch, server *const targets[]);
bool redis_remove(server *at, key_batch batch);

bool redis_watch(server *at);
bool redis_barrier(server *at);
void redis_unwatch(server *at);

#endif
