// Finding a cluster's members. The rings' addresses lead in, and the cluster names the rest:
// replicas, and primaries that have taken over or have moved to another address.
#include "migrate/cluster/cluster.h"

cluster_node *find_node(const cluster *self, const char *id) {
    FOR_EACH_NODE(node, self) {
        if (node->view.self && strcmp(node->id, id) == 0) {
            return node;
        }
    }
    return NULL;
}

bool on_nodes(cluster *self, bool (*is_chosen)(const cluster_node *node),
              bool (*job)(server *at, void *context)) {
    server **chosen = HR_NEW(server *, self->node_count);
    if (!chosen) {
        return log_no_memory(self->log);
    }
    size_t count = 0;
    FOR_EACH_NODE(node, self) {
        if (is_chosen(node)) {
            chosen[count++] = node->at;
        }
    }
    bool ok = on_servers(self->log, chosen, count, job, self);
    free(chosen);
    return ok;
}

static bool add_missing_nodes(cluster *self) {
    bool ok =
        hr_reserve(&self->nodes, &self->node_capacity, self->all.count, sizeof(cluster_node *));
    while (ok && self->node_count < self->all.count) {
        cluster_node *added = HR_NEW(cluster_node, 1);
        ok = added != NULL;
        if (ok) {
            added->at = self->all.servers[self->node_count];
            self->nodes[self->node_count++] = added;
        }
    }
    return ok || log_no_memory(self->log);
}

static void read_settings(cluster *self, cluster_node *node) {
    connection *conn = redis_lock(node->at);
    const char *timeout = redis_setting(conn, "cluster-node-timeout");
    if (timeout && strtod(timeout, NULL) > 0) {
        self->node_timeout = strtod(timeout, NULL) / 1000;
    }
    // The listing has the ports that suit our connection, but MIGRATE goes by `tls-cluster`.
    const char *setting = redis_setting(conn, "tls-cluster");
    bool uses_tls = hr_equal(setting, "yes");
    const char *port = setting && uses_tls != self->options.tls.enabled
                           ? redis_setting(conn, uses_tls ? "tls-port" : "port")
                           : NULL;
    snprintf(node->migrate_port, sizeof node->migrate_port, "%s", port ? port : "");
    redis_unlock(node->at, true);
}

// The first node that knows of any slot speaks for the cluster, and the old ring's servers come
// first.
static void choose_reference(cluster *self) {
    self->reference = NULL;
    self->has_joiner = false;
    FOR_EACH_NODE(node, self) {
        const view *seen = &node->view;
        if (seen->self &&
            (!self->reference || (!self->reference->range_count && seen->range_count))) {
            self->reference = seen;
        }
    }
    FOR_EACH_NODE(node, self) {
        if (node->view.self && !find_peer(self->reference, node->id)) { // it has not joined
            self->has_joiner |= node->view.has_met_others;
            clear_view(&node->view);
        }
    }
}

static void read_views(cluster *self) {
    FOR_EACH_NODE(node, self) {
        clear_view(&node->view);
        if (node->at->connected) {
            request_view(node->at);
        }
    }
    FOR_EACH_NODE(node, self) {
        if (node->at->connected && receive_view(node->at, &node->view)) {
            memcpy(node->id, node->view.self->id, ID_LENGTH);
        }
        // Two addresses can lead to one node.
        node->at->connected = node->view.self && find_node(self, node->id) == node;
        if (!node->at->connected) {
            clear_view(&node->view);
        }
    }
    choose_reference(self);
}

static bool is_wanted(const cluster *self, const peer *member) {
    return member && !member->is_failing && !find_node(self, member->id);
}

// Servers that are to be connected, each listed once.
typedef struct {
    server **at;
    size_t count;
} server_list;

static void add_once(server_list *list, server *at) {
    for (size_t i = 0; i < list->count; i++) {
        at = list->at[i] == at ? NULL : at;
    }
    if (at) {
        list->at[list->count++] = at;
    }
}

// The addresses that have worked before, since a ring's may be the only way to a node.
static bool list_known(cluster *self, server_list *list) {
    FOR_EACH_NODE(node, self) {
        if (node->id[0] &&
            (!self->reference || is_wanted(self, find_peer(self->reference, node->id)))) {
            add_once(list, node->at);
        }
    }
    return true;
}

static bool list_announced(cluster *self, server_list *list) {
    for (size_t i = 0; self->reference && i < self->reference->peer_count; i++) {
        const peer *member = &self->reference->peers[i];
        if (!is_wanted(self, member)) {
            continue;
        }
        char named[HOST_SIZE]; // as a certificate would have it
        snprintf(named, sizeof named, "%s%s", member->hostname, strrchr(member->address, ':'));
        server *at = pool_server_at(
            &self->all, self->options.tls.enabled && member->hostname[0] ? named : member->address);
        if (!at) {
            return false;
        }
        add_once(list, at);
    }
    return add_missing_nodes(self);
}

static bool reconnect(server *at, void *context) {
    (void)context;
    at->pool->protocol->disconnect(at);
    return pool_connect(at);
}

static bool connect_to(cluster *self, bool (*choose)(cluster *self, server_list *list)) {
    size_t most = self->node_count + (self->reference ? self->reference->peer_count : 0);
    server_list list = {HR_NEW(server *, most), 0};
    bool ok = list.at ? choose(self, &list) : log_no_memory(self->log);
    if (ok && list.count) {
        on_servers(self->log, list.at, list.count, reconnect, NULL);
        read_views(self);
    }
    free(list.at);
    return ok;
}

bool read_members(cluster *self) {
    if (!add_missing_nodes(self)) {
        return false;
    }
    read_views(self);
    if (!self->needs_connections) {
        return true;
    }
    stop_pinging(&self->all); // which uses the list of servers, their links and the timeout
    bool ok = connect_to(self, list_known) && connect_to(self, list_announced);
    FOR_EACH_NODE(node, self) {
        close_setslot_connections(node);
        if (node->view.self) {
            read_settings(self, node);
            announce_run(self, node->at);
        }
    }
    // Waiting any longer for a silent primary would keep us from its successor.
    self->options.timeout = HR_MIN(self->options.timeout, self->node_timeout);
    self->needs_connections = false;
    return start_pinging(&self->all) && ok;
}

void free_members(cluster *self) {
    FOR_EACH_NODE(node, self) {
        close_setslot_connections(node);
        clear_view(&node->view);
        free(node);
    }
    free(self->nodes);
}
