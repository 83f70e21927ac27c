// Sending many CLUSTER SETSLOT commands to one node.
//
// Valkey holds up a connection after each one until its replicas have it, which takes milliseconds.
// So there they are spread over several connections, whose waits overlap. If one of them breaks,
// the main connection is given up too, so that a silent node costs one timeout and not one for
// each.
#include "migrate/cluster/cluster.h"

static connection *connection_for(cluster_node *node, uint32_t slot) {
    server *at = node->at;
    bool waits = hr_starts_with(link_of(at)->version, "Valkey") && at->at_start.durability.replicas;
    if (!waits || link_of(at)->main.stream.is_broken) {
        return &link_of(at)->main;
    }
    connection *conn = &node->setslot_connections[slot % SETSLOT_CONNECTIONS];
    if (!conn->at && !redis_open(conn, at, "connection")) {
        conn->stream.is_broken = link_of(at)->main.stream.is_broken = true;
    }
    return conn;
}

void queue_setslot(cluster_node *node, uint32_t slot, const char *state, const char *id) {
    queue_on_slot(connection_for(node, slot), "SETSLOT", slot, state, id);
}

bool accept_setslot(cluster_node *node, uint32_t slot) {
    for (size_t i = 0; i < SETSLOT_CONNECTIONS; i++) {
        if (node->setslot_connections[i].at) {
            stream_flush(&node->setslot_connections[i].stream);
        }
    }
    connection *conn = connection_for(node, slot);
    bool ok = redis_accept(conn, redis_receive(conn), "CLUSTER SETSLOT");
    if (conn != &link_of(node->at)->main) {
        link_of(node->at)->main.stream.is_broken |= conn->stream.is_broken;
        hr_arena_free(&conn->replies);
    }
    return ok;
}

bool set_slot(cluster_node *node, uint32_t slot, const char *state, const char *id) {
    redis_lock(node->at);
    queue_setslot(node, slot, state, id);
    return redis_unlock(node->at, accept_setslot(node, slot));
}

void close_setslot_connections(cluster_node *node) {
    for (size_t i = 0; i < SETSLOT_CONNECTIONS; i++) {
        if (node->setslot_connections[i].at) {
            redis_close(&node->setslot_connections[i]);
            node->setslot_connections[i].at = NULL;
        }
    }
}
