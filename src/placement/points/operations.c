// The points kind: its operations, and editing it in place.
#include "placement/digest.h"
#include "placement/points/rare.h"

static void note_changes(hr_placement *placement, size_t points_changed) {
    const hr_table *table = &placement->points.table;
    placement->primaries = (const uint8_t *)table->entries + HR_OWNER_HALF * sizeof(uint16_t);
    placement->stride = sizeof *table->entries;
    placement->lists.cells = table->length;
    placement->lists.width = HR_MAX(placement->lists.width, 1);
    placement->token_count = table->count;
    placement->collisions = table->collisions;
    const hr_roster *roster = placement->roster;
    bool zones_fit =
        !table->zones || roster->members.zone_limit <= UINT8_MAX + 1; // the table's byte
    placement->points.longest = placement->points.replicas ? roster->live : roster->live > 0;
    placement->points.longest_nearby = zones_fit ? HR_NEARBY_MOST : 0;
    placement->points.zones = roster->occupied_zones;
    hr_find_rare_zones(placement, points_changed);
}

static bool finish(hr_placement *placement) {
    note_changes(placement, placement->points.table.count);
    return true;
}

__attribute__((flatten)) static uint64_t digest(const hr_placement *placement) {
    const hr_table *table = &placement->points.table;
    uint64_t sum = 0;
    for (size_t first = 0; first < table->end; first += HR_CHUNK) {
        uint32_t cells[HR_CHUNK];
        hr_point at[HR_CHUNK];
        uint64_t low[HR_CHUNK];
        hr_points points = {at, table->low ? low : NULL, 0};
        hr_table_read(table, placement->members, cells, hr_table_list_points(table, first, cells),
                      &points);
        for (size_t i = 0; i < points.count; i++) {
            hr_u128 token = hr_points_token(&points, i);
            if (!hr_table_is_hidden(table, cells[i])) {
                sum += hr_mix_owners(hr_mix(hr_high(token), (uint64_t)token), placement, cells[i]);
            }
        }
    }
    return sum;
}

static hr_circle circle_of(const hr_table *table, size_t cell) {
    return (hr_circle){.table = table, .length = table->end, .start = cell < table->end ? cell : 0};
}

static void start_walk(const hr_placement *placement, hr_location location, hr_walk *walk,
                       hr_queues *queues) {
    const hr_rare *rare = placement->points.rare;
    walk->circles[0] = circle_of(&placement->points.table, location.cell);
    walk->circle_count = 1;
    for (size_t i = 0; rare && i < rare->level_count; i++) {
        const hr_table *table = &rare->levels[i].table;
        hr_circle *circle = &walk->circles[walk->circle_count++];
        *circle = circle_of(table, hr_table_find(table, placement->members, location.position));
        circle->without = rare->largest;
        circle->without_count = rare->levels[i].without;
    }
    hr_walk_start(walk, placement->roster, placement->points.table.zones, queues);
}

static bool copy(hr_placement *made, const hr_placement *placement) {
    made->points.rare = NULL;
    made->points.zones_at_last_look = SIZE_MAX;
    return hr_table_copy(&made->points.table, &placement->points.table);
}

static size_t memory(const hr_placement *placement) {
    return hr_table_memory_used(&placement->points.table) + hr_rare_memory(placement->points.rare);
}

static void release(hr_placement *placement) {
    hr_table_free(&placement->points.table);
    hr_forget_rare_zones(placement);
}

const hr_placement_ops hr_point_ops = {
    .find = hr_find_point,
    .find_many = hr_find_points,
    .finish = finish,
    .digest = digest,
    .bound = hr_bound_of_point,
    .speed_up = hr_speed_up_points,
    .list = hr_list_points,
    .start_walk = start_walk,
    .neighbour = hr_neighbouring_point,
    .prepare_pieces = hr_prepare_point_pieces,
    .next_piece = hr_next_point_piece,
    .copy = copy,
    .memory = memory,
    .release = release,
};

typedef struct {
    hr_placement *placement;
    hr_member_order *precedence;
    uint16_t owner;
} editor;

static bool precedes(void *context, uint16_t owner, uint16_t other) {
    const editor *edit = context;
    hr_member *const *by_id = edit->placement->roster->by_id;
    return edit->precedence(&by_id[owner], &by_id[other]) < 0;
}

static void on_hidden(void *context, uint16_t owner, int change) {
    const editor *edit = context;
    hr_placement *placement = edit->placement;
    hr_member *member = placement->roster->by_id[owner];
    hr_roster_set_points(placement->roster, member, member->points,
                         member->hidden + (uint32_t)change);
    if (placement->points.rare &&
        (hr_is_rare(placement, 0, owner) || hr_is_rare(placement, 0, edit->owner))) {
        hr_forget_rare_zones(placement); // their tables cannot tell which points others hide
    }
}

// `count` is how many points the owner will have.
static bool edit_table(hr_table *table, const hr_points *points, bool adds, uint64_t count,
                       const hr_owner_rules *rules) {
    if (!adds) {
        hr_table_remove(table, points, rules);
        return true;
    }
    return (count <= HR_MOST_INDEXED || hr_table_keep_whole_tokens(table, rules)) &&
           hr_table_add(table, points, rules);
}

bool hr_edit_points(hr_placement *placement, hr_member *member, const hr_points *points, bool adds,
                    hr_member_order *precedence) {
    editor edit = {placement, precedence, member->id};
    uint64_t count = adds ? member->points + points->count : member->points - points->count;
    hr_owner_rules rules = {placement->members,
                            member->node.zone ? placement->roster->zone_of : NULL, precedes,
                            on_hidden, &edit};
    bool done = edit_table(&placement->points.table, points, adds, count, &rules);
    for (size_t i = 0; done && placement->points.rare && i < placement->points.rare->level_count;
         i++) {
        if (hr_is_rare(placement, i, member->id) &&
            !edit_table(&placement->points.rare->levels[i].table, points, adds, count, &rules)) {
            hr_forget_rare_zones(placement);
        }
    }
    if (done) {
        hr_roster_set_points(placement->roster, member, count, member->hidden);
    }
    note_changes(placement, points->count); // even a failure may have moved the table
    return done;
}
