// A key's list while some nodes are down, and whom each stand-in replaces.
//
// The caller's array is the only room there is. Its `stands_in_for` column keeps the key's own
// nodes while the `node` column is filled, and is then shuffled until each faces its stand-in.
#include "base/text.h"
#include "ring/ring.h"

typedef struct {
    const hashring *ring;
    hashring_key key;
    hr_location location;
    hashring_down_fn *is_down;
    void *context;
    hashring_live_node *list;
    size_t own_count, length; // of the two columns
    // For a search within one datacenter.
    const char *datacenter;
    bool wants_unused_rack;
} live_list;

// Where the other nodes keep their points, a walk can tell what a removal would give.
static bool follows_removal(const hashring *ring) {
    return ring->settings.abilities & HASHRING_LOCAL_EDITS;
}

static bool has_ties_to_reveal(const hashring *ring) {
    return ring->placement.collisions && !ring->settings.keeps_ties && follows_removal(ring);
}

static void start_around(const live_list *live, const hr_outage *outage, hr_walk *walk) {
    const hashring *ring = live->ring;
    hr_start_walk(&ring->placement, live->location, walk, NULL);
    if (!walk->zone_of && hr_roster_is_zoned(&ring->roster) && hashring_can(ring, HASHRING_ZONES)) {
        hr_walk_start(walk, &ring->roster, true, NULL); // stored lists are walked without zones
    }
    hr_walk_avoid(walk, outage);
    if (live->length && hr_id_of(live->list[0].node) == live->location.pinned) {
        hr_walk_take(walk, live->location.pinned);
    }
}

static void walk_anew(live_list *live, size_t count) {
    hr_outage outage = {live->is_down, live->context, has_ties_to_reveal(live->ring)};
    hr_walk walk;
    live->length = live->length && hr_id_of(live->list[0].node) == live->location.pinned;
    start_around(live, &outage, &walk);
    for (uint16_t owner; live->length < count && (owner = hr_walk_next_up(&walk)) != 0;) {
        live->list[live->length++].node = hr_owner(live->ring, owner);
    }
}

static bool is_own(const live_list *live, const hashring_node *node) {
    for (size_t i = 0; i < live->own_count; i++) {
        if (live->list[i].stands_in_for == node) {
            return true;
        }
    }
    return false;
}

// A node that is being emptied keeps its own keys, but takes no others.
static bool is_unavailable(void *context, const hashring_node *node) {
    const live_list *live = context;
    return (node->drained && !is_own(live, node)) || live->is_down(live->context, node);
}

// The walk meets the survivors first, so they count towards their zones.
static void add_stand_ins(live_list *live) {
    hr_outage outage = {.is_down = is_unavailable, .context = live};
    hr_walk walk;
    start_around(live, &outage, &walk);
    for (uint16_t owner; live->length < live->own_count && (owner = hr_walk_next_up(&walk)) != 0;) {
        if (!is_own(live, hr_owner(live->ring, owner))) {
            live->list[live->length++].node = hr_owner(live->ring, owner);
        }
    }
}

// By the scheme's own rule, or by score. Such a ring keeps one copy, so the key has no survivor.
static void add_sole_stand_in(live_list *live) {
    const hr_placement *placement = &live->ring->placement;
    hr_outage outage = {.is_down = live->is_down, .context = live->context};
    hr_scored best;
    const hr_scheme *scheme = live->ring->settings.scheme;
    if (scheme->find_stand_in) {
        best.owner = scheme->find_stand_in(placement, live->location, live->key, &outage);
    } else {
        placement->ops->rank(
            placement, &(hr_score_query){live->location.position, live->key, UINT64_MAX, &outage},
            &best, 1);
    }
    live->list[0].node = hr_owner(live->ring, best.owner);
    live->length = best.owner != 0;
}

static bool is_unsuitable(void *context, const hashring_node *node) {
    const live_list *live = context;
    for (size_t i = 0; i < live->length; i++) {
        const hashring_node *listed = live->list[i].node;
        if (live->wants_unused_rack ? hr_member_of(listed)->zone == hr_member_of(node)->zone
                                    : listed == node) {
            return true;
        }
    }
    return !hr_equal(node->datacenter, live->datacenter) || live->is_down(live->context, node);
}

static const hashring_node *nearest_in_datacenter(live_list *live, bool wants_unused_rack) {
    hr_outage outage = {.is_down = is_unsuitable, .context = live};
    hr_walk walk;
    live->wants_unused_rack = wants_unused_rack;
    start_around(live, &outage, &walk);
    return hr_owner(live->ring, hr_walk_next_up(&walk));
}

// As NetworkTopologyStrategy would: a rack that has no copy, or else any node of the datacenter.
static void add_stand_ins_by_datacenter(live_list *live) {
    size_t survivors = live->length;
    for (size_t i = 0, next = 0; i < live->own_count; i++) {
        const hashring_node *own = live->list[i].stands_in_for;
        if (next < survivors && live->list[next].node == own) {
            next++;
            continue;
        }
        live->datacenter = own->datacenter;
        const hashring_node *found = nearest_in_datacenter(live, true);
        found = found ? found : nearest_in_datacenter(live, false);
        if (found) {
            live->list[live->length++].node = found;
        }
    }
}

typedef enum { SAME_DATACENTER = 1, SAME_ZONE, SAME_NODE } likeness;

static bool are_alike(const hashring_node *a, const hashring_node *b, likeness wanted) {
    return a && b &&
           (wanted == SAME_NODE   ? a == b
            : wanted == SAME_ZONE ? hr_member_of(a)->zone == hr_member_of(b)->zone
                                  : hr_equal(a->datacenter, b->datacenter));
}

static bool is_paired(const hashring_live_node *row, likeness wanted) {
    return are_alike(row->node, row->stands_in_for, wanted);
}

// The closest pairs are made first, and then stay.
static void pair_up(const live_list *live) {
    hashring_live_node *list = live->list;
    size_t rows = HR_MAX(live->length, live->own_count);
    for (size_t i = live->own_count; i < rows; i++) {
        list[i].stands_in_for = NULL;
    }
    for (size_t i = live->length; i < rows; i++) {
        list[i].node = NULL;
    }
    for (likeness wanted = SAME_NODE; wanted >= SAME_DATACENTER; wanted--) {
        for (size_t i = 0; i < live->length; i++) {
            for (size_t step = 1; step < rows && !is_paired(&list[i], wanted); step++) {
                hashring_live_node *other = &list[i + step - (i + step < rows ? 0 : rows)];
                const hashring_node *own = other->stands_in_for;
                if (are_alike(list[i].node, own, wanted) && !is_paired(other, wanted)) {
                    other->stands_in_for = list[i].stands_in_for;
                    list[i].stands_in_for = own;
                }
            }
        }
    }
}

// `absent` is one of the key's own nodes, and is down if any is.
HR_NOINLINE static size_t replace_absent(live_list *live, const hashring_node *absent,
                                         size_t count) {
    const hashring *ring = live->ring;
    if (follows_removal(ring)) {
        walk_anew(live, count);
    } else if (ring->settings.config.datacenter_count) {
        add_stand_ins_by_datacenter(live);
    } else if (ring->placement.ops->rank || ring->settings.scheme->find_stand_in) {
        add_sole_stand_in(live);
    } else if (hashring_can(ring, HASHRING_FAILOVER)) {
        add_stand_ins(live);
    }
    pair_up(live);
    for (hashring_live_node *row = live->list; row < live->list + live->length; row++) {
        // One removal can reveal several nodes, and so leave more stand-ins than places.
        const hashring_node *own = row->stands_in_for ? row->stands_in_for : absent;
        row->stands_in_for = own == row->node ? NULL : own;
    }
    return live->length;
}

size_t hashring_get_live_replicas(const hashring *ring, const void *key, size_t length,
                                  hashring_down_fn *is_down, void *context,
                                  hashring_live_node list[], size_t count) {
    const hashring_node **own = (const hashring_node **)list;
    size_t own_count =
        ring->placement.lookups.get_replicas(&ring->placement, key, length, own, count);
    const hashring_node *absent = NULL;
    for (size_t i = own_count; i-- > 0;) { // backwards, as the rows overwrite `own`
        const hashring_node *node = own[i];
        bool is_up = !is_down || !is_down(context, node);
        list[i] = (hashring_live_node){is_up ? node : NULL, is_up ? NULL : node};
        absent = is_up ? absent : node;
    }
    // A node that the zone rule passed over may hide a point that it would not.
    if (!absent && !(has_ties_to_reveal(ring) && is_down && own_count)) {
        return own_count;
    }
    live_list live = {.ring = ring,
                      .key = {key, length},
                      .location = hr_locate(ring, (hashring_key){key, length}),
                      .is_down = is_down,
                      .context = context,
                      .list = list,
                      .own_count = own_count};
    for (size_t i = 0; i < own_count; i++) {
        if (list[i].node) {
            list[i].stands_in_for = list[i].node;
            list[live.length++].node = list[i].node;
        }
    }
    return replace_absent(&live, absent ? absent : list[0].node, count);
}
