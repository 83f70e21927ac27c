// The iterator over a ring's arcs, or over those that move. Each piece begins one run for its list
// of owners, or one for each of its moves, and a run goes on while the next pieces have its like.
#include "analysis/arcs.h"

#include "analysis/matching.h"
#include "analysis/overlay.h"

typedef struct {
    hr_bound start, end; // `start` is the end of the piece before
    double share;
    const uint16_t *rest; // of the list of owners, after `primary`
    uint16_t primary, from, to;
    bool from_top; // it began with the first piece
    bool matched;  // a later run continues it
} run;

typedef struct {
    run *at;
    size_t count;
} runs;

struct hashring_arcs {
    hr_overlay overlay;
    hr_matching matching; // for moves; its arena holds everything here
    const hashring *before, *unit_ring;
    size_t listed;            // of each list, how many owners the arcs give
    runs open, fresh, closed; // of the last piece; of the next; ended, and yet to be returned
    size_t next_closed;
    runs tails; // those still open after the last piece, which the first may continue
    hr_bound top;
    bool at_top, finished;
    hashring_arc arc;
    const hashring_node **nodes;
};

static void begin_runs(hashring_arcs *arcs, hr_bound start) {
    const hr_overlay *overlay = &arcs->overlay;
    const uint16_t *owners = overlay->before.owners;
    run *fresh = arcs->fresh.at;
    *fresh = (run){start,
                   overlay->bound,
                   overlay->share,
                   owners + 1,
                   arcs->listed ? owners[0] : 0,
                   .from_top = arcs->at_top};
    arcs->fresh.count =
        !overlay->after.placement
            ? 1
            : hr_match_moves(&arcs->matching, (hr_list){owners, overlay->before.width},
                             (hr_list){overlay->after.owners, overlay->after.width});
    for (size_t i = 0; overlay->after.placement && i < arcs->fresh.count; i++) {
        fresh[i] = *fresh;
        fresh[i].from = arcs->matching.senders[i];
        fresh[i].to = arcs->matching.receivers[i];
    }
}

// Marks and returns an unmatched run that is like this one, or NULL.
static run *match(const hashring_arcs *arcs, runs among, const run *next) {
    for (run *each = among.at; each < among.at + among.count; each++) {
        if (!each->matched && each->primary == next->primary && each->from == next->from &&
            each->to == next->to &&
            (arcs->listed < 2 ||
             memcmp(each->rest, next->rest, (arcs->listed - 1) * sizeof *next->rest) == 0)) {
            each->matched = true;
            return each;
        }
    }
    return NULL;
}

// Takes one more piece, and lists in `closed` the runs that ended before it.
static void advance(hashring_arcs *arcs) {
    hr_bound start = arcs->at_top ? arcs->top : arcs->overlay.bound;
    arcs->finished = !hr_overlay_next(&arcs->overlay);
    arcs->fresh.count = arcs->closed.count = arcs->next_closed = 0;
    if (!arcs->finished) {
        begin_runs(arcs, start);
    }
    for (run *next = arcs->fresh.at; next < arcs->fresh.at + arcs->fresh.count; next++) {
        const run *earlier = match(arcs, arcs->at_top ? arcs->tails : arcs->open, next);
        if (earlier) {
            next->start = earlier->start;
            next->share += earlier->share;
            next->from_top = arcs->at_top || earlier->from_top;
        }
    }
    for (size_t i = 0; i < arcs->open.count; i++) {
        const run *ending = &arcs->open.at[i];
        bool wrapped = arcs->finished && i < arcs->tails.count && arcs->tails.at[i].matched &&
                       !ending->from_top;
        if (!ending->matched && !wrapped) {
            arcs->closed.at[arcs->closed.count++] = *ending;
        }
    }
    runs spare = arcs->open;
    arcs->open = arcs->fresh;
    arcs->fresh = spare;
    arcs->at_top = false;
}

// An arc that wraps begins near the end of the pieces, so a first pass finds what is open there.
static void find_tails(hashring_arcs *arcs) {
    while (!arcs->finished) {
        advance(arcs);
    }
    for (size_t i = 0; i < arcs->closed.count; i++) {
        arcs->tails.at[i] = arcs->closed.at[i];
        arcs->tails.at[i].matched =
            arcs->closed.at[i].from_top; // the whole ring cannot continue itself
    }
    arcs->tails.count = arcs->closed.count;
    arcs->top = arcs->overlay.bound;
    hr_overlay_rewind(&arcs->overlay);
    arcs->closed.count = 0;
    arcs->at_top = true;
    arcs->finished = false;
}

static hashring_status prepare(hashring_arcs *arcs, const hashring *before, const hashring *after,
                               bool lists_holders, hashring_error *error) {
    const char *obstacle = after                          ? hr_why_incomparable(before, after)
                           : before->placement.ops->bound ? NULL
                                                          : before->placement.ops->why_incomparable;
    if (obstacle) {
        return hr_fail(error, HASHRING_UNSUPPORTED,
                       after ? "%s, so what moves cannot be listed as ranges" : "%s", obstacle);
    }
    HR_TRY(hr_overlay_init(&arcs->overlay, before, after, error));
    if (after && !hr_matching_init(&arcs->matching, before, after)) {
        return hr_no_memory(error);
    }
    hr_arena *arena = &arcs->matching.arena;
    runs *all[] = {&arcs->open, &arcs->fresh, &arcs->closed, &arcs->tails};
    for (size_t i = 0; i < HR_COUNT(all); i++) {
        all[i]->at = HR_ARENA_NEW(arena, run, HR_MAX(arcs->overlay.after.width, 1));
    }
    arcs->before = before;
    arcs->listed = lists_holders ? arcs->overlay.before.width : 0;
    arcs->nodes = HR_ARENA_NEW(arena, const hashring_node *, arcs->listed);
    if (arena->failed) {
        return hr_no_memory(error);
    }
    // Of two rings in numbered units, the finer can name the bounds of both.
    arcs->unit_ring = after && hr_unit_count(after) > hr_unit_count(before) ? after : before;
    arcs->at_top = true;
    if (!before->placement.ops->orders_keys) {
        find_tails(arcs);
    }
    return HASHRING_OK;
}

static hashring_arcs *new_arcs(const hashring *before, const hashring *after, bool lists_holders,
                               hashring_error *error) {
    hashring_arcs *arcs = calloc(1, sizeof *arcs);
    if ((arcs ? prepare(arcs, before, after, lists_holders, error) : hr_no_memory(error)) !=
        HASHRING_OK) {
        hashring_arcs_free(arcs);
        return NULL;
    }
    return arcs;
}

hashring_arcs *hashring_arcs_new(const hashring *ring, hashring_error *error) {
    return new_arcs(ring, NULL, true, error);
}

hashring_arcs *hashring_moves_new(const hashring *before, const hashring *after,
                                  hashring_error *error) {
    return new_arcs(before, after, true, error);
}

hashring_arcs *hr_merged_moves_new(const hashring *before, const hashring *after,
                                   hashring_error *error) {
    return new_arcs(before, after, false, error);
}

static const hashring_arc *present(hashring_arcs *arcs, const run *found) {
    hashring_arc *arc = &arcs->arc;
    *arc = hr_arc_between(arcs->unit_ring, found->start, found->end);
    arc->share = found->share;
    arc->nodes = arcs->nodes;
    arc->node_count = found->primary ? arcs->listed : 0;
    for (size_t i = 0; i < arc->node_count; i++) {
        arcs->nodes[i] = hr_owner(arcs->before, i ? found->rest[i - 1] : found->primary);
    }
    if (found->to) {
        arc->from = hr_owner(arcs->before, found->from);
        arc->to = hr_owner(arcs->matching.after, found->to);
    }
    return arc;
}

const hashring_arc *hashring_arcs_next(hashring_arcs *arcs) {
    while (arcs->next_closed == arcs->closed.count) {
        if (arcs->finished) {
            return NULL;
        }
        advance(arcs);
    }
    return present(arcs, &arcs->closed.at[arcs->next_closed++]);
}

void hashring_arcs_free(hashring_arcs *arcs) {
    if (arcs) {
        hr_overlay_free(&arcs->overlay);
        hr_matching_free(&arcs->matching);
        free(arcs);
    }
}
