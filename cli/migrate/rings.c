// The two ring files: whether keys can be moved between them, and where each key belongs.
#include "migration.h"

#include <strings.h>

static const char *source_value(const hashring *ring, const char *name) {
    const hashring_config *config = hashring_get_config(ring);
    for (size_t i = 0; i < config->source_count; i++) {
        if (strcmp(config->source[i].name, name) == 0) {
            return config->source[i].value;
        }
    }
    return NULL;
}

const char *address_of(const hashring_node *node) {
    if (node->drained || node->down) {
        return NULL;
    }
    return node->address ? node->address : node->name;
}

static bool may_hold_password(const char *address) {
    const char *colon = strrchr(address, ':');
    bool odd_port = colon && !strpbrk(colon, "]/") && colon[1 + strspn(colon + 1, "0123456789")];
    return strstr(address, "://") || (address[0] != '/' && (strchr(address, '@') || odd_port));
}

static void check_addresses(migration *run, const hashring *ring, const char *path) {
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        const char *address = address_of(hashring_node_at(ring, i));
        if (address && may_hold_password(address)) {
            refuse(run,
                   "%s: the address of node %zu is not host:port or a socket's path; write one of "
                   "those (there is no TLS yet), and set HASHRING_PASSWORD",
                   path, i + 1);
        }
    }
}

static bool load_ring(migration *run, ring_side side) {
    const char *path = run->settings.paths[side];
    hashring_error error;
    hashring *ring =
        strcmp(path, "-") == 0
            ? hashring_read(cli_open(path), &(hashring_read_options){.name = "stdin"}, &error)
            : hashring_load(path, &error);
    run->rings[side] = ring;
    if (!ring) {
        return fail(run, "%s", error.message);
    }
    if (hashring_copies(ring) > 1 || hashring_get_config(ring)->replicas > 1) {
        refuse(run, "%s keeps more than one copy of each key; only single copies can be moved",
               path);
    }
    const char *ejects = source_value(ring, "auto_eject_hosts");
    if (ejects && strcasecmp(ejects, "false") != 0) {
        refuse(run,
               "%s has auto_eject_hosts on, so the proxy changes placement by itself; turn it "
               "off, restart the proxy and import the ring again",
               path);
    }
    check_addresses(run, ring, path);
    return true;
}

static void choose_database(migration *run) {
    settings *given = &run->settings;
    const char *named[] = {source_value(run->rings[OLD], "redis_db"),
                           source_value(run->rings[NEW], "redis_db")};
    uint32_t numbers[2];
    for (ring_side side = OLD; side <= NEW; side++) {
        // The library has checked it on loading.
        numbers[side] = named[side] ? (uint32_t)strtoul(named[side], NULL, 10) : 0;
        if (named[side] && given->database_given && numbers[side] != given->database) {
            refuse(run, "--db is %u, but %s has redis_db %s", given->database, given->paths[side],
                   named[side]);
        }
    }
    if (!given->database_given && numbers[OLD] != numbers[NEW]) {
        refuse(run, "%s is for database %u and %s for %u; keys move within one database",
               given->paths[OLD], numbers[OLD], given->paths[NEW], numbers[NEW]);
    }
    if (!given->database_given && (named[OLD] || named[NEW])) {
        given->database_given = given->database_is_imported = true;
        given->database = numbers[OLD];
    }
}

bool load_rings(migration *run) {
    if (load_ring(run, OLD) && load_ring(run, NEW) && !run->settings.memcached) {
        choose_database(run);
    }
    return going_well(run);
}

void route(const migration *run, ring_side side, key_batch batch, server *owners[]) {
    const hashring_node *nodes[BATCH_KEYS];
    hashring_get_nodes(run->rings[side], batch.keys, batch.count, nodes);
    for (size_t i = 0; i < batch.count; i++) {
        owners[i] = nodes[i] && !is_marker(batch.keys[i]) ? nodes[i]->user_data : NULL;
    }
}

void route_by_both(const migration *run, key_batch batch, routes *owners) {
    route(run, OLD, batch, owners->from);
    route(run, NEW, batch, owners->to);
}
