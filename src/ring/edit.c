// Changing one node: in place, if the scheme can.
#include "ring/ring.h"

static bool edits_in_place(const hashring *ring) {
    return hashring_can(ring, HASHRING_LOCAL_EDITS);
}

static hashring_status resize_member(hashring *ring, hr_member *member, uint64_t millionths,
                                     hashring_error *error) {
    return ring->settings.scheme->resize(&ring->settings, &ring->placement, member, millionths,
                                         error);
}

hashring_status hashring_add_node(hashring *ring, const hashring_node *node,
                                  hashring_error *error) {
    if (node && !edits_in_place(ring)) {
        return hashring_apply(ring, &(hashring_change){.add = node, .add_count = 1}, error);
    }
    hr_member *member;
    HR_TRY(hr_add_member(ring, node, &member, error));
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
    hashring_node_set_weight(&node, weight);
    if (!edits_in_place(ring)) {
        return hashring_apply(ring, &(hashring_change){.update = &node, .update_count = 1}, error);
    }
    uint64_t millionths;
    HR_TRY(hr_weigh(ring->settings.scheme, &node, &millionths, error));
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
