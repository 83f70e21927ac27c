// Who else is connected to a Redis server.
#include "redis.h"

// The connection of a run that was killed stays until the server has done its last commands.
enum { RIVAL_LOOKS = 20 };
static const double rival_interval = 0.05;

typedef bool client_filter(const server *at, const char *line, const client *other);

static bool list_where(server *at, client_filter *wanted, client_list *clients) {
    redisReply *list = redis_ask(main_of(at), REDIS_REPLY_STRING, "CLIENT LIST");
    if (!list) {
        return false;
    }
    char *rest;
    for (char *line = strtok_r(list->str, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        client other;
        copy_field(line, "id=", other.id, sizeof other.id);
        copy_field(line, "addr=", other.address, sizeof other.address);
        copy_field(line, "name=", other.name, sizeof other.name);
        if (strtoll(other.id, NULL, 10) != link_of(at)->client_id && wanted(at, line, &other)) {
            *add_client(clients) = other;
        }
    }
    freeReplyObject(list);
    return true;
}

// Replicas, monitors, sentinels and subscribers in RESP2 cannot write keys. Clients of another
// database belong to another pool.
static bool may_write(const server *at, const char *line, const client *other) {
    char flags[32];
    copy_field(line, "flags=", flags, sizeof flags);
    bool only_listens = strchr(flags, 'P') && number_field(line, "resp=") != 3;
    return !strpbrk(flags, "SO") && !only_listens && strcmp(other->name, READING_NAME) != 0 &&
           strncmp(other->name, "sentinel-", 9) != 0 &&
           number_field(line, "db=") == at->migration->settings.database;
}

bool redis_list_clients(server *at, client_list *clients) {
    return list_where(at, may_write, clients);
}

static bool is_rival(const server *at, const char *line, const client *other) {
    (void)at;
    (void)line;
    return strcmp(other->name, WRITING_NAME) == 0;
}

// Each run takes the name before it looks, so of two at once at least one sees the other.
bool redis_expect_no_rival(server *at) {
    client_list rivals = {0};
    bool ok = list_where(at, is_rival, &rivals);
    bool only_asks = at->migration->settings.mode == STATUS;
    for (int look = 1; ok && rivals.count && look < (only_asks ? 2 : RIVAL_LOOKS); look++) {
        sleep_for(rival_interval);
        rivals.count = 0;
        ok = list_where(at, is_rival, &rivals);
    }
    if (ok && rivals.count && only_asks) {
        at->migration->has_rival = true;
    } else if (ok && rivals.count) {
        ok = refuse(at->migration,
                    "another migration is connected to %s, from %s; wait for it or, if its "
                    "machine is gone, send CLIENT KILL ID %s",
                    at->address, rivals.items[0].address, rivals.items[0].id);
    }
    free(rivals.items);
    return ok;
}

bool redis_introduce(server *at) {
    run_mode mode = at->migration->settings.mode;
    redisReply *id = redis_ask(main_of(at), REDIS_REPLY_INTEGER, "CLIENT ID");
    if (!id) {
        return false;
    }
    link_of(at)->client_id = id->integer;
    freeReplyObject(id);
    return redis_do(main_of(at), "CLIENT SETNAME %s",
                    mode == CHECK || mode == STATUS ? READING_NAME : WRITING_NAME);
}
