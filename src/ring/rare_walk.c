// A preference list from a ring's table and from its ring of rare zones.
#include "ring/locate.h"
#include "ring/rare.h"

// Writes the first `count` rare nodes, as members of the whole ring, and returns how many there
// are.
HR_INLINE size_t list_rare(const hashring *small, hr_u128 position, const hashring_node *nodes[],
                           size_t count) {
    const hr_table *table = &small->layout.table;
    hr_location location = {.position = position};
    location.cell = small->roster.live > 1 ? hr_table_find(table, position) : 0;
    if (count == 1 || small->roster.live == 1) {
        nodes[0] = hr_node_of(small, hr_table_owner(table, location.cell))->user_data;
        return 1;
    }
    size_t found = hr_replicas_at(small, location, nodes, count);
    for (size_t i = 0; i < found; i++) {
        nodes[i] = nodes[i]->user_data;
    }
    return found;
}

// Owners in the order met, each with its round.
typedef struct {
    struct {
        uint16_t owner, zone, round;
    } met[HR_NEARBY_MOST * HR_NEARBY_MOST];
    size_t count;
} meetings;

// Returns whether it is new, and in time for the last round.
static bool meet(meetings *all, uint16_t owner, uint16_t zone, size_t last_round) {
    size_t round = 0;
    bool is_new = true;
    for (size_t i = 0; i < all->count; i++) {
        is_new &= all->met[i].owner != owner;
        round += all->met[i].zone == zone;
    }
    all->met[all->count].owner = owner;
    all->met[all->count].zone = zone;
    all->met[all->count].round = (uint16_t)round;
    is_new &= round <= last_round;
    all->count += is_new;
    return is_new;
}

// The table is walked only until the common zones have given what they can. Whatever rare nodes
// it has not met by then come later, in the order that their own ring gives.
HR_NOINLINE static size_t merge(const hashring *ring, size_t start, hr_u128 position,
                                const hashring_node *nodes[], size_t count) {
    const hr_rare *rare = ring->rare;
    const hr_table *table = &ring->layout.table;
    size_t last_round = rare->lists[count].last_round;
    meetings all;
    all.count = 0;
    for (size_t slot = start, wanted = rare->lists[count].common_owners; wanted; slot++) {
        slot = slot < table->end ? slot : 0;
        uint16_t owner = hr_table_owner(table, slot);
        uint16_t zone = hr_zone_or_owner(ring, owner);
        if (all.count + HR_NEARBY_MOST + 1 == HR_COUNT(all.met)) {
            return 0;
        }
        if (!hr_table_is_hidden(table, slot) && meet(&all, owner, zone, last_round)) {
            wanted -= hr_is_common(rare, zone);
        }
    }
    for (size_t i = 0, listed = list_rare(rare->ring, position, nodes, count); i < listed; i++) {
        meet(&all, hr_id_of(nodes[i]), hr_zone_or_owner(ring, hr_id_of(nodes[i])), last_round);
    }
    size_t found = 0;
    for (size_t round = 0; round <= last_round; round++) {
        for (size_t i = 0; i < all.count && found < count; i++) {
            nodes[found] = hr_node_of(ring, all.met[i].owner);
            found += all.met[i].round == round;
        }
    }
    return found;
}

// Nearly always the nearest owners are all common, and then each list has the same pattern.
HR_INLINE size_t interleave(const hashring *ring, size_t start, hr_u128 position,
                            const hashring_node *nodes[], size_t count) {
    const hr_rare *rare = ring->rare;
    const hr_table *table = &ring->layout.table;
    struct hr_rare_list pattern = rare->lists[count];
    size_t common_count = count - pattern.rare_count;
    uint32_t offsets[HR_NEARBY_MOST] = {0};
    const hashring_node *rare_nodes[HR_NEARBY_MOST] = {0};
    bool is_usual =
        ring->roster.members.zone_limit <= UINT8_MAX + 1 &&
        hr_walk_nearby(table, start, rare->common_count, table->zones, true, common_count, offsets);
    for (size_t i = 0; i < common_count; i++) {
        is_usual &=
            hr_is_common(rare, hr_zone_or_owner(ring, hr_table_owner(table, start + offsets[i])));
    }
    if (HR_UNLIKELY(!is_usual)) {
        return merge(ring, start, position, nodes, count);
    }
    list_rare(rare->ring, position, rare_nodes, pattern.rare_count);
    for (size_t i = 0, taken = 0; i < count; i++) {
        nodes[i] = pattern.rare_ranks >> i & 1
                       ? rare_nodes[taken++]
                       : hr_node_of(ring, hr_table_owner(table, start + offsets[i - taken]));
    }
    return count;
}

size_t hr_walk_with_rare_zones(const hashring *ring, size_t start, hr_u128 position,
                               const hashring_node *nodes[], size_t count) {
    return count == 2   ? interleave(ring, start, position, nodes, 2)
           : count == 3 ? interleave(ring, start, position, nodes, 3)
                        : interleave(ring, start, position, nodes, count);
}
