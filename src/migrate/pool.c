// From the nodes of two rings to connected servers.
#include "base/memory.h"
#include "base/text.h"
#include "migrate/protocol.h"

#include <fnmatch.h>

static server *new_server(pool *all, const char *address) {
    server *added = HR_NEW(server, 1);
    if (!added || !hr_reserve(&all->servers, &all->capacity, all->count + 2, sizeof(server *)) ||
        !(added->address = strdup(address))) {
        free(added);
        return NULL;
    }
    added->pool = all;
    added->index = all->count;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&added->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    pthread_mutex_init(&added->changes.lock, NULL);
    all->servers[all->count++] = added;
    all->servers[all->count] = NULL;
    return added;
}

static void free_server(server *at) {
    clear_findings(&at->found);
    list_clear(&at->changes.dirty);
    hr_map_free(&at->changes.touched);
    list_clear(&at->streams);
    for (migrate_kind kind = 0; kind < KIND_COUNT; kind++) {
        list_clear(&at->kept[kind]);
    }
    free(at->marker.text);
    free(at->nodes[OLD]);
    free(at->nodes[NEW]);
    free(at->address);
    free(at);
}

// A node of either ring, with its place in the pool's `owners`.
typedef struct {
    const hashring_node *node;
    ring_side side;
    server **owner;
} ring_node;

// The old ring's come first, so that any two migrations from it mark the same server first.
static int by_ring_and_name(const void *one, const void *other) {
    const ring_node *first = one;
    const ring_node *second = other;
    return first->side != second->side ? HR_ORDER(first->side, second->side)
                                       : strcmp(first->node->name, second->node->name);
}

static bool list_nodes(pool *all, ring_node *nodes, size_t *count) {
    bool ok = true;
    for (ring_side side = OLD; ok && side <= NEW; side++) {
        const hashring *ring = all->options->rings[side];
        bool *owns = HR_NEW(bool, hashring_node_count(ring));
        all->owners[side] = HR_NEW(server *, hashring_node_count(ring));
        ok = owns && all->owners[side] && find_owning_nodes(ring, owns);
        for (size_t i = 0; ok && i < hashring_node_count(ring); i++) {
            if (owns[i]) {
                nodes[(*count)++] =
                    (ring_node){hashring_node_at(ring, i), side, &all->owners[side][i]};
            }
        }
        free(owns);
    }
    qsort(nodes, *count, sizeof *nodes, by_ring_and_name);
    return ok;
}

static bool add_servers(pool *all, const ring_node *nodes, size_t count) {
    hr_map by_address = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *address = hashring_node_address(nodes[i].node);
        ok = hr_map_get_name(&by_address, address) ||
             (new_server(all, address) &&
              hr_map_put_name(&by_address, address, (uint32_t)all->count));
        *nodes[i].owner = ok ? all->servers[hr_map_get_name(&by_address, address) - 1] : NULL;
    }
    hr_map_free(&by_address);
    return ok;
}

bool glob_matches(const char *glob, const char *address, const char *name) {
    return strcmp(glob, address) == 0 || fnmatch(glob, address, 0) == 0 ||
           fnmatch(glob, name, 0) == 0;
}

// In reverse order, so that the first entry that matches is the one that stays.
static bool assign_credentials(const pool *all, const ring_node *nodes, size_t count) {
    for (size_t entry = all->options->credential_count; entry-- > 0;) {
        const migrate_credentials *given = &all->options->credentials[entry];
        bool is_used = false;
        for (const ring_node *each = nodes; each < nodes + count; each++) {
            if (glob_matches(given->nodes, hashring_node_address(each->node), each->node->name)) {
                (*each->owner)->credentials = *given;
                is_used = true;
            }
        }
        if (!is_used && !all->options->is_cluster) { // which has nodes that no ring names
            return log_failure(all->log, CAUSE_CREDENTIALS,
                               "there are credentials for \"%s\", which is no node's name or "
                               "address",
                               given->nodes);
        }
    }
    return true;
}

server *pool_server_at(pool *all, const char *address) {
    FOR_EACH_SERVER(at, all) {
        if (strcmp(at->address, address) == 0) {
            return at;
        }
    }
    server *added = new_server(all, address);
    if (!added) {
        log_no_memory(all->log);
        return NULL;
    }
    for (size_t entry = all->options->credential_count; entry-- > 0;) {
        const migrate_credentials *given = &all->options->credentials[entry];
        added->credentials = glob_matches(given->nodes, address, "") ? *given : added->credentials;
    }
    return added;
}

bool pool_connect(server *at) {
    const protocol *ops = at->pool->protocol;
    at->connected = ops->connect(at) && ops->read_usage(at, &at->at_start);
    return at->connected;
}

// A "move" between two names of one server, and then a cleanup, would delete the only copy.
static void merge_aliases(pool *all, const ring_node *nodes, size_t node_count) {
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        server *candidate = all->servers[i];
        size_t same = 0;
        while (same < count && !(candidate->connected && all->servers[same]->connected &&
                                 all->protocol->is_same_server(all->servers[same], candidate))) {
            same++;
        }
        if (same == count) {
            candidate->index = count;
            all->servers[count++] = candidate;
            continue;
        }
        for (const ring_node *each = nodes; each < nodes + node_count; each++) {
            *each->owner = *each->owner == candidate ? all->servers[same] : *each->owner;
        }
        all->protocol->disconnect(candidate);
        free_server(candidate);
    }
    all->count = count;
    all->servers[count] = NULL;
}

// The names are joined by commas, with %XX for what would confuse that.
static bool name_nodes(pool *all, const ring_node *nodes, size_t count) {
    hr_text *lists = HR_NEW(hr_text, 2 * all->count);
    for (const ring_node *each = nodes; lists && each < nodes + count; each++) {
        hr_text *list = &lists[2 * (*each->owner)->index + each->side];
        hr_text_puts(list, list->length ? "," : "");
        for (const char *letter = each->node->name; *letter; letter++) {
            hr_text_printf(list, strchr(" ,%", *letter) ? "%%%02X" : "%c", *letter);
        }
    }
    bool ok = lists != NULL;
    for (size_t i = 0; lists && i < 2 * all->count; i++) {
        ok = (all->servers[i / 2]->nodes[i % 2] = hr_text_finish(&lists[i], NULL)) && ok;
    }
    free(lists);
    return ok;
}

static bool gather_servers(pool *all, ring_node *nodes) {
    size_t count = 0;
    if (!list_nodes(all, nodes, &count) || !add_servers(all, nodes, count)) {
        return log_no_memory(all->log);
    }
    if (!assign_credentials(all, nodes, count)) {
        return false;
    }
    on_each_server(all, pool_connect);
    merge_aliases(all, nodes, count);
    return (name_nodes(all, nodes, count) || log_no_memory(all->log)) && start_pinging(all);
}

bool pool_open(pool *all, const migrate_options *options, run_log *log) {
    size_t most =
        hashring_node_count(options->rings[OLD]) + hashring_node_count(options->rings[NEW]);
    *all = (pool){.options = options,
                  .log = log,
                  .protocol = options->memcached ? &memcached_protocol : &redis_protocol,
                  .net = {.log = log, .options = options},
                  .fingerprints = {hashring_fingerprint(options->rings[OLD]),
                                   hashring_fingerprint(options->rings[NEW])},
                  .servers = HR_NEW(server *, most + 1),
                  .capacity = most + 1};
    ring_node *nodes = HR_NEW(ring_node, most);
    bool ok = (nodes && all->servers) || log_no_memory(log);
    ok = ok && nodes && check_rings(all) && network_open(&all->net) && gather_servers(all, nodes);
    free(nodes);
    return ok;
}

void pool_disconnect(pool *all) {
    stop_pinging(all);
    for (size_t i = 0; i < all->count; i++) {
        all->protocol->disconnect(all->servers[i]);
    }
}

void pool_close(pool *all) {
    pool_disconnect(all);
    for (size_t i = 0; i < all->count; i++) {
        free_server(all->servers[i]);
    }
    free(all->servers);
    free(all->owners[OLD]);
    free(all->owners[NEW]);
    network_close(&all->net);
}
