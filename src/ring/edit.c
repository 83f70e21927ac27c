// Changing one node. Where a node's points depend on no other, only those points are touched.
#include "ring/rare.h"
#include "scheme/points.h"

static bool edits_in_place(const hashring *ring) {
    return ring->settings.scheme->count_points != NULL;
}

static bool precedes(void *context, uint16_t owner, uint16_t other) {
    const hashring *ring = context;
    return ring->settings.precedence(&ring->roster.by_id[owner], &ring->roster.by_id[other]) < 0;
}

static void on_hidden(void *context, uint16_t owner, int change) {
    hr_roster *roster = &((hashring *)context)->roster;
    hr_member *member = roster->by_id[owner];
    hr_roster_set_points(roster, member, member->points, member->hidden + (uint32_t)change);
}

// Adds or removes the member's last points until it has those that `millionths` earns.
static hashring_status resize_member(hashring *ring, hr_member *member, uint64_t millionths,
                                     hashring_error *error) {
    const hr_settings *settings = &ring->settings;
    hr_table *table = &ring->layout.table;
    uint64_t had = member->points;
    uint64_t wanted = settings->scheme->count_points(settings, millionths);
    if (wanted == had) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_point_total((hr_u128)table->count - had + wanted, error));
    hr_point_run run = {settings, member, HR_MIN(had, wanted), HR_MAX(had, wanted)};
    hr_points points;
    if (!hr_points_init(&points, run.end - run.first, settings->hash->bits > 64)) {
        return hr_no_memory(error);
    }
    settings->scheme->add_points(&run, &points);
    hr_owner_rules rules = {member->node.zone ? ring->roster.zone_of : NULL, precedes, on_hidden,
                            ring};
    bool resized = true;
    if (wanted > had) {
        resized = hr_table_add(table, &points, &rules);
    } else {
        hr_table_remove(table, &points, &rules);
    }
    hr_points_free(&points);
    if (!resized) {
        return hr_no_memory(error);
    }
    hr_roster_set_points(&ring->roster, member, wanted, member->hidden);
    hr_member_set_weight(member, millionths, millionths == 0);
    hr_find_rare_zones(ring, run.end - run.first);
    return HASHRING_OK;
}

hashring_status hashring_add_node(hashring *ring, const hashring_node *node,
                                  hashring_error *error) {
    if (node && !edits_in_place(ring)) {
        return hashring_apply(ring, &(hashring_change){.add = node, .add_count = 1}, error);
    }
    hr_member *member;
    HR_TRY(hr_roster_add(&ring->roster, &ring->settings, node, &member, error));
    hashring_status status = resize_member(ring, member, member->millionths, error);
    if (status != HASHRING_OK) {
        hr_roster_remove(&ring->roster, member);
    }
    return status;
}

hashring_status hashring_remove_node(hashring *ring, const char *name, hashring_error *error) {
    if (!edits_in_place(ring)) {
        return hashring_apply(ring, &(hashring_change){.remove = &name, .remove_count = 1}, error);
    }
    hr_member *member;
    HR_TRY(hr_roster_require(&ring->roster, name, &member, error));
    HR_TRY(hr_check_unpinned(member, "remove", error));
    HR_TRY(resize_member(ring, member, 0, error));
    hr_roster_remove(&ring->roster, member);
    if (ring->roster.capacity > 2 * ring->roster.members.count + 4) {
        // Renumbers the members to give back their predecessors' memory; it does no harm to fail.
        (void)hashring_apply(ring, &(hashring_change){0}, NULL);
    }
    return HASHRING_OK;
}

hashring_status hashring_set_weight(hashring *ring, const char *name, double weight,
                                    hashring_error *error) {
    hr_member *member;
    HR_TRY(hr_roster_require(&ring->roster, name, &member, error));
    hashring_node node = member->node;
    node.weight = weight;
    node.drained = weight == 0;
    if (!edits_in_place(ring)) {
        return hashring_apply(ring, &(hashring_change){.update = &node, .update_count = 1}, error);
    }
    uint64_t millionths;
    HR_TRY(hr_weigh(&node, ring->settings.scheme->traits, ring->settings.config.scheme, &millionths,
                    error));
    if (node.drained) {
        HR_TRY(hr_check_unpinned(member, "drain", error));
    }
    HR_TRY(resize_member(ring, member, millionths, error));
    hr_member_set_weight(member, millionths, node.drained);
    return HASHRING_OK;
}

hashring_status hashring_set_user_data(hashring *ring, const char *name, void *user_data,
                                       hashring_error *error) {
    hr_member *member;
    HR_TRY(hr_roster_require(&ring->roster, name, &member, error));
    member->node.user_data = user_data;
    return HASHRING_OK;
}
