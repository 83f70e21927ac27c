#include "scheme/cassandra_strategy.h"

#include "base/map.h"
#include "base/text.h"
#include "placement/points/sweep.h"
#include "scheme/points.h"

typedef struct {
    size_t nodes, racks;
    size_t needed;    // copies
    size_t allowance; // of them, how many may repeat a rack
    size_t chosen, repeats;
    size_t next, next_in_unused_rack; // places among the candidates, plus one
} datacenter;

// SimpleStrategy is the case of one datacenter with one rack.
typedef struct {
    datacenter *datacenters; // from 1; 0 stands for all that are not listed
    uint32_t *datacenter_of; // by owner
    uint16_t *rack_of;       // by owner
    bool *rack_used;
    bool *unlisted; // by owner
    struct rack {
        size_t chosen, next;
    } * racks; // for finding successors
    size_t width;
    hr_arena arena;
} topology;

static void choose(const topology *map, const uint16_t *candidates, size_t count, uint16_t *list) {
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
    memset(list + length, 0, (map->width - length) * sizeof *list);
}

static size_t write_replicas(void *context, uint16_t *candidates, size_t count, uint16_t *list) {
    const topology *map = context;
    size_t length = 0;
    choose(map, candidates, count, list);
    for (; length < map->width && list[length]; length++) {
        candidates[length] = list[length];
    }
    return length;
}

// Keeps the chosen candidates, and the nearest other one of each rack that has a copy and of the
// racks that have none.
static size_t keep_possible_successors(const topology *map, uint16_t *candidates, size_t count,
                                       const uint16_t *list) {
    size_t kept = 0;
    for (size_t i = 0, rank = 0; i < count; i++) {
        uint16_t owner = candidates[i];
        datacenter *own = &map->datacenters[map->datacenter_of[owner]];
        struct rack *rack = &map->racks[map->rack_of[owner]];
        size_t *nearest = rack->chosen ? &rack->next : &own->next_in_unused_rack;
        if (rank < map->width && owner == list[rank]) {
            rank++;
            rack->chosen++;
            candidates[kept++] = owner;
        } else if (!*nearest) {
            candidates[kept++] = owner;
            *nearest = kept;
            own->next = own->next ? own->next : kept;
        }
    }
    return kept;
}

// A rack's only copy passes to the nearest node that keeps as many racks in use. Any other passes
// to the nearest node of its datacenter.
static size_t write_successors(void *context, uint16_t *candidates, size_t count, uint16_t *list) {
    const topology *map = context;
    choose(map, candidates, count, list);
    count = keep_possible_successors(map, candidates, count, list);
    for (size_t i = 0; i < map->width; i++) {
        const datacenter *own = &map->datacenters[map->datacenter_of[list[i]]];
        const struct rack *rack = &map->racks[map->rack_of[list[i]]];
        size_t successor = HR_MIN(rack->next - 1, own->next_in_unused_rack - 1);
        successor = rack->chosen == 1 && successor != SIZE_MAX ? successor : own->next - 1;
        list[map->width + i] = successor == SIZE_MAX ? 0 : candidates[successor];
    }
    for (size_t i = 0; i < count; i++) {
        datacenter *own = &map->datacenters[map->datacenter_of[candidates[i]]];
        own->next = own->next_in_unused_rack = 0;
        map->racks[map->rack_of[candidates[i]]] = (struct rack){0};
    }
    return count;
}

// False when memory runs out. Free the arena either way.
static bool survey(const hashring_config *config, hr_members members, topology *map) {
    *map = (topology){0};
    map->datacenters = HR_ARENA_NEW(&map->arena, datacenter, config->datacenter_count + 2);
    map->datacenter_of = HR_ARENA_NEW(&map->arena, uint32_t, members.count + 1);
    map->rack_of = HR_ARENA_NEW(&map->arena, uint16_t, members.count + 1);
    map->rack_used = HR_ARENA_NEW(&map->arena, bool, members.zone_limit + 1);
    map->racks = HR_ARENA_NEW(&map->arena, struct rack, members.zone_limit + 1);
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

static hashring_status list_replicas(const hr_build *build, topology *map, hashring_error *error) {
    const hr_table *table = &build->placement->points.table;
    hr_lists *by_cell = &build->placement->lists;
    HR_TRY(hr_exclude_members(build, map->unlisted, error));
    if (map->width == 0) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_sweep(table, map->width, error));
    uint16_t *lists = hr_sweep(table, build->members.count + 1, map->width, write_replicas, map);
    bool listed = lists && hr_lists_init(by_cell, table->length, map->width);
    for (size_t cell = 0, point = 0; listed && cell < table->length; cell++) {
        memcpy(hr_list_of(by_cell, cell), lists + point * map->width, map->width * sizeof *lists);
        point += !hr_table_is_gap(table, cell);
    }
    hr_free(lists);
    return listed ? HASHRING_OK : hr_no_memory(error);
}

hashring_status hr_cassandra_list_replicas(const hr_build *build, hashring_error *error) {
    topology map;
    hashring_status status = survey(&build->settings->config, build->members, &map)
                                 ? list_replicas(build, &map, error)
                                 : hr_no_memory(error);
    hr_arena_free(&map.arena);
    return status;
}

uint16_t *hr_cassandra_list_successors(const hr_settings *settings, const hr_placement *placement) {
    hr_members members = placement->roster->members;
    topology map;
    uint16_t *lists = survey(&settings->config, members, &map)
                          ? hr_sweep(&placement->points.table, members.count + 1, 2 * map.width,
                                     write_successors, &map)
                          : NULL;
    hr_arena_free(&map.arena);
    return lists;
}

// Each datacenter's fair part is its own copies, shared evenly among its nodes.
bool hr_cassandra_weigh(const hr_settings *settings, hr_members members, double *parts) {
    topology map;
    bool surveyed = survey(&settings->config, members, &map);
    for (size_t id = 1; surveyed && id <= members.count; id++) {
        const datacenter *own = &map.datacenters[map.datacenter_of[id]];
        parts[id] = (double)own->needed / (double)own->nodes;
    }
    hr_arena_free(&map.arena);
    return surveyed;
}
