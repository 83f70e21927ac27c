// A memcached server as a whole. It reports no changes, so its counters stand in for them.
#include "migrate/memcached/memcached.h"

#include <inttypes.h>

// The whole reply, to free; or NULL.
static char *read_stats(server *at, const char *group) {
    stream *conn = &link_of(at)->main;
    hr_text text = {0};
    lock_server(at);
    memcached_send(conn, "stats%s\r\n", group);
    const char *reply;
    while ((reply = memcached_read_line(conn)) && hr_starts_with(reply, "STAT ")) {
        hr_text_printf(&text, "%s\n", reply + strlen("STAT "));
    }
    char *stats = hr_text_finish(&text, NULL);
    bool ok = hr_equal(reply, "END") || memcached_reject(conn, reply, "stats");
    if (!unlock_server(at, ok && (stats || log_no_memory(at->pool->log)))) {
        free(stats);
        return NULL;
    }
    return stats;
}

static bool connect_to(server *at) {
    memcached_link *link = at->link = HR_NEW(memcached_link, 1);
    if (!link) {
        return log_no_memory(at->pool->log);
    }
    char *stats = memcached_open(&link->main, at) ? read_stats(at, "") : NULL;
    double asked = hr_now();
    char *settings = stats ? read_stats(at, " settings") : NULL;
    bool ok = settings != NULL;
    if (ok) {
        at->round_trip = hr_now() - asked;
        link->clock_offset = (double)number_field(stats, "time ") + 0.5 - asked;
        link->item_limit = number_field(settings, "item_size_max ");
        link->has_extstore = find_field(stats, "extstore_") != NULL;
        link->is_too_old =
            find_field(stats, "version 1.6.") && number_field(stats, "version 1.6.") < 10;
    }
    free(stats);
    free(settings);
    return ok;
}

static void disconnect(server *at) {
    if (at->link) {
        stream_close(&link_of(at)->main);
        free(at->link);
        at->link = NULL;
    }
}

static void ping(server *at) {
    lock_server(at);
    memcached_send(&link_of(at)->main, "mn\r\n");
    memcached_read_line(&link_of(at)->main);
    unlock_server(at, true);
}

// memcached has no run id, and containers started together share a pid and a start time. So ask
// through each address in turn. The count of bytes read rises at every step only if both lead to
// one server.
static bool is_same_server(server *one, server *other) {
    static const char order[] = "ABBAABBA";
    bool same = strcmp(one->at_start.replication_id, other->at_start.replication_id) == 0;
    uint64_t before = 0;
    for (const char *turn = order; same && *turn; turn++) {
        char *stats = read_stats(*turn == 'A' ? one : other, "");
        uint64_t bytes = stats ? number_field(stats, "bytes_read ") : 0;
        free(stats);
        same = bytes > before;
        before = bytes;
    }
    return same;
}

static bool check_server(server *at) {
    const migrate_options *options = at->pool->options;
    if (link_of(at)->is_too_old) {
        log_refusal(at->pool->log, CAUSE_OTHER, "%s is older than memcached 1.6.10", at->address);
    }
    bool copies = options->mode == MODE_APPLY || options->mode == MODE_FORECAST;
    if (link_of(at)->has_extstore && copies && !options->best_effort) {
        log_refusal(at->pool->log, CAUSE_OTHER,
                    "%s has extstore, whose moves to disk count as writes, so an exact migration "
                    "cannot be verified; only a best-effort one can move its keys",
                    at->address);
    }
    return true;
}

// Under live traffic, any item may have grown by the time that it is copied.
static bool check_source(server *from) {
    FOR_EACH_SERVER(to, from->pool) {
        uint64_t limit = link_of(to)->item_limit;
        if (from->pool->options->best_effort && from->found.to[to->index].keys &&
            limit < link_of(from)->item_limit) {
            log_refusal(from->pool->log, CAUSE_OTHER,
                        "%s takes items of up to %" PRIu64
                        " bytes, too small for those of %s; raise its -I",
                        to->address, limit, from->address);
        }
    }
    return true;
}

static bool read_usage(server *at, usage *now) {
    char *stats = read_stats(at, "");
    if (!stats) {
        return false;
    }
    *now = (usage){.keys = number_field(stats, "curr_items "),
                   .bytes =
                       number_field(stats, "bytes ") + number_field(stats, "extstore_bytes_used "),
                   .byte_limit = number_field(stats, "limit_maxbytes ") +
                                 number_field(stats, "extstore_limit_maxbytes "),
                   .evictions = number_field(stats, "evictions ")};
    now->has_only_evicted = now->evictions && !number_field(stats, "cmd_flush ");
    snprintf(now->replication_id, sizeof now->replication_id, "%" PRIu64 "-%" PRIu64,
             number_field(stats, "pid "),
             number_field(stats, "time ") - number_field(stats, "uptime "));
    free(stats);
    return true;
}

// Each connection has lines such as "27:addr tcp:10.0.0.9:5000" and, later, "27:state
// conn_waiting". Ours is the one that is parsing a command.
static bool list_clients(server *at, client_list *clients) {
    char *stats = read_stats(at, " conns");
    migrate_client other = {0};
    bool met_ours = false;
    bool is_datagram = false;
    bool ok = stats != NULL;
    char *rest = stats;
    for (const char *line; ok && (line = strsep(&rest, "\n"));) {
        const char *field = line + strspn(line, "0123456789");
        if (find_field(field, ":addr ")) {
            const char *colon = strchr(field + 1, ':');
            snprintf(other.id, sizeof other.id, "%.*s", (int)(field - line), line);
            snprintf(other.address, sizeof other.address, "%s", colon ? colon + 1 : "");
            is_datagram = find_field(field, ":addr udp") != NULL;
        } else if (!met_ours && find_field(field, ":state conn_parse_cmd")) {
            met_ours = true;
        } else if (find_field(field, ":state ") && !strstr(field, "conn_listening") &&
                   !strstr(field, "conn_watch") && !is_datagram) {
            ok = add_client(at, clients, &other);
        }
    }
    free(stats);
    return ok;
}

// Only total_items shows an item that `mg` or `ma` has created.
static bool count_writes(server *at, uint64_t *count) {
    static const char *const counters[] = {"cmd_set ",    "cmd_flush ", "delete_hits ",
                                           "incr_hits ",  "decr_hits ", "touch_hits ",
                                           "total_items "};
    char *stats = read_stats(at, "");
    bool ok = stats != NULL;
    *count = 0;
    for (size_t i = 0; ok && i < HR_COUNT(counters); i++) {
        *count += number_field(stats, counters[i]);
    }
    free(stats);
    return ok;
}

static bool track(server *at) {
    return count_writes(at, &link_of(at)->expected_writes);
}

// Only an exact migration needs the server to stand still, and only until the commit.
static bool barrier(server *at) {
    const migrate_options *options = at->pool->options;
    uint64_t count;
    return options->mode != MODE_APPLY || options->best_effort || at->pool->in_use == NEW ||
           (count_writes(at, &count) &&
            (count == link_of(at)->expected_writes ||
             log_refusal(at->pool->log, CAUSE_CLIENTS, "somebody is still writing to %s",
                         at->address)));
}

const protocol memcached_protocol = {
    .connect = connect_to,
    .disconnect = disconnect,
    .ping = ping,
    .is_same_server = is_same_server,
    .read_usage = read_usage,
    .list_clients = list_clients,
    .check_server = check_server,
    .check_keys = memcached_check_keys,
    .check_source = check_source,
    .read_marker = memcached_read_marker,
    .replace_marker = memcached_replace_marker,
    .scan = memcached_scan,
    .track = track,
    .barrier = barrier,
    .add = memcached_add,
    .compare = memcached_compare,
    .sweep = memcached_sweep,
    .remove = memcached_remove,
    .read_last_cas = memcached_read_last_cas,
    .classify = memcached_classify,
};
