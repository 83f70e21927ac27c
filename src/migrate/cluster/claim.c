// How a destination takes the slots that have been drained, and announces that.
//
// The usual command is SETSLOT NODE. Valkey runs it on the replicas first, where the source's next
// ping can undo it. If the primary dies then, a Valkey 9 replica takes over, finds keys in a slot
// that it neither owns nor imports, and deletes them. So such a primary takes its slots as
// `redis-cli --cluster fix` does, with ADDSLOTS and BUMPEPOCH. Its replicas go on importing a slot
// until they hear the announcement itself.
#include "migrate/cluster/cluster.h"

// With no keys it does nothing. But as a write, it keeps a transaction from running on a primary
// that is handing over to its replica, or has done so. ADDSLOTS alone would run there.
#define EMPTY_WRITE REDIS_WORDS("MIGRATE", "", "0", "", "0", "1", "KEYS")

// NULL unless the node is to use ADDSLOTS.
static cluster_node *find_valkey_9_replica(const cluster *self, const cluster_node *primary) {
    FOR_EACH_NODE(node, self) {
        if (node->view.self && hr_equal(node->view.self->primary_id, primary->id) &&
            number_field(link_of(node->at)->info, "valkey_version:") >= 9) {
            return node;
        }
    }
    return NULL;
}

bool check_claim_commands(const cluster *self, connection *conn, const cluster_node *node) {
    const needed_command needed[] = {
        {"+migrate", EMPTY_WRITE},
        {"+cluster|delslots", REDIS_WORDS("CLUSTER", "DELSLOTS", "0")},
        {"+cluster|addslots", REDIS_WORDS("CLUSTER", "ADDSLOTS", "0")},
        {"+cluster|bumpepoch", REDIS_WORDS("CLUSTER", "BUMPEPOCH")},
    };
    return !node->incoming || !find_valkey_9_replica(self, node) ||
           redis_check_commands(conn, needed, HR_COUNT(needed));
}

// BUMPEPOCH announces nothing on the node that has the highest epoch already, and gossip takes
// seconds. A replica can safely go higher first, as its own epoch claims no slot.
bool prepare_claims(cluster *self) {
    FOR_EACH_NODE(to, self) {
        bool is_highest = to->taking && to->view.self->epoch == to->view.current_epoch;
        const cluster_node *replica = is_highest ? find_valkey_9_replica(self, to) : NULL;
        if (replica && !redis_unlock(replica->at,
                                     REDIS_ASK(redis_lock(replica->at), "CLUSTER", "BUMPEPOCH"))) {
            return false;
        }
    }
    return true;
}

static void queue_on_due_slots(const cluster *self, connection *conn, const cluster_node *to,
                               const char *subcommand) {
    redis_begin(conn, 2 + count_due_slots(self, NULL, to), "CLUSTER");
    redis_add_text(conn, subcommand);
    for (size_t i = 0; i < self->round_count; i++) {
        if (is_due(self->round[i], NULL, to)) {
            redis_add_number(conn, self->round[i]->slot);
        }
    }
}

static bool claim_by_addslots(cluster *self, connection *conn, const cluster_node *to) {
    enum { COMMANDS = 4 };
    redis_begin(conn, 1, "MULTI");
    redis_queue_words(conn, EMPTY_WRITE);
    queue_on_due_slots(self, conn, to, "DELSLOTS");
    queue_on_due_slots(self, conn, to, "ADDSLOTS");
    redis_queue_words(conn, REDIS_WORDS("CLUSTER", "BUMPEPOCH"));
    const reply *results = redis_execute(conn, COMMANDS);
    bool ok = results != NULL;
    for (size_t i = 0; ok && i < COMMANDS; i++) {
        ok = redis_accept(conn, reply_item(results, i), "taking slots");
    }
    for (size_t i = 0; ok && i < self->round_count; i++) {
        self->round[i]->is_open &= !is_due(self->round[i], NULL, to);
    }
    return ok;
}

static bool claim_by_setslot(cluster *self, cluster_node *to) {
    for (size_t i = 0; i < self->round_count; i++) {
        if (is_due(self->round[i], NULL, to)) {
            queue_setslot(to, self->round[i]->slot, "NODE", to->id);
        }
    }
    bool ok = true;
    for (size_t i = 0; i < self->round_count; i++) {
        slot_move *move = self->round[i];
        if (is_due(move, NULL, to)) {
            move->is_open = !accept_setslot(to, move->slot);
            ok = ok && !move->is_open;
        }
    }
    return ok;
}

bool claim_slots(cluster *self, cluster_node *to) {
    connection *conn = redis_lock(to->at);
    return redis_unlock(to->at, find_valkey_9_replica(self, to) ? claim_by_addslots(self, conn, to)
                                                                : claim_by_setslot(self, to));
}
