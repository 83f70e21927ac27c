// Keys are first summed by cell, so that arcs and keys are then measured by one pass over the
// pieces.
#include "analysis/loads.h"

#include "analysis/pieces.h"
#include "ring/locate.h"

typedef struct {
    hr_loads *loads;
    const hashring *ring;
    size_t copies;
    double *by_cell; // NULL when measuring arcs
    const hashring_node **pinned_nodes;
    uint16_t *pinned_list;
    uint16_t scanned_for; // the owner whose heir was last sought
    size_t heir_at;       // and where in the layout's lists that heir is, counting on past the end
} meter;

static void add_list(const meter *state, const uint16_t *owners, const uint16_t *heirs,
                     size_t heir_count, double amount) {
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
    for (size_t i = 0; i < heir_count && amount > 0 && !state->ring->settings.no_failover; i++) {
        if (heirs[i]) {
            hr_tally_add(&loads->heirs, owners[i], heirs[i], amount);
        }
    }
}

// Among partitions, the second node of hashring_walk's order.
static uint16_t heir_of(meter *state, const hr_pieces *piece) {
    const hr_layout *layout = &state->ring->layout;
    uint16_t primary = piece->owners[0];
    if (state->ring->roster.live < 2) {
        return 0;
    }
    size_t length = layout->cells * layout->width;
    size_t at = piece->first_cell * layout->width;
    if (primary == state->scanned_for) {
        at = HR_MAX(at, state->heir_at);
    }
    while (layout->lists[at % length] == primary || layout->lists[at % length] == 0) {
        at++;
    }
    state->scanned_for = primary;
    state->heir_at = at;
    return layout->lists[at % length];
}

static void add_exception(const meter *state, hr_location location, double amount) {
    size_t wanted = state->copies + 1;
    size_t found = hr_replicas_at(state->ring, location, state->pinned_nodes, wanted);
    for (size_t i = 0; i < wanted; i++) {
        state->pinned_list[i] = i < found ? hr_id_of(state->pinned_nodes[i]) : 0;
    }
    size_t heir = state->ring->layout.kind == HR_POINTS ? state->copies : 1;
    add_list(state, state->pinned_list, state->pinned_list + heir, 1, amount);
}

static void add_batch(const meter *state, const hashring_key *keys, const double *amounts,
                      size_t count) {
    hr_location locations[HR_BATCH];
    hr_locate_batch(state->ring, keys, count, locations);
    for (size_t i = 0; i < count; i++) {
        double amount = amounts ? amounts[i] : 1;
        if (HR_UNLIKELY(locations[i].pinned || locations[i].refused)) {
            add_exception(state, locations[i], amount);
        } else {
            state->by_cell[locations[i].cell] += amount;
        }
    }
}

static bool add_keys(meter *state, const hashring_key_source *source) {
    const hr_layout *layout = &state->ring->layout;
    size_t cells = layout->kind == HR_POINTS ? layout->table.length : layout->cells;
    state->by_cell = hr_table_memory(cells, sizeof *state->by_cell);
    state->pinned_nodes = HR_NEW(const hashring_node *, state->copies + 2);
    state->pinned_list = HR_NEW(uint16_t, state->copies + 2);
    if (!state->by_cell || !state->pinned_nodes || !state->pinned_list) {
        return false;
    }
    memset(state->by_cell, 0, cells * sizeof *state->by_cell);
    for (size_t count = 1; count;) {
        const hashring_key *keys = NULL;
        const double *amounts = NULL;
        count = source->next(source->context, &keys, &amounts);
        state->loads->key_count += count;
        for (size_t done = 0; done < count; done += HR_BATCH) {
            add_batch(state, keys + done, amounts ? amounts + done : NULL,
                      HR_MIN(count - done, HR_BATCH));
        }
    }
    return true;
}

static void add_pieces(meter *state, hr_pieces *piece) {
    for (double before = 0; hr_pieces_next(piece); before = piece->bound.upto) {
        double amount = state->by_cell ? 0 : piece->bound.upto - before;
        for (size_t cell = piece->first_cell; state->by_cell && cell < piece->end_cell; cell++) {
            amount += state->by_cell[cell];
        }
        if (state->ring->layout.kind == HR_POINTS) {
            add_list(state, piece->owners, piece->owners + state->copies, state->copies, amount);
        } else {
            uint16_t heir = state->ring->settings.no_failover ? 0 : heir_of(state, piece);
            add_list(state, piece->owners, &heir, 1, amount);
        }
    }
    hr_tally_flush(&state->loads->heirs);
}

hashring_status hr_measure_loads(hr_loads *loads, const hashring *ring,
                                 const hashring_key_source *keys, hashring_error *error) {
    size_t limit = ring->roster.id_limit;
    *loads = (hr_loads){.held = HR_NEW(double, limit),
                        .primary = HR_NEW(double, limit),
                        .heirs = {.from_limit = limit,
                                  .to_limit = limit,
                                  .expected = ring->layout.table.count * hashring_copies(ring)}};
    meter state = {.loads = loads, .ring = ring, .copies = hashring_copies(ring)};
    hr_pieces pieces;
    hashring_status status = hr_pieces_init_with_heirs(&pieces, ring, error);
    if (status == HASHRING_OK) {
        bool ready = loads->held && loads->primary && (!keys || add_keys(&state, keys));
        if (ready) {
            add_pieces(&state, &pieces);
        }
        status = ready && !loads->heirs.failed ? HASHRING_OK : hr_no_memory(error);
    }
    hr_pieces_free(&pieces);
    free(state.by_cell);
    free(state.pinned_nodes);
    free(state.pinned_list);
    return status;
}

void hr_loads_free(hr_loads *loads) {
    free(loads->held);
    free(loads->primary);
    free(loads->heirs.slots);
}
