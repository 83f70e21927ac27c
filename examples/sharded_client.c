// A sharded Redis client. It writes each key to two servers, reads past a dead one, and reloads its
// ring file on SIGHUP while requests go on.
//
//     sharded-client ring.yaml      then type:  set KEY VALUE   or   get KEY
//
// It does not repair: a server that missed writes while it was away must come back empty.
#include <hashring.h>
#include <hiredis/hiredis.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { COPIES = 2 };

// Servers outlive rings, so a reload keeps the connections.
typedef struct server {
    struct server *next;
    redisContext *connection; // only the main thread touches it
    char address[];
} server;

static const char *ring_path;
static hashring_shared *shared;
static server *servers; // only load_ring touches the list

static server *server_at(const char *address) {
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

static hashring *load_ring(void) {
    hashring_error error;
    hashring *ring = hashring_load(ring_path, &error);
    if (!ring) {
        fprintf(stderr, "%s\n", error.message);
    }
    for (size_t i = 0; ring && i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        hashring_set_user_data(ring, node->name, server_at(hashring_node_address(node)), NULL);
    }
    return ring;
}

// A file that does not load leaves the old ring in service.
static void *reload_on_hangup(void *signals) {
    for (int received; sigwait(signals, &received) == 0 && received == SIGHUP;) {
        hashring *ring = load_ring();
        if (ring && hashring_shared_publish(shared, &ring, NULL) == HASHRING_OK) {
            fputs("reloaded\n", stderr);
        }
        hashring_free(ring);
    }
    return NULL;
}

// NULL if the server is dead; the next request tries it again. `value` is NULL for a read.
static redisReply *ask(server *to, const char *key, const char *value) {
    const struct timeval timeout = {.tv_sec = 1};
    const char *colon = to ? strrchr(to->address, ':') : NULL;
    if (!colon) {
        return NULL;
    }
    if (!to->connection) {
        char host[HASHRING_MAX_NAME_BYTES + 1];
        snprintf(host, sizeof host, "%.*s", (int)(colon - to->address), to->address);
        to->connection = redisConnectWithTimeout(host, (int)strtol(colon + 1, NULL, 10), timeout);
    }
    redisReply *reply = NULL;
    if (to->connection && !to->connection->err &&
        redisSetTimeout(to->connection, timeout) == REDIS_OK) {
        reply = value ? redisCommand(to->connection, "SET %s %s", key, value)
                      : redisCommand(to->connection, "GET %s", key);
    }
    if (!reply || reply->type == REDIS_REPLY_ERROR) {
        freeReplyObject(reply);
        redisFree(to->connection);
        to->connection = NULL;
        return NULL;
    }
    return reply;
}

// Goes along the key's preference order until COPIES servers have answered, or one has the value.
static void serve(const hashring *ring, const char *key, const char *value) {
    hashring_walk *walk = hashring_walk_new(ring, NULL);
    int answered = 0;
    bool found = false;
    if (walk) {
        hashring_walk_start(walk, key, strlen(key));
    }
    for (const hashring_node *node;
         walk && !found && answered < COPIES && (node = hashring_walk_next(walk)) != NULL;) {
        redisReply *reply = ask(node->user_data, key, value);
        answered += reply != NULL;
        found = reply && reply->type == REDIS_REPLY_STRING;
        if (found) {
            puts(reply->str);
        }
        freeReplyObject(reply);
    }
    if (!found) {
        printf(answered == 0 ? "(no server answers)\n"
               : value       ? "stored on %d\n"
                             : "(nil)\n",
               answered);
    }
    hashring_walk_free(walk);
}

static void serve_lines(hashring_reader *reader) {
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; fflush(stdout)) {
        char *rest;
        const char *verb = strtok_r(line, " \r\n", &rest);
        const char *key = strtok_r(NULL, " \r\n", &rest);
        const char *value = strtok_r(NULL, "\r\n", &rest);
        if (verb && key && strcmp(verb, value ? "set" : "get") == 0) {
            serve(hashring_reader_acquire(reader), key, value);
            hashring_reader_release(reader);
        } else {
            puts("(say: set KEY VALUE, or get KEY)");
        }
    }
    free(line);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: sharded-client RING\n", stderr);
        return 2;
    }
    ring_path = argv[1];
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGUSR1); // ends the reloader
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);

    hashring *ring = load_ring();
    shared = hashring_shared_new(&ring, NULL);
    hashring_reader *reader = shared ? hashring_reader_new(shared, NULL) : NULL;
    pthread_t reloader;
    if (!reader || pthread_create(&reloader, NULL, reload_on_hangup, &signals) != 0) {
        return 1;
    }
    serve_lines(reader);
    pthread_kill(reloader, SIGUSR1);
    pthread_join(reloader, NULL);
    hashring_shared_free(shared);
    return 0;
}
