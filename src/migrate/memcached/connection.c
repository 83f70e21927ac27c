// One connection in memcached's text protocol.
#include "migrate/memcached/memcached.h"

enum { LONGEST_LINE = 1 << 16 };

void memcached_send(stream *conn, const char *format, ...) {
    char text[256];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    queue_add(&conn->out, text, strlen(text));
}

bool memcached_reject(stream *conn, const char *reply, const char *what) {
    if (reply) {
        log_failure(conn->net->log, CAUSE_OTHER, "%s: %s failed: %.200s", conn->address, what,
                    reply);
    }
    conn->is_broken = true;
    conn->in.start = conn->in.end;
    return false;
}

char *memcached_read_line(stream *conn) {
    byte_queue *in = &conn->in;
    for (;;) {
        char *end =
            in->start < in->end ? memchr(in->data + in->start, '\n', in->end - in->start) : NULL;
        if (end) {
            char *start = in->data + in->start;
            in->start += (size_t)(end - start) + 1;
            if (end > start && end[-1] == '\r') {
                end--;
            }
            *end = '\0';
            return start;
        }
        if (in->end - in->start >= LONGEST_LINE) {
            memcached_reject(conn, "no end of line", "reading");
            return NULL;
        }
        if (!stream_receive(conn)) {
            return NULL;
        }
    }
}

const char *memcached_read_value(stream *conn, size_t length) {
    byte_queue *in = &conn->in;
    while (in->end - in->start < length + 2) {
        if (!stream_receive(conn)) {
            return NULL;
        }
    }
    in->start += length + 2;
    return in->data + in->start - length - 2;
}

// A server that asks for no password would store this as an item, so it is sent only when asked.
static bool log_in(stream *conn, const migrate_credentials *given) {
    if (!given->user || !given->password) {
        return log_failure(conn->net->log, CAUSE_CREDENTIALS, "%s: it needs a user and a password",
                           conn->address);
    }
    memcached_send(conn, "set auth 0 0 %zu\r\n", strlen(given->user) + 1 + strlen(given->password));
    queue_add(&conn->out, given->user, strlen(given->user));
    memcached_send(conn, " ");
    queue_add(&conn->out, given->password, strlen(given->password));
    memcached_send(conn, "\r\n");
    return hr_equal(memcached_read_line(conn), "STORED") ||
           log_failure(conn->net->log, CAUSE_CREDENTIALS,
                       "%s: it did not accept the user and password", conn->address);
}

bool memcached_open(stream *conn, const server *at) {
    if (!stream_open(conn, &at->pool->net, at->address, "11211", "connection")) {
        return false;
    }
    memcached_send(conn, "mn\r\n");
    const char *reply = memcached_read_line(conn);
    if (!reply || strcmp(reply, "MN") == 0) {
        return reply != NULL;
    }
    if (hr_starts_with(reply, "CLIENT_ERROR")) {
        return log_in(conn, &at->credentials);
    }
    if (hr_starts_with(reply, "ERROR ")) { // such as too many connections
        return memcached_reject(conn, reply, "connecting");
    }
    return log_refusal(at->pool->log, CAUSE_PROTOCOL,
                       "%s is not memcached 1.6.10 or later: it answers \"%.80s\"", at->address,
                       reply);
}
