// How a new node gets its first slots while clients run.
//
// Some clients, such as redis-py 4.3, learn of a node from MOVED. They fail a request that an open
// slot sends there with ASK before that. The protocol has no way round ASK, so the run makes MOVED
// far likelier to come first: it opens one slot at a time, and pauses with none open. The pauses
// shrink as the node's slots grow, which gives busy clients and quiet ones the same odds.
#include "migrate/cluster/cluster.h"

enum { SLOW_START_SLOTS = 512 };
static const double first_pause = 1, watch_for_clients = 0.1; // seconds

static bool is_new(const cluster_node *node) {
    return node->incoming && node->view.self->slot_count < SLOW_START_SLOTS;
}

// It changes whenever a key is read or written, but not when a node is merely monitored.
static uint64_t count_key_uses(cluster *self) {
    uint64_t uses = 0;
    FOR_EACH_NODE(node, self) {
        if (node->view.self) {
            connection *conn = redis_lock(node->at);
            const char *info = REDIS_TRY(conn, "INFO")->text;
            uses += number_field(info, "keyspace_hits:") + number_field(info, "keyspace_misses:") +
                    number_field(info, "rdb_changes_since_last_save:");
            redis_unlock(node->at, true);
        }
    }
    return uses;
}

bool needs_slow_start(cluster *self) {
    FOR_EACH_NODE(node, self) {
        if (is_new(node)) {
            uint64_t uses = count_key_uses(self);
            hr_sleep(watch_for_clients);
            return count_key_uses(self) != uses;
        }
    }
    return false;
}

bool is_starting(const cluster *self, const cluster_node *node) {
    return self->starts_slowly && is_new(node);
}

void pause_for_clients(const cluster *self) {
    double pause = 0;
    FOR_EACH_NODE(node, self) {
        if (node->taking && is_starting(self, node)) {
            pause = HR_MAX(pause, first_pause / (double)HR_MAX(node->view.self->slot_count, 1));
        }
    }
    hr_sleep(pause);
}
