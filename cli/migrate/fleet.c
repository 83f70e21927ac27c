// From the nodes of two rings to connected servers. Each node's user_data is its server.
#include "protocol.h"

#include <sys/resource.h>

static server *server_at(migration *run, const char *address) {
    for (size_t i = 0; i < run->server_count; i++) {
        if (strcmp(run->servers[i]->address, address) == 0) {
            return run->servers[i];
        }
    }
    server *added = cli_keep(1, sizeof *added);
    added->migration = run;
    added->address = address;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&added->turn, &recursive);
    pthread_mutexattr_destroy(&recursive);
    pthread_mutex_init(&added->reports, NULL);
    return run->servers[run->server_count++] = added;
}

// Gives each node its server, and `kept` in place of `twin`.
static void assign_nodes(migration *run, const server *twin, server *kept) {
    for (ring_side side = OLD; side <= NEW; side++) {
        for (size_t i = 0; i < hashring_node_count(run->rings[side]); i++) {
            const hashring_node *node = hashring_node_at(run->rings[side], i);
            if (address_of(node) && node->user_data == twin) {
                server *owner = kept ? kept : server_at(run, address_of(node));
                owner->in_ring[side] = true;
                hashring_set_user_data(run->rings[side], node->name, owner, NULL);
            }
        }
    }
}

static bool connect_to(server *at) {
    const protocol *speak = at->migration->protocol;
    bool ok = speak->connect(at) && speak->read_usage(at, &at->at_start);
    at->connected = ok;
    return ok;
}

// A "move" between two names of one server, and then a cleanup, would delete the only copy.
static void merge_twins(migration *run) {
    size_t count = 0;
    for (size_t i = 0; i < run->server_count; i++) {
        server *candidate = run->servers[i];
        size_t same = 0;
        while (same < count && !(candidate->connected && run->servers[same]->connected &&
                                 run->protocol->is_same_server(run->servers[same], candidate))) {
            same++;
        }
        if (same < count) {
            assign_nodes(run, candidate, run->servers[same]);
            run->protocol->disconnect(candidate);
        } else {
            candidate->index = count;
            run->servers[count++] = candidate;
        }
    }
    run->server_count = count;
}

// Each server takes two sockets and a few temporary files.
static void allow_descriptors(size_t server_count) {
    rlim_t wanted = 64 + 8 * server_count;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool gather_servers(migration *run) {
    size_t most = hashring_node_count(run->rings[OLD]) + hashring_node_count(run->rings[NEW]);
    run->servers = cli_keep(most, sizeof(server *));
    assign_nodes(run, NULL, NULL);
    allow_descriptors(run->server_count);
    on_each_server(run, connect_to);
    merge_twins(run);
    for (size_t i = 0; i < run->server_count; i++) {
        run->servers[i]->found.moving_to = cli_keep(run->server_count, sizeof(tally));
    }
    return going_well(run) && (!run->protocol->admit || on_each_server(run, run->protocol->admit));
}

void release_servers(migration *run) {
    for (size_t i = 0; i < run->server_count; i++) {
        server *at = run->servers[i];
        run->protocol->disconnect(at);
        keyset *sets[] = {&at->moving, &at->strays, &at->untracked, &at->dirty, &at->early};
        for (size_t set = 0; set < COUNT(sets); set++) {
            keyset_clear(sets[set]);
        }
    }
}
