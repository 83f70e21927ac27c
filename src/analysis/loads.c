// Keys are first summed by cell, so that arcs and keys are then measured by one pass over the
// pieces.
#include "analysis/loads.h"

#include "analysis/sample.h"
#include "base/keys.h"
#include "placement/pieces.h"

typedef struct {
    hr_loads *loads;
    const hashring *ring;
    size_t copies;
    double *by_cell; // NULL when measuring arcs
    const hashring_node **pinned_nodes;
    uint16_t *pinned_list;
    size_t successor_rank; // where in a pinned key's list its primary's successor is
} measurement;

static void add_list(const measurement *state, const uint16_t *owners, const uint16_t *successors,
                     size_t successor_count, double amount) {
    hr_loads *loads = state->loads;
    const uint16_t *zone_of = state->ring->roster.zone_of;
    loads->keys += amount;
    if (owners[0] == 0) {
        loads->unowned += amount;
        return;
    }
    bool one_zone = state->copies > 1;
    bool one_node = one_zone;
    for (size_t i = 0; i < state->copies; i++) {
        loads->held[owners[i]] += amount;
        one_zone &= zone_of[owners[i]] == zone_of[owners[0]];
        one_node &= owners[i] == owners[0];
    }
    loads->primary[owners[0]] += amount;
    loads->copies += amount * (double)state->copies;
    loads->in_one_zone += one_zone ? amount : 0;
    loads->on_one_node += one_node ? amount : 0;
    for (size_t i = 0; i < successor_count && amount > 0; i++) {
        if (successors[i]) {
            hr_tally_add(&loads->successors, owners[i], successors[i], amount);
        }
    }
}

static void add_exception(const measurement *state, const hr_location *location, double amount) {
    size_t wanted = state->copies + 1;
    size_t found = hr_replicas_at(&state->ring->placement, location, state->pinned_nodes, wanted);
    for (size_t i = 0; i < wanted; i++) {
        state->pinned_list[i] = i < found ? hr_id_of(state->pinned_nodes[i]) : 0;
    }
    add_list(state, state->pinned_list, state->pinned_list + state->successor_rank,
             state->successor_rank > 0, amount);
}

// Where nodes are ranked by score, the keys of one cell have different successors.
static void add_ranked(const measurement *state, hashring_key key, double amount) {
    const hr_settings *settings = &state->ring->settings;
    const hr_placement *placement = &state->ring->placement;
    hr_scored best[2] = {0};
    if (!settings->refuse_key || !settings->refuse_key(key)) {
        hr_score_query query = {hr_position_of(settings, key), key, UINT64_MAX, NULL};
        placement->ops->rank(placement, &query, best, HR_COUNT(best));
    }
    add_list(state, &best[0].owner, &best[1].owner, 1, amount);
}

static void add_batch(void *context, const hashring_key *keys, const double *amounts,
                      size_t count) {
    const measurement *state = context;
    state->loads->key_count += count;
    if (state->ring->placement.ops->rank) {
        for (size_t i = 0; i < count; i++) {
            add_ranked(state, keys[i], amounts ? amounts[i] : 1);
        }
        return;
    }
    hr_location locations[HR_BATCH];
    hr_locate_batch(state->ring, keys, count, locations);
    for (size_t i = 0; i < count; i++) {
        double amount = amounts ? amounts[i] : 1;
        if (HR_UNLIKELY(locations[i].pinned || locations[i].refused)) {
            add_exception(state, &locations[i], amount);
        } else {
            state->by_cell[locations[i].cell] += amount;
        }
    }
}

static hashring_status add_keys(measurement *state, const hashring_key_source *source,
                                hashring_error *error) {
    size_t cells = state->ring->placement.lists.cells;
    state->by_cell = hr_table_memory(cells, sizeof *state->by_cell);
    state->pinned_nodes = HR_NEW(const hashring_node *, state->copies + 2);
    state->pinned_list = HR_NEW(uint16_t, state->copies + 2);
    if (!state->by_cell || !state->pinned_nodes || !state->pinned_list) {
        return hr_no_memory(error);
    }
    memset(state->by_cell, 0, cells * sizeof *state->by_cell);
    return hr_read_keys(source, HR_BATCH, add_batch, state, error);
}

static void add_pieces(measurement *state, hr_pieces *piece) {
    for (double before = 0; hr_pieces_next(piece); before = piece->bound.upto) {
        double amount = state->by_cell ? 0 : piece->bound.upto - before;
        for (size_t cell = piece->first_cell; state->by_cell && cell < piece->end_cell; cell++) {
            amount += state->by_cell[cell];
        }
        add_list(state, piece->owners, piece->successors, piece->successor_count, amount);
    }
}

// Each copy of a point has a successor, but only the primary of a stored list.
static size_t expected_successors(const measurement *state, const hr_pieces *pieces) {
    const hr_placement *placement = pieces->placement;
    size_t count =
        placement->token_count ? placement->token_count * state->copies : placement->lists.cells;
    return pieces->wants_successors ? count : 0;
}

static bool is_the_node(void *failed, const hashring_node *node) {
    return node == failed;
}

static void add_stand_ins(void *context, const hashring_key *keys, const double *amounts,
                          size_t count) {
    (void)amounts;
    const measurement *state = context;
    const hashring *ring = state->ring;
    hr_location locations[HR_BATCH];
    hr_locate_batch(ring, keys, count, locations);
    for (size_t i = 0; i < count; i++) {
        const hashring_node *node = hr_node_at(ring, locations[i]);
        hr_outage outage = {.is_down = is_the_node, .context = (void *)node};
        uint16_t successor =
            ring->settings.scheme->find_stand_in(&ring->placement, locations[i], keys[i], &outage);
        state->loads->sampled[hr_id_of(node)]++;
        if (successor) {
            hr_tally_add(&state->loads->successors, hr_id_of(node), successor, 1);
        }
    }
}

// Under a scheme's own rule the keys of one arc have different stand-ins, so these are sampled.
static hashring_status sample_stand_ins(measurement *state, hashring_error *error) {
    enum { SAMPLE_SIZE = 1 << 17 };
    hr_loads *loads = state->loads;
    loads->passed = loads->sampled = HR_NEW(double, state->ring->roster.id_limit);
    if (!loads->sampled) {
        return hr_no_memory(error);
    }
    hr_sample sample;
    const hashring_key_source *keys = hr_sample_for(&sample, state->ring, state->ring);
    sample.size = SAMPLE_SIZE;
    return hr_read_keys(keys, HR_BATCH, add_stand_ins, state, error);
}

static hashring_status measure(measurement *state, hr_pieces *pieces,
                               const hashring_key_source *keys, hashring_error *error) {
    hr_loads *loads = state->loads;
    const hr_settings *settings = &state->ring->settings;
    bool has_own_rule = state->copies && settings->scheme->list_successors;
    pieces->listed =
        has_own_rule ? settings->scheme->list_successors(settings, pieces->placement) : NULL;
    size_t limit = state->ring->roster.id_limit;
    if (!loads->held || !loads->primary || (has_own_rule && !pieces->listed) ||
        !hr_tally_init(&loads->successors, limit, limit, expected_successors(state, pieces))) {
        return hr_no_memory(error);
    }
    HR_TRY(hr_pieces_init(pieces, state->copies, error));
    state->successor_rank = pieces->successor_count;
    loads->passed = pieces->successor_count > 1 ? loads->held : loads->primary;
    HR_TRY(keys ? add_keys(state, keys, error) : HASHRING_OK);
    add_pieces(state, pieces);
    if (settings->scheme->find_stand_in && pieces->placement->token_count &&
        state->ring->roster.live > 1) {
        HR_TRY(sample_stand_ins(state, error));
    }
    return loads->successors.arena.failed ? hr_no_memory(error) : HASHRING_OK;
}

hashring_status hr_measure_loads(hr_loads *loads, const hashring *ring,
                                 const hashring_key_source *keys, hashring_error *error) {
    size_t limit = ring->roster.id_limit;
    *loads = (hr_loads){.held = HR_NEW(double, limit), .primary = HR_NEW(double, limit)};
    measurement state = {.loads = loads, .ring = ring, .copies = hashring_copies(ring)};
    hr_pieces pieces = {.placement = &ring->placement,
                        .wants_successors = hashring_can(ring, HASHRING_FAILOVER)};
    hashring_status status = measure(&state, &pieces, keys, error);
    hr_pieces_free(&pieces);
    free(state.by_cell);
    free(state.pinned_nodes);
    free(state.pinned_list);
    return status;
}

void hr_loads_free(hr_loads *loads) {
    free(loads->held);
    free(loads->primary);
    free(loads->sampled);
    hr_tally_free(&loads->successors);
}
