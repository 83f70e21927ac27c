// Reports of the keys that others change. The main connection asks for them, so that its own
// changes are left out, and a second one receives them. Neither is ever reopened, since the changes
// in between would be unknown.
#include "migrate/redis/redis.h"

#include <poll.h>
#include <sys/socket.h>

enum { POLL_MILLISECONDS = 100 };

static bool pass_on(server *at, const reply *names) {
    if (names->type != REDIS_REPLY_ARRAY) {
        return log_failure(at->pool->log, CAUSE_OTHER, "%s: it was flushed", at->address);
    }
    hashring_key keys[BATCH_KEYS];
    bool ok = true;
    for (size_t first = 0; ok && first < names->length; first += BATCH_KEYS) {
        size_t count = HR_MIN(names->length - first, BATCH_KEYS);
        for (size_t i = 0; i < count; i++) {
            keys[i] = reply_bytes(&names->items[first + i]);
        }
        ok = note_changes(at, keys, count);
    }
    return ok;
}

// Returns whether the message is the answer to a ping.
static bool handle(server *at, const reply *received) {
    redis_link *link = link_of(at);
    const char *kind = reply_item(received, 0)->text;
    bool is_pong = strcmp(kind, "pong") == 0;
    if (!redis_accept(&link->tracking, received, "tracking") ||
        (strcmp(kind, "message") == 0 && !pass_on(at, reply_item(received, 2)))) {
        link->is_tracking = false;
    }
    hr_arena_free(&link->tracking.replies);
    return is_pong;
}

static void handle_what_came(server *at) {
    redis_link *link = link_of(at);
    for (const reply *next; link->is_tracking && (next = redis_receive_ready(&link->tracking));) {
        handle(at, next);
    }
}

static void round_trip(server *at) {
    redis_link *link = link_of(at);
    redis_begin(&link->tracking, 1, "PING");
    while (link->is_tracking && !handle(at, redis_receive(&link->tracking))) {
    }
}

// Reports are read all the time, because the server would otherwise buffer them up to its limit.
static void *keep_reading(void *context) {
    server *at = context;
    redis_link *link = link_of(at);
    struct pollfd readable = {.fd = link->tracking.stream.descriptor, .events = POLLIN};
    for (double pinged = hr_now(); link->is_tracking;) {
        poll(&readable, 1, POLL_MILLISECONDS);
        pthread_mutex_lock(&link->tracking_lock);
        if (link->is_tracking) {
            stream_receive_ready(&link->tracking.stream);
            handle_what_came(at);
        }
        if (hr_now() - pinged > PING_SECONDS) {
            round_trip(at);
            pinged = hr_now();
        }
        pthread_mutex_unlock(&link->tracking_lock);
    }
    return NULL;
}

// Returns the connection's id, or 0.
static uint64_t subscribe(connection *conn) {
    // Behind a balancer or a name with several addresses, it could be watching another server.
    const reply *info = REDIS_ASK(conn, "INFO", "server");
    if (info && !field_is(info->text, "run_id:", link_of(conn->at)->run_id)) {
        log_failure(conn->at->pool->log, CAUSE_OTHER,
                    "%s: a second connection reached a different server", conn->at->address);
        return 0;
    }
    const reply *id = info ? REDIS_ASK(conn, "CLIENT", "ID") : NULL;
    bool ok = id && REDIS_ASK(conn, "CLIENT", "SETNAME", CLIENT_NAME) &&
              REDIS_ASK(conn, "SUBSCRIBE", CHANNEL);
    return ok ? (uint64_t)id->number : 0;
}

bool redis_track(server *at) {
    redis_link *link = link_of(at);
    if (link->has_tracker) {
        return link->is_tracking;
    }
    uint64_t id =
        redis_open(&link->tracking, at, "tracking connection") ? subscribe(&link->tracking) : 0;
    char digits[HR_DECIMAL_SIZE];
    connection *conn = redis_lock(at);
    link->is_tracking = id && REDIS_ASK(conn, "CLIENT", "TRACKING", "ON", "REDIRECT",
                                        hr_decimal(id, digits), "BCAST", "NOLOOP");
    link->has_tracker =
        link->is_tracking && start_thread(at->pool->log, &link->tracker, keep_reading, at);
    return redis_unlock(at, link->has_tracker);
}

static bool wait_for_reports(server *at, int round_trips) {
    redis_link *link = link_of(at);
    pthread_mutex_lock(&link->tracking_lock);
    while (round_trips--) {
        round_trip(at);
    }
    handle_what_came(at); // what is already buffered would not wake the tracker
    pthread_mutex_unlock(&link->tracking_lock);
    return link->is_tracking;
}

// Reports go out at the end of a turn of the server's event loop, so one reply can overtake them.
bool redis_barrier(server *at) {
    return wait_for_reports(at, 2);
}

// One round trip is enough here: the turn that gave the reply has ended before the server reads
// anything that is sent after it.
bool redis_barrier_after_reply(server *at) {
    return wait_for_reports(at, 1);
}

void redis_stop_tracking(server *at) {
    redis_link *link = link_of(at);
    if (link->has_tracker) {
        pthread_mutex_lock(&link->tracking_lock);
        link->is_tracking = false;
        shutdown(link->tracking.stream.descriptor, SHUT_RDWR); // ends its poll
        pthread_mutex_unlock(&link->tracking_lock);
        pthread_join(link->tracker, NULL);
    }
    redis_close(&link->tracking);
}
