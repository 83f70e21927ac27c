#include "members/roster.h"

#include "base/text.h"

static bool resize_array(void *array, size_t count, size_t size) {
    return hr_reserve(array, &(size_t){0}, count, size);
}

// Grows gently, because the arrays count towards the memory per point.
static bool reserve(hr_roster *roster, size_t needed) {
    size_t old = roster->capacity;
    if (needed <= old) {
        return true;
    }
    size_t wanted = HR_MAX(needed, old + old / 4);
    if (!resize_array(&roster->by_id, wanted, sizeof(hr_member *)) ||
        !resize_array(&roster->members.at, wanted, sizeof(hr_member *)) ||
        !resize_array(&roster->zone_of, wanted, sizeof *roster->zone_of) ||
        !resize_array(&roster->zone_members, wanted, sizeof *roster->zone_members) ||
        !resize_array(&roster->zone_sizes, wanted, sizeof *roster->zone_sizes)) {
        return false;
    }
    for (size_t i = old; i < wanted; i++) {
        roster->by_id[i] = NULL;
        roster->zone_of[i] = 0;
        roster->zone_members[i] = roster->zone_sizes[i] = 0;
    }
    roster->capacity = wanted;
    return true;
}

bool hr_roster_init(hr_roster *roster, size_t expected) {
    *roster = (hr_roster){.id_limit = 1, .lowest_free_id = 1};
    return reserve(roster, expected + 1);
}

typedef struct {
    char bytes[2 * HASHRING_MAX_NAME_BYTES + 2];
    size_t length;
} zone_key;

static void make_zone_key(zone_key *key, const hashring_node *node) {
    const char *datacenter = node->datacenter ? node->datacenter : "";
    const char *zone = node->zone ? node->zone : "";
    size_t first = strlen(datacenter) + 1;
    key->length = first + strlen(zone);
    memcpy(key->bytes, datacenter, first);
    memcpy(key->bytes + first, zone, key->length - first);
}

static bool join_zone(hr_roster *roster, hr_member *member) {
    zone_key key;
    make_zone_key(&key, &member->node);
    size_t zone = hr_map_get(&roster->zone_ids, key.bytes, key.length);
    if (zone-- == 0) {
        size_t limit = roster->members.zone_limit;
        zone = roster->zone_ids.count == limit ? limit : 0;
        while (roster->zone_members[zone]) {
            zone++;
        }
        if (!hr_map_put(&roster->zone_ids, key.bytes, key.length, (uint32_t)zone + 1)) {
            return false;
        }
        roster->members.zone_limit = HR_MAX(limit, zone + 1);
    }
    member->zone = roster->zone_of[member->id] = (uint16_t)zone;
    roster->zone_members[zone]++;
    return true;
}

static void leave_zone(hr_roster *roster, const hr_member *member) {
    if (--roster->zone_members[member->zone] == 0) {
        zone_key key;
        make_zone_key(&key, &member->node);
        hr_map_remove(&roster->zone_ids, key.bytes, key.length);
    }
}

// NULL when memory runs out.
static hr_member *insert(hr_roster *roster, const hashring_node *node, uint64_t millionths,
                         size_t id) {
    hr_member *member = hr_member_new(node, millionths);
    if (!member) {
        return NULL;
    }
    member->id = (uint16_t)id;
    if (!reserve(roster, id + 1) || !hr_map_put_name(&roster->ids, member->name, member->id) ||
        !join_zone(roster, member)) {
        hr_map_remove(&roster->ids, member->name, strlen(member->name));
        hr_member_free(member);
        return NULL;
    }
    member->serial = roster->next_serial++;
    roster->by_id[id] = member;
    roster->members.at[roster->members.count++] = member;
    roster->id_limit = HR_MAX(roster->id_limit, id + 1);
    return member;
}

hashring_status hr_check_node_count(size_t count, hashring_error *error) {
    if (count > HASHRING_MAX_NODES) {
        return hr_fail_field(error, HASHRING_LIMIT, "nodes", "too many nodes: the limit is %d",
                             HASHRING_MAX_NODES);
    }
    return HASHRING_OK;
}

hr_member *hr_roster_add(hr_roster *roster, const hashring_node *node, uint64_t millionths) {
    size_t id =
        roster->members.count + 1 == roster->id_limit ? roster->id_limit : roster->lowest_free_id;
    while (id < roster->id_limit && roster->by_id[id]) {
        id++;
    }
    roster->lowest_free_id = id;
    return insert(roster, node, millionths, id);
}

bool hr_roster_copy(hr_roster *copy, const hr_roster *roster) {
    if (!hr_roster_init(copy, roster->id_limit)) {
        return false;
    }
    // The table records zone numbers, so they must not be dealt out afresh.
    copy->members.zone_limit = roster->members.zone_limit;
    if (!hr_map_copy(&copy->zone_ids, &roster->zone_ids)) {
        return false;
    }
    for (size_t i = 0; i < roster->members.count; i++) {
        const hr_member *original = roster->members.at[i];
        hr_member *member = insert(copy, &original->node, original->millionths, original->id);
        if (!member) {
            return false;
        }
        member->pins = original->pins;
        hr_roster_set_points(copy, member, original->points, original->hidden);
    }
    return true;
}

static void count_live(hr_roster *roster, const hr_member *member, bool was_live) {
    uint32_t *size = &roster->zone_sizes[member->zone];
    if (hr_is_live(member) && !was_live) {
        roster->occupied_zones += (*size)++ == 0;
        roster->live++;
    } else if (!hr_is_live(member) && was_live) {
        roster->occupied_zones -= --*size == 0;
        roster->live--;
    }
}

void hr_roster_set_points(hr_roster *roster, hr_member *member, uint64_t points, uint32_t hidden) {
    bool was_live = hr_is_live(member);
    member->points = points;
    member->hidden = hidden;
    count_live(roster, member, was_live);
}

void hr_roster_count_live(hr_roster *roster) {
    for (size_t i = 0; i < roster->members.count; i++) {
        count_live(roster, roster->members.at[i], false);
    }
}

size_t hr_roster_index(const hr_roster *roster, const hr_member *member) {
    hr_member *const *at = roster->members.at;
    // Until a member leaves, serials are indexes.
    if (member->serial < roster->members.count && at[member->serial] == member) {
        return member->serial;
    }
    hr_member *const *found =
        bsearch(&member, at, roster->members.count, sizeof(hr_member *), hr_first_listed);
    return (size_t)(found - at);
}

void hr_roster_remove(hr_roster *roster, hr_member *member) {
    size_t index = hr_roster_index(roster, member);
    memmove(roster->members.at + index, roster->members.at + index + 1,
            (--roster->members.count - index) * sizeof(hr_member *));
    hr_roster_set_points(roster, member, 0, 0);
    leave_zone(roster, member);
    hr_map_remove(&roster->ids, member->name, strlen(member->name));
    roster->by_id[member->id] = NULL;
    roster->lowest_free_id = HR_MIN(roster->lowest_free_id, member->id);
    hr_member_free(member);
}

hr_member *hr_roster_find(const hr_roster *roster, const char *name) {
    return name ? roster->by_id[hr_map_get_name(&roster->ids, name)] : NULL;
}

hashring_status hr_roster_require(const hr_roster *roster, const char *name, hr_member **member,
                                  hashring_error *error) {
    *member = hr_roster_find(roster, name);
    if (!*member) {
        return hr_fail(error, HASHRING_NOT_FOUND, "there is no node named \"%.255s\"",
                       name ? name : "");
    }
    return HASHRING_OK;
}

size_t hr_roster_memory(const hr_roster *roster) {
    size_t bytes = roster->capacity * (2 * sizeof(hr_member *) + sizeof *roster->zone_of +
                                       sizeof *roster->zone_members + sizeof *roster->zone_sizes);
    for (size_t i = 0; i < roster->members.count; i++) {
        bytes += hr_member_memory(roster->members.at[i]);
    }
    return bytes + hr_map_memory(&roster->ids) + hr_map_memory(&roster->zone_ids);
}

void hr_roster_free(hr_roster *roster) {
    for (size_t i = 0; i < roster->members.count; i++) {
        hr_member_free(roster->members.at[i]);
    }
    hr_free(roster->by_id);
    hr_free(roster->members.at);
    hr_free(roster->zone_of);
    hr_free(roster->zone_members);
    hr_free(roster->zone_sizes);
    hr_map_free(&roster->ids);
    hr_map_free(&roster->zone_ids);
}
