#include "ring/rare.h"

#include "base/text.h"

enum {
    RARITY = 8,         // with a larger part of the points, they turn up in the next 32 slots
    USUAL_COPIES = 3,   // which callers may ask for, whatever `replicas` says
    CHEAP_MEMBERS = 256 // a pass over this many costs little beside any edit
};

// The fewest zones that leave the rest rare, if a list can be too long for them alone.
static bool choose_common(const hashring *ring, hr_rare *rare) {
    const hr_roster *roster = &ring->roster;
    size_t limit = ring->layout.table.zones ? roster->members.zone_limit : roster->id_limit;
    size_t most = HR_MIN(HR_MAX(ring->settings.config.replicas, USUAL_COPIES), HR_NEARBY_MOST) - 1;
    uint64_t *points = HR_NEW(uint64_t, limit);
    uint64_t all = ring->layout.table.count;
    uint64_t rest = all;
    for (size_t i = 0; points && i < roster->members.count; i++) {
        points[hr_zone_or_owner(ring, roster->members.at[i]->id)] += roster->members.at[i]->points;
    }
    while (points && rare->common_count < most && rest * RARITY >= all && rest) {
        size_t largest = 0;
        for (size_t zone = 1; zone < limit; zone++) {
            largest = points[zone] > points[largest] ? zone : largest;
        }
        rare->common[rare->common_count++] = (uint16_t)largest;
        rest -= points[largest];
        points[largest] = 0;
    }
    hr_free(points);
    return rest && rest * RARITY < all;
}

static void count_rounds(const hashring *ring, hr_rare *rare) {
    const hr_roster *roster = &ring->roster;
    bool zoned = ring->layout.table.zones;
    struct hr_rare_list list = {0};
    for (size_t round = 0, length = 0; round < HR_NEARBY_MOST; round++) {
        size_t all = zoned || round ? 0 : roster->live;
        size_t common = 0;
        for (size_t zone = 0; zoned && zone < roster->members.zone_limit; zone++) {
            all += roster->zone_sizes[zone] > round;
        }
        for (size_t i = 0; i < rare->common_count; i++) {
            common += (zoned ? roster->zone_sizes[rare->common[i]] : 1) > round;
        }
        list.last_round = (uint8_t)round;
        list.common_owners = (uint8_t)(list.common_owners + common);
        for (size_t place = 0; place < all && length < HR_NEARBY_MOST; place++) {
            if (place >= common) {
                list.rare_ranks |= (uint8_t)(1 << length);
                list.rare_count++;
            }
            rare->lists[++length] = list;
        }
    }
}

static bool has_same_nodes(const hashring *small, const hashring_config *config) {
    bool same = small && hashring_node_count(small) == config->node_count;
    for (size_t i = 0; same && i < config->node_count; i++) {
        const hashring_node *had = hashring_node_at(small, i);
        const hashring_node *node = &config->nodes[i];
        same = had->user_data == node->user_data && had->weight == node->weight &&
               hr_equal(had->name, node->name) && hr_equal(had->zone, node->zone);
    }
    return same;
}

// It takes `*earlier` if that will still do.
static hashring *ring_of_rare_nodes(const hashring *ring, const hr_rare *rare, hashring **earlier) {
    hr_members members = ring->roster.members;
    hashring_config config = ring->settings.config;
    hashring_node *nodes = HR_NEW(hashring_node, members.count);
    bool is_possible = nodes;
    config.nodes = nodes;
    for (size_t i = 0; is_possible && i < members.count; i++) {
        hr_member *member = members.at[i];
        if (member->points && !hr_is_common(rare, hr_zone_or_owner(ring, member->id))) {
            is_possible = !member->hidden; // a point that lost a collision would win there
            nodes[config.node_count] = member->node;
            nodes[config.node_count++].user_data = member;
        }
    }
    hashring *small = NULL;
    if (is_possible && has_same_nodes(*earlier, &config)) {
        small = *earlier;
        *earlier = NULL;
    } else if (is_possible) {
        small = hashring_new(&config, NULL);
    }
    hr_free(nodes);
    return small;
}

void hr_find_rare_zones(hashring *ring, size_t points_changed) {
    ring->points_changed += points_changed;
    // A large ring of few zones is looked at when their number changes, or else now and then.
    size_t zones = HR_MIN(ring->roster.occupied_zones, CHEAP_MEMBERS);
    bool is_due = ring->rare || zones != ring->zones_at_last_look ||
                  ring->roster.members.count <= CHEAP_MEMBERS + ring->points_changed;
    if (!hr_walks(ring) || !is_due) {
        return;
    }
    hr_rare *earlier = ring->rare;
    hr_rare found = {0};
    ring->points_changed = 0;
    ring->zones_at_last_look = zones;
    ring->rare = NULL;
    if (choose_common(ring, &found)) {
        count_rounds(ring, &found);
        found.ring = ring_of_rare_nodes(ring, &found, earlier ? &earlier->ring : &(hashring *){0});
    }
    if (found.ring && (ring->rare = hr_malloc(sizeof found)) != NULL) {
        *ring->rare = found;
    } else {
        hashring_free(found.ring);
    }
    hr_rare_free(earlier);
}

void hr_rare_free(hr_rare *rare) {
    if (rare) {
        hashring_free(rare->ring);
        hr_free(rare);
    }
}
