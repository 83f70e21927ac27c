// What all kinds of placement share.
#include "placement/digest.h"

bool hr_lists_init(hr_lists *lists, size_t cells, size_t width) {
    *lists = (hr_lists){hr_table_memory(cells * width, sizeof *lists->owners), cells, width};
    if (lists->owners) {
        memset(lists->owners, 0, cells * width * sizeof *lists->owners);
    }
    return lists->owners != NULL;
}

bool hr_placement_finish(hr_placement *placement) {
    placement->primaries = (const uint8_t *)placement->lists.owners;
    placement->stride = placement->lists.width * sizeof *placement->lists.owners;
    return !placement->ops->finish || placement->ops->finish(placement);
}

bool hr_placement_copy(hr_placement *copy, const hr_placement *placement, hr_roster *roster) {
    const hr_lists *lists = &placement->lists;
    *copy = *placement;
    copy->roster = roster;
    bool copied = !placement->ops->copy || placement->ops->copy(copy, placement);
    copy->lists.owners =
        hr_duplicate(lists->owners, lists->cells * lists->width, sizeof *lists->owners, &copied);
    hr_block *blocks[] = {&copy->kinds_own, &copy->schemes_own};
    for (size_t i = 0; i < HR_COUNT(blocks); i++) {
        blocks[i]->bytes = hr_duplicate(blocks[i]->bytes, blocks[i]->size, 1, &copied);
    }
    return copied && hr_placement_finish(copy);
}

size_t hr_placement_memory(const hr_placement *placement) {
    const hr_lists *lists = &placement->lists;
    return (lists->owners ? lists->cells * lists->width * sizeof *lists->owners : 0) +
           placement->kinds_own.size + placement->schemes_own.size +
           (placement->ops->memory ? placement->ops->memory(placement) : 0);
}

void hr_placement_free(hr_placement *placement) {
    if (placement->ops && placement->ops->release) {
        placement->ops->release(placement);
    }
    hr_free(placement->lists.owners);
    hr_free(placement->kinds_own.bytes);
    hr_free(placement->schemes_own.bytes);
}

static void walk_lists(const hr_placement *placement, hr_circle circle, bool zoned, hr_walk *walk) {
    walk->circles[0] = circle;
    walk->circle_count = 1;
    hr_walk_start(walk, placement->roster, zoned, NULL);
}

void hr_start_walk(const hr_placement *placement, hr_location location, hr_walk *walk,
                   hr_queues *queues) {
    const hr_lists *lists = &placement->lists;
    if (placement->ops->start_walk) {
        placement->ops->start_walk(placement, location, walk, queues);
        return;
    }
    hr_circle all = {.owners = lists->owners,
                     .length = lists->cells * lists->width,
                     .start = location.cell * lists->width};
    walk_lists(placement, all, false, walk);
}

void hr_start_walk_of_list(const hr_placement *placement, size_t cell, hr_walk *walk) {
    hr_circle own = {.owners = hr_list_of(&placement->lists, cell),
                     .length = placement->lists.width};
    walk_lists(placement, own, hr_roster_is_zoned(placement->roster), walk);
}

size_t hr_list_by_walking(const hr_placement *placement, const hr_location *location,
                          const hashring_node *nodes[], size_t count) {
    const hr_lists *lists = &placement->lists;
    hr_walk walk;
    if (lists->owners) { // a pinned key's other copies come from its cell's own list
        hr_start_walk_of_list(placement, location->cell, &walk);
        count = HR_MIN(count, lists->width);
    } else {
        hr_start_walk(placement, *location, &walk, NULL);
    }
    size_t found = 0;
    if (location->pinned && count) {
        hr_walk_take(&walk, location->pinned);
        nodes[found++] = hr_node_of(placement, location->pinned);
    }
    for (uint16_t owner; found < count && (owner = hr_walk_next(&walk)) != 0;) {
        nodes[found++] = hr_node_of(placement, owner);
    }
    return found;
}

uint64_t hr_digest_cells(const hr_placement *placement, uint64_t kind) {
    uint64_t sum = 0;
    for (size_t cell = 0; cell < placement->lists.cells; cell++) {
        sum += hr_mix_owners(cell, placement, cell);
    }
    return hr_mix(sum, kind);
}
