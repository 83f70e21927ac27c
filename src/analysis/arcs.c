// The iterator over a ring's arcs, or over those that move. Each piece has its facts, which are its
// one list of owners or each of its moves, and an arc is the run of pieces over which a fact holds.
#include "analysis/matching.h"
#include "analysis/pieces.h"

typedef struct {
    hr_bound start, end; // `start` is the end of the piece before
    double share;
    const uint16_t *rest; // of a list of owners, after `node`
    uint16_t node, target;
    bool from_top; // it began with the first piece
    bool matched;
} run;

typedef struct {
    run *at;
    size_t count;
} runs;

struct hashring_arcs {
    hr_overlay overlay;
    hr_matching matching; // for moves; its arena holds everything here
    const hashring *unit_ring;
    size_t rest_length;
    runs open, facts, closed;
    size_t next_closed;
    runs tails; // those still open after the last piece, which the first may continue
    hr_bound top;
    bool at_top, finished;
    hashring_arc arc;
    const hashring_node **nodes;
};

static void read_facts(hashring_arcs *arcs, hr_bound start) {
    const hr_overlay *overlay = &arcs->overlay;
    const uint16_t *owners = overlay->before.owners;
    run fact = {start, overlay->bound, overlay->share, owners + 1, owners[0],
                0,     arcs->at_top,   false};
    arcs->facts.at[0] = fact;
    arcs->facts.count =
        !overlay->after.ring
            ? 1
            : hr_match_moves(&arcs->matching, (hr_list){owners, overlay->before.width},
                             (hr_list){overlay->after.owners, overlay->after.width});
    for (size_t i = 0; overlay->after.ring && i < arcs->facts.count; i++) {
        fact.node = arcs->matching.senders[i];
        fact.target = arcs->matching.receivers[i];
        arcs->facts.at[i] = fact;
    }
}

// Marks and returns an unmatched run of the same fact, or NULL.
static run *match(const hashring_arcs *arcs, runs among, const run *fact) {
    for (run *each = among.at; each < among.at + among.count; each++) {
        if (!each->matched && each->node == fact->node && each->target == fact->target &&
            memcmp(each->rest, fact->rest, arcs->rest_length * sizeof *fact->rest) == 0) {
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
    arcs->facts.count = arcs->closed.count = arcs->next_closed = 0;
    if (!arcs->finished) {
        read_facts(arcs, start);
    }
    for (run *fact = arcs->facts.at; fact < arcs->facts.at + arcs->facts.count; fact++) {
        const run *earlier = match(arcs, arcs->at_top ? arcs->tails : arcs->open, fact);
        if (earlier) {
            fact->start = earlier->start;
            fact->share += earlier->share;
            fact->from_top = arcs->at_top || earlier->from_top;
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
    arcs->open = arcs->facts;
    arcs->facts = spare;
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
                               hashring_error *error) {
    HR_TRY(hr_overlay_init(&arcs->overlay, before, after, error));
    if (after && !hr_matching_init(&arcs->matching, before, after)) {
        return hr_no_memory(error);
    }
    hr_arena *arena = &arcs->matching.arena;
    runs *all[] = {&arcs->open, &arcs->facts, &arcs->closed, &arcs->tails};
    for (size_t i = 0; i < HR_COUNT(all); i++) {
        all[i]->at = HR_ARENA_NEW(arena, run, HR_MAX(arcs->overlay.after.width, 1));
    }
    arcs->rest_length = after ? 0 : arcs->overlay.before.width - 1;
    arcs->nodes = HR_ARENA_NEW(arena, const hashring_node *, arcs->rest_length + 1);
    if (arena->failed) {
        return hr_no_memory(error);
    }
    // Of two riak rings, the finer can name the bounds of both.
    arcs->unit_ring =
        after && after->settings.partitions > before->settings.partitions ? after : before;
    arcs->at_top = true;
    if (before->layout.kind != HR_RANGES) {
        find_tails(arcs);
    }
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

static const hashring_arc *present(hashring_arcs *arcs, const run *found) {
    hashring_arc *arc = &arcs->arc;
    *arc = (hashring_arc){.share = found->share,
                          .nodes = arcs->nodes,
                          .node_count = found->node ? arcs->rest_length + 1 : 0};
    if (arcs->unit_ring->layout.kind == HR_RANGES) {
        arc->start_key = found->start.limit ? *found->start.limit : (hashring_key){"", 0};
        arc->end_key = found->end.limit ? *found->end.limit : (hashring_key){0};
    } else {
        arc->start = in_units(arcs->unit_ring, found->start);
        const hashring *ring = arcs->unit_ring;
        arc->end = in_units(ring, found->end);
        bool is_numbered =
            ring->layout.kind == HR_RESIDUES ||
            (ring->layout.kind == HR_PARTITIONS && !hr_has(&ring->settings, HR_RANKS));
        arc->unit_count = is_numbered ? (uint32_t)ring->layout.cells : 0;
    }
    for (size_t i = 0; i <= arcs->rest_length; i++) {
        arcs->nodes[i] =
            hr_node_of(arcs->overlay.before.ring, i ? found->rest[i - 1] : found->node);
    }
    if (found->target) {
        arc->from = arcs->nodes[0];
        arc->to = hr_node_of(arcs->overlay.after.ring, found->target);
        arc->node_count = 0;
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
