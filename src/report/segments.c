// Which nodes make up each segment of the circle.
#include "report/segments.h"

#include "ring/ring.h"

enum { FEW_CHANGED = 16 }; // that keep a segment each, among many nodes

typedef struct {
    const char *label, *colour;
} group;

static const group unassigned = {"unassigned", "#ddd"};
static const group weightless = {"no weight", "#6b7280"};
static const group unchanged = {"unchanged", "#94a3b8"};
static const group changes[] = {
    {"added", "#16a34a"}, {"removed", "#dc2626"}, {"changed", "#d97706"}};

static const group *group_by_load(double load) {
    static const group bands[] = {{"load over 1.1", "#b91c1c"},
                                  {"1.03 to 1.1", "#f0a08c"},
                                  {"0.97 to 1.03", "#cbd5e1"},
                                  {"0.9 to 0.97", "#93b4e0"},
                                  {"load under 0.9", "#1d4ed8"}};
    return &bands[(load <= 1.1) + (load <= 1.03) + (load < 0.97) + (load < 0.9)];
}

static const group *group_by_change(const hr_share_row *row) {
    for (size_t i = 0; i < HR_COUNT(changes); i++) {
        if (hr_equal(row->change, changes[i].label)) {
            return &changes[i];
        }
    }
    return NULL;
}

static size_t segment_of_group(hr_segments *segments, const group *wanted) {
    size_t at = 0;
    while (at < segments->count && segments->at[at].label != wanted->label) {
        at++;
    }
    segments->count = HR_MAX(segments->count, at + 1);
    segments->at[at].label = wanted->label;
    segments->at[at].colour = wanted->colour;
    return at;
}

static size_t count_changed(const hr_page *page) {
    size_t count = 0;
    for (size_t i = 0; i < page->node_count; i++) {
        count += group_by_change(&page->nodes[i]) != NULL;
    }
    return count;
}

// Fills in each node's segment by owner number, for the old ring and the new.
static void assign_nodes(const hr_page *page, hr_segments *segments, uint8_t *old, uint8_t *new) {
    bool are_few = page->node_count <= HR_FEW_NODES;
    bool changes_are_few = count_changed(page) <= FEW_CHANGED;
    bool by_load = !are_few && !page->zone_count && !page->plan;
    for (int percent = 120; by_load && percent >= 85; percent -= 5) { // puts them in order
        segment_of_group(segments, group_by_load(percent / 100.0));
    }
    const hr_share_row *zone = page->zones;
    for (size_t i = 0, zone_end = 0, of_zone = SIZE_MAX; i < page->node_count; i++) {
        const hr_share_row *row = &page->nodes[i];
        const group *change = group_by_change(row);
        if (page->zone_count && i == zone_end) {
            zone_end += zone++->count;
            of_zone = SIZE_MAX;
        }
        size_t at;
        if (are_few || (change && changes_are_few)) {
            at = segments->count++;
        } else if (by_load && row->fair == 0) {
            at = segment_of_group(segments, &weightless);
        } else if (change || !page->zone_count) {
            at = segment_of_group(segments, change    ? change
                                            : by_load ? group_by_load(hr_load_of_row(row))
                                                      : &unchanged);
        } else {
            at = of_zone = of_zone == SIZE_MAX ? segments->count++ : of_zone;
        }
        hr_add_to_row(&segments->at[at].sum, row);
        segments->at[at].sum.change = row->change;
        old[hr_id_of(row->old_node)] = (uint8_t)at;
        new[row->node == row->old_node ? 0 : hr_id_of(row->node)] = (uint8_t)at;
    }
}

bool hr_make_segments(const hr_page *page, hr_segments *segments) {
    uint8_t *old = HR_NEW(uint8_t, 2 * (size_t)HR_ID_LIMIT);
    if (!old) {
        return false;
    }
    uint8_t *new = old + HR_ID_LIMIT;
    assign_nodes(page, segments, old, new);
    for (size_t i = 0; page->plan && i < page->plan->transfer_count; i++) {
        const hashring_transfer *each = &page->plan->transfers[i];
        size_t sender =
            each->from ? old[hr_id_of(each->from)] : segment_of_group(segments, &unassigned);
        size_t receiver = new[hr_id_of(each->to)];
        segments->transfers[sender][receiver] += each->share;
        segments->at[sender].sent += each->share;
        segments->at[receiver].received += each->share;
    }
    free(old);
    return true;
}
