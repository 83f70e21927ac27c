// Keeping replicas within one round of their primaries, which bounds what a crash can lose.
// WAIT would not do, as it covers only the caller's own writes.
#include "migrate/cluster/cluster.h"

static const double poll_interval = 0.001;

typedef struct {
    char history[48]; // offsets are comparable only within one; "" if there is no link
    uint64_t offset;
} replication;

static replication read_replication(server *at) {
    connection *conn = redis_lock(at);
    const char *info = REDIS_TRY(conn, "INFO", "replication")->text;
    replication now = {.offset = number_field(info, "master_repl_offset:")};
    if (!field_is(info, "master_link_status:", "down")) {
        copy_field(info, "master_replid:", now.history, sizeof now.history);
    }
    redis_unlock(at, true);
    return now;
}

// One that is still loading its first copy, or has left for another primary, is passed over.
static bool await_replica(const cluster *self, server *primary, server *replica) {
    replication wanted = read_replication(primary);
    for (double deadline = hr_now() + self->options.timeout;; hr_sleep(poll_interval)) {
        replication has = read_replication(replica);
        if (!hr_equal(has.history, wanted.history) || has.offset >= wanted.offset) {
            return true;
        }
        if (hr_now() > deadline) {
            return log_failure(self->log, CAUSE_NOT_DURABLE,
                               "%s: its replica %s did not catch up within %g s", primary->address,
                               replica->address, self->options.timeout);
        }
    }
}

bool await_replicas(cluster *self) {
    FOR_EACH_NODE(node, self) {
        const peer *member = node->view.self;
        const cluster_node *primary = member ? find_node(self, member->primary_id) : NULL;
        if (primary && primary->giving + primary->taking > 0 &&
            !await_replica(self, primary->at, node->at)) {
            return false;
        }
    }
    return true;
}
