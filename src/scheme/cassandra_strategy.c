#include "scheme/cassandra_strategy.h"

#include "base/map.h"
#include "base/text.h"
#include "scheme/points.h"
#include "table/walk.h"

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
    hr_arena arena;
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

// False when memory runs out. Free the arena either way.
static bool survey(const hashring_config *config, hr_members members, topology *map) {
    *map = (topology){0};
    map->datacenters = HR_ARENA_NEW(&map->arena, datacenter, config->datacenter_count + 2);
    map->datacenter_of = HR_ARENA_NEW(&map->arena, uint32_t, members.count + 1);
    map->rack_of = HR_ARENA_NEW(&map->arena, uint16_t, members.count + 1);
    map->rack_used = HR_ARENA_NEW(&map->arena, bool, members.zone_limit + 1);
    map->unlisted = HR_ARENA_NEW(&map->arena, bool, members.count + 1);
    if (map->arena.failed) {
        return false;
    }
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

hashring_status hr_cassandra_list_replicas(const hr_settings *settings, hr_members members,
                                           hr_layout *layout, hashring_error *error) {
    topology map;
    hashring_status status = survey(&settings->config, members, &map)
                                 ? list_replicas(members, &map, layout, error)
                                 : hr_no_memory(error);
    hr_arena_free(&map.arena);
    return status;
}

// Each datacenter is due its own copies, shared evenly among its nodes.
bool hr_cassandra_weigh(const hr_settings *settings, hr_members members, double *dues) {
    topology map;
    bool surveyed = survey(&settings->config, members, &map);
    for (size_t id = 1; surveyed && id <= members.count; id++) {
        const datacenter *own = &map.datacenters[map.datacenter_of[id]];
        dues[id] = (double)own->needed / (double)own->nodes;
    }
    hr_arena_free(&map.arena);
    return surveyed;
}

void hr_cassandra_warn(const hr_settings *settings, hr_members members, const hr_warner *warner) {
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
