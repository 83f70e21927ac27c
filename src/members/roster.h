// A ring's members: in file order, by name, by owner number and by zone.
#ifndef HR_ROSTER_H
#define HR_ROSTER_H

#include "base/map.h"
#include "members/member.h"

typedef struct {
    hr_member **by_id; // NULL at 0 and at unused numbers
    uint16_t *zone_of; // by id
    size_t id_limit, lowest_free_id;
    hr_members members;
    hr_map ids; // by name

    hr_map zone_ids;        // zone + 1, by datacenter and zone name
    uint32_t *zone_members; // by zone
    uint32_t *zone_sizes;   // by zone: its live members
    size_t occupied_zones, live;

    size_t capacity; // of every array above
    uint64_t next_serial;
} hr_roster;

// False when memory runs out.
bool hr_roster_init(hr_roster *roster, size_t expected);
bool hr_roster_copy(hr_roster *copy, const hr_roster *roster);
// Appends a checked node, as a member that has no points yet. NULL when memory runs out.
hr_member *hr_roster_add(hr_roster *roster, const hashring_node *node, uint64_t millionths);
void hr_roster_remove(hr_roster *roster, hr_member *member);
void hr_roster_set_points(hr_roster *roster, hr_member *member, uint64_t points, uint32_t hidden);
// Counts the live members, once a scheme has built its placement.
void hr_roster_count_live(hr_roster *roster);
size_t hr_roster_index(const hr_roster *roster, const hr_member *member);
size_t hr_roster_memory(const hr_roster *roster);
void hr_roster_free(hr_roster *roster);

hr_member *hr_roster_find(const hr_roster *roster, const char *name);
// The same, but a missing node is an error.
hashring_status hr_roster_require(const hr_roster *roster, const char *name, hr_member **member,
                                  hashring_error *error);
hashring_status hr_check_node_count(size_t count, hashring_error *error);

HR_INLINE bool hr_roster_is_zoned(const hr_roster *roster) {
    return roster->members.count && roster->members.at[0]->node.zone;
}

#endif
