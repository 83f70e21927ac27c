// One connection in memcached's text protocol.
#include "migrate/memcached/memcached.h"

enum { LONGEST_LINE = 1 << 16 };

void memcached_send(stream *line, const char *format, ...) {
    char text[256];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    queue_add(&line->out, text, strlen(text));
}

bool memcached_reject(stream *line, const char *reply, const char *what) {
    if (reply) {
        log_failure(line->net->log, CAUSE_OTHER, "%s: %s failed: %.200s", line->address, what,
                    reply);
    }
    line->is_broken = true;
    line->in.start = line->in.end;
    return false;
}

char *memcached_read_line(stream *line) {
    byte_queue *in = &line->in;
    do {
        char *end =
            in->start < in->end ? memchr(in->data + in->start, '\n', in->end - in->start) : NULL;
        if (end) {
            char *start = in->data + in->start;
            in->start += (size_t)(end - start) + 1;
            end[end > start && end[-1] == '\r' ? -1 : 0] = '\0';
            return start;
        }
    } while (in->end - in->start < LONGEST_LINE
                 ? stream_receive(line)
                 : memcached_reject(line, "no end of line", "reading"));
    return NULL;
}

const char *memcached_read_value(stream *line, size_t length) {
    byte_queue *in = &line->in;
    while (in->end - in->start < length + 2) {
        if (!stream_receive(line)) {
            return NULL;
        }
    }
    in->start += length + 2;
    return in->data + in->start - length - 2;
}

// A server that asks for no password would store this as an item, so it is sent only when asked.
static bool log_in(stream *line, const migrate_credentials *given) {
    if (!given->user || !given->password) {
        return log_failure(line->net->log, CAUSE_CREDENTIALS, "%s: it needs a user and a password",
                           line->address);
    }
    memcached_send(line, "set auth 0 0 %zu\r\n", strlen(given->user) + 1 + strlen(given->password));
    queue_add(&line->out, given->user, strlen(given->user));
    memcached_send(line, " ");
    queue_add(&line->out, given->password, strlen(given->password));
    memcached_send(line, "\r\n");
    return hr_equal(memcached_read_line(line), "STORED") ||
           log_failure(line->net->log, CAUSE_CREDENTIALS,
                       "%s: it did not accept the user and password", line->address);
}

bool memcached_open(stream *line, const server *at) {
    if (!stream_open(line, &at->pool->net, at->address, "11211", "connection")) {
        return false;
    }
    memcached_send(line, "mn\r\n");
    const char *reply = memcached_read_line(line);
    if (!reply || strcmp(reply, "MN") == 0) {
        return reply != NULL;
    }
    if (hr_starts_with(reply, "CLIENT_ERROR")) {
        return log_in(line, &at->credentials);
    }
    if (hr_starts_with(reply, "ERROR ")) { // such as too many connections
        return memcached_reject(line, reply, "connecting");
    }
    return log_refusal(at->pool->log, CAUSE_PROTOCOL,
                       "%s is not memcached 1.6.10 or later: it answers \"%.80s\"", at->address,
                       reply);
}
