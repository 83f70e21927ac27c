// One connection to Redis: single commands and pipelines.
#ifndef MIGRATE_REDIS_CONNECTION_H
#define MIGRATE_REDIS_CONNECTION_H

#include "base/memory.h"
#include "migrate/pool.h"

#include <hiredis/read.h>

typedef struct reply {
    int type;         // a REDIS_REPLY_ constant
    const char *text; // NUL-terminated, and never NULL
    size_t length;    // of the text, or of `items`
    long long number;
    struct reply *items;
} reply;

// A nil reply if there is no such item.
const reply *reply_item(const reply *array, size_t index);

static inline hashring_key reply_bytes(const reply *string) {
    return (hashring_key){string->text, string->type == REDIS_REPLY_ARRAY ? 0 : string->length};
}

static inline bool is_error(const reply *answer) {
    return answer->type == REDIS_REPLY_ERROR;
}

// The server lacks the command, or this user may not run it.
bool is_unavailable(const reply *answer);

typedef struct {
    server *at;
    stream stream;
    redisReader *reader;
    hr_arena replies; // they last until this is freed
    bool needs_password;
} connection;

// Logs in. Close it even after a failure.
bool redis_open(connection *conn, server *at, const char *purpose);
void redis_close(connection *conn);

// Starts a command of `count` words, the first of which is `name`. Add the others in order.
void redis_begin(connection *conn, size_t count, const char *name);
void redis_add(connection *conn, hashring_key word);
void redis_add_joined(connection *conn, hashring_key head, hashring_key tail);
void redis_add_text(connection *conn, const char *word);
void redis_add_number(connection *conn, uint64_t number);
// Queues `name`, then `subcommand` unless it is NULL, then the key.
void redis_queue_on(connection *conn, const char *name, const char *subcommand, hashring_key key);
void redis_queue_words(connection *conn, const char *const words[]);

// The next reply, after sending what is queued. A broken connection gives error replies.
const reply *redis_receive(connection *conn);
// The next one that has come already, or NULL.
const reply *redis_receive_ready(connection *conn);
// Whether it is no error. If it is, that is logged as the failure of `what`.
bool redis_accept(connection *conn, const reply *answer, const char *what);

#define REDIS_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
// One command. REDIS_TRY returns an error reply, where REDIS_ASK logs it and returns NULL.
#define REDIS_TRY(conn, ...)                                                                       \
    (redis_queue_words(conn, REDIS_WORDS(__VA_ARGS__)), redis_receive(conn))
#define REDIS_ASK(conn, ...) redis_ask_words(conn, REDIS_WORDS(__VA_ARGS__))
const reply *redis_ask_words(connection *conn, const char *const words[]);
// Ends a transaction of that many commands, whose MULTI is queued too. Returns their replies, nil
// if a watched key has changed, or NULL.
const reply *redis_execute(connection *conn, size_t count);

#endif
