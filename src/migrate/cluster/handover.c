// A round's slots, through the cluster's own steps:
//
//   1. The destination is told IMPORTING, and then the source MIGRATING. The slot is now open: the
//      source serves the keys that it has, and sends clients to the destination for any other.
//   2. The source sends its keys with MIGRATE.
//   3. The destination takes the slot, and announces that to every node.
//   4. Once all have heard, the source's flag is cleared.
//
// The source is left to hear the announcement like the others. Told directly, it could give up its
// last slot and turn into a replica first, and other nodes would find those slots without an owner.
#include "migrate/cluster/cluster.h"

#include <inttypes.h>

static bool gives(const cluster_node *node) {
    return node->giving > 0;
}

static bool takes(const cluster_node *node) {
    return node->taking > 0;
}

static bool has_missed_failover(const slot_move *move) {
    const peer *owner = find_owner(&move->to->view, move->slot);
    return !owner || !hr_equal(owner->id, move->from->id);
}

// Setting a flag again is harmless, and restores one that a failover has lost or outdated.
static bool open_slots(server *at, void *context) {
    const cluster *self = context;
    cluster_node *node = self->nodes[at->index];
    redis_lock(at);
    for (size_t i = 0; i < self->round_count; i++) {
        const slot_move *move = self->round[i];
        if (move->to == node) {
            if (has_missed_failover(move)) {
                queue_setslot(node, move->slot, "NODE", move->from->id);
            }
            queue_setslot(node, move->slot, "IMPORTING", move->from->id);
        } else if (move->from == node) {
            queue_setslot(node, move->slot, "MIGRATING", move->to->id);
        }
    }
    bool ok = true;
    for (size_t i = 0; i < self->round_count; i++) {
        const slot_move *move = self->round[i];
        if (move->to == node && has_missed_failover(move)) {
            ok = accept_setslot(node, move->slot) && ok;
        }
        if (move->to == node || move->from == node) {
            ok = accept_setslot(node, move->slot) && ok;
        }
    }
    return redis_unlock(at, ok);
}

static bool open_and_drain(server *at, void *context) {
    cluster *self = context;
    return open_slots(at, self) && drain_slots(self, self->nodes[at->index]);
}

static bool has_flag(const cluster_node *node, uint32_t slot, const cluster_node *other) {
    const slot_flag *flag = is_primary(node) ? find_flag(&node->view, slot) : NULL;
    return flag && hr_equal(flag->peer_id, other->id);
}

// A source that is cut off from the cluster does not know that one of its replicas has taken over.
static bool has_been_replaced(const cluster_node *from, const cluster_node *to) {
    for (size_t i = 0; i < from->view.peer_count; i++) {
        const peer *member = &from->view.peers[i];
        const peer *now =
            hr_equal(member->primary_id, from->id) ? find_peer(&to->view, member->id) : NULL;
        if (now && now->is_primary && now->slot_count) {
            return true;
        }
    }
    return false;
}

// A source deletes whatever keys it has of a slot that is taken from it. So just before, this makes
// sure that it has none, and that neither side has failed over or closed the slot.
static bool confirm_source(const cluster *self, cluster_node *from, const cluster_node *to) {
    request_view(from->at);
    connection *conn = redis_lock(from->at);
    for (size_t i = 0; i < self->round_count; i++) {
        if (is_due(self->round[i], from, to)) {
            queue_on_slot(conn, "COUNTKEYSINSLOT", self->round[i]->slot, NULL, NULL);
        }
    }
    bool is_read = receive_view(from->at, &from->view);
    bool is_unchanged = is_read && can_outrank(to, from) && !has_been_replaced(from, to);
    bool ok = true;
    for (size_t i = 0; i < self->round_count; i++) {
        slot_move *move = self->round[i];
        if (is_due(move, from, to)) {
            const reply *count = redis_receive(conn);
            move->is_drained = is_unchanged && !is_error(count) && count->number == 0 &&
                               has_flag(from, move->slot, to) && has_flag(to, move->slot, from);
            ok = ok && move->is_drained;
        }
    }
    return redis_unlock(from->at, ok) ||
           log_failure(self->log, CAUSE_UNHEALTHY,
                       "%s or %s changed while slots moved between them", from->at->address,
                       to->at->address);
}

// COUNTKEYSINSLOT covers one database, but a slot changes hands in all of them.
static bool confirm_other_databases(const slot_move *move) {
    server *from = move->from->at;
    connection *conn = redis_lock(from);
    bool ok = true;
    for (uint64_t database = 1; ok && database <= move->from->view.last_database; database++) {
        char digits[HR_DECIMAL_SIZE];
        ok = REDIS_ASK(conn, "SELECT", hr_decimal(database, digits));
        const reply *count =
            REDIS_ASK(conn, "CLUSTER", "COUNTKEYSINSLOT", hr_decimal(move->slot, digits));
        ok = REDIS_ASK(conn, "SELECT", "0") && ok && count &&
             (count->number == 0 || log_refusal(from->pool->log, CAUSE_DATABASE,
                                                "%s has keys of slot %u in database %" PRIu64,
                                                from->address, move->slot, database));
    }
    return redis_unlock(from, ok);
}

size_t count_due_slots(const cluster *self, const cluster_node *from, const cluster_node *to) {
    size_t count = 0;
    for (size_t i = 0; i < self->round_count; i++) {
        count += is_due(self->round[i], from, to);
    }
    return count;
}

static bool hand_over(cluster *self, cluster_node *to) {
    if (!read_view(to->at, &to->view)) {
        return false;
    }
    bool ok = true;
    FOR_EACH_NODE(from, self) {
        if (gives(from) && count_due_slots(self, from, to)) {
            ok = confirm_source(self, from, to) && ok;
        }
    }
    for (size_t i = 0; i < self->round_count; i++) {
        slot_move *move = self->round[i];
        if (is_due(move, NULL, to) && !confirm_other_databases(move)) {
            ok = move->is_drained = false;
        }
    }
    return count_due_slots(self, NULL, to) && claim_slots(self, to) && ok;
}

bool move_round(cluster *self) {
    if (!prepare_claims(self)) {
        return false;
    }
    self->has_changed = true;
    for (size_t i = 0; i < self->round_count; i++) {
        self->round[i]->is_open = true;
    }
    if (!on_nodes(self, takes, open_slots)) {
        return false;
    }
    bool ok = on_nodes(self, gives, open_and_drain);
    // One at a time, so that each has heard of the last one's epoch, and takes a higher one.
    FOR_EACH_NODE(to, self) {
        if (takes(to) && count_due_slots(self, NULL, to)) {
            ok = hand_over(self, to) && ok;
        }
    }
    return ok;
}

static bool has_flags(const cluster_node *node) {
    return is_primary(node) && node->view.flag_count;
}

static bool clear_flags(server *at, void *context) {
    const cluster *self = context;
    cluster_node *node = self->nodes[at->index];
    const view *seen = &node->view;
    redis_lock(at);
    for (size_t i = 0; i < seen->flag_count; i++) {
        if (!self->moves[seen->flags[i].slot].from) {
            queue_setslot(node, seen->flags[i].slot, "STABLE", NULL);
        }
    }
    bool ok = true;
    for (size_t i = 0; i < seen->flag_count; i++) {
        if (!self->moves[seen->flags[i].slot].from) {
            ok = accept_setslot(node, seen->flags[i].slot) && ok;
        }
    }
    return redis_unlock(at, ok);
}

bool clear_finished_flags(cluster *self) {
    return on_nodes(self, has_flags, clear_flags);
}

// With `closes`, the flag is cleared straight after the count. It cannot come first, since Redis 8
// counts no keys in a slot that it neither owns nor imports.
static bool lacks_keys(cluster_node *node, uint32_t slot, bool closes) {
    connection *conn = redis_lock(node->at);
    queue_on_slot(conn, "COUNTKEYSINSLOT", slot, NULL, NULL);
    if (closes) {
        queue_on_slot(conn, "SETSLOT", slot, "STABLE", NULL);
    }
    const reply *count = redis_receive(conn);
    bool ok = (!closes || redis_accept(conn, redis_receive(conn), "CLUSTER SETSLOT")) &&
              !is_error(count) && count->number == 0;
    return redis_unlock(node->at, ok) && read_view(node->at, &node->view) &&
           !node->view.last_database;
}

void close_untouched_slots(cluster *self) {
    for (size_t i = 0; i < self->round_count; i++) {
        slot_move *move = self->round[i];
        if (!move->is_open || !lacks_keys(move->to, move->slot, false)) {
            continue;
        }
        // A client may have added a key meanwhile.
        if (lacks_keys(move->to, move->slot, true) &&
            set_slot(move->from, move->slot, "STABLE", NULL)) {
            move->is_open = false;
        } else {
            set_slot(move->to, move->slot, "IMPORTING", move->from->id);
        }
    }
}
