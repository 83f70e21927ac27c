// Reports of changed keys, on a connection that is redirected to itself: were it redirected to a
// second one, the reports would stop in silence when the first closed. It is never reopened, since
// the changes in between would be unknown.
#include "redis.h"

#include <poll.h>
#include <sys/socket.h>

enum { POLL_MILLISECONDS = 100 };

static bool is_kind(const redisReply *reply, const char *kind) {
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= 2 && reply->element[0]->str &&
           strcmp(reply->element[0]->str, kind) == 0;
}

static bool pass_on(server *at, const redisReply *names) {
    if (names->type != REDIS_REPLY_ARRAY) {
        return fail_at(at, "it was flushed");
    }
    hashring_key keys[BATCH_KEYS];
    for (size_t i = 0; i < names->elements; i++) {
        size_t count = i % BATCH_KEYS + 1;
        keys[count - 1] = (hashring_key){names->element[i]->str, (size_t)names->element[i]->len};
        if (count == BATCH_KEYS || i + 1 == names->elements) {
            note_changes(at, (key_batch){keys, NULL, count});
        }
    }
    return true;
}

// Frees the reply.
static bool handle(server *at, redisReply *reply, bool *was_pong) {
    reply = redis_accept(&link_of(at)->tracking, reply, "tracking");
    if (!reply) {
        return false;
    }
    *was_pong = is_kind(reply, "pong");
    bool ok = !is_kind(reply, "message") || pass_on(at, reply->element[reply->elements - 1]);
    freeReplyObject(reply);
    return ok;
}

static bool round_trip(server *at) {
    connection *line = &link_of(at)->tracking;
    redis_begin(line, 1, "PING");
    bool ok = true;
    for (bool answered = false; ok && !answered;) {
        ok = handle(at, redis_receive(line), &answered);
    }
    return ok;
}

static bool is_readable(const connection *line, int milliseconds) {
    return poll(&(struct pollfd){.fd = line->context->fd, .events = POLLIN}, 1, milliseconds) > 0;
}

static bool read_what_came(server *at) {
    connection *line = &link_of(at)->tracking;
    if (is_readable(line, 0) && redisBufferRead(line->context) != REDIS_OK) {
        return redis_fail_connection(line);
    }
    void *reply;
    bool was_pong;
    while (redisGetReplyFromReader(line->context, &reply) == REDIS_OK) {
        if (!reply || !handle(at, reply, &was_pong)) {
            return !reply;
        }
    }
    return redis_fail_connection(line);
}

// Reports are read all the time, because the server would buffer them without limit.
static void *track(void *context) {
    server *at = context;
    redis_link *link = link_of(at);
    double pinged = cli_now();
    for (bool ok = true; ok;) {
        is_readable(&link->tracking, POLL_MILLISECONDS);
        pthread_mutex_lock(&link->tracking_turn);
        ok = !link->tracker_must_end && read_what_came(at);
        if (ok && cli_now() - pinged > PING_SECONDS) {
            ok = round_trip(at);
            pinged = cli_now();
        }
        pthread_mutex_unlock(&link->tracking_turn);
    }
    return NULL;
}

// Behind a balancer or a name with several addresses, it could be watching another server.
static bool expect_same_server(connection *line) {
    redisReply *info = redis_ask(line, REDIS_REPLY_STRING, "INFO server");
    bool ok = info && (strstr(info->str, line->at->run_id) ||
                       fail_at(line->at, "a second connection reached a different server"));
    freeReplyObject(info);
    return ok;
}

static bool subscribe(connection *line) {
    redisReply *id = redis_ask(line, REDIS_REPLY_INTEGER, "CLIENT ID");
    bool ok = id && redis_do(line, "CLIENT SETNAME " READING_NAME) &&
              redis_do(line, "CLIENT TRACKING ON REDIRECT %lld BCAST", id->integer) &&
              redis_do(line, "SUBSCRIBE __redis__:invalidate");
    freeReplyObject(id);
    return ok;
}

bool redis_watch(server *at) {
    redis_link *link = link_of(at);
    link->is_tracking = redis_open(&link->tracking, at, "tracking connection") &&
                        expect_same_server(&link->tracking) && subscribe(&link->tracking) &&
                        start_thread(at->migration, &link->tracker, track, at);
    return link->is_tracking;
}

// Reports go out at the end of a turn of the server's event loop, so one reply can overtake them.
bool redis_barrier(server *at) {
    redis_link *link = link_of(at);
    bool ok = true;
    pthread_mutex_lock(&link->tracking_turn);
    for (int trip = 0; trip < 2 && ok && link->is_tracking; trip++) {
        ok = round_trip(at);
    }
    pthread_mutex_unlock(&link->tracking_turn);
    return ok;
}

void redis_unwatch(server *at) {
    redis_link *link = link_of(at);
    if (link->is_tracking) {
        pthread_mutex_lock(&link->tracking_turn);
        link->tracker_must_end = true;
        shutdown(link->tracking.context->fd, SHUT_RDWR); // ends its poll
        pthread_mutex_unlock(&link->tracking_turn);
        pthread_join(link->tracker, NULL);
        link->is_tracking = false;
    }
    redis_close(&link->tracking);
}
