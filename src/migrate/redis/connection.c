// hiredis parses the replies, but does no input or output: version 0.14 has no TLS, and its
// buffers would hold a large value three more times.
#include "migrate/redis/connection.h"

#include "base/text.h"

#include <hiredis/hiredis.h>

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

// hiredis moves all that it has yet to parse after each KiB, so it is given a little at a time.
enum { FED_BYTES = 4096, LARGE_REPLY = 1 << 20 };

static const reply nil = {.type = REDIS_REPLY_NIL, .text = ""};
static const reply broken = {.type = REDIS_REPLY_ERROR, .text = ""};

const reply *reply_item(const reply *array, size_t index) {
    return array->type == REDIS_REPLY_ARRAY && index < array->length ? &array->items[index] : &nil;
}

static void *make_nil(const redisReadTask *task) {
    reply *made = task->parent ? &((reply *)task->parent->obj)->items[task->idx]
                               : HR_ARENA_NEW(task->privdata, reply, 1);
    if (made) {
        *made = nil;
    }
    return made;
}

static void *make_string(const redisReadTask *task, char *data, size_t length) {
    reply *made = make_nil(task);
    const char *text = hr_arena_bytes(task->privdata, data, length);
    if (made) {
        *made = (reply){.type = task->type, .text = text, .length = length};
    }
    return text ? made : NULL;
}

static void *make_array(const redisReadTask *task, element_count count) {
    reply *made = make_nil(task);
    reply *items = HR_ARENA_NEW(task->privdata, reply, (size_t)count);
    if (made) {
        *made = (reply){REDIS_REPLY_ARRAY, "", .length = (size_t)count, .items = items};
    }
    return items ? made : NULL;
}

static void *make_integer(const redisReadTask *task, long long number) {
    reply *made = make_nil(task);
    if (made) {
        *made = (reply){REDIS_REPLY_INTEGER, "", .number = number};
    }
    return made;
}

static void leave_to_arena(void *object) {
    (void)object;
}

static redisReader *new_reader(connection *conn) {
    static redisReplyObjectFunctions makers = {.createString = make_string,
                                               .createArray = make_array,
                                               .createInteger = make_integer,
                                               .createNil = make_nil,
                                               .freeObject = leave_to_arena};
    redisReader *reader = redisReaderCreateWithFunctions(&makers);
    if (reader) {
        reader->privdata = &conn->replies;
    }
    return reader;
}

// A reader holds on to the room that a large reply took.
static void renew_reader(connection *conn) {
    redisReader *used = conn->reader;
    redisReader *fresh = new_reader(conn);
    if (fresh) {
        redisReaderFeed(fresh, used->buf + used->pos, used->len - used->pos);
        redisReaderFree(used);
        conn->reader = fresh;
    }
}

static void add_header(connection *conn, char kind, uint64_t number) {
    // In one piece, as every word has a header. The line ending replaces the digits' NUL.
    char text[HR_DECIMAL_SIZE + 1];
    char *start = hr_decimal(number, text) - 1;
    *start = kind;
    text[HR_DECIMAL_SIZE - 1] = '\r';
    text[HR_DECIMAL_SIZE] = '\n';
    queue_add(&conn->stream.out, start, (size_t)(text + sizeof text - start));
}

void redis_add_joined(connection *conn, hashring_key head, hashring_key tail) {
    add_header(conn, '$', head.length + tail.length);
    queue_add(&conn->stream.out, head.data, head.length);
    stream_send(&conn->stream, tail.data, tail.length);
    queue_add(&conn->stream.out, "\r\n", 2);
}

void redis_add(connection *conn, hashring_key word) {
    redis_add_joined(conn, (hashring_key){"", 0}, word);
}

void redis_add_text(connection *conn, const char *word) {
    redis_add(conn, (hashring_key){word, strlen(word)});
}

void redis_add_number(connection *conn, uint64_t number) {
    char digits[HR_DECIMAL_SIZE];
    redis_add_text(conn, hr_decimal(number, digits));
}

void redis_begin(connection *conn, size_t count, const char *name) {
    add_header(conn, '*', count);
    redis_add_text(conn, name);
}

void redis_queue_on(connection *conn, const char *name, const char *subcommand, hashring_key key) {
    redis_begin(conn, subcommand ? 3 : 2, name);
    if (subcommand) {
        redis_add_text(conn, subcommand);
    }
    redis_add(conn, key);
}

void redis_queue_words(connection *conn, const char *const words[]) {
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    add_header(conn, '*', count);
    for (size_t i = 0; i < count; i++) {
        redis_add_text(conn, words[i]);
    }
}

const reply *redis_receive_ready(connection *conn) {
    byte_queue *in = &conn->stream.in;
    void *parsed = NULL;
    while (!conn->stream.is_broken) {
        if (redisReaderGetReply(conn->reader, &parsed) != REDIS_OK) {
            conn->stream.is_broken = true;
            log_failure(conn->at->pool->log, CAUSE_PROTOCOL,
                        "%s: it does not answer as Redis does: %s", conn->at->address,
                        conn->reader->errstr);
        } else if (parsed || in->start == in->end) {
            if (parsed && reply_bytes(parsed).length > LARGE_REPLY) {
                renew_reader(conn);
            }
            return parsed;
        } else {
            size_t length = HR_MIN(in->end - in->start, FED_BYTES);
            redisReaderFeed(conn->reader, in->data + in->start, length);
            in->start += length;
        }
    }
    conn->stream.out.start = conn->stream.out.end = 0;
    return &broken;
}

const reply *redis_receive(connection *conn) {
    const reply *next;
    while (!(next = redis_receive_ready(conn))) {
        stream_receive(&conn->stream);
    }
    return next;
}

bool is_unavailable(const reply *answer) {
    return is_error(answer) &&
           (hr_starts_with(answer->text, "NOPERM") || strcasestr(answer->text, "ERR unknown "));
}

bool redis_accept(connection *conn, const reply *answer, const char *what) {
    if (!is_error(answer) || answer == &broken) {
        return answer != &broken;
    }
    run_log *log = conn->at->pool->log;
    const char *address = conn->at->address;
    if (is_running(log) && (is_unavailable(answer) || hr_starts_with(answer->text, "OOM"))) {
        return log_refusal(log, CAUSE_OTHER, "%s refuses %s: %.300s", address, what, answer->text);
    }
    return log_failure(log,
                       hr_starts_with(answer->text, "READONLY") ? CAUSE_UNREACHABLE : CAUSE_OTHER,
                       "%s: %s failed: %.300s", address, what, answer->text);
}

const reply *redis_ask_words(connection *conn, const char *const words[]) {
    redis_queue_words(conn, words);
    const reply *answer = redis_receive(conn);
    return redis_accept(conn, answer, words[0]) ? answer : NULL;
}

const reply *redis_execute(connection *conn, size_t count) {
    redis_begin(conn, 1, "EXEC");
    bool ok = true;
    const reply *last = NULL;
    for (size_t i = 0; i < count + 2; i++) {
        last = redis_receive(conn);
        ok = ok && redis_accept(conn, last, "a transaction");
    }
    return ok ? last : NULL;
}

// The password goes only to a server that speaks Redis and, unless there is a user, asks for one.
static bool log_in(connection *conn) {
    const migrate_credentials *given = &conn->at->credentials;
    run_log *log = conn->at->pool->log;
    const reply *pong = REDIS_TRY(conn, "PING");
    bool asks = hr_starts_with(pong->text, "NOAUTH") || hr_starts_with(pong->text, "NOPERM");
    conn->needs_password = asks;
    if (!asks && !redis_accept(conn, pong, "PING")) {
        return false;
    }
    if (asks && !given->user && !given->password) {
        return log_failure(log, CAUSE_CREDENTIALS, "%s: it needs a password", conn->at->address);
    }
    const char *password = given->password ? given->password : "";
    const reply *verdict = given->user ? REDIS_TRY(conn, "AUTH", given->user, password)
                           : asks      ? REDIS_TRY(conn, "AUTH", password)
                                       : pong;
    // Its reply is never shown, as that can quote the arguments.
    return !is_error(verdict) ||
           log_failure(log, CAUSE_CREDENTIALS, "%s: it did not accept the user and password",
                       conn->at->address);
}

bool redis_open(connection *conn, server *at, const char *purpose) {
    *conn = (connection){.at = at, .reader = new_reader(conn)};
    if (!conn->reader) {
        return log_no_memory(at->pool->log);
    }
    return stream_open(&conn->stream, &at->pool->net, at->address, "6379", purpose) && log_in(conn);
}

void redis_close(connection *conn) {
    stream_close(&conn->stream);
    if (conn->reader) {
        redisReaderFree(conn->reader);
    }
    hr_arena_free(&conn->replies);
    conn->reader = NULL;
}
