#include "placement/points/rare.h"

#include "placement/zone_rule.h"

enum {
    RARITY = 8,         // zones with over 1/8 of the points nearly always show in the next 32 cells
    USUAL_COPIES = 3,   // which callers may ask for, whatever `replicas` says
    CHEAP_MEMBERS = 256 // a pass over this many costs little beside any edit
};

// Leaves out the largest zones one by one, for as long as a list could need another.
static void choose_levels(const hr_placement *placement, hr_rare *rare) {
    const hr_roster *roster = placement->roster;
    size_t limit = placement->points.table.zones ? roster->members.zone_limit : roster->id_limit;
    size_t most = HR_MIN(HR_MAX(placement->points.replicas, USUAL_COPIES), HR_NEARBY_MOST) - 1;
    uint64_t few[CHEAP_MEMBERS] = {0}; // small blocks of ever new sizes would pile up in malloc
    uint64_t *points = limit <= HR_COUNT(few) ? few : HR_NEW(uint64_t, limit);
    uint64_t all = placement->points.table.count;
    for (size_t i = 0; points && i < roster->members.count; i++) {
        const hr_member *member = roster->members.at[i];
        points[hr_zone_or_owner(placement, member->id)] += member->points;
    }
    for (uint64_t without = 0, rest = all; points && without < most && rest;) {
        size_t largest = 0;
        for (size_t zone = 1; zone < limit; zone++) {
            largest = points[zone] > points[largest] ? zone : largest;
        }
        rare->largest[without++] = (uint16_t)largest;
        rest -= points[largest];
        points[largest] = 0;
        if (rest && rest * RARITY < all) {
            rare->levels[rare->level_count++].without = (size_t)without;
            all = rest;
        }
    }
    if (points != few) {
        hr_free(points);
    }
}

static void find_usual_ranks(const hr_placement *placement, hr_rare *rare) {
    const hr_roster *roster = placement->roster;
    bool zoned = placement->points.table.zones;
    size_t without = rare->levels[0].without;
    uint32_t large_sizes[HR_NEARBY_MOST];
    rare->nodes = roster->live;
    for (size_t i = 0; i < without; i++) {
        uint16_t zone = rare->largest[i];
        large_sizes[i] = zoned ? roster->zone_sizes[zone] : hr_is_live(roster->by_id[zone]);
        rare->nodes -= large_sizes[i];
    }
    rare->zones = roster->occupied_zones - hr_round_size(large_sizes, without, 0);
    for (size_t round = 0, length = 0; round < (zoned ? HR_NEARBY_MOST : 1); round++) {
        size_t all = zoned ? hr_round_size(roster->zone_sizes, roster->members.zone_limit, round)
                           : roster->live;
        size_t large = hr_round_size(large_sizes, without, round);
        for (size_t place = 0; place < all && length < HR_NEARBY_MOST; place++, length++) {
            rare->ranks[length + 1] = (uint8_t)(rare->ranks[length] | (place >= large) << length);
            rare->counts[length + 1] = (uint8_t)(rare->counts[length] + (place >= large));
        }
    }
}

// Edits keep the earlier table up to date, so it is taken over if it leaves out the same zones.
static bool make_table(const hr_placement *placement, hr_rare *rare, size_t level) {
    hr_rare *earlier = placement->points.rare;
    hr_table *table = &rare->levels[level].table;
    bool is_same = earlier && earlier->levels[level].without == rare->levels[level].without;
    for (size_t i = 0; is_same && i < rare->levels[level].without; i++) {
        is_same = hr_leaves_out(earlier, level, rare->largest[i]);
    }
    if (is_same) {
        *table = earlier->levels[level].table;
        earlier->levels[level].table = (hr_table){0};
        return true;
    }
    const hr_roster *roster = placement->roster;
    const hr_table *whole = &placement->points.table;
    bool *excluded = HR_NEW(bool, roster->id_limit);
    for (size_t id = 1; excluded && id < roster->id_limit; id++) {
        excluded[id] = hr_leaves_out(rare, level, hr_zone_or_owner(placement, (uint16_t)id));
    }
    hr_owner_rules rules = {.members = roster->by_id, .zone_of = hr_zones_in(whole, roster)};
    bool made = excluded && hr_table_exclude(table, whole, excluded, &rules);
    hr_free(excluded);
    return made;
}

static void free_rare(hr_rare *rare) {
    for (size_t i = 0; rare && i < rare->level_count; i++) {
        hr_table_free(&rare->levels[i].table);
    }
    hr_free(rare);
}

void hr_find_rare_zones(hr_placement *placement, size_t points_changed) {
    const hr_roster *roster = placement->roster;
    placement->points.changed += points_changed;
    // Looking takes a pass over the members. So a large ring with no rare zone waits until its
    // number of zones changes, or until enough points have changed to pay for the pass.
    size_t zones = HR_MIN(roster->occupied_zones, CHEAP_MEMBERS);
    bool is_time = placement->points.rare || zones != placement->points.zones_at_last_look ||
                   roster->members.count <= CHEAP_MEMBERS + placement->points.changed;
    if (!placement->points.replicas || placement->lists.owners || !is_time) {
        return;
    }
    hr_rare found = {0};
    choose_levels(placement, &found);
    hr_rare *rare = found.level_count ? hr_duplicate(&found, 1, sizeof found, &(bool){true}) : NULL;
    bool made = rare;
    for (size_t i = 0; made && i < rare->level_count; i++) {
        made = make_table(placement, rare, i);
    }
    hr_forget_rare_zones(placement);
    if (made) {
        find_usual_ranks(placement, rare);
        placement->points.rare = rare;
    } else {
        free_rare(rare);
    }
    placement->points.changed = 0;
    placement->points.zones_at_last_look = zones;
}

void hr_forget_rare_zones(hr_placement *placement) {
    free_rare(placement->points.rare);
    placement->points.rare = NULL;
    placement->points.zones_at_last_look = SIZE_MAX;
}

size_t hr_rare_memory(const hr_rare *rare) {
    size_t bytes = rare ? sizeof *rare : 0;
    for (size_t i = 0; rare && i < rare->level_count; i++) {
        bytes += hr_table_memory_used(&rare->levels[i].table);
    }
    return bytes;
}
