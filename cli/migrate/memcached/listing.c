// Listing a memcached server's keys. `metadump hash` is complete under load; `metadump all` is not.
#include "memcached.h"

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
static char *begin_listing(text_connection *line) {
    migration *run = line->at->migration;
    for (double deadline = cli_now() + run->settings.timeout;; sleep_for(retry_interval)) {
        text_send(line, "lru_crawler metadump hash\r\n");
        char *reply = text_read_line(line);
        if (reply && strcmp(reply, "OK") == 0) { // from 1.6.43
            reply = text_read_line(line);
        }
        bool is_locked = reply && strncmp(reply, "ERROR locked", 12) == 0;
        bool is_busy = is_locked || (reply && strncmp(reply, "BUSY", 4) == 0);
        if (!is_busy || cli_now() > deadline || !going_well(run)) {
            return reply;
        }
        if (is_locked) { // whether an END follows depends on the version
            server *at = line->at;
            text_close(line);
            if (!text_open(line, at)) {
                return NULL;
            }
        }
    }
}

static bool read_listing(text_connection *line, keyset *keys) {
    migration *run = line->at->migration;
    char *reply = begin_listing(line);
    for (; reply && strncmp(reply, "key=", 4) == 0; reply = text_read_line(line)) {
        uint64_t size = number_field(reply, "size=");
        if (!keyset_add(run, keys, percent_decode(reply + 4), size ? size : 1) ||
            !going_well(run)) {
            return false;
        }
    }
    return (reply && strcmp(reply, "END") == 0) || text_reject(line, reply, "lru_crawler metadump");
}

// The listing is read to its end first, on its own connection, as a slow reader stalls the crawler.
bool memcached_scan(server *at, key_visitor *visit, void *context) {
    text_connection line;
    keyset keys = {0};
    bool ok = text_open(&line, at) && read_listing(&line, &keys);
    text_close(&line);
    ok = ok && keyset_each(at->migration, &keys, visit, context);
    keyset_clear(&keys);
    return ok;
}
