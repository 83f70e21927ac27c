// Who else is connected to a Redis server.
#include "migrate/redis/redis.h"

// Replicas, monitors, sentinels and subscribers in RESP2 cannot write keys. Redis 6.2 does not say
// which protocol a subscriber speaks. Clients of another database belong to another pool.
static bool may_write(const server *at, const char *entry, const migrate_client *other) {
    char flags[32];
    copy_field(entry, "flags=", flags, sizeof flags);
    bool only_listens = strchr(flags, 'P') && field_is(entry, "resp=", "2");
    return !strpbrk(flags, "SO") && !only_listens && strcmp(other->name, CLIENT_NAME) != 0 &&
           !hr_starts_with(other->name, "sentinel-") &&
           number_field(entry, "db=") == at->pool->database;
}

bool redis_list_clients(server *at, client_list *clients) {
    connection *conn = redis_lock(at);
    const reply *list = REDIS_ASK(conn, "CLIENT", "LIST");
    char *text = list ? strdup(list->text) : NULL;
    bool ok = redis_unlock(at, list && (text || log_no_memory(at->pool->log)));
    char *rest = text;
    for (const char *entry; ok && (entry = strsep(&rest, "\n")) && *entry;) {
        migrate_client other;
        copy_field(entry, "id=", other.id, sizeof other.id);
        copy_field(entry, "addr=", other.address, sizeof other.address);
        copy_field(entry, "name=", other.name, sizeof other.name);
        copy_field(entry, "cmd=", other.command, sizeof other.command);
        ok = !may_write(at, entry, &other) || add_client(at, clients, &other);
    }
    free(text);
    return ok;
}
