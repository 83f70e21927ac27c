// The iterator over a ring's arcs, or over those that move: pieces, merged with like neighbours.
#include "analysis/matching.h"
#include "analysis/pieces.h"

// Consecutive pieces with the same nodes and targets.
typedef struct {
    hr_bound start, end; // `start` is the end of the run before
    double share;
    size_t count;
    uint16_t *nodes, *targets;
} run;

struct hashring_arcs {
    hr_overlay overlay;
    hr_matching matching; // for moves; its arena holds everything here
    run current, ahead;   // `ahead` is the one piece that has been read beyond the current run
    run last;             // where the first run begins, and what it takes over if it wraps
    bool has_ahead, at_first, wraps;
    const hashring *unit_ring;
    hashring_arc arc;
    const hashring_node **nodes, **targets;
};

static void read_piece(hashring_arcs *arcs) {
    hr_overlay *overlay = &arcs->overlay;
    run *piece = &arcs->ahead;
    piece->start = overlay->bound;
    arcs->has_ahead = hr_overlay_next(overlay);
    if (!arcs->has_ahead) {
        return;
    }
    piece->end = overlay->bound;
    piece->share = overlay->share;
    hr_list owners = {overlay->before.owners, overlay->before.width};
    if (overlay->after.ring) {
        piece->count = hr_match_moves(&arcs->matching, owners,
                                      (hr_list){overlay->after.owners, overlay->after.width});
        memcpy(piece->targets, arcs->matching.receivers, piece->count * sizeof *piece->targets);
        owners.owners = arcs->matching.senders;
    } else {
        piece->count = owners.owners[0] ? owners.width : 0;
    }
    memcpy(piece->nodes, owners.owners, piece->count * sizeof *piece->nodes);
}

static bool are_alike(const run *a, const run *b) {
    return a->count == b->count && memcmp(a->nodes, b->nodes, a->count * sizeof *a->nodes) == 0 &&
           memcmp(a->targets, b->targets, a->count * sizeof *a->targets) == 0;
}

static void swap_runs(run *a, run *b) {
    run swapped = *a;
    *a = *b;
    *b = swapped;
}

static bool read_run(hashring_arcs *arcs) {
    if (!arcs->has_ahead) {
        return false;
    }
    swap_runs(&arcs->current, &arcs->ahead);
    for (read_piece(arcs); arcs->has_ahead && are_alike(&arcs->current, &arcs->ahead);
         read_piece(arcs)) {
        arcs->current.end = arcs->ahead.end;
        arcs->current.share += arcs->ahead.share;
    }
    return true;
}

static void restart(hashring_arcs *arcs) {
    hr_overlay_rewind(&arcs->overlay);
    read_piece(arcs);
    arcs->at_first = true;
}

// The first arc may begin in the last run, which takes a pass to find.
static void find_last_run(hashring_arcs *arcs) {
    size_t count = 0;
    for (restart(arcs); read_run(arcs);) {
        count++;
    }
    swap_runs(&arcs->last, &arcs->current);
    restart(arcs);
    arcs->wraps = count > 1 && arcs->unit_ring->layout.kind != HR_RANGES &&
                  are_alike(&arcs->last, &arcs->ahead);
}

static hashring_status prepare(hashring_arcs *arcs, const hashring *before, const hashring *after,
                               hashring_error *error) {
    HR_TRY(hr_overlay_init(&arcs->overlay, before, after, error));
    if (after && !hr_matching_init(&arcs->matching, before, after)) {
        return hr_no_memory(error);
    }
    hr_arena *arena = &arcs->matching.arena;
    size_t width = HR_MAX(arcs->overlay.before.width, arcs->overlay.after.width);
    run *runs[] = {&arcs->current, &arcs->ahead, &arcs->last};
    for (size_t i = 0; i < HR_COUNT(runs); i++) {
        runs[i]->nodes = HR_ARENA_NEW(arena, uint16_t, width);
        runs[i]->targets = HR_ARENA_NEW(arena, uint16_t, width);
    }
    arcs->nodes = HR_ARENA_NEW(arena, const hashring_node *, width);
    arcs->targets = after ? HR_ARENA_NEW(arena, const hashring_node *, width) : NULL;
    if (arena->failed) {
        return hr_no_memory(error);
    }
    // Of two riak rings, the finer can name the bounds of both.
    arcs->unit_ring =
        after && after->settings.partitions > before->settings.partitions ? after : before;
    find_last_run(arcs);
    return HASHRING_OK;
}

static hashring_arcs *new_arcs(const hashring *before, const hashring *after,
                               hashring_error *error) {
    hashring_arcs *arcs = calloc(1, sizeof *arcs);
    if ((arcs ? prepare(arcs, before, after, error) : hr_no_memory(error)) != HASHRING_OK) {
        hashring_arcs_free(arcs);
        return NULL;
    }
    return arcs;
}

hashring_arcs *hashring_arcs_new(const hashring *ring, hashring_error *error) {
    return new_arcs(ring, NULL, error);
}

hashring_arcs *hashring_moves_new(const hashring *before, const hashring *after,
                                  hashring_error *error) {
    const char *obstacle = hr_why_incomparable(before, after);
    if (obstacle) {
        (void)hr_fail(error, HASHRING_UNSUPPORTED, "%s, so what moves cannot be listed as ranges",
                      obstacle);
        return NULL;
    }
    return new_arcs(before, after, error);
}

static hashring_position in_units(const hashring *ring, hr_bound bound) {
    return ring->layout.kind == HR_RESIDUES ? hr_unsigned_units(bound.last)
                                            : hr_units(&ring->settings, bound.last);
}

static const hashring_arc *present(hashring_arcs *arcs, bool is_first) {
    const run *current = &arcs->current;
    hashring_arc *arc = &arcs->arc;
    *arc =
        (hashring_arc){.share = current->share + (is_first && arcs->wraps ? arcs->last.share : 0),
                       .nodes = arcs->nodes,
                       .targets = arcs->targets,
                       .count = current->count};
    if (arcs->unit_ring->layout.kind == HR_RANGES) {
        arc->start_key = current->start.limit ? *current->start.limit : (hashring_key){"", 0};
        arc->end_key = current->end.limit ? *current->end.limit : (hashring_key){0};
    } else {
        arc->start = in_units(arcs->unit_ring, !is_first     ? current->start
                                               : arcs->wraps ? arcs->last.start
                                                             : arcs->last.end);
        arc->end = in_units(arcs->unit_ring, current->end);
    }
    for (size_t i = 0; i < current->count; i++) {
        arcs->nodes[i] = hr_node_of(arcs->overlay.before.ring, current->nodes[i]);
        if (arcs->targets) {
            arcs->targets[i] = hr_node_of(arcs->overlay.after.ring, current->targets[i]);
        }
    }
    return arc;
}

const hashring_arc *hashring_arcs_next(hashring_arcs *arcs) {
    while (read_run(arcs)) {
        bool is_first = arcs->at_first;
        arcs->at_first = false;
        bool taken_over = arcs->wraps && !arcs->has_ahead;
        if (!taken_over && (arcs->current.count || !arcs->targets)) {
            return present(arcs, is_first);
        }
    }
    return NULL;
}

void hashring_arcs_free(hashring_arcs *arcs) {
    if (arcs) {
        hr_overlay_free(&arcs->overlay);
        hr_matching_free(&arcs->matching);
        free(arcs);
    }
}
