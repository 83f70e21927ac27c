// The other clients that are connected to the servers.
#include "protocol.h"

#include <fnmatch.h>

// Long enough for a connection that is closing to be gone.
static const double client_grace = 0.1;

static bool is_allowed(const settings *given, const client *other) {
    for (const char **pattern = given->allowed_clients; *pattern; pattern++) {
        if (strcmp(*pattern, other->address) == 0 || fnmatch(*pattern, other->address, 0) == 0 ||
            fnmatch(*pattern, other->name, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_listed(const client_list *clients, const client *other) {
    for (size_t i = 0; i < clients->count; i++) {
        if (strcmp(clients->items[i].id, other->id) == 0 &&
            strcmp(clients->items[i].address, other->address) == 0) {
            return true;
        }
    }
    return false;
}

static bool list_unallowed(server *at, client_list *clients) {
    bool ok = at->migration->protocol->list_clients(at, clients);
    size_t count = 0;
    for (size_t i = 0; i < clients->count; i++) {
        if (!is_allowed(&at->migration->settings, &clients->items[i])) {
            clients->items[count++] = clients->items[i];
        }
    }
    clients->count = count;
    return ok;
}

// An idle proxy that was forgotten shows up only here. A client counts if it is there twice, which
// spares health checks: had one of those written, there would be a report.
bool expect_nobody(server *at) {
    client_list first = {0};
    client_list second = {0};
    if (list_unallowed(at, &first) && first.count) {
        sleep_for(client_grace);
        list_unallowed(at, &second);
    }
    bool ok = true;
    for (size_t i = 0, named = 0; i < second.count && named < 10; i++) {
        const client *other = &second.items[i];
        if (is_listed(&first, other)) {
            named++;
            ok = refuse(at->migration,
                        "%s still has a client: %s%s%s; stop it or, if it never writes these keys, "
                        "name it with --allow-client",
                        at->address, other->address, other->name[0] ? " named " : "", other->name);
        }
    }
    free(first.items);
    free(second.items);
    return ok;
}

bool expect_no_clients(migration *run) {
    return on_each_server(run, expect_nobody);
}

// Said ahead of time, since a monitoring agent that turns up after the stop costs an outage.
void announce_clients(migration *run) {
    enum { MOST_NAMED = 3 };
    for (size_t i = 0; i < run->server_count; i++) {
        client_list clients = {0};
        list_unallowed(run->servers[i], &clients);
        char names[MOST_NAMED * (sizeof(client) + 4)] = "";
        for (size_t each = 0, used = 0; each < clients.count && each < MOST_NAMED; each++) {
            const client *other = &clients.items[each];
            used += (size_t)snprintf(names + used, sizeof names - used,
                                     other->name[0] ? " %s (%s)" : " %s%s", other->address,
                                     other->name);
        }
        if (clients.count) {
            announce("Clients of %s that must be stopped, or named by --allow-client:%s%s",
                     run->servers[i]->address, names,
                     clients.count > MOST_NAMED ? " and more" : "");
        }
        free(clients.items);
    }
}
