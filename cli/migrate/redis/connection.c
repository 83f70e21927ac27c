// One connection to Redis: logging in, single commands and pipelines.
#include "redis.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

enum { DIGITS = 20, KEPT_BYTES = 1 << 22 };

static hashring_key decimal(uint64_t number, char digits[DIGITS]) {
    size_t first = DIGITS;
    do {
        digits[--first] = (char)('0' + number % 10);
    } while (number /= 10);
    return (hashring_key){digits + first, DIGITS - first};
}

// Pipelines are written out here: hiredis's formatter allocates several times for each command.
static void add_header(connection *line, char kind, size_t count) {
    char digits[DIGITS];
    hashring_key text = decimal(count, digits);
    queue_add(&line->commands, &kind, 1);
    queue_add(&line->commands, text.data, text.length);
    queue_add(&line->commands, "\r\n", 2);
}

void redis_add(connection *line, hashring_key word) {
    add_header(line, '$', word.length);
    queue_add(&line->commands, word.data, word.length);
    queue_add(&line->commands, "\r\n", 2);
}

void redis_add_text(connection *line, const char *word) {
    redis_add(line, (hashring_key){word, strlen(word)});
}

void redis_add_number(connection *line, uint64_t number) {
    char digits[DIGITS];
    redis_add(line, decimal(number, digits));
}

void redis_begin(connection *line, size_t count, const char *name) {
    add_header(line, '*', count);
    redis_add_text(line, name);
}

bool redis_fail_connection(connection *line) {
    int kind = line->context->err;
    if (kind == REDIS_ERR_PROTOCOL) {
        return fail_at(line->at, "it does not answer as Redis does; memcached takes --memcached, "
                                 "and there is no TLS yet");
    }
    return fail_connection(line->at, line->purpose, kind == REDIS_ERR_EOF ? 0 : errno);
}

redisReply *redis_receive(connection *line) {
    byte_queue *commands = &line->commands;
    if (commands->end && !line->context->err) {
        redisAppendFormattedCommand(line->context, commands->data, commands->end);
    }
    commands->end = 0;
    if (commands->capacity > KEPT_BYTES) {
        free(commands->data);
        *commands = (byte_queue){0};
    }
    void *reply = NULL;
    if (line->context->err || redisGetReply(line->context, &reply) != REDIS_OK) {
        redis_fail_connection(line);
    }
    return reply;
}

bool redis_reject(connection *line, const char *what, const char *complaint) {
    migration *run = line->at->migration;
    bool is_refusal = strncmp(complaint, "NOPERM", 6) == 0 || strncmp(complaint, "OOM", 3) == 0 ||
                      strstr(complaint, "unknown ");
    int length = (int)strcspn(what, "%_"); // up to its arguments
    length -= what[length - 1] == ' ';
    return (is_refusal && !run->failed ? refuse : fail)(run, "%s: %.*s failed: %.300s",
                                                        line->at->address, length, what, complaint);
}

redisReply *redis_accept(connection *line, redisReply *reply, const char *what) {
    if (reply && reply->type == REDIS_REPLY_ERROR) {
        redis_reject(line, what, reply->str);
        freeReplyObject(reply);
        return NULL;
    }
    return reply;
}

bool redis_skip(connection *line, size_t count, const char *what) {
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        redisReply *reply = redis_accept(line, redis_receive(line), what);
        ok = ok && reply;
        freeReplyObject(reply);
    }
    return ok;
}

static redisReply *exchange(connection *line, const char *format, va_list list) {
    bool is_shared = line == main_of(line->at);
    if (is_shared) {
        take_turn(line->at);
    }
    redisvAppendCommand(line->context, format, list);
    redisReply *reply = redis_receive(line);
    if (is_shared) {
        end_turn(line->at, true);
    }
    return reply;
}

#define EXCHANGE_INTO(reply, line, format)                                                         \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    redisReply *(reply) = exchange(line, format, list);                                            \
    va_end(list)

redisReply *redis_try(connection *line, const char *format, ...) {
    EXCHANGE_INTO(reply, line, format);
    return reply;
}

redisReply *redis_ask(connection *line, int expected_type, const char *format, ...) {
    EXCHANGE_INTO(reply, line, format);
    reply = redis_accept(line, reply, format);
    if (reply && reply->type != expected_type) {
        fail_at(line->at, "unexpected reply to %s", format);
        freeReplyObject(reply);
        return NULL;
    }
    return reply;
}

bool redis_do(connection *line, const char *format, ...) {
    EXCHANGE_INTO(reply, line, format);
    reply = redis_accept(line, reply, format);
    bool ok = reply != NULL;
    freeReplyObject(reply);
    return ok;
}

// An error reply to AUTH is never shown, as it can quote the arguments.
static bool log_in(connection *line) {
    const settings *given = &line->at->migration->settings;
    const char *password = given->password ? given->password : "";
    redisReply *reply = given->user ? redis_try(line, "AUTH %s %s", given->user, password)
                                    : redis_try(line, "AUTH %s", password);
    bool ok = reply && reply->type != REDIS_REPLY_ERROR;
    freeReplyObject(reply);
    return ok || fail_at(line->at, "it did not accept the user and password");
}

// The password goes only to a server that speaks Redis and, unless there is a user, asks for one.
static bool greet(connection *line) {
    const settings *given = &line->at->migration->settings;
    redisReply *reply = redis_try(line, "PING");
    if (!reply) {
        return false;
    }
    bool asks = reply->type == REDIS_REPLY_ERROR &&
                (strncmp(reply->str, "NOAUTH", 6) == 0 || strncmp(reply->str, "NOPERM", 6) == 0);
    freeReplyObject(reply);
    if (asks && !given->user && !given->password) {
        return fail_at(line->at, "it needs a password; set HASHRING_PASSWORD or give --auth-file");
    }
    return !(asks || given->user) || log_in(line);
}

bool redis_open(connection *line, server *at, const char *purpose) {
    int descriptor = open_socket(at, "6379");
    if (descriptor < 0) {
        return false;
    }
    *line = (connection){.at = at, .purpose = purpose, .context = redisConnectFd(descriptor)};
    if (!line->context) {
        close(descriptor);
        return fail(at->migration, "out of memory");
    }
    return greet(line);
}

void redis_close(connection *line) {
    redisFree(line->context);
    free(line->commands.data);
    *line = (connection){0};
}
