// `cassandra`: listed tokens, with SimpleStrategy or NetworkTopologyStrategy.
#include "base/map.h"
#include "base/text.h"
#include "scheme/points.h"
#include "table/walk.h"

static const hr_hash_choice hashes[] = {
    {.name = "murmur3", .hash = &hr_hash_cassandra_murmur3},
    {.name = "md5", .hash = &hr_hash_cassandra_md5},
    {0},
};

static bool is_murmur3(const hr_settings *settings) {
    return settings->hash == &hr_hash_cassandra_murmur3;
}

// The position of a token, mapped as the hash maps a key's.
static bool parse_token(const hr_settings *settings, const char *text, hr_u128 *position) {
    const uint64_t middle = (uint64_t)1 << 63;
    bool negative = text[0] == '-' && is_murmur3(settings);
    hr_u128 most = is_murmur3(settings) ? middle - !negative : (hr_u128)1 << 127;
    hr_u128 value = 0;
    bool parsed = hr_parse_number(text + negative, strlen(text + negative), most, &value);
    *position = is_murmur3(settings) ? hr_position64(middle + (uint64_t)(negative ? -value : value))
                                     : (value << 1) - (value >> 127);
    return parsed;
}

static hashring_position units(const hr_settings *settings, hr_u128 position) {
    if (!is_murmur3(settings)) {
        return hr_unsigned_units(position == HR_U128_MAX ? (hr_u128)1 << 127 : position >> 1);
    }
    hashring_position token = hr_unsigned_units((position >> 64) - ((hr_u128)1 << 63));
    token.is_signed = true;
    return token;
}

static hashring_status check_member(const hr_settings *settings, const hr_member *member,
                                    hashring_error *error) {
    const hashring_node *node = &member->node;
    if (node->token_count == 0) {
        return hr_fail_member(error, HASHRING_INVALID, member, "tokens",
                              "node \"%s\" has no `tokens`", node->name);
    }
    if (settings->config.datacenter_count && !node->datacenter) {
        return hr_fail_member(error, HASHRING_INVALID, member, "datacenter",
                              "node \"%s\" has no `datacenter`, but `replicas` is by datacenter",
                              node->name);
    }
    for (size_t i = 0; i < node->token_count; i++) {
        hr_u128 position;
        if (!parse_token(settings, node->tokens[i], &position)) {
            return hr_fail_member(error, HASHRING_INVALID, member, "tokens",
                                  "token \"%.64s\" of node \"%s\" is not an integer from %s",
                                  node->tokens[i], node->name,
                                  is_murmur3(settings) ? "-2^63 to 2^63-1 (hash: murmur3)"
                                                       : "0 to 2^127 (hash: md5)");
        }
    }
    return HASHRING_OK;
}

static void add_points(const hr_point_run *run, hr_points *points) {
    for (size_t i = 0; i < run->end; i++) {
        hr_u128 position;
        parse_token(run->settings, run->member->node.tokens[i], &position);
        hr_points_add(points, position, run->member->id);
    }
}

static hashring_status check_distinct(const hr_settings *settings, hr_members members,
                                      const hr_table *table, hashring_error *error) {
    for (size_t slot = 1; table->collisions && slot < table->end; slot++) {
        if (hr_table_ties_previous(table, slot)) {
            const hr_member *first = members.at[hr_table_owner(table, slot - 1) - 1];
            const hr_member *second = members.at[hr_table_owner(table, slot) - 1];
            char text[HASHRING_POSITION_TEXT_SIZE];
            hashring_position_text(units(settings, hr_table_token(table, slot)), text);
            return hr_fail_member(error, HASHRING_INVALID, second, "tokens",
                                  "token %s of node \"%s\" is also listed for \"%s\"", text,
                                  second->name, first->name);
        }
    }
    return HASHRING_OK;
}

typedef struct {
    size_t nodes, racks;
    size_t needed;    // copies
    size_t allowance; // of them, how many may repeat a rack
    size_t chosen, repeats;
} datacenter;

// SimpleStrategy is the case of one datacenter with one rack.
typedef struct {
    datacenter *datacenters; // from 1; 0 stands for all that are not listed
    uint32_t *datacenter_of; // by owner
    uint16_t *rack_of;       // by owner
    bool *rack_used;
    bool *unlisted; // by owner
    size_t width;
} topology;

static size_t choose(void *context, const uint16_t *candidates, size_t count, uint16_t *list) {
    const topology *map = context;
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t owner = candidates[i];
        datacenter *own = &map->datacenters[map->datacenter_of[owner]];
        bool repeats = map->rack_used[map->rack_of[owner]];
        if (own->chosen < own->needed && (!repeats || own->repeats < own->allowance)) {
            own->chosen++;
            own->repeats += repeats;
            map->rack_used[map->rack_of[owner]] = true;
            list[length++] = owner;
        }
    }
    for (size_t i = 0; i < length; i++) {
        datacenter *own = &map->datacenters[map->datacenter_of[list[i]]];
        own->chosen = own->repeats = 0;
        map->rack_used[map->rack_of[list[i]]] = false;
    }
    return length;
}

static bool survey(const hashring_config *config, hr_members members, topology *map) {
    bool simple = config->datacenter_count == 0;
    hr_map listed = {0};
    bool surveyed = true;
    for (size_t i = 0; surveyed && i < config->datacenter_count; i++) {
        surveyed = !config->datacenters[i].replicas ||
                   hr_map_put_name(&listed, config->datacenters[i].name, (uint32_t)i + 1);
    }
    for (size_t i = 0; i < members.count; i++) {
        const hr_member *member = members.at[i];
        uint32_t index = simple ? 1 : hr_map_get_name(&listed, member->node.datacenter);
        uint16_t rack = simple ? 0 : member->zone;
        map->datacenter_of[member->id] = index;
        map->unlisted[member->id] = index == 0;
        map->rack_of[member->id] = rack;
        map->datacenters[index].nodes++;
        map->datacenters[index].racks += !map->rack_used[rack];
        map->rack_used[rack] = true;
    }
    hr_map_free(&listed);
    memset(map->rack_used, 0, members.zone_limit * sizeof *map->rack_used);
    for (size_t i = 0; i < HR_MAX(config->datacenter_count, 1); i++) {
        size_t replicas = simple ? config->replicas : config->datacenters[i].replicas;
        datacenter *each = &map->datacenters[i + 1];
        each->needed = HR_MIN(replicas, each->nodes);
        each->allowance = replicas - HR_MIN(replicas, each->racks);
        map->width += each->needed;
    }
    return surveyed;
}

// Every token's replicas are worked out ahead, so that a lookup only copies a list.
static hashring_status list_replicas(hr_members members, topology *map, hr_layout *layout,
                                     hashring_error *error) {
    HR_TRY(hr_exclude_members(members, map->unlisted, layout, error));
    if (map->width == 0) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_sweep(&layout->table, map->width, error));
    const hr_table *table = &layout->table;
    uint16_t *lists = hr_sweep(table, members.count + 1, map->width, choose, map);
    bool listed = lists && hr_layout_init(layout, HR_POINTS, table->end + 1, map->width);
    for (size_t slot = 0, point = 0; listed && slot <= table->end; slot++) {
        memcpy(layout->lists + slot * map->width, lists + point * map->width,
               map->width * sizeof *lists);
        point += !hr_table_is_gap(table, slot);
    }
    free(lists);
    return listed ? HASHRING_OK : hr_no_memory(error);
}

static hashring_status build(const hr_settings *settings, hr_members members, hr_layout *layout,
                             hashring_error *error) {
    for (size_t i = 0; i < members.count; i++) {
        HR_TRY(check_member(settings, members.at[i], error));
        members.at[i]->points = members.at[i]->node.token_count;
    }
    HR_TRY(hr_build_points(settings, members, add_points, layout, error));
    HR_TRY(check_distinct(settings, members, &layout->table, error));
    hr_arena arena = {0};
    topology map = {.datacenters =
                        HR_ARENA_NEW(&arena, datacenter, settings->config.datacenter_count + 2),
                    .datacenter_of = HR_ARENA_NEW(&arena, uint32_t, members.count + 1),
                    .rack_of = HR_ARENA_NEW(&arena, uint16_t, members.count + 1),
                    .rack_used = HR_ARENA_NEW(&arena, bool, members.zone_limit + 1),
                    .unlisted = HR_ARENA_NEW(&arena, bool, members.count + 1)};
    hashring_status status = !arena.failed && survey(&settings->config, members, &map)
                                 ? list_replicas(members, &map, layout, error)
                                 : hr_no_memory(error);
    hr_arena_free(&arena);
    return status;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->empty_key_at_zero = true; // the server gives it the minimum token
    settings->unit = "token";
    if (settings->config.datacenter_count) {
        settings->reasons = (hr_reasons){
            .primary = "owns the first token that the key meets in a listed datacenter",
            .new_zone =
                "the next node clockwise in an unused rack of a datacenter that needs a copy",
            .same_zone = "the next node clockwise; its datacenter has more replicas than racks"};
    }
    return hr_choose_hash(settings, "murmur3", false, error);
}

static void warn(const hr_settings *settings, hr_members members, const hr_warner *warner) {
    for (size_t i = 0; i < settings->config.datacenter_count; i++) {
        hashring_datacenter listed = settings->config.datacenters[i];
        size_t nodes = 0;
        for (size_t n = 0; n < members.count && nodes < listed.replicas; n++) {
            nodes += hr_equal(members.at[n]->node.datacenter, listed.name);
        }
        if (nodes < listed.replicas) {
            hr_warn(warner, "datacenter \"%s\" is given %u replicas but has %zu nodes", listed.name,
                    listed.replicas, nodes);
        }
    }
}

const hr_scheme hr_scheme_cassandra = {
    .about = {.name = "cassandra",
              .summary = "Cassandra's Murmur3 and Random partitioners",
              .listed_ownership = true},
    .traits = HR_REPLICAS | HR_TOKENS,
    .hashes = hashes,
    .configure = configure,
    .build = build,
    .warn = warn,
    .units = units,
};
