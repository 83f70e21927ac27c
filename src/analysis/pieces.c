#include "analysis/pieces.h"

#include "base/text.h"

#include <math.h>

static void measure(hr_pieces *pieces) {
    const hr_layout *layout = &pieces->ring->layout;
    const hr_hash *hash = pieces->ring->settings.hash;
    unsigned value_bits = hash->value_bits ? hash->value_bits : hash->bits;
    pieces->scale = ldexp(1, (int)(hash->bits - value_bits) - 64);
    pieces->step =
        layout->kind == HR_PARTITIONS ? HR_U128_MAX / layout->cells : hr_hash_step(hash) - 1;
    if (layout->kind == HR_RESIDUES) {
        hr_u128 values = (hr_u128)1 << value_bits;
        hr_u128 each = values / layout->cells;
        pieces->scale = 1 / (double)values;
        pieces->per_residue = (double)each * pieces->scale;
        pieces->favoured = (size_t)(values % layout->cells);
    }
}

static uint16_t *sweep_heirs(const hashring *ring, size_t copies) {
    const hr_scheme *scheme = ring->settings.scheme;
    hr_zones zones = hr_walk_zones(ring);
    return scheme->sweep_heirs
               ? scheme->sweep_heirs(&ring->settings, ring->roster.members, &ring->layout.table)
               : hr_sweep_heirs(&ring->layout.table, &zones, copies);
}

hashring_status hr_pieces_init_with_heirs(hr_pieces *pieces, const hashring *ring,
                                          hashring_error *error) {
    size_t copies = hashring_copies(ring);
    HR_TRY(hr_pieces_init(pieces, ring, 1, error));
    if (ring->layout.kind != HR_POINTS || !copies) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_sweep(&ring->layout.table, copies, error));
    pieces->swept = sweep_heirs(ring, copies);
    pieces->width = 2 * copies;
    return pieces->swept ? HASHRING_OK : hr_no_memory(error);
}

hashring_status hr_pieces_init(hr_pieces *pieces, const hashring *ring, size_t width,
                               hashring_error *error) {
    const hr_layout *layout = &ring->layout;
    *pieces = (hr_pieces){.ring = ring, .width = HR_MAX(layout->width, 1)};
    measure(pieces);
    if (layout->kind != HR_POINTS || width <= pieces->width) {
        return HASHRING_OK;
    }
    hr_zones zones = hr_walk_zones(ring);
    HR_TRY(hr_check_sweep(&layout->table, width, error));
    pieces->swept = hr_sweep_zones(&layout->table, &zones, width);
    pieces->width = width;
    return pieces->swept ? HASHRING_OK : hr_no_memory(error);
}

void hr_pieces_rewind(hr_pieces *pieces) {
    pieces->end_cell = pieces->slot_count = pieces->slots_taken = 0;
    pieces->next_chunk = pieces->points_passed = 0;
    pieces->is_last = false;
}

static double share_upto(const hr_pieces *pieces, hr_u128 position) {
    // Quartered, because only a signed conversion is one instruction.
    return (double)(int64_t)((hr_high(position) >> 2) + 1) * 4 * pieces->scale;
}

// The table's end, once the points have run out.
static size_t take_slot(hr_pieces *pieces) {
    const hr_table *table = &pieces->ring->layout.table;
    for (; pieces->slots_taken == pieces->slot_count; pieces->next_chunk += HR_CHUNK) {
        if (pieces->next_chunk >= table->end) {
            pieces->points_passed++;
            return table->end;
        }
        pieces->slot_count = hr_table_list_points(table, pieces->next_chunk, pieces->slots);
        pieces->slots_taken = 0;
    }
    pieces->points_passed++;
    return pieces->slots[pieces->slots_taken++];
}

// A point's piece has its slot and the gaps before it. The last has the slots past the end.
static size_t next_point(hr_pieces *pieces) {
    const hr_table *table = &pieces->ring->layout.table;
    size_t slot;
    do {
        slot = take_slot(pieces);
    } while (table->collisions && hr_table_ties_previous(table, slot));
    pieces->bound.last = hr_table_token(table, slot) | pieces->step;
    pieces->bound.upto = share_upto(pieces, pieces->bound.last);
    // A hash that is narrower than its ring never reaches the points after this.
    bool out_of_reach = pieces->ring->settings.hash->value_bits && pieces->bound.upto >= 1;
    pieces->is_last = slot == table->end || pieces->bound.last == HR_U128_MAX || out_of_reach;
    pieces->end_cell = pieces->is_last ? table->length : slot + 1;
    pieces->owner = hr_table_owner(table, slot);
    return slot;
}

static size_t next_cell(hr_pieces *pieces) {
    const hr_layout *layout = &pieces->ring->layout;
    size_t cell = pieces->first_cell;
    size_t end = pieces->end_cell = cell + 1;
    pieces->is_last = end == layout->cells;
    if (layout->kind == HR_PARTITIONS) {
        pieces->bound.last = (pieces->step + 1) * end - 1;
        pieces->bound.upto = share_upto(pieces, pieces->bound.last);
    } else if (layout->kind == HR_RESIDUES) {
        pieces->bound.last = cell;
        pieces->bound.upto = (double)end * pieces->per_residue +
                             (double)HR_MIN(end, pieces->favoured) * pieces->scale;
    } else if (!pieces->is_last) {
        pieces->bound.last = 0;
        pieces->bound.limit = &layout->starts[end];
        pieces->bound.upto = share_upto(pieces, layout->prefixes[end]);
    }
    return cell;
}

bool hr_pieces_next(hr_pieces *pieces) {
    if (pieces->is_last) {
        return false;
    }
    hr_layout_kind kind = pieces->ring->layout.kind;
    pieces->first_cell = pieces->end_cell;
    size_t cell = kind == HR_POINTS ? next_point(pieces) : next_cell(pieces);
    const hr_layout *layout = &pieces->ring->layout;
    pieces->owners = pieces->swept   ? pieces->swept + (pieces->points_passed - 1) * pieces->width
                     : layout->lists ? hr_layout_list(layout, cell)
                                     : &pieces->owner;
    if (pieces->is_last) {
        pieces->bound = (hr_bound){.last = kind == HR_RESIDUES ? cell : HR_U128_MAX, .upto = 1};
    }
    return true;
}

void hr_pieces_free(hr_pieces *pieces) {
    free(pieces->swept);
}

const char *hr_why_incomparable(const hashring *before, const hashring *after) {
    if (before->layout.kind == HR_RESIDUES || after->layout.kind == HR_RESIDUES) {
        return "modulo placement has no arcs";
    }
    if (before->settings.hash != after->settings.hash) {
        return "the rings hash keys differently";
    }
    return hr_equal(before->settings.tag, after->settings.tag) ? NULL
                                                               : "the rings' hash tags differ";
}

hashring_status hr_overlay_init(hr_overlay *overlay, const hashring *before, const hashring *after,
                                hashring_error *error) {
    *overlay = (hr_overlay){0};
    HR_TRY(hr_pieces_init(&overlay->before, before, hashring_copies(before), error));
    return after ? hr_pieces_init(&overlay->after, after, hashring_copies(after), error)
                 : HASHRING_OK;
}

void hr_overlay_rewind(hr_overlay *overlay) {
    hr_pieces_rewind(&overlay->before);
    hr_pieces_rewind(&overlay->after);
    overlay->bound = (hr_bound){0};
    overlay->order = 0;
}

static int compare_bounds(const hr_bound *a, const hr_bound *b) {
    return a->limit && b->limit ? hr_compare_keys(*a->limit, *b->limit)
                                : HR_ORDER(a->last, b->last);
}

bool hr_overlay_next(hr_overlay *overlay) {
    if (overlay->order <= 0 && !hr_pieces_next(&overlay->before)) {
        return false;
    }
    if (overlay->after.ring) {
        if (overlay->order >= 0) {
            hr_pieces_next(&overlay->after);
        }
        overlay->order = compare_bounds(&overlay->before.bound, &overlay->after.bound);
    }
    const hr_bound *bound = overlay->order <= 0 ? &overlay->before.bound : &overlay->after.bound;
    overlay->share = bound->upto - overlay->bound.upto;
    overlay->bound = *bound;
    return true;
}

void hr_overlay_free(hr_overlay *overlay) {
    hr_pieces_free(&overlay->before);
    hr_pieces_free(&overlay->after);
}
