// Whether slots can move now: every owner answers, and the nodes agree on who owns what.
//
// A destination takes a slot by claiming it under a higher epoch than the source's. A node that
// hears a higher claim to one of its own slots deletes that slot's keys, and any node that has
// missed a handover may repeat the source's old claim under the source's latest epoch. So a source
// must not get a new epoch until every node knows of the handover. It would get one by taking a
// slot itself, or by sharing its epoch with another primary.
#include "migrate/cluster/cluster.h"

#include <inttypes.h>

// By what each node says of itself. Returns how many slots nobody claims.
static size_t find_owners(cluster *self) {
    size_t unclaimed = HR_REDIS_SLOTS;
    memset(self->owners, 0, sizeof self->owners);
    FOR_EACH_NODE(node, self) {
        for (size_t i = 0; i < node->view.range_count; i++) {
            slot_range range = node->view.ranges[i];
            for (uint32_t slot = range.first; range.owner == node->view.self && slot <= range.last;
                 slot++) {
                unclaimed -= !self->owners[slot];
                self->owners[slot] = node;
            }
        }
    }
    return unclaimed;
}

static bool check_owners_answer(const cluster *self, size_t unclaimed) {
    bool ok = true;
    for (size_t i = 0; i < self->reference->peer_count; i++) {
        const peer *member = &self->reference->peers[i];
        bool answers = find_node(self, member->id) != NULL;
        if (member->slot_count && member->is_failing && (answers || unclaimed)) {
            ok = log_refusal(self->log, CAUSE_UNHEALTHY,
                             "%s has %zu slots, and the cluster takes it for failed",
                             member->address, member->slot_count);
        } else if (member->slot_count && !answers && unclaimed) {
            ok = log_failure(self->log, CAUSE_UNREACHABLE, "%s has %zu slots, and cannot be read",
                             member->address, member->slot_count);
        }
    }
    return ok;
}

static bool is_importing(const view *seen, uint32_t slot) {
    const slot_flag *flag = find_flag(seen, slot);
    return flag && flag->is_importing;
}

// A node ignores all news of a slot that it is importing, and so misses a failover of the source.
static bool check_agreement(const cluster *self, const cluster_node *node) {
    const cluster_node *believed[HR_REDIS_SLOTS] = {0};
    for (size_t i = 0; i < node->view.range_count; i++) {
        slot_range range = node->view.ranges[i];
        const cluster_node *owner = find_node(self, range.owner->id);
        for (uint32_t slot = range.first; slot <= range.last; slot++) {
            believed[slot] = owner;
        }
    }
    for (uint32_t slot = 0; slot < HR_REDIS_SLOTS; slot++) {
        if (believed[slot] != self->owners[slot] && !is_importing(&node->view, slot)) {
            return log_refusal(self->log, CAUSE_UNHEALTHY,
                               "%s disagrees with other nodes on who owns slot %u",
                               node->at->address, slot);
        }
    }
    return true;
}

bool can_outrank(const cluster_node *to, const cluster_node *from) {
    // In taking a slot, a node moves its epoch above all others that it has heard of.
    uint64_t rival = from->view.self->epoch;
    return to->view.current_epoch >= rival && to->view.self->epoch != rival;
}

// What one member must know of a primary that gives or takes slots.
static bool check_pair(const cluster *self, const cluster_node *node, const cluster_node *mover) {
    const peer *known = find_peer(&node->view, mover->id);
    if (!known || !known->is_primary) {
        return log_refusal(self->log, CAUSE_UNHEALTHY, "%s does not yet know %s as a primary",
                           node->at->address, mover->at->address);
    }
    bool is_in_order = !mover->outgoing || !is_primary(node) ||
                       (node->incoming ? can_outrank(node, mover)
                                       : node->view.self->epoch != mover->view.self->epoch);
    return is_in_order ||
           log_refusal(self->log, CAUSE_UNHEALTHY, "%s and %s have yet to settle their epochs",
                       node->at->address, mover->at->address);
}

static bool check_movers(const cluster *self) {
    FOR_EACH_NODE(mover, self) {
        if (!mover->outgoing && !mover->incoming) {
            continue;
        }
        // One that has missed a failover serves again once its slots are reopened.
        if (!mover->view.is_serving && !mover->view.flag_count) {
            return log_refusal(self->log, CAUSE_UNHEALTHY, "%s says that the cluster is down",
                               mover->at->address);
        }
        FOR_EACH_NODE(node, self) {
            if (node != mover && node->view.self && !check_pair(self, node, mover)) {
                return false;
            }
        }
    }
    return true;
}

bool check_databases(const cluster *self) {
    FOR_EACH_NODE(node, self) {
        if (node->outgoing && node->view.last_database) {
            return log_refusal(self->log, CAUSE_DATABASE, "%s has keys in database %" PRIu64,
                               node->at->address, node->view.last_database);
        }
    }
    return true;
}

static void warn_of_unread_replicas(cluster *self) {
    FOR_EACH_NODE(node, self) {
        for (size_t i = 0; (node->outgoing || node->incoming) && !node->was_warned_of_replica &&
                           i < node->view.peer_count;
             i++) {
            const peer *member = &node->view.peers[i];
            if (hr_equal(member->primary_id, node->id) && !find_node(self, member->id)) {
                log_warning(self->log, "%s, a replica of %s, cannot be read and is not waited for",
                            member->address, node->at->address);
                node->was_warned_of_replica = true;
            }
        }
    }
}

readiness inspect(cluster *self) {
    if (!read_members(self) || !self->reference) {
        log_failure(self->log, CAUSE_OTHER, "the cluster cannot be read");
        return UNFIT;
    }
    size_t unclaimed = find_owners(self);
    if (unclaimed && self->options.mode == MODE_APPLY && reclaim_slots(self)) {
        log_failure(self->log, CAUSE_UNHEALTHY, "%zu slots were left on a failed node", unclaimed);
        return UNSETTLED;
    }
    if (!check_owners_answer(self, unclaimed)) {
        return UNFIT;
    }
    FOR_EACH_NODE(node, self) {
        if (node->view.self && !check_agreement(self, node)) {
            return UNSETTLED;
        }
    }
    if (unclaimed) {
        log_refusal(self->log, CAUSE_UNHEALTHY, "%zu slots have no owner", unclaimed);
        return UNFIT;
    }
    if (!match_rings(self)) {
        return self->has_joiner ? UNSETTLED : UNFIT;
    }
    if (!check_movers(self)) {
        return UNSETTLED;
    }
    warn_of_unread_replicas(self);
    return READY;
}
