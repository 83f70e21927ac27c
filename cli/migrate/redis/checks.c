// Whether a Redis server can take part, and whether one can take another's keys.
#include "redis.h"

// A key that never exists, on which commands are tried without changing anything.
#define TRIAL_KEY MARKER_KEY "trial"

// The first database other than the chosen one that holds keys, or -1.
static long other_database(const server *at) {
    for (const char *rest = link_of(at)->info; (rest = find_field(rest, "db"));) {
        char *end;
        long number = strtol(rest, &end, 10);
        if (end != rest && strncmp(end, ":keys=", 6) == 0 &&
            number != (long)at->migration->settings.database) {
            return number;
        }
    }
    return -1;
}

static bool expect_clear_database(const server *at) {
    long other = other_database(at);
    return other < 0 || at->migration->settings.database_given ||
           refuse(at->migration, "%s has keys in database %ld; say which one to move with --db",
                  at->address, other);
}

// twemproxy with redis_auth stores in database 0, whatever its redis_db says.
void redis_check_pool(migration *run) {
    const server *crowded = NULL;
    uint64_t keys = 0;
    for (size_t i = 0; i < run->server_count; i++) {
        const server *at = run->servers[i];
        if (at->in_ring[OLD]) {
            keys += at->at_start.keys - (at->phase != UNMARKED);
            crowded = !crowded && other_database(at) >= 0 ? at : crowded;
        }
    }
    if (crowded && !keys && run->settings.database_is_imported) {
        refuse(run, "the rings' redis_db is %u, which is empty, while %s has keys in database %ld",
               run->settings.database, crowded->address, other_database(crowded));
        run->remedy = "see which database the clients use: twemproxy ignores redis_db if it has "
                      "redis_auth. Correct redis_db in both ring files, or confirm it with --db";
    } else if (crowded) {
        warn_of(run, "only database %u moves; others, such as %ld on %s, are left alone",
                run->settings.database, other_database(crowded), crowded->address);
    }
}

// The value of a setting, or NULL: hosted servers often hide CONFIG.
static const char *read_setting(server *at, const char *name, char *value, size_t size) {
    redisReply *reply = redis_try(main_of(at), "CONFIG GET %s", name);
    bool found =
        reply && reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 && reply->element[1]->str;
    if (found) {
        snprintf(value, size, "%s", reply->element[1]->str);
    }
    freeReplyObject(reply);
    return found ? value : NULL;
}

bool redis_check_server(server *at) {
    redis_link *link = link_of(at);
    redisReply *expiry = redis_try(&link->main, "PEXPIRETIME " TRIAL_KEY); // Redis 7.0 and later
    link->has_expire_time = expiry && expiry->type == REDIS_REPLY_INTEGER;
    freeReplyObject(expiry);
    char schedule[8];
    link->persists = read_setting(at, "save", schedule, sizeof schedule) && schedule[0];
    return redis_do(&link->main, "DUMP " TRIAL_KEY) && redis_do(&link->main, "PTTL " TRIAL_KEY) &&
           redis_do(&link->main, "MEMORY USAGE " TRIAL_KEY) &&
           redis_do(&link->main, "UNLINK " TRIAL_KEY) &&
           redis_do(&link->main, "SET " TRIAL_KEY " trial XX");
}

bool redis_admit(server *at) {
    return expect_clear_database(at) && redis_introduce(at) && redis_expect_no_rival(at);
}

// A server refuses payloads from a later version than its own. A time in the past stores nothing.
static void try_payload(server *from, server *to) {
    hashring_key key = name_of(&from->found.smallest);
    redisReply *payload = redis_accept(
        main_of(from), redis_try(main_of(from), "DUMP %b", key.data, key.length), "DUMP");
    redisReply *reply = payload && payload->str
                            ? redis_try(main_of(to), "RESTORE " TRIAL_KEY " 1 %b REPLACE ABSTTL",
                                        payload->str, (size_t)payload->len)
                            : NULL;
    if (reply && reply->type == REDIS_REPLY_ERROR) {
        refuse(to->migration, "%s does not accept keys from %s: %.200s", to->address, from->address,
               reply->str);
    }
    freeReplyObject(reply);
    freeReplyObject(payload);
}

static int persistence_of(const server *at) {
    return number_field(link_of(at)->info, "aof_enabled:") ? 2 : link_of(at)->persists;
}

static uint64_t replicas_of(const server *at) {
    return number_field(link_of(at)->info, "connected_slaves:");
}

static void compare_safety(const server *from, const server *to) {
    bool persists_less = persistence_of(to) < persistence_of(from);
    bool replicates_less = replicas_of(to) < replicas_of(from);
    if ((persists_less || replicates_less) && !link_of(to)->warned_of_safety) {
        link_of(to)->warned_of_safety = true;
        warn_of(to->migration, "%s has %s%s%s than %s, whose keys it takes", to->address,
                persists_less ? "less persistence" : "",
                persists_less && replicates_less ? " and " : "",
                replicates_less ? "fewer replicas" : "", from->address);
    }
}

static void compare_size(const server *from, server *to) {
    char text[32];
    uint64_t largest = from->found.moving_to[to->index].largest;
    // Only a warning, since a payload is often far smaller than the key in memory.
    if (read_setting(to, "proto-max-bulk-len", text, sizeof text) &&
        largest > strtoull(text, NULL, 10)) {
        warn_of(to->migration, "a key of %s on %s may exceed the proto-max-bulk-len of %s",
                cli_bytes((double)largest).text, from->address, to->address);
    }
}

void redis_check_pair(server *from, server *to) {
    try_payload(from, to);
    compare_safety(from, to);
    compare_size(from, to);
}
