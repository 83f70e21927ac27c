// One connection in memcached's text protocol. It writes and reads at once, because the server
// stops reading a pipeline while its replies go unread.
#include "memcached.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, LONGEST_LINE = 1 << 16 };

void text_send(text_connection *line, const char *format, ...) {
    enum { MOST = 256 };
    va_list list;
    va_start(list, format);
    int length = vsnprintf(queue_room(&line->out, MOST), MOST, format, list);
    va_end(list);
    line->out.end += length < MOST ? (size_t)length : MOST - 1;
}

static bool hang_up(text_connection *line) {
    if (line->descriptor >= 0) {
        close(line->descriptor);
    }
    line->descriptor = -1;
    line->in.start = line->in.end;
    return false;
}

bool text_reject(text_connection *line, const char *reply, const char *what) {
    if (reply) {
        fail_at(line->at, "%s failed: %.200s", what, reply);
    }
    return hang_up(line);
}

static bool lose(text_connection *line, int error) {
    fail_connection(line->at, "connection", error);
    return hang_up(line);
}

// Sends and receives whatever the socket is ready for.
static bool pump(text_connection *line) {
    byte_queue *out = &line->out;
    if (line->descriptor < 0) {
        out->start = out->end;
        return false;
    }
    struct pollfd ready = {line->descriptor, out->start < out->end ? POLLIN | POLLOUT : POLLIN, 0};
    int count = poll(&ready, 1, (int)fmin(line->at->migration->settings.timeout * 1000, INT_MAX));
    if (count <= 0) {
        return (count < 0 && errno == EINTR) || lose(line, count ? errno : ETIMEDOUT);
    }
    ssize_t moved;
    if (ready.revents & ~POLLOUT) {
        moved = recv(ready.fd, queue_room(&line->in, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
        line->in.end += moved > 0 ? (size_t)moved : 0;
    } else {
        moved = send(ready.fd, out->data + out->start, out->end - out->start, MSG_DONTWAIT);
        out->start += moved > 0 ? (size_t)moved : 0;
    }
    return moved > 0 || (moved < 0 && errno == EAGAIN) || lose(line, moved ? errno : 0);
}

char *text_read_line(text_connection *line) {
    byte_queue *in = &line->in;
    do {
        char *start = in->data + in->start;
        char *end = memchr(start, '\n', in->end - in->start);
        if (end) {
            in->start += (size_t)(end - start) + 1;
            end[end > start && end[-1] == '\r' ? -1 : 0] = '\0';
            return start;
        }
    } while (in->end - in->start < LONGEST_LINE ? pump(line)
                                                : text_reject(line, "no end of line", "reading"));
    return NULL;
}

const char *text_read_value(text_connection *line, size_t length) {
    byte_queue *in = &line->in;
    while (in->end - in->start < length + 2) {
        if (!pump(line)) {
            return NULL;
        }
    }
    in->start += length + 2;
    return in->data + in->start - length - 2;
}

// A server that asks for no password would store this as an item, so it is sent only when asked.
static bool log_in(text_connection *line) {
    const settings *given = &line->at->migration->settings;
    if (!given->user || !given->password) {
        return fail_at(line->at, "it needs a user and a password; set HASHRING_USER and "
                                 "HASHRING_PASSWORD, or give --auth-file");
    }
    text_send(line, "set auth 0 0 %zu\r\n", strlen(given->user) + 1 + strlen(given->password));
    queue_add(&line->out, given->user, strlen(given->user));
    text_send(line, " ");
    queue_add(&line->out, given->password, strlen(given->password));
    text_send(line, "\r\n");
    const char *reply = text_read_line(line);
    return (reply && strcmp(reply, "STORED") == 0) ||
           fail_at(line->at, "it did not accept the user and password");
}

bool text_open(text_connection *line, server *at) {
    *line = (text_connection){.at = at, .descriptor = open_socket(at, "11211")};
    queue_room(&line->in, READ_BYTES);
    text_send(line, "mn\r\n");
    const char *reply = text_read_line(line);
    if (!reply || strcmp(reply, "MN") == 0) {
        return reply != NULL;
    }
    if (strncmp(reply, "CLIENT_ERROR", 12) == 0) {
        return log_in(line);
    }
    return refuse(at->migration, "%s is not memcached 1.6.10 or later: it answers \"%.80s\"",
                  at->address, reply);
}

void text_close(text_connection *line) {
    hang_up(line);
    free(line->in.data);
    free(line->out.data);
}
