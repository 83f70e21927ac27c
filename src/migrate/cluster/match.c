// From the rings' nodes to the cluster's primaries, and so to the slots that have yet to move.
//
// A ring's node stands for a shard, whichever of its members is the primary now. The cluster is
// the only record of how far a migration has got: each slot is on its old shard or on its new one.
#include "migrate/cluster/cluster.h"

typedef struct {
    cluster *whole;
    const hashring *const *rings;
    cluster_node **shards[2]; // each node's primary, by the node's index; NULL if it is unknown
} matching;

static const hashring_node *named_owner(const matching *match, ring_side side, uint32_t slot) {
    return hashring_node_at(match->rings[side], match->whole->moves[slot].named[side]);
}

static cluster_node *shard_at(const matching *match, ring_side side, uint32_t slot) {
    return match->shards[side][match->whole->moves[slot].named[side]];
}

// What is at the node's address; NULL for a node that owns nothing.
static const cluster_node *reached_at(const matching *match, ring_side side,
                                      const hashring_node *named) {
    const server *at =
        match->whole->all.owners[side][hashring_node_index(match->rings[side], named)];
    return at ? match->whole->nodes[at->index] : NULL;
}

// By its name if that is an id, and else by who answers at its address, or is listed with it.
static const peer *find_member(const matching *match, ring_side side, const hashring_node *named) {
    const view *reference = match->whole->reference;
    const cluster_node *reached = reached_at(match, side, named);
    const peer *found = find_peer(reference, named->name);
    found = found || !reached ? found : find_peer(reference, reached->id);
    for (size_t i = 0; !found && i < reference->peer_count; i++) {
        if (hr_equal(reference->peers[i].address, hashring_node_address(named))) {
            found = &reference->peers[i];
        }
    }
    return found;
}

static cluster_node *primary_of(const cluster *whole, const peer *member) {
    cluster_node *node = member ? find_node(whole, member->id) : NULL;
    member = node ? node->view.self : member; // which is the first to know of its own role
    node = member && !member->is_primary ? find_node(whole, member->primary_id) : node;
    return node && is_primary(node) ? node : NULL;
}

static const hashring_node *named_as(const matching *match, ring_side side,
                                     const cluster_node *shard) {
    for (size_t i = 0; i < hashring_node_count(match->rings[side]); i++) {
        if (match->shards[side][i] == shard) {
            return hashring_node_at(match->rings[side], i);
        }
    }
    return NULL;
}

static void follow_members(const matching *match, ring_side side, bool follows_replicas) {
    for (size_t i = 0; i < hashring_node_count(match->rings[side]); i++) {
        const hashring_node *named = hashring_node_at(match->rings[side], i);
        const peer *member = find_member(match, side, named);
        cluster_node *shard = primary_of(match->whole, member);
        if (named->partition_count && !match->shards[side][i] && shard &&
            (follows_replicas || hr_equal(shard->id, member->id))) {
            match->shards[side][i] = shard;
        }
    }
}

// Nothing in a listing links a dead primary to its successor, but the successor has its slots.
// A slot that `must_stay` is the surer sign, as it has had no other shard.
static void follow_slots(const matching *match, ring_side side, bool must_stay) {
    for (uint32_t slot = 0; slot < HR_REDIS_SLOTS; slot++) {
        const slot_move *move = &match->whole->moves[slot];
        cluster_node **shard = &match->shards[side][move->named[side]];
        cluster_node *owner = match->whole->owners[slot];
        if (*shard || move->stays != must_stay || named_as(match, side, owner)) {
            continue;
        }
        const peer *member =
            must_stay ? NULL : find_member(match, side, named_owner(match, side, slot));
        // A new node that is not listed has more likely yet to join.
        bool is_gone = member ? !find_node(match->whole, member->id) : side == OLD;
        if (must_stay || (is_gone && owner != shard_at(match, side == OLD ? NEW : OLD, slot))) {
            *shard = owner;
        }
    }
}

static bool check_new_node(const matching *match, const hashring_node *named) {
    const cluster *whole = match->whole;
    const char *address = hashring_node_address(named);
    const cluster_node *shard = match->shards[NEW][hashring_node_index(match->rings[NEW], named)];
    const peer *member = find_member(match, NEW, named);
    if (!shard && member) {
        return log_failure(whole->log, CAUSE_UNREACHABLE, "%s is to have slots, and cannot be read",
                           address);
    }
    if (!shard) {
        return log_refusal(whole->log, CAUSE_NOT_JOINED,
                           "%s is to have slots, but has not joined the cluster; start it and run: "
                           "redis-cli --cluster add-node %s %s",
                           address, address, whole->reference->self->address);
    }
    const hashring_node *first = named_as(match, NEW, shard);
    return first == named ||
           log_refusal(whole->log, CAUSE_NOT_JOINED,
                       "%s and %s are both to have slots, but are one shard, whose primary is %s; "
                       "to part them, run CLUSTER RESET on the replica and add it to the cluster "
                       "again",
                       hashring_node_address(first), address, shard->at->address);
}

static bool check_new_nodes(const matching *match) {
    bool ok = true;
    for (size_t i = 0; i < hashring_node_count(match->rings[NEW]); i++) {
        const hashring_node *named = hashring_node_at(match->rings[NEW], i);
        ok = (!named->partition_count || check_new_node(match, named)) && ok;
    }
    return ok;
}

static bool is_expected(const matching *match, uint32_t slot) {
    const cluster_node *owner = match->whole->owners[slot];
    return owner == shard_at(match, OLD, slot) || owner == shard_at(match, NEW, slot);
}

static bool check_owners(const matching *match) {
    const cluster *whole = match->whole;
    uint32_t count = 0;
    uint32_t first = 0;
    for (uint32_t slot = HR_REDIS_SLOTS; slot-- > 0;) {
        if (!is_expected(match, slot)) {
            first = slot;
            count++;
        }
    }
    return !count ||
           log_refusal(whole->log, CAUSE_OTHER_LAYOUT,
                       "%u slots are where neither ring puts them: slot %u is on %s, while %s has "
                       "it on %s and %s on %s",
                       count, first, whole->owners[first]->at->address,
                       whole->options.ring_names[OLD], named_owner(match, OLD, first)->name,
                       whole->options.ring_names[NEW], named_owner(match, NEW, first)->name);
}

// Whether a run of this migration would have set the flag. It names the other side by id, which a
// failover leaves behind.
static bool is_own_flag(const matching *match, const cluster_node *node, const slot_flag *flag) {
    const cluster *whole = match->whole;
    const cluster_node *owner = whole->owners[flag->slot];
    const cluster_node *to = shard_at(match, NEW, flag->slot);
    const cluster_node *other = primary_of(whole, find_peer(whole->reference, flag->peer_id));
    if (owner == to) {
        return !whole->moves[flag->slot].stays && flag->is_importing == (node == owner);
    }
    return flag->is_importing ? node == to && (!other || other == owner)
                              : node == owner && (!other || other == to);
}

static bool check_flags(const matching *match) {
    FOR_EACH_NODE(node, match->whole) {
        for (size_t i = 0; is_primary(node) && i < node->view.flag_count; i++) {
            const slot_flag *flag = &node->view.flags[i];
            if (!is_own_flag(match, node, flag)) {
                const peer *other = find_peer(&node->view, flag->peer_id);
                return log_refusal(match->whole->log, CAUSE_OTHER_MOVE,
                                   "slot %u is open for some other move: %s is %s %s", flag->slot,
                                   node->at->address,
                                   flag->is_importing ? "importing it from" : "migrating it to",
                                   other ? other->address : flag->peer_id);
            }
        }
    }
    return true;
}

// A node that was meant to replace a primary may have joined as its replica by mistake.
static void warn_of_replicas(const matching *match) {
    for (size_t i = 0; i < hashring_node_count(match->rings[NEW]); i++) {
        const hashring_node *named = hashring_node_at(match->rings[NEW], i);
        cluster_node *shard = match->shards[NEW][i];
        const peer *member = shard ? find_member(match, NEW, named) : NULL;
        if (member && !member->is_primary && !hr_equal(member->id, shard->id) &&
            !shard->was_warned_of_name) {
            shard->was_warned_of_name = true;
            log_warning(match->whole->log, "%s is a replica, so %s stands for it in %s",
                        named->name, shard->at->address, match->whole->options.ring_names[NEW]);
        }
    }
}

static void set_moves(const matching *match) {
    cluster *whole = match->whole;
    FOR_EACH_NODE(node, whole) {
        node->outgoing = node->incoming = 0;
    }
    for (uint32_t slot = 0; slot < HR_REDIS_SLOTS; slot++) {
        slot_move *move = &whole->moves[slot];
        cluster_node *to = shard_at(match, NEW, slot);
        move->from = whole->owners[slot] == to ? NULL : whole->owners[slot];
        move->to = move->from ? to : NULL;
        move->is_open = move->is_open && move->from;
        if (move->from) {
            move->from->outgoing++;
            to->incoming++;
        }
    }
    FOR_EACH_NODE(node, whole) {
        for (size_t i = 0; is_primary(node) && i < node->view.flag_count; i++) {
            slot_move *move = &whole->moves[node->view.flags[i].slot];
            move->is_open = move->from != NULL;
        }
    }
}

// From the surest sign to the least sure. A former primary is usually a replica of its successor,
// but the cluster may have lent it to another shard.
static void find_shards(const matching *match) {
    for (ring_side side = OLD; side <= NEW; side++) {
        follow_members(match, side, false);
        follow_slots(match, side, true);
        follow_members(match, side, true);
    }
    follow_slots(match, NEW, false);
    follow_slots(match, OLD, false);
}

bool read_ring_slots(cluster *self) {
    for (uint32_t slot = 0; slot < HR_REDIS_SLOTS; slot++) {
        slot_move *move = &self->moves[slot];
        const char *addresses[2];
        for (ring_side side = OLD; side <= NEW; side++) {
            const hashring *ring = self->options.rings[side];
            const hashring_node *named =
                hashring_get_node_by_position(ring, (hashring_position){.low = slot});
            if (!named) {
                return log_refusal(self->log, CAUSE_OTHER, "%s gives slot %u to no node",
                                   self->options.ring_names[side], slot);
            }
            move->named[side] = hashring_node_index(ring, named);
            addresses[side] = hashring_node_address(named);
        }
        move->slot = slot;
        move->stays = hr_equal(addresses[OLD], addresses[NEW]);
    }
    return true;
}

// The caller frees shards[OLD].
static bool begin_matching(cluster *self, matching *match) {
    const hashring *const *rings = self->options.rings;
    size_t old_count = hashring_node_count(rings[OLD]);
    cluster_node **shards = HR_NEW(cluster_node *, old_count + hashring_node_count(rings[NEW]));
    if (!shards) {
        log_no_memory(self->log);
        return false;
    }
    *match = (matching){self, rings, {shards, shards + old_count}};
    find_shards(match);
    return true;
}

// The slot's destination, if that is dead, has been replaced, and is still taken for the owner.
static const peer *find_dead_owner(const matching *match, uint32_t slot) {
    const cluster *whole = match->whole;
    const peer *dead = find_member(match, NEW, named_owner(match, NEW, slot));
    const cluster_node *successor = shard_at(match, NEW, slot);
    if (whole->moves[slot].stays || !dead || find_node(whole, dead->id) || !successor ||
        successor->view.self->epoch <= dead->epoch || !shard_at(match, OLD, slot)) {
        return NULL;
    }
    FOR_EACH_NODE(node, whole) {
        const peer *owner = find_owner(&node->view, slot);
        if (owner && owner->is_failing && hr_equal(owner->id, dead->id)) {
            return dead;
        }
    }
    return NULL;
}

bool reclaim_slots(cluster *self) {
    matching match;
    if (!begin_matching(self, &match)) {
        return false;
    }
    bool ok = true;
    for (uint32_t slot = 0; ok && slot < HR_REDIS_SLOTS; slot++) {
        ok = self->owners[slot] ? is_expected(&match, slot) : find_dead_owner(&match, slot) != NULL;
    }
    for (uint32_t slot = 0; ok && slot < HR_REDIS_SLOTS; slot++) {
        if (!self->owners[slot]) {
            cluster_node *successor = shard_at(&match, NEW, slot);
            self->has_changed = true;
            // A node announces a slot at once only if it was importing it.
            ok = set_slot(successor, slot, "IMPORTING", find_dead_owner(&match, slot)->id) &&
                 set_slot(successor, slot, "NODE", successor->id);
        }
    }
    free(match.shards[OLD]);
    return ok;
}

bool match_rings(cluster *self) {
    matching match;
    if (!begin_matching(self, &match)) {
        return false;
    }
    bool ok = check_new_nodes(&match) && check_owners(&match) && check_flags(&match);
    if (ok) {
        warn_of_replicas(&match);
        set_moves(&match);
    }
    free(match.shards[OLD]);
    return ok;
}
