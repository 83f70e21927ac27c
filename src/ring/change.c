// Any change at all: a second ring is built with it, and takes the first one's place if that works.
#include "ring/ring.h"

enum { KEPT, UPDATED, REMOVED };

typedef struct {
    hashring_node *nodes; // of the new ring
    size_t count;
    uint8_t *fates; // of the old ring's members, by id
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
    next->nodes[hr_roster_index(&ring->roster, member)] = *update;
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
        node->bytes = 0;
    }
    node->down = node->down && !old->down;
    node->id = old->id ? 0 : node->id;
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
    }
    for (size_t i = 0; i < members.count; i++) {
        if (next->fates[members.at[i]->id] != REMOVED) {
            if (!same_scheme) {
                drop_inherited(&next->nodes[i], &members.at[i]->node);
            }
            next->nodes[next->count++] = next->nodes[i];
        }
    }
    for (size_t i = 0; i < change->add_count; i++) {
        next->nodes[next->count++] = change->add[i];
    }
    return HASHRING_OK;
}

static hashring_status build_with(const hashring *ring, const hashring_change *change,
                                  revision *next, hashring **built, hashring_error *error) {
    hashring_config config = change->config ? *change->config : ring->settings.config;
    const hr_scheme *scheme;
    HR_TRY(HR_CHECK_RESERVED(change, error));
    HR_TRY(hr_find_scheme(config.scheme, &scheme, error));
    HR_TRY(list_nodes(ring, change, scheme == ring->settings.scheme, next, error));
    if (ring->pins.count && !hr_takes(scheme, "pins")) {
        return hr_fail(error, HASHRING_INVALID,
                       "the ring has pins, which the %s scheme does not take", scheme->about.name);
    }
    config.nodes = next->nodes;
    config.node_count = next->count;
    hashring_status status = hr_ring_new(&config, change, ring, built, error);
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
        hr_map_entry *pin = &ring->pins.entries[i];
        if (pin->key) {
            pin->value = ring->roster.by_id[pin->value]->id;
        }
    }
    SWAP(hr_map, ring->pins, built->pins);
    built->cloned_from = ring->cloned_from;
    SWAP(hashring, *ring, *built);
    hr_choose_lookups(ring);
}

hashring_status hashring_apply(hashring *ring, const hashring_change *change,
                               hashring_error *error) {
    if (!change) {
        return hr_fail(error, HASHRING_INVALID, "the change is NULL");
    }
    revision next = {0};
    hashring *built = NULL;
    hashring_status status = build_with(ring, change, &next, &built, error);
    if (status == HASHRING_OK) {
        hr_check_change(ring, built, &(hr_warner){change->warn, change->context});
        take_over(ring, built, next.fates);
    }
    hashring_free(built);
    hr_arena_free(&next.arena);
    return status;
}

hashring_status hashring_rebalance(hashring *ring, double max_move, hashring_error *error) {
    return hashring_apply(ring, &(hashring_change){.rebalance = true, .max_move = max_move}, error);
}

hashring_status hashring_split_ranges(hashring *ring, const hashring_key_source *sample,
                                      hashring_error *error) {
    HR_TRY(hr_require_ability(&ring->settings, HASHRING_SPLITTING, "take its starts from keys",
                              error));
    hashring_change change;
    hr_arena arena = {0};
    hashring_status status =
        ring->settings.scheme->split(&ring->placement, sample, &change, &arena, error);
    status = status == HASHRING_OK ? hashring_apply(ring, &change, error) : status;
    hr_arena_free(&arena);
    return status;
}
