// A Redis server as a whole: who it is, how full, and its marker.
#include "redis.h"

#include <time.h>

static double wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// The quickest of a few round trips gives the tightest bound.
static bool read_clock(server *at) {
    redis_link *link = link_of(at);
    for (int attempt = 0; attempt < 3; attempt++) {
        double sent = wall_clock();
        redisReply *time = redis_ask(&link->main, REDIS_REPLY_ARRAY, "TIME");
        double error = (wall_clock() - sent) / 2;
        if (!time) {
            return false;
        }
        if (time->elements == 2 && time->element[0]->str && time->element[1]->str &&
            (attempt == 0 || error < link->clock_error)) {
            link->clock_error = error;
            link->clock_offset = strtod(time->element[0]->str, NULL) +
                                 strtod(time->element[1]->str, NULL) * 1e-6 - (sent + error);
        }
        freeReplyObject(time);
    }
    return true;
}

static bool read_info(server *at) {
    redisReply *info = redis_try(main_of(at), "INFO");
    if (!info) {
        return refuse(at->migration,
                      "%s did not answer INFO; the rings must name the servers, not a proxy",
                      at->address);
    }
    info = redis_accept(main_of(at), info, "INFO");
    if (info && info->str && find_field(info->str, "run_id:")) {
        link_of(at)->info = strdup(info->str);
        copy_field(info->str, "run_id:", at->run_id, sizeof at->run_id);
    }
    freeReplyObject(info);
    return link_of(at)->info || fail_at(at, "INFO gives no run_id to tell it from other servers");
}

static bool expect_standalone_primary(server *at) {
    const char *info = link_of(at)->info;
    if (number_field(info, "cluster_enabled:")) {
        return refuse(at->migration,
                      "%s is in cluster mode, where Redis moves keys itself: use redis-cli "
                      "--cluster reshard",
                      at->address);
    }
    return find_field(info, "role:master") ||
           refuse(at->migration, "%s is a replica or a sentinel, not a primary", at->address);
}

static bool connect_to(server *at) {
    redis_link *link = at->link = cli_allocate(1, sizeof *link);
    pthread_mutex_init(&link->tracking_turn, NULL);
    uint32_t database = at->migration->settings.database;
    return redis_open(&link->main, at, "connection") && read_info(at) &&
           expect_standalone_primary(at) &&
           (database == 0 || redis_do(&link->main, "SELECT %u", database)) && read_clock(at);
}

static void disconnect(server *at) {
    redis_link *link = link_of(at);
    if (link) {
        redis_unwatch(at);
        redis_close(&link->main);
        free(link->info);
        free(link);
        at->link = NULL;
    }
}

static bool ping(server *at) {
    return redis_do(main_of(at), "PING");
}

static bool is_same_server(server *one, server *other) {
    return strcmp(one->run_id, other->run_id) == 0;
}

static bool read_usage(server *at, usage *now) {
    redisReply *info = redis_ask(main_of(at), REDIS_REPLY_STRING, "INFO");
    if (!info) {
        return false;
    }
    char keys[32];
    snprintf(keys, sizeof keys, "db%u:keys=", at->migration->settings.database);
    *now = (usage){.keys = number_field(info->str, keys),
                   .bytes = number_field(info->str, "used_memory:"),
                   .byte_limit = number_field(info->str, "maxmemory:"),
                   .evictions = number_field(info->str, "evicted_keys:")};
    bool is_primary = find_field(info->str, "role:master") != NULL;
    freeReplyObject(info);
    return is_primary || fail_at(at, "it is no longer a primary");
}

static bool read_marker(server *at, char text[MARKER_SIZE]) {
    redisReply *reply = redis_accept(main_of(at), redis_try(main_of(at), "GET " MARKER_KEY), "GET");
    if (!reply) {
        return false;
    }
    snprintf(text, MARKER_SIZE, "%s", reply->str ? reply->str : "");
    freeReplyObject(reply);
    return true;
}

static bool write_marker(server *at, const char *text) {
    return redis_do(main_of(at), "SET " MARKER_KEY " %s", text);
}

const protocol redis_protocol = {
    .connect = connect_to,
    .disconnect = disconnect,
    .ping = ping,
    .is_same_server = is_same_server,
    .admit = redis_admit,
    .check_pool = redis_check_pool,
    .check_server = redis_check_server,
    .check_pair = redis_check_pair,
    .read_usage = read_usage,
    .list_clients = redis_list_clients,
    .read_marker = read_marker,
    .write_marker = write_marker,
    .scan = redis_scan,
    .measure = redis_measure,
    .copy = redis_copy,
    .remove = redis_remove,
    .watch = redis_watch,
    .barrier = redis_barrier,
    .unwatch = redis_unwatch,
};
