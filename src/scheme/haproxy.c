// `haproxy`: `hash-type consistent`, in which a key goes to the nearer token, and `map-based`.
#include "base/map.h"
#include "base/text.h"
#include "base/xxh.h"
#include "hash/haproxy_hashes.h"
#include "scheme/arc_ends.h"

enum { DISTRIBUTION_OPTION, AVALANCHE_OPTION, HASH_KEY_OPTION };
enum { NEAREST_POINT, MAP_BASED };
enum { BY_ID, BY_MIXED_ID, BY_ADDRESS, BY_ADDRESS_AND_PORT };
enum { MOST_WEIGHT = 256, POINTS_PER_WEIGHT = 16 };

// The second of each pair is for `avalanche`.
static const hr_hash_choice hashes[] = {
    {"sdbm", &hr_hash_sdbm, &hr_hash_sdbm_mixed},
    {"djb2", &hr_hash_djb2, &hr_hash_djb2_mixed},
    {"wt6", &hr_hash_wt6, &hr_hash_wt6_mixed},
    {"crc32", &hr_hash_crc32, &hr_hash_crc32_mixed},
    {"none", &hr_hash_leading_integer, &hr_hash_leading_integer_mixed},
    {"source", &hr_hash_folded_ip, &hr_hash_folded_ip_mixed},
    {0},
};

static const char *refuse_key(hashring_key key) {
    uint8_t address[16];
    return hr_parse_ip(key, address) ? NULL : "under `hash: source` a key is an IP address";
}

static size_t shape_number(uint8_t key[HR_SAMPLE_KEY_ROOM]) {
    return (size_t)snprintf((char *)key, HR_SAMPLE_KEY_ROOM, "%u", hr_le32(key));
}

static size_t shape_address(uint8_t key[HR_SAMPLE_KEY_ROOM]) {
    return (size_t)snprintf((char *)key, HR_SAMPLE_KEY_ROOM, "%u.%u.%u.%u", key[0], key[1], key[2],
                            key[3]);
}

static bool is_map_based(const hr_settings *settings) {
    return settings->options[DISTRIBUTION_OPTION] == MAP_BASED;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    if (!settings->given_options[AVALANCHE_OPTION]) { // as for a bare `hash-type consistent`
        settings->options[AVALANCHE_OPTION] = !is_map_based(settings) && !settings->config.hash;
    }
    HR_TRY(hr_choose_hash(settings, "sdbm", settings->options[AVALANCHE_OPTION], error));
    if (hr_equal(settings->config.hash, "source")) {
        settings->refuse_key = refuse_key;
        settings->shape_key = shape_address;
    } else if (hr_equal(settings->config.hash, "none")) {
        settings->shape_key = shape_number;
    }
    settings->hashes_addresses =
        !is_map_based(settings) && settings->options[HASH_KEY_OPTION] >= BY_ADDRESS;
    settings->reasons.primary = "owns the token nearest to the position";
    if (is_map_based(settings)) {
        settings->unit = "slot";
        settings->reasons.primary = "holds the slot";
    }
    return HASHRING_OK;
}

static uint32_t live_weight(const hr_member *member) {
    return member->node.down ? 0 : (uint32_t)hr_whole_weight(member);
}

// ---- Ids

// `taken` gets each explicit id, with its member's index plus one.
static hashring_status note_explicit_ids(hr_members members, hr_map *taken, hashring_error *error) {
    for (size_t i = 0; i < members.count; i++) {
        const hr_member *member = members.at[i];
        uint64_t id = member->node.id;
        if (id > INT32_MAX) {
            return hr_fail_member(error, HASHRING_INVALID, member, "id",
                                  "the id of node \"%s\" must be from 1 to %d", member->name,
                                  INT32_MAX);
        }
        uint32_t other = hr_map_get(taken, &id, sizeof id);
        if (other) {
            return hr_fail_member(error, HASHRING_INVALID, member, "id",
                                  "node \"%s\" has id %u, which \"%s\" has too", member->name,
                                  (unsigned)id, members.at[other - 1]->name);
        }
        if (id && !hr_map_put(taken, &id, sizeof id, (uint32_t)i + 1)) {
            return hr_no_memory(error);
        }
    }
    return HASHRING_OK;
}

// Gives each member's id, in file order, for the caller to free even after a failure.
static hashring_status number_servers(hr_members members, uint32_t **ids, hashring_error *error) {
    *ids = HR_NEW(uint32_t, members.count);
    hr_map taken = {0};
    hashring_status status = *ids ? note_explicit_ids(members, &taken, error) : hr_no_memory(error);
    uint64_t next = 1;
    for (size_t i = 0; status == HASHRING_OK && i < members.count; i++, next++) {
        uint64_t own = members.at[i]->node.id;
        while (!own && hr_map_get(&taken, &next, sizeof next)) {
            next++;
        }
        (*ids)[i] = (uint32_t)(own ? own : next);
    }
    hr_map_free(&taken);
    return status;
}

static void warn_of_change(const hr_settings *settings, const hr_roster *before,
                           const hr_roster *after, const hr_warner *warner) {
    if (is_map_based(settings) || settings->hashes_addresses) {
        return;
    }
    uint32_t *old_ids = NULL;
    uint32_t *ids = NULL;
    bool numbered = number_servers(before->members, &old_ids, NULL) == HASHRING_OK &&
                    number_servers(after->members, &ids, NULL) == HASHRING_OK;
    for (size_t i = 0; numbered && i < after->members.count; i++) {
        const hr_member *member = after->members.at[i];
        const hr_member *old = hr_roster_find(before, member->name);
        uint32_t old_id = old ? old_ids[hr_roster_index(before, old)] : ids[i];
        if (old_id != ids[i] && !member->node.id && member->points) {
            hr_warn(warner,
                    "haproxy numbers its servers in order, so \"%s\" goes from id %u to %u, and "
                    "the keys of every renumbered server move; to avoid that, give each server an "
                    "`id`, or mark one down instead of removing it",
                    member->name, old_id, ids[i]);
            break;
        }
    }
    hr_free(old_ids);
    hr_free(ids);
}

// ---- consistent

static hashring_status hash_address(const hr_member *member, bool with_port, uint32_t *base,
                                    hashring_error *error) {
    const char *text = hashring_node_address(&member->node);
    const char *colon = strrchr(text, ':');
    hashring_key host = {text, colon ? (size_t)(colon - text) : 0};
    bool has_brackets = host.length >= 2 && text[0] == '[' && colon[-1] == ']';
    if (has_brackets) {
        host = (hashring_key){text + 1, host.length - 2};
    }
    uint8_t address[16];
    uint32_t port = 0;
    if (!colon || hr_parse_ip(host, address) != (has_brackets ? 16 : 4) ||
        !hr_parse_u32(colon + 1, &port) || port == 0 || port > UINT16_MAX) {
        return hr_fail_member(error, HASHRING_INVALID, member, "address",
                              "node \"%s\" is placed by its address, so \"%s\" must be an IP "
                              "address with a port, such as 10.0.0.1:80 or [::1]:80",
                              member->name, text);
    }
    uint32_t seed = with_port ? hr_avalanche(port) : 0;
    // HAProxy adds the address as it lies in memory, and we match a little-endian machine.
    *base = has_brackets ? XXH32(address, 16, seed) : hr_avalanche(seed + hr_le32(address));
    return HASHRING_OK;
}

static void add_points(const hr_point_run *run, const void *bases, hr_points *points) {
    uint32_t base = ((const uint32_t *)bases)[run->member->id - 1];
    for (uint32_t i = 0; i < run->end; i++) {
        hr_points_add(points, hr_position32(hr_avalanche(base + i)), run->member->id);
    }
}

// Halfway to the next token; a draw goes to the earlier point. So of equal tokens the first holds
// the positions up to them, and the last those after.
static uint32_t arc_end(hr_peer_points points, size_t index, uint32_t above) {
    uint32_t token = points.at[index].token;
    bool is_last = index + 1 == points.count || points.at[index + 1].token != token;
    return is_last ? token + (above - token) / 2 : token;
}

// Turns each id into the base from which the member's tokens are counted.
static hashring_status build_ring(const hr_build *build, uint32_t *ids, hashring_error *error) {
    uint32_t hash_key = build->settings->options[HASH_KEY_OPTION];
    for (size_t i = 0; i < build->members.count; i++) {
        hr_member *member = build->members.at[i];
        member->points = (uint64_t)POINTS_PER_WEIGHT * live_weight(member);
        if (build->settings->hashes_addresses) {
            HR_TRY(hash_address(member, hash_key == BY_ADDRESS_AND_PORT, &ids[i], error));
        } else {
            ids[i] =
                hash_key == BY_ID ? ids[i] * MOST_WEIGHT * POINTS_PER_WEIGHT : hr_avalanche(ids[i]);
        }
    }
    return hr_build_arc_ends(build, add_points, ids, arc_end, error);
}

// The first point from `index` on, in one direction, whose owner is up; NULL if there is none.
static const hr_peer_point *first_up(const hr_placement *placement, size_t index, bool forward,
                                     const hr_outage *outage) {
    hr_peer_points points = hr_peer_points_of(placement);
    for (size_t step = 0; step < points.count; step++) {
        const hr_peer_point *point =
            &points.at[(forward ? index + step : index + points.count - step) % points.count];
        if (!outage || !outage->is_down(outage->context, hr_node_of(placement, point->owner))) {
            return point;
        }
    }
    return NULL;
}

static const hr_peer_point *nearest(const hr_placement *placement, hr_location location,
                                    const hr_outage *outage) {
    hr_peer_points points = hr_peer_points_of(placement);
    uint32_t hash = (uint32_t)(location.position >> 96);
    size_t below = hr_points_below(points, hash);
    const hr_peer_point *next = first_up(placement, below, true, outage);
    const hr_peer_point *previous = first_up(placement, below + points.count - 1, false, outage);
    return next && previous && next->token - hash < hash - previous->token ? next : previous;
}

static void explain(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason) {
    (void)primary_reason;
    const hr_peer_point *point = nearest(placement, location, NULL);
    if (point) {
        explanation->token = hr_unsigned_units(point->token);
    }
}

// HAProxy takes a failed server's points off the ring. A map has no points, and so no stand-in.
static uint16_t find_stand_in(const hr_placement *placement, hr_location location, hashring_key key,
                              const hr_outage *outage) {
    (void)key;
    const hr_peer_point *point = nearest(placement, location, outage);
    return point ? point->owner : 0;
}

// ---- map-based

// For each slot, HAProxy adds every server's weight to its score, picks the first with the greatest
// floor(score / total), and takes the total from that score. So servers of one weight take turns in
// file order, and only the one whose turn it is need be looked at.
typedef struct {
    uint32_t weight;
    uint16_t first, current; // owners
    int32_t quotient;        // of the current one's score
    uint32_t remainder;
} equal_weights;

// Links each owner to the next of its weight, or to 0. Returns the number of groups.
static size_t group_by_weight(hr_members members, equal_weights groups[MOST_WEIGHT],
                              uint16_t *next_alike) {
    uint16_t first_of[MOST_WEIGHT + 1] = {0};
    for (size_t i = members.count; i-- > 0;) {
        const hr_member *member = members.at[i];
        next_alike[member->id] = first_of[live_weight(member)];
        first_of[live_weight(member)] = member->id;
    }
    size_t count = 0;
    for (uint32_t weight = 1; weight <= MOST_WEIGHT; weight++) {
        if (first_of[weight]) {
            groups[count++] = (equal_weights){weight, first_of[weight], first_of[weight], 0, 0};
        }
    }
    return count;
}

static void fill_map(hr_members members, uint16_t *next_alike, uint16_t *slots, uint32_t total) {
    equal_weights groups[MOST_WEIGHT];
    size_t group_count = group_by_weight(members, groups, next_alike);
    for (uint32_t slot = 0; group_count && slot < total; slot++) {
        equal_weights *best = groups;
        for (equal_weights *group = groups; group < groups + group_count; group++) {
            group->remainder += group->weight;
            if (group->remainder >= total) {
                group->remainder -= total;
                group->quotient++;
            }
            if (group->quotient > best->quotient ||
                (group->quotient == best->quotient && group->current < best->current)) {
                best = group;
            }
        }
        slots[slot] = best->current;
        members.at[best->current - 1]->points++;
        best->current = next_alike[best->current];
        if (!best->current) {
            best->current = best->first;
            best->quotient--;
        }
    }
}

static hashring_status build_map(const hr_build *build, uint32_t total, hashring_error *error) {
    hr_lists *map = &build->placement->lists;
    build->placement->ops = &hr_residue_ops;
    uint16_t *next_alike = HR_NEW(uint16_t, build->members.count + 1);
    bool has_room = next_alike && hr_lists_init(map, HR_MAX(total, 1), 1);
    if (has_room) {
        fill_map(build->members, next_alike, map->owners, total);
    }
    hr_free(next_alike);
    return has_room ? HASHRING_OK : hr_no_memory(error);
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    uint32_t total = 0;
    for (size_t i = 0; i < members.count; i++) {
        if (hr_whole_weight(members.at[i]) > MOST_WEIGHT) {
            return hr_fail_member(error, HASHRING_LIMIT, members.at[i], "weight",
                                  "the weight of node \"%s\" is past haproxy's limit of %d",
                                  members.at[i]->name, MOST_WEIGHT);
        }
        total += live_weight(members.at[i]);
    }
    if (members.count && !total) {
        return hr_fail_member(error, HASHRING_INVALID, members.at[0], "weight",
                              "every node is down or has weight 0, so no key has an owner");
    }
    uint32_t *ids;
    hashring_status status = number_servers(members, &ids, error);
    if (status == HASHRING_OK) {
        status = is_map_based(build->settings) ? build_map(build, total, error)
                                               : build_ring(build, ids, error);
    }
    hr_free(ids);
    return status;
}

const hr_scheme hr_scheme_haproxy = {
    .about = {.name = "haproxy",
              .summary = "HAProxy's `hash-type consistent` and `map-based`",
              .abilities = HASHRING_ARCS | HASHRING_DRAINING | HASHRING_NUMBERED_NODES,
              .fields = HR_FIELDS("weight", "down", "id", "hash")},
    .hashes = hashes,
    .options = {[DISTRIBUTION_OPTION] = {.name = "distribution",
                                         .choices = {"consistent", "map-based"}},
                [AVALANCHE_OPTION] = {.name = "avalanche", .choices = {"false", "true"}},
                [HASH_KEY_OPTION] = {.name = "hash_key",
                                     .choices = {"id", "id-3.0", "addr", "addr-port"}}},
    .configure = configure,
    .build = place_nodes,
    .warn_of_change = warn_of_change,
    .explain = explain,
    .find_stand_in = find_stand_in,
};
