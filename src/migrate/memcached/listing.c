// Listing a memcached server's keys. `metadump hash` is complete under load; `metadump all` is not.
#include "migrate/memcached/memcached.h"

#include <ctype.h>

static const double retry_interval = 0.05;

// In place.
static hashring_key percent_decode(char *text) {
    char *out = text;
    for (const char *in = text; *in && *in != ' '; in++) {
        if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            in += 2;
        } else {
            *out++ = *in;
        }
    }
    return (hashring_key){text, (size_t)(out - text)};
}

// The first line of the listing. A server runs one crawl at a time, and none while it rehashes.
static char *begin_listing(stream *conn, const server *at) {
    for (double deadline = hr_now() + at->pool->options->timeout;; hr_sleep(retry_interval)) {
        memcached_send(conn, "lru_crawler metadump hash\r\n");
        char *reply = memcached_read_line(conn);
        if (hr_equal(reply, "OK")) { // from 1.6.43
            reply = memcached_read_line(conn);
        }
        bool is_locked = reply && hr_starts_with(reply, "ERROR locked");
        bool is_busy = is_locked || (reply && hr_starts_with(reply, "BUSY"));
        if (!is_busy || hr_now() > deadline || !is_running(at->pool->log)) {
            return reply;
        }
        if (is_locked) { // whether an END follows depends on the version
            stream_close(conn);
            if (!memcached_open(conn, at)) {
                return NULL;
            }
        }
    }
}

static bool read_listing(stream *conn, const server *at, key_list *keys) {
    run_log *log = at->pool->log;
    char *reply = begin_listing(conn, at);
    for (; reply && hr_starts_with(reply, "key="); reply = memcached_read_line(conn)) {
        uint64_t size = number_field(reply, "size=");
        if (!list_add(log, keys, percent_decode(reply + 4), size) || !is_running(log)) {
            return false;
        }
    }
    return hr_equal(reply, "END") || memcached_reject(conn, reply, "lru_crawler metadump");
}

// The listing is read to its end first, on its own connection, as a slow reader stalls the crawler.
bool memcached_scan(server *at, key_visitor *visit, void *context) {
    stream conn;
    key_list keys = {0};
    bool ok = memcached_open(&conn, at) && read_listing(&conn, at, &keys);
    stream_close(&conn);
    ok = ok && list_walk(at->pool->log, &keys, visit, context);
    list_clear(&keys);
    return ok;
}
