#include "servers.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PATIENCE = 5 }; // seconds to wait for a server, and then to leave it alone

// Servers outlive rings, so a change keeps the connections.
typedef struct server {
    struct server *next;
    redisContext *connection;
    time_t down_until;
    char address[];
} server;

static server *server_at(const char *address) {
    static server *servers;
    server *found = servers;
    while (found && strcmp(found->address, address) != 0) {
        found = found->next;
    }
    if (!found && (found = calloc(1, sizeof *found + strlen(address) + 1)) != NULL) {
        memcpy(found->address, address, strlen(address) + 1);
        found->next = servers;
        servers = found;
    }
    return found;
}

void attach_servers(void *unused, hashring *ring) {
    (void)unused;
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        hashring_set_user_data(ring, node->name, server_at(hashring_node_address(node)), NULL);
    }
}

static void mark_down(server *failed) {
    redisFree(failed->connection);
    failed->connection = NULL;
    failed->down_until = time(NULL) + PATIENCE;
}

bool is_down(void *unused, const hashring_node *node) {
    (void)unused;
    server *to = node->user_data;
    const char *colon = to ? strrchr(to->address, ':') : NULL;
    if (colon && !to->connection && time(NULL) >= to->down_until) {
        const struct timeval timeout = {.tv_sec = PATIENCE};
        char host[HASHRING_MAX_NAME_BYTES + 1];
        snprintf(host, sizeof host, "%.*s", (int)(colon - to->address), to->address);
        to->connection = redisConnectWithTimeout(host, (int)strtol(colon + 1, NULL, 10), timeout);
        if (!to->connection || to->connection->err ||
            redisSetTimeout(to->connection, timeout) != REDIS_OK) {
            mark_down(to);
        }
    }
    return !colon || !to->connection;
}

redisReply *ask(const hashring_node *node, const char *format, ...) {
    if (is_down(NULL, node)) {
        return NULL;
    }
    server *to = node->user_data;
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(to->connection, format, arguments);
    va_end(arguments);
    if (!reply || reply->type == REDIS_REPLY_ERROR) {
        freeReplyObject(reply);
        mark_down(to);
        return NULL;
    }
    return reply;
}
