#include "analysis/matching.h"

#include "base/text.h"

bool hr_matching_init(hr_matching *matching, const hashring *before, const hashring *after) {
    *matching = (hr_matching){.before = before, .after = after};
    const hr_scheme *scheme = after->settings.scheme;
    hr_arena *arena = &matching->arena;
    size_t most = HR_MAX(hashring_copies(before), hashring_copies(after)) + 1;
    matching->old_id = HR_ARENA_NEW(arena, uint16_t, after->roster.id_limit);
    matching->new_id = HR_ARENA_NEW(arena, uint16_t, before->roster.id_limit);
    matching->old_changed = HR_ARENA_NEW(arena, bool, before->roster.id_limit);
    matching->new_changed = HR_ARENA_NEW(arena, bool, after->roster.id_limit);
    matching->held = HR_ARENA_NEW(arena, uint32_t, before->roster.id_limit);
    matching->senders = HR_ARENA_NEW(arena, uint16_t, most);
    matching->receivers = HR_ARENA_NEW(arena, uint16_t, most);
    if (arena->failed) {
        return false;
    }
    memset(matching->old_changed, true, before->roster.id_limit);
    for (size_t i = 0; i < after->roster.members.count; i++) {
        const hr_member *member = after->roster.members.at[i];
        const hr_member *old = hr_roster_find(&before->roster, member->name);
        if (!old && scheme == before->settings.scheme && scheme->find_renamed) {
            old = scheme->find_renamed(&before->placement, &after->roster, member);
        }
        matching->new_changed[member->id] =
            !old || hr_members_differ(old, member) ||
            (after->settings.hashes_addresses &&
             !hr_equal(hashring_node_address(&old->node), hashring_node_address(&member->node)));
        if (old) {
            matching->old_id[member->id] = old->id;
            matching->new_id[old->id] = member->id;
            matching->old_changed[old->id] = matching->new_changed[member->id];
        }
    }
    return true;
}

void hr_matching_free(hr_matching *matching) {
    hr_arena_free(&matching->arena);
}

// A copy is best sent within its datacenter and zone, and by or to the node that caused the move.
static int suitability(const hr_matching *matching, uint16_t sender, uint16_t receiver) {
    const hashring_node *from = hr_owner(matching->before, sender);
    const hashring_node *to = hr_owner(matching->after, receiver);
    return 4 * hr_equal(from->datacenter, to->datacenter) + 2 * hr_equal(from->zone, to->zone) +
           (matching->old_changed[sender] != matching->new_changed[receiver]);
}

static size_t best_sender(const hr_matching *matching, const uint16_t *senders, size_t count,
                          uint16_t receiver) {
    enum { MOST_CONSIDERED = 8 };
    size_t best = 0;
    for (size_t i = 1; i < HR_MIN(count, MOST_CONSIDERED); i++) {
        if (suitability(matching, senders[i], receiver) >
            suitability(matching, senders[best], receiver)) {
            best = i;
        }
    }
    return best;
}

size_t hr_find_moves(hr_matching *matching, hr_list before, hr_list after) {
    // Counted, not flagged, because a ring can keep two copies on one node.
    uint32_t *held = matching->held;
    uint16_t *senders = matching->senders;
    for (size_t i = 0; i < before.width && before.owners[i]; i++) {
        held[before.owners[i]]++;
    }
    size_t gains = 0;
    for (size_t i = 0; i < after.width && after.owners[i]; i++) {
        uint32_t *copies = &held[matching->old_id[after.owners[i]]];
        if (*copies) {
            --*copies;
        } else {
            matching->receivers[gains++] = after.owners[i];
        }
    }
    size_t losses = 0;
    for (size_t i = 0; i < before.width; i++) {
        if (held[before.owners[i]]) {
            held[before.owners[i]]--;
            senders[losses++] = before.owners[i];
        }
    }
    for (size_t i = 0; i < gains; i++) {
        if (i < losses) {
            size_t best =
                i + best_sender(matching, senders + i, losses - i, matching->receivers[i]);
            uint16_t sender = senders[best];
            senders[best] = senders[i];
            senders[i] = sender;
        } else { // an extra copy, from a node that keeps its own
            senders[i] = before.owners[best_sender(
                matching, before.owners, before.owners[before.width - 1] ? before.width : 1,
                matching->receivers[i])];
        }
    }
    return gains;
}
