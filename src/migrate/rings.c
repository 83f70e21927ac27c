// The two rings: whether keys can be moved between them, and where each key belongs.
#include "migrate/pool.h"

#include <stdlib.h>
#include <strings.h>

enum { MOST_COPIES = 64 }; // that a forecast looks at

static const char *source_value(const hashring *ring, const char *name) {
    const hashring_config *config = hashring_get_config(ring);
    for (size_t i = 0; i < config->source_count; i++) {
        if (strcmp(config->source[i].name, name) == 0) {
            return config->source[i].value;
        }
    }
    return NULL;
}

// A node of weight 0 may still own keys. A drain may be partial, and libmemcached reads 0 as 1.
bool find_owning_nodes(const hashring *ring, bool owns[]) {
    bool all_own = true;
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        owns[i] = !hashring_node_at(ring, i)->drained && !hashring_node_at(ring, i)->down;
        all_own = all_own && owns[i];
    }
    hashring_arcs *arcs = all_own ? NULL : hashring_arcs_new(ring, NULL);
    for (const hashring_arc *arc; arcs && (arc = hashring_arcs_next(arcs));) {
        for (size_t i = 0; i < arc->node_count && arc->nodes[i]; i++) {
            owns[hashring_node_index(ring, arc->nodes[i])] = true;
        }
    }
    bool ok = all_own || arcs;
    hashring_arcs_free(arcs);
    return ok;
}

static bool may_hold_password(const char *address) {
    const char *colon = strrchr(address, ':');
    bool odd_port = colon && !strpbrk(colon, "]/") && colon[1 + strspn(colon + 1, "0123456789")];
    return strstr(address, "://") || (address[0] != '/' && (strchr(address, '@') || odd_port));
}

static bool check_addresses(const pool *all, ring_side side) {
    const hashring *ring = all->options->rings[side];
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        if (may_hold_password(hashring_node_address(hashring_node_at(ring, i)))) {
            return log_refusal(all->log, CAUSE_CREDENTIALS,
                               "%s: the address of node %zu is not host:port or a socket's path; "
                               "write one of those, without a scheme or a password",
                               all->options->ring_names[side], i + 1);
        }
    }
    return true;
}

static void check_placement(const pool *all, ring_side side) {
    const hashring *ring = all->options->rings[side];
    const char *name = all->options->ring_names[side];
    if (hashring_copies(ring) > 1 || hashring_get_config(ring)->replicas > 1) {
        log_refusal(all->log, CAUSE_OTHER,
                    "%s keeps more than one copy of each key; only single copies can be moved",
                    name);
    }
    const char *ejects = source_value(ring, "auto_eject_hosts");
    if (ejects && strcasecmp(ejects, "false") != 0) {
        log_refusal(all->log, CAUSE_OTHER,
                    "%s has auto_eject_hosts on, so the proxy changes placement by itself; to move "
                    "keys, turn it off, restart the proxy and import the ring again",
                    name);
    }
}

static void choose_database(pool *all) {
    const migrate_options *options = all->options;
    uint32_t numbers[2];
    all->has_database = options->has_database;
    for (ring_side side = OLD; side <= NEW; side++) {
        const char *named = source_value(options->rings[side], "redis_db");
        // The library has checked it on loading.
        numbers[side] = named ? (uint32_t)strtoul(named, NULL, 10) : 0;
        all->has_database |= named != NULL;
        if (named && options->has_database && numbers[side] != options->database) {
            log_refusal(all->log, CAUSE_DATABASE,
                        "database %u was asked for, but %s has redis_db %s", options->database,
                        options->ring_names[side], named);
        }
    }
    if (!options->has_database && numbers[OLD] != numbers[NEW]) {
        log_refusal(all->log, CAUSE_OTHER,
                    "%s is for database %u and %s for %u; keys move within one database",
                    options->ring_names[OLD], numbers[OLD], options->ring_names[NEW], numbers[NEW]);
    }
    all->database = options->has_database ? options->database : numbers[OLD];
}

// A forecast goes on, even where keys could not be moved.
bool check_rings(pool *all) {
    if (!check_addresses(all, OLD) || !check_addresses(all, NEW)) {
        return false;
    }
    check_placement(all, OLD);
    check_placement(all, NEW);
    if (!all->options->memcached) {
        choose_database(all);
    }
    return is_clear(all->log) || all->options->mode == MODE_FORECAST;
}

server *server_of(const pool *all, ring_side side, const hashring_node *node) {
    return node ? all->owners[side][hashring_node_index(all->options->rings[side], node)] : NULL;
}

typedef struct {
    server *at[MOST_COPIES];
    size_t count;
} holders;

static bool holds(const holders *list, const server *at) {
    size_t i = 0;
    while (i < list->count && list->at[i] != at) {
        i++;
    }
    return i < list->count;
}

// For a forecast of rings with replicas: whose copy this one is. Servers that lose a copy are
// paired in order with those that gain one.
static server *owner_of_copy(const server *at, ring_side side, hashring_key key) {
    holders lists[2];
    for (ring_side each = OLD; each <= NEW; each++) {
        const hashring *ring = at->pool->options->rings[each];
        const hashring_node *nodes[MOST_COPIES];
        lists[each].count = hashring_get_replicas(ring, key.data, key.length, nodes,
                                                  HR_MIN(hashring_copies(ring), MOST_COPIES));
        for (size_t i = 0; i < lists[each].count; i++) {
            lists[each].at[i] = server_of(at->pool, each, nodes[i]);
        }
    }
    if (holds(&lists[side], at)) {
        return at->pool->servers[at->index];
    }
    size_t losers_ahead = 0;
    for (size_t i = 0; i < lists[OLD].count && lists[OLD].at[i] != at; i++) {
        losers_ahead += !holds(&lists[NEW], lists[OLD].at[i]);
    }
    for (size_t i = 0; side == NEW && i < lists[NEW].count; i++) {
        if (!holds(&lists[OLD], lists[NEW].at[i]) && losers_ahead-- == 0) {
            return lists[NEW].at[i];
        }
    }
    return lists[side].count ? lists[side].at[0] : NULL;
}

void route(const server *at, ring_side side, const hashring_key *names, size_t count,
           server *owners[]) {
    const hashring *ring = at->pool->options->rings[side];
    bool has_replicas = hashring_copies(ring) > 1;
    hashring_key keys[BATCH_KEYS];
    const hashring_node *nodes[BATCH_KEYS];
    for (size_t i = 0; i < count; i++) {
        keys[i] = parse_name(names[i]).key;
    }
    if (count) {
        hashring_get_nodes(ring, keys, count, nodes);
    }
    for (size_t i = 0; i < count; i++) {
        owners[i] =
            has_replicas ? owner_of_copy(at, side, keys[i]) : server_of(at->pool, side, nodes[i]);
    }
}
