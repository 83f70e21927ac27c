// A Redis server as a whole: who it is, what it can do, and how full it is.
#include "migrate/redis/redis.h"

#include <math.h>

static const double clock_tolerance = 0.005;

const char *redis_setting(connection *conn, const char *name) {
    const reply *value = reply_item(REDIS_TRY(conn, "CONFIG", "GET", name), 1);
    return value->type == REDIS_REPLY_STRING ? value->text : NULL;
}

long long redis_clock_shift(const server *from, const server *to) {
    double shift = link_of(to)->clock_offset - link_of(from)->clock_offset;
    double error = (from->round_trip + to->round_trip) / 2 + clock_tolerance;
    return fabs(shift) > error ? llround(shift * 1000) : 0;
}

long long redis_now(const server *at) {
    return llround((hr_now() + link_of(at)->clock_offset) * 1000);
}

// The quickest of a few round trips gives the tightest bound.
static bool read_clock(connection *conn) {
    server *at = conn->at;
    for (int trip = 0; trip < 3; trip++) {
        double sent = hr_now();
        const reply *time = REDIS_ASK(conn, "TIME");
        double taken = hr_now() - sent;
        if (!time) {
            return false;
        }
        if (trip == 0 || taken < at->round_trip) {
            at->round_trip = taken;
            link_of(at)->clock_offset = strtod(reply_item(time, 0)->text, NULL) +
                                        strtod(reply_item(time, 1)->text, NULL) * 1e-6 -
                                        (sent + taken / 2);
        }
    }
    return true;
}

static bool read_info(connection *conn) {
    redis_link *link = link_of(conn->at);
    run_log *log = conn->at->pool->log;
    const reply *info = REDIS_TRY(conn, "INFO");
    if (conn->stream.is_broken) {
        return log_refusal(log, CAUSE_OTHER,
                           "%s did not answer INFO; the rings must name the servers, not a proxy",
                           conn->at->address);
    }
    if (!redis_accept(conn, info, "INFO")) {
        return false;
    }
    copy_field(info->text, "run_id:", link->run_id, sizeof link->run_id);
    const char *valkey = find_field(info->text, "valkey_version:");
    const char *version = valkey ? valkey : find_field(info->text, "redis_version:");
    snprintf(link->version, sizeof link->version, "%s %.*s", valkey ? "Valkey" : "Redis",
             version ? (int)field_length(version) : 0, version ? version : "");
    char policy[32];
    copy_field(info->text, "maxmemory_policy:", policy, sizeof policy);
    link->counts_frequency = hr_ends_with(policy, "lfu");
    if (!link->run_id[0]) {
        return log_failure(log, CAUSE_OTHER,
                           "%s: INFO gives no run_id to tell it from other servers",
                           conn->at->address);
    }
    return (link->info = strdup(info->text)) || log_no_memory(log);
}

// A forecast can still count its keys.
static bool expect_standalone_primary(server *at) {
    redis_link *link = link_of(at);
    run_log *log = at->pool->log;
    char primary[256];
    copy_field(link->info, "master_host:", primary, sizeof primary);
    link->is_unsupported = true;
    if (number_field(link->info, "cluster_enabled:")) {
        log_refusal(log, CAUSE_OTHER,
                    "%s is in cluster mode, which needs two redis-cluster ring files; import the "
                    "old one from CLUSTER NODES",
                    at->address);
    } else if (primary[0]) {
        log_refusal(log, CAUSE_UNREACHABLE, "%s is not a primary, but a replica of %s:%u",
                    at->address, primary, (unsigned)number_field(link->info, "master_port:"));
    } else if (!field_is(link->info, "role:", "master")) {
        return log_refusal(log, CAUSE_UNREACHABLE, "%s is a sentinel, not a primary", at->address);
    } else {
        link->is_unsupported = false;
    }
    return !link->is_unsupported || at->pool->options->mode == MODE_FORECAST;
}

static bool expect_cluster_node(server *at) {
    return number_field(link_of(at)->info, "cluster_enabled:") ||
           log_refusal(at->pool->log, CAUSE_OTHER,
                       "%s is not in cluster mode; start it with cluster-enabled yes", at->address);
}

long redis_other_database(const server *at) {
    for (const char *rest = link_of(at)->info; (rest = find_field(rest, "db"));) {
        char *end;
        long number = strtol(rest, &end, 10);
        if (end != rest && hr_starts_with(end, ":keys=") && number != (long)at->pool->database) {
            return number;
        }
    }
    return -1;
}

static bool select_database(connection *conn) {
    const pool *all = conn->at->pool;
    if (all->options->is_cluster) { // it uses database 0, and checks the others before each round
        return true;
    }
    long other = redis_other_database(conn->at);
    if (other >= 0 && !all->has_database) {
        return log_refusal(all->log, CAUSE_DATABASE, "%s has keys in database %ld",
                           conn->at->address, other);
    }
    char digits[HR_DECIMAL_SIZE];
    return !all->database || REDIS_ASK(conn, "SELECT", hr_decimal(all->database, digits));
}

static void read_abilities(connection *conn) {
    redis_link *link = link_of(conn->at);
    link->has_expire_time = !is_error(REDIS_TRY(conn, "PEXPIRETIME", TRIAL_KEY)); // Redis 7.0
    // Redis 7.4 and Valkey 9. A user who may not ask is told so when it matters.
    const reply *deadlines = REDIS_TRY(conn, "HPEXPIRETIME", TRIAL_KEY, "FIELDS", "1", "field");
    link->has_field_expiry = !strcasestr(deadlines->text, "unknown command");
    REDIS_TRY(conn, "CLIENT", "NO-TOUCH", "ON"); // from Redis 7.2, our reads are not uses
    const char *schedule = redis_setting(conn, "save");
    link->snapshots = !schedule ? UNKNOWN_PERSISTENCE : schedule[0] ? SNAPSHOTS : NO_PERSISTENCE;
}

static bool connect_to(server *at) {
    redis_link *link = at->link = HR_NEW(redis_link, 1);
    if (!link) {
        return log_no_memory(at->pool->log);
    }
    pthread_mutex_init(&link->tracking_lock, NULL);
    connection *conn = redis_lock(at);
    bool ok =
        redis_open(conn, at, "connection") && read_info(conn) &&
        (at->pool->options->is_cluster ? expect_cluster_node(at) : expect_standalone_primary(at)) &&
        select_database(conn) && read_clock(conn) &&
        REDIS_ASK(conn, "CLIENT", "SETNAME", CLIENT_NAME);
    if (ok) {
        read_abilities(conn);
    }
    return redis_unlock(at, ok);
}

static void disconnect(server *at) {
    redis_link *link = link_of(at);
    if (link) {
        redis_stop_tracking(at);
        redis_close(&link->main);
        for (size_t i = 0; i < link->sample_count; i++) {
            free(link->samples[i].name.bytes);
        }
        hr_map_free(&link->functions);
        free(link->info);
        free(link);
        at->link = NULL;
    }
}

static void ping(server *at) {
    connection *conn = redis_lock(at);
    REDIS_TRY(conn, "PING");
    redis_unlock(at, true);
}

static bool is_same_server(server *one, server *other) {
    return strcmp(link_of(one)->run_id, link_of(other)->run_id) == 0;
}

// A snapshot that was taken or loaded counts, whatever the schedule: cron may be taking them.
static persistence persistence_in(const server *at, const char *info) {
    if (number_field(info, "aof_enabled:")) {
        return APPEND_ONLY;
    }
    bool has_saved = number_field(info, "rdb_saves:") ||
                     number_field(info, "rdb_last_load_keys_loaded:") ||
                     (find_field(info, "rdb_last_bgsave_time_sec:") &&
                      !field_is(info, "rdb_last_bgsave_time_sec:", "-1"));
    return has_saved ? SNAPSHOTS : link_of(at)->snapshots;
}

static bool read_usage(server *at, usage *now) {
    connection *conn = redis_lock(at);
    const reply *answer = REDIS_ASK(conn, "INFO");
    const char *info = answer ? answer->text : "";
    char keys[32];
    snprintf(keys, sizeof keys, "db%u:keys=", at->pool->database);
    *now =
        (usage){.keys = number_field(info, keys),
                .bytes = number_field(info, "used_memory:"),
                .byte_limit = number_field(info, "maxmemory:"),
                .evictions = number_field(info, "evicted_keys:"),
                .durability = {number_field(info, "connected_slaves:"), persistence_in(at, info)}};
    copy_field(info, "master_replid:", now->replication_id, sizeof now->replication_id);
    return redis_unlock(at,
                        answer && (link_of(at)->is_unsupported || at->pool->options->is_cluster ||
                                   field_is(info, "role:", "master") ||
                                   log_failure(at->pool->log, CAUSE_UNREACHABLE,
                                               "%s is no longer a primary", at->address)));
}

const protocol redis_protocol = {
    .connect = connect_to,
    .disconnect = disconnect,
    .ping = ping,
    .is_same_server = is_same_server,
    .read_usage = read_usage,
    .list_clients = redis_list_clients,
    .check_pool = redis_check_pool,
    .check_server = redis_check_server,
    .check_keys = redis_check_keys,
    .check_source = redis_check_source,
    .read_marker = redis_read_marker,
    .replace_marker = redis_replace_marker,
    .scan = redis_scan,
    .measure = redis_measure,
    .track = redis_track,
    .barrier = redis_barrier,
    .add = redis_add_keys,
    .compare = redis_compare,
    .sweep = redis_sweep,
    .remove = redis_remove,
    .sync = redis_sync,
    .seal = redis_seal,
    .withdraw = redis_withdraw,
    .replicate = redis_replicate,
    .persist = redis_persist,
};
