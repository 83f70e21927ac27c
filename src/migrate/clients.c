// The other clients that are connected to the servers.
#include "base/memory.h"
#include "migrate/checks.h"
#include "migrate/protocol.h"

// Long enough for a connection that is closing to be gone.
static const double client_grace = 0.1;

bool add_client(const server *at, client_list *clients, const migrate_client *client) {
    for (const char *const *pattern = at->pool->options->allowed_clients; *pattern; pattern++) {
        if (glob_matches(*pattern, client->address, client->name)) {
            return true;
        }
    }
    if (!HR_RESERVE(clients->items, clients->capacity, clients->count + 1)) {
        return log_no_memory(at->pool->log);
    }
    clients->items[clients->count++] = *client;
    return true;
}

static void report_client(const server *at, const migrate_client *client) {
    run_log *log = at->pool->log;
    pthread_mutex_lock(&log->lock);
    log->callbacks->client(log->callbacks->context, at->address, client);
    pthread_mutex_unlock(&log->lock);
}

bool report_clients(pool *all) {
    bool ok = true;
    FOR_EACH_SERVER(at, all) {
        client_list clients = {0};
        ok = ok && all->protocol->list_clients(at, &clients);
        for (size_t i = 0; i < clients.count; i++) {
            report_client(at, &clients.items[i]);
        }
        free(clients.items);
    }
    return ok;
}

static int by_id_and_address(const void *one, const void *other) {
    const migrate_client *first = one;
    const migrate_client *second = other;
    int order = strcmp(first->id, second->id);
    return order ? order : strcmp(first->address, second->address);
}

// This is the only check that finds a forgotten proxy that is idle. A client counts only if two
// listings both have it, so that a passing health check does not block the commit.
bool expect_no_clients_on(server *at) {
    const protocol *ops = at->pool->protocol;
    client_list first = {0};
    client_list second = {0};
    bool ok = ops->list_clients(at, &first);
    if (ok && first.count) {
        qsort(first.items, first.count, sizeof *first.items, by_id_and_address);
        hr_sleep(client_grace);
        ok = ops->list_clients(at, &second);
    }
    const migrate_client *example = NULL;
    for (size_t i = 0; i < second.count; i++) {
        if (bsearch(&second.items[i], first.items, first.count, sizeof *first.items,
                    by_id_and_address)) {
            example = &second.items[i];
            report_client(at, example);
        }
    }
    if (example) {
        ok = log_refusal(at->pool->log, CAUSE_CLIENTS, "%s still has clients, such as %s%s%s",
                         at->address, example->address, example->name[0] ? " named " : "",
                         example->name);
    }
    free(first.items);
    free(second.items);
    return ok;
}

bool expect_no_clients(pool *all) {
    return on_each_server(all, expect_no_clients_on);
}
