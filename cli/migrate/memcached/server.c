// A memcached server as a whole. It reports no changes, so its counters stand in for them.
#include "memcached.h"

// The whole reply, to free; or NULL.
static char *read_stats(server *at, const char *group) {
    text_connection *line = &memcached_of(at)->main;
    byte_queue text = {0};
    take_turn(at);
    text_send(line, "stats%s\r\n", group);
    const char *reply;
    while ((reply = text_read_line(line)) && strncmp(reply, "STAT ", 5) == 0) {
        queue_add(&text, reply + 5, strlen(reply + 5));
        queue_add(&text, "\n", 1);
    }
    queue_add(&text, "", 1);
    if (!end_turn(at, (reply && strcmp(reply, "END") == 0) || text_reject(line, reply, "stats"))) {
        free(text.data);
        return NULL;
    }
    return text.data;
}

static bool connect_to(server *at) {
    memcached_link *link = at->link = cli_allocate(1, sizeof *link);
    char *stats = text_open(&link->main, at) ? read_stats(at, "") : NULL;
    char *options = stats ? read_stats(at, " settings") : NULL;
    bool ok = options != NULL;
    if (ok) {
        link->process = number_field(stats, "pid ");
        link->started = number_field(stats, "time ") - number_field(stats, "uptime ");
        link->clock_offset = (double)number_field(stats, "time ") + 0.5 - cli_now();
        link->item_limit = number_field(options, "item_size_max ");
        link->is_too_old =
            find_field(stats, "version 1.6.") && number_field(stats, "version 1.6.") < 10;
    }
    free(stats);
    free(options);
    return ok;
}

static void disconnect(server *at) {
    if (at->link) {
        text_close(&memcached_of(at)->main);
        free(at->link);
        at->link = NULL;
    }
}

static bool ping(server *at) {
    text_connection *line = &memcached_of(at)->main;
    take_turn(at);
    text_send(line, "mn\r\n");
    return end_turn(at, text_read_line(line) != NULL);
}

// There is no run id, and containers started together share a pid and a start time. But only one
// server's count of bytes read rises at every step when it is asked through each name in turn.
static bool is_same_server(server *one, server *other) {
    static const char order[] = "ABBAABBA";
    bool same = memcached_of(one)->process == memcached_of(other)->process &&
                memcached_of(one)->started == memcached_of(other)->started;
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
    return !memcached_of(at)->is_too_old ||
           refuse(at->migration, "%s is older than memcached 1.6.10", at->address);
}

// An item that is too large is refused, and takes the one already there with it.
static void check_pair(server *from, server *to) {
    uint64_t limit = memcached_of(to)->item_limit;
    bool may_grow = from->migration->settings.best_effort;
    if (limit < memcached_of(from)->item_limit &&
        (may_grow || from->found.moving_to[to->index].largest > limit)) {
        refuse(to->migration, "%s takes items of up to %s, too small for those of %s; raise its -I",
               to->address, cli_bytes((double)limit).text, from->address);
    }
}

static bool read_usage(server *at, usage *now) {
    char *stats = read_stats(at, "");
    if (!stats) {
        return false;
    }
    *now = (usage){.keys = number_field(stats, "curr_items "),
                   .bytes = number_field(stats, "bytes "),
                   .byte_limit = number_field(stats, "limit_maxbytes "),
                   .evictions = number_field(stats, "evictions ")};
    free(stats);
    return true;
}

// Each connection has lines such as "27:addr tcp:10.0.0.9:5000" and, later, "27:state
// conn_waiting". Ours is the one that is parsing a command.
static bool list_clients(server *at, client_list *clients) {
    char *stats = read_stats(at, " conns");
    if (!stats) {
        return false;
    }
    client other = {0};
    bool met_ours = false;
    bool is_datagram = false;
    char *rest;
    for (char *line = strtok_r(stats, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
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
            *add_client(clients) = other;
        }
    }
    free(stats);
    return true;
}

// Only total_items shows an item that `mg` or `ma` has created.
static bool count_writes(server *at, uint64_t *count) {
    static const char *const counters[] = {"cmd_set ",    "cmd_flush ", "delete_hits ",
                                           "incr_hits ",  "decr_hits ", "touch_hits ",
                                           "total_items "};
    char *stats = read_stats(at, "");
    if (!stats) {
        return false;
    }
    *count = 0;
    for (size_t i = 0; i < COUNT(counters); i++) {
        *count += number_field(stats, counters[i]);
    }
    free(stats);
    return true;
}

static bool watch(server *at) {
    return count_writes(at, &memcached_of(at)->expected_writes);
}

static bool barrier(server *at) {
    uint64_t count;
    if (!count_writes(at, &count)) {
        return false;
    }
    at->saw_unnamed_write = count != memcached_of(at)->expected_writes;
    return true;
}

const protocol memcached_protocol = {
    .connect = connect_to,
    .disconnect = disconnect,
    .ping = ping,
    .is_same_server = is_same_server,
    .check_server = check_server,
    .check_pair = check_pair,
    .read_usage = read_usage,
    .list_clients = list_clients,
    .read_marker = memcached_read_marker,
    .write_marker = memcached_write_marker,
    .scan = memcached_scan,
    .measure = memcached_measure,
    .copy = memcached_copy,
    .remove = memcached_remove,
    .watch = watch,
    .barrier = barrier,
};
