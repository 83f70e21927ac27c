// Any change at all: a second ring is built with it, and takes the first one's place if that works.
#include "ring/rare.h"

#include "base/text.h"

enum { KEPT, UPDATED, REMOVED };

typedef struct {
    hashring_node *nodes; // of the new ring
    size_t count;
    uint8_t *fates; // of the old ring's members, by id
    bool unsettled; // in a way that calls for rebalancing
    hr_arena arena;
} revision;

static hashring_status claim(const hashring *ring, const char *name, uint8_t fate, revision *next,
                             hr_member **member, hashring_error *error) {
    HR_TRY(hr_roster_require(&ring->roster, name, member, error));
    if (next->fates[(*member)->id] != KEPT) {
        return hr_fail(error, HASHRING_INVALID, "node \"%s\" is named twice in one change", name);
    }
    next->fates[(*member)->id] = fate;
    return HASHRING_OK;
}

static hashring_status update_node(const hashring *ring, const hashring_node *update,
                                   revision *next, hashring_error *error) {
    hr_member *member;
    HR_TRY(claim(ring, update->name, UPDATED, next, &member, error));
    if (hr_is_drained(update)) {
        HR_TRY(hr_check_unpinned(member, "drain", error));
    }
    hashring_node *node = &next->nodes[hr_roster_index(&ring->roster, member)];
    *node = *update;
    if (hr_has(&ring->settings, HR_REBALANCES) && !node->partitions) {
        node->partitions = member->node.partitions;
        node->partition_count = member->node.partition_count;
    }
    uint64_t millionths; // a bad weight is reported when the ring is built
    (void)hr_weigh(node, ring->settings.scheme->traits, "", &millionths, NULL);
    if (millionths != member->millionths || !hr_equal(node->zone, member->node.zone)) {
        next->unsettled = true;
    }
    return HASHRING_OK;
}

// What a node held under one scheme means nothing under another.
static void drop_inherited(hashring_node *node, const hashring_node *old) {
    if (node->partitions == old->partitions) {
        node->partitions = NULL;
        node->partition_count = 0;
    }
    if (node->starts == old->starts) {
        node->starts = NULL;
        node->start_count = 0;
    }
    if (old->tokens && node->tokens == old->tokens) {
        node->tokens = NULL;
        node->token_count = 0;
        node->datacenter = NULL;
    }
    node->down = node->down && !old->down;
}

static hashring_status list_nodes(const hashring *ring, const hashring_change *change,
                                  bool same_scheme, revision *next, hashring_error *error) {
    hr_members members = ring->roster.members;
    if ((change->add_count && !change->add) || (change->update_count && !change->update) ||
        (change->remove_count && !change->remove)) {
        return hr_fail(error, HASHRING_INVALID, "a list of the change has a count but is NULL");
    }
    HR_TRY(hr_check_node_count(change->add_count, error));
    next->nodes = HR_ARENA_NEW(&next->arena, hashring_node, members.count + change->add_count);
    next->fates = HR_ARENA_NEW(&next->arena, uint8_t, ring->roster.id_limit);
    if (next->arena.failed) {
        return hr_no_memory(error);
    }
    for (size_t i = 0; i < members.count; i++) {
        next->nodes[i] = members.at[i]->node;
    }
    for (size_t i = 0; i < change->update_count; i++) {
        HR_TRY(update_node(ring, &change->update[i], next, error));
    }
    for (size_t i = 0; i < change->remove_count; i++) {
        hr_member *member;
        HR_TRY(claim(ring, change->remove[i], REMOVED, next, &member, error));
        HR_TRY(hr_check_unpinned(member, "remove", error));
        next->unsettled = true;
    }
    for (size_t i = 0; i < members.count; i++) {
        if (next->fates[members.at[i]->id] != REMOVED) {
            if (!same_scheme) {
                drop_inherited(&next->nodes[i], &members.at[i]->node);
                next->unsettled = next->unsettled || !next->nodes[i].partitions;
            }
            next->nodes[next->count++] = next->nodes[i];
        }
    }
    for (size_t i = 0; i < change->add_count; i++) {
        next->nodes[next->count++] = change->add[i];
        next->unsettled = next->unsettled || change->add[i].partition_count == 0;
    }
    return HASHRING_OK;
}

// A removed node's ranges join the ones before them, and the first range joins the one after.
static hashring_status extend_lowest_range(revision *next, hashring_error *error) {
    hashring_node *lowest = NULL;
    size_t index = 0;
    for (hashring_node *node = next->nodes; node < next->nodes + next->count; node++) {
        for (size_t i = 0; node->starts && i < node->start_count; i++) {
            if (!lowest || hr_compare_keys(node->starts[i], lowest->starts[index]) < 0) {
                lowest = node;
                index = i;
            }
        }
    }
    if (lowest) {
        hashring_key *starts = HR_ARENA_NEW(&next->arena, hashring_key, lowest->start_count);
        if (!starts) {
            return hr_no_memory(error);
        }
        memcpy(starts, lowest->starts, lowest->start_count * sizeof *starts);
        starts[index].length = 0;
        lowest->starts = starts;
    }
    return HASHRING_OK;
}

static hashring_status build_with(const hashring *ring, const hashring_change *change,
                                  const hr_settings *wanted, revision *next, hashring **built,
                                  hashring_error *error) {
    const hr_settings *had = &ring->settings;
    if (ring->pins.count && !hr_has(wanted, HR_PINS)) {
        return hr_fail(error, HASHRING_INVALID,
                       "the ring has pins, which the %s scheme does not take",
                       wanted->config.scheme);
    }
    bool same_scheme = wanted->scheme == had->scheme;
    if (same_scheme && wanted->scheme->check_newcomer) {
        for (size_t i = 0; i < change->add_count + change->update_count; i++) {
            const hashring_node *node =
                i < change->add_count ? &change->add[i] : &change->update[i - change->add_count];
            HR_TRY(wanted->scheme->check_newcomer(wanted, ring->roster.members, node, error));
        }
    }
    if (change->remove_count) {
        HR_TRY(extend_lowest_range(next, error));
    }
    hr_reassignment how = {.listed_partitions = same_scheme ? had->partitions : 0,
                           .rebalance =
                               change->rebalance || next->unsettled ||
                               (same_scheme && (wanted->config.replicas != had->config.replicas ||
                                                wanted->partitions < had->partitions)),
                           .max_move = change->max_move};
    // More replicas are only added: a ring that is then uneven is for a later rebalancing.
    how.only_fills = same_scheme && wanted->config.replicas > had->config.replicas &&
                     !change->rebalance && !next->unsettled &&
                     wanted->partitions >= had->partitions;
    bool reassigns =
        change->rebalance || change->max_move != 0 ||
        (hr_has(wanted, HR_REBALANCES) && (how.rebalance || wanted->partitions != had->partitions));
    hashring_config config = change->config ? *change->config : had->config;
    config.nodes = next->nodes;
    config.node_count = next->count;
    hashring_status status = hr_ring_new(&config, reassigns ? &how : NULL, built, error);
    if (status != HASHRING_OK && error) {
        error->node -= HR_MIN(error->node, next->count - change->add_count);
    }
    return status;
}

#define SWAP(type, a, b)                                                                           \
    do {                                                                                           \
        type swapped = (a);                                                                        \
        (a) = (b);                                                                                 \
        (b) = swapped;                                                                             \
    } while (0)

// Callers hold pointers to `old`, so it takes over what `fresh` has, and its place.
static void transplant(hr_member *old, hr_member *fresh) {
    if (!hr_fields_differ(old, fresh)) { // and they may hold its strings
        SWAP(hr_arena, old->fields, fresh->fields);
        fresh->node.address = old->node.address;
        fresh->node.zone = old->node.zone;
        fresh->node.datacenter = old->node.datacenter;
        fresh->node.tokens = old->node.tokens;
    }
    fresh->node.name = old->name;
    fresh->pins = old->pins;
    SWAP(hr_member, *old, *fresh);
}

// Cannot fail. Leaves `built` with what is to be freed.
static void take_over(hashring *ring, hashring *built, const uint8_t *fates) {
    hr_members members = ring->roster.members;
    for (size_t i = 0, kept = 0; i < members.count; i++) {
        hr_member *old = members.at[i];
        if (fates[old->id] != REMOVED) {
            hr_member *fresh = built->roster.members.at[kept];
            transplant(old, fresh);
            built->roster.members.at[kept++] = built->roster.by_id[old->id] = old;
            members.at[i] = fresh;
        }
    }
    for (size_t i = 0; i < ring->pins.capacity; i++) {
        hr_map_slot *pin = &ring->pins.slots[i];
        if (pin->key) {
            pin->value = ring->roster.by_id[pin->value]->id;
        }
    }
    SWAP(hr_map, ring->pins, built->pins);
    built->cloned_from = ring->cloned_from;
    SWAP(hashring, *ring, *built);
    hr_find_rare_zones(ring, 0); // whose nodes point at the members
    hr_choose_routes(ring);
}

hashring_status hashring_apply(hashring *ring, const hashring_change *change,
                               hashring_error *error) {
    if (!change) {
        return hr_fail(error, HASHRING_INVALID, "the change is NULL");
    }
    revision next = {0};
    hr_settings wanted;
    hashring *built = NULL;
    hashring_status status =
        hr_settings_init(&wanted, change->config ? change->config : &ring->settings.config, error);
    if (status == HASHRING_OK) {
        status = list_nodes(ring, change, wanted.scheme == ring->settings.scheme, &next, error);
    }
    if (status == HASHRING_OK) {
        status = build_with(ring, change, &wanted, &next, &built, error);
    }
    if (status == HASHRING_OK) {
        take_over(ring, built, next.fates);
    }
    hashring_free(built);
    hr_settings_free(&wanted);
    hr_arena_free(&next.arena);
    return status;
}

hashring_status hashring_rebalance(hashring *ring, double max_move, hashring_error *error) {
    return hashring_apply(ring, &(hashring_change){.rebalance = true, .max_move = max_move}, error);
}
