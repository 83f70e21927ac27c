// The arc that holds a position.
#include "ring/ring.h"

uint32_t hr_unit_count(const hashring *ring) {
    const hr_placement_ops *ops = ring->placement.ops;
    return ops->numbers_cells && !ops->orders_keys ? (uint32_t)ring->placement.lists.cells
                                                   : ring->settings.unit_count;
}

hashring_arc hr_arc_between(const hashring *ring, hr_bound start, hr_bound end) {
    if (ring->placement.ops->orders_keys) {
        return (hashring_arc){.start_key = start.limit ? *start.limit : (hashring_key){"", 0},
                              .end_key = end.limit ? *end.limit : (hashring_key){0}};
    }
    return (hashring_arc){
        .start =
            hr_position_at(ring, (hr_location){.position = start.last, .cell = (size_t)start.last}),
        .end = hr_position_at(ring, (hr_location){.position = end.last, .cell = (size_t)end.last}),
        .unit_count = hr_unit_count(ring)};
}

static size_t neighbour(const hr_placement *placement, size_t cell, bool forward) {
    if (placement->ops->neighbour) {
        return placement->ops->neighbour(placement, cell, forward);
    }
    size_t last = placement->lists.cells - 1;
    return forward ? (cell == last ? 0 : cell + 1) : (cell == 0 ? last : cell - 1);
}

static bool has_same_list(const hr_placement *placement, size_t cell, const hashring_arc *arc) {
    bool is_same = hr_primary_of(placement, cell) == (arc->node_count ? hr_id_of(*arc->nodes) : 0);
    if (!is_same || arc->node_count < 2) {
        return is_same;
    }
    const uint16_t *list = placement->lists.owners ? hr_list_of(&placement->lists, cell) : NULL;
    hr_walk walk;
    if (!list) {
        hr_location location = {.position = hr_bound_of(placement, cell).last, .cell = cell};
        hr_start_walk(placement, location, &walk, NULL);
    }
    for (size_t i = 0; is_same && i < arc->node_count; i++) {
        is_same = (list ? list[i] : hr_walk_next(&walk)) == hr_id_of(arc->nodes[i]);
    }
    return is_same;
}

// The furthest cell in one direction that has the arc's list. It stops short of `barrier`.
static size_t extend(const hr_placement *placement, size_t cell, bool forward, size_t barrier,
                     const hashring_arc *arc) {
    for (size_t next; (next = neighbour(placement, cell, forward)) != barrier &&
                      has_same_list(placement, next, arc);) {
        cell = next;
    }
    return cell;
}

bool hashring_get_arc(const hashring *ring, hashring_position position, hashring_arc *arc,
                      const hashring_node *nodes[], size_t count) {
    const hr_placement *placement = &ring->placement;
    const hr_placement_ops *ops = placement->ops;
    hr_location location = hr_locate_position(ring, position);
    if (location.refused || !count || !ops->bound || !ring->roster.live) {
        return false;
    }
    hashring_arc held = {.nodes = nodes,
                         .node_count = hr_replicas_at(placement, &location, nodes, count)};
    // The position may have fallen in a gap. A step forward and one back give its point's own cell.
    size_t cell = neighbour(placement, neighbour(placement, location.cell, true), false);
    size_t last = extend(placement, cell, true, ops->orders_keys ? 0 : cell, &held);
    size_t barrier = ops->orders_keys ? placement->lists.cells - 1 : last;
    size_t before = neighbour(placement, extend(placement, cell, false, barrier, &held), false);
    hr_bound start = hr_bound_of(placement, before);
    hr_bound end = hr_bound_of(placement, last);
    if (before == last) { // the whole ring, which runs from the top wherever the search began
        start.last = end.last = ops->numbers_cells ? placement->lists.cells - 1 : HR_U128_MAX;
    }
    *arc = hr_arc_between(ring, start, end);
    arc->share = end.upto - start.upto + (before >= last);
    arc->nodes = nodes;
    arc->node_count = held.node_count;
    return true;
}
