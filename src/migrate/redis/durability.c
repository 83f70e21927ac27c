// Waiting until what a Redis server holds is on its replicas and on its disk.
#include "migrate/redis/redis.h"

#include <inttypes.h>

static const double poll_interval = 0.01;

bool redis_replicate(server *at, uint64_t least_replicas) {
    run_log *log = at->pool->log;
    usage now;
    if (!at->pool->protocol->read_usage(at, &now)) {
        return false;
    }
    uint64_t wanted = HR_MAX(now.durability.replicas, least_replicas);
    uint64_t reached = 0;
    double deadline = hr_now() + at->pool->options->timeout;
    char digits[HR_DECIMAL_SIZE];
    while (reached < wanted && hr_now() < deadline) {
        connection *conn = redis_lock(at);
        const reply *count = REDIS_ASK(conn, "WAIT", hr_decimal(wanted, digits), "100");
        reached = count ? (uint64_t)count->number : 0;
        if (!redis_unlock(at, count && is_running(log))) {
            return false;
        }
    }
    return reached >= wanted ||
           log_refusal(log, CAUSE_NOT_DURABLE,
                       "%s: only %" PRIu64 " of its %" PRIu64 " replicas caught up within %g s",
                       at->address, reached, wanted, at->pool->options->timeout);
}

// One of the two ways in which a child process writes all the data.
typedef struct {
    const char *command, *status;
} save_method;

static const save_method snapshot = {"BGSAVE", "rdb_last_bgsave_status:"};
static const save_method rewrite = {"BGREWRITEAOF", "aof_last_bgrewrite_status:"};

// The reply to INFO once no child runs or is scheduled, or NULL. This may take as long as the data
// needs.
static const char *await_children(connection *conn) {
    for (;; hr_sleep(poll_interval)) {
        hr_arena_free(&conn->replies);
        const reply *info = REDIS_ASK(conn, "INFO", "persistence");
        if (!info || !is_running(conn->at->pool->log)) {
            return NULL;
        }
        if (!number_field(info->text, "rdb_bgsave_in_progress:") &&
            !number_field(info->text, "aof_rewrite_in_progress:") &&
            !number_field(info->text, "aof_rewrite_scheduled:")) {
            return info->text;
        }
    }
}

// A child that is running already may have been forked too early, so we start one of our own.
static bool save(connection *conn, const save_method *way, bool is_optional) {
    server *at = conn->at;
    const reply *begun;
    uint64_t began;
    do {
        const reply *time = await_children(conn) ? REDIS_ASK(conn, "TIME") : NULL;
        if (!time) {
            return false;
        }
        began = strtoull(reply_item(time, 0)->text, NULL, 10);
        begun = REDIS_TRY(conn, way->command);
    } while (is_error(begun) &&
             (strstr(begun->text, "in progress") || strstr(begun->text, "child")));
    if (is_optional && is_unavailable(begun)) {
        log_warning(at->pool->log, "%s allows neither CONFIG nor %s, so it was not saved",
                    at->address, way->command);
        return true;
    }
    const char *info = is_error(begun) ? "" : await_children(conn);
    // A cancelled snapshot leaves the status as it was. The server's idea of the time can lag.
    bool is_saved = info && field_is(info, way->status, "ok") &&
                    (way == &rewrite || number_field(info, "rdb_last_save_time:") + 1 >= began);
    return is_saved ||
           (info && log_refusal(at->pool->log, CAUSE_NOT_DURABLE, "%s: %s failed: %.300s",
                                at->address, way->command, info[0] ? "see its log" : begun->text));
}

bool redis_persist(server *at, persistence least) {
    usage now;
    if (least == NO_PERSISTENCE || !at->pool->protocol->read_usage(at, &now)) {
        return least == NO_PERSISTENCE;
    }
    connection *conn = redis_lock(at);
    if (now.durability.persistence != APPEND_ONLY) {
        return redis_unlock(at, save(conn, &snapshot, least == UNKNOWN_PERSISTENCE));
    }
    // WAITAOF came with Redis 7.2, and waits in vain under `appendfsync no`.
    char digits[HR_DECIMAL_SIZE];
    uint64_t limit = (uint64_t)(HR_MIN(at->pool->options->timeout / 2, 3) * 1000) + 1;
    const reply *synced = REDIS_TRY(conn, "WAITAOF", "1", "0", hr_decimal(limit, digits));
    return redis_unlock(at, reply_item(synced, 0)->number == 1 || save(conn, &rewrite, false));
}
