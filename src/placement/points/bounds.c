// The arcs that points divide the ring into.
#include "placement/pieces.h"
#include "placement/points/sweep.h"

// A hash that is narrower than its ring reaches only the lowest positions.
HR_INLINE void bound_at(const hr_placement *placement, size_t cell, uint64_t high, hr_bound *end) {
    const hr_hash *hash = placement->hash;
    const hr_table *table = &placement->points.table;
    high |= hash->bits < 64 ? UINT64_MAX >> hash->bits : 0;
    end->last = hr_join(high, table->low ? table->low[cell] : UINT64_MAX);
    end->upto = hr_share_upto(high);
    if (HR_UNLIKELY(hash->value_bits)) {
        end->upto = HR_MIN(end->upto * (double)(1U << (hash->bits - hash->value_bits)), 1);
    }
}

void hr_bound_of_point(const hr_placement *placement, size_t cell, hr_bound *end) {
    const hr_table *table = &placement->points.table;
    cell = hr_table_next_point(table, cell);
    bound_at(placement, cell, hr_high(hr_table_token(table, placement->members, cell)), end);
}

// Of points with equal tokens, only the first has an arc.
size_t hr_neighbouring_point(const hr_placement *placement, size_t cell, bool forward) {
    const hr_table *table = &placement->points.table;
    cell = hr_table_next_point(table, cell);
    do {
        cell = (forward ? cell + 1 : cell + table->end - 1) % table->end;
    } while (hr_table_is_gap(table, cell) || hr_table_ties_previous(table, cell));
    return cell;
}

hashring_status hr_prepare_point_pieces(hr_pieces *pieces, size_t width, hashring_error *error) {
    const hr_placement *placement = pieces->placement;
    const hr_table *table = &placement->points.table;
    if (pieces->wants_successors ? width == 0 : width <= pieces->width) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_sweep(table, width, error));
    pieces->width = width;
    pieces->successor_count = pieces->wants_successors ? width : 0;
    if (!pieces->listed) {
        pieces->listed = pieces->wants_successors
                             ? hr_sweep_successors(table, placement->roster, width)
                             : hr_sweep_zones(table, placement->roster, width);
    }
    return pieces->listed ? HASHRING_OK : hr_no_memory(error);
}

// The next point's cell and the top half of its token; or the table's end, once they have run out.
HR_INLINE size_t take_point(hr_pieces *pieces, const hr_table *table, uint64_t *high) {
    pieces->passed++;
    for (; pieces->coming_taken == pieces->coming_count; pieces->next_chunk += HR_CHUNK) {
        if (pieces->next_chunk >= table->end) {
            *high = UINT64_MAX;
            return table->end;
        }
        pieces->coming_count = hr_table_list_points(table, pieces->next_chunk, pieces->coming);
        pieces->coming_taken = 0;
        hr_table_read(table, pieces->placement->members, pieces->coming, pieces->coming_count,
                      &(hr_points){.at = pieces->coming_points});
    }
    *high = pieces->coming_points[pieces->coming_taken].high;
    return pieces->coming[pieces->coming_taken++];
}

// A point's piece has its cell and the gaps before it. The last has the cells past the end.
void hr_next_point_piece(hr_pieces *pieces) {
    const hr_placement *placement = pieces->placement;
    const hr_table *table = &placement->points.table;
    size_t cell;
    uint64_t high;
    do {
        cell = take_point(pieces, table, &high);
    } while (hr_table_ties_previous(table, cell));
    bound_at(placement, cell, high, &pieces->bound);
    pieces->end_cell = cell + 1;
    if (pieces->bound.last == HR_U128_MAX ||
        (placement->hash->value_bits && pieces->bound.upto >= 1)) {
        pieces->is_last = true;
        pieces->end_cell = table->length;
        pieces->bound = (hr_bound){.last = HR_U128_MAX, .upto = 1};
    }
    if (pieces->listed) {
        pieces->owners =
            pieces->listed + (pieces->passed - 1) * (pieces->width + pieces->successor_count);
        pieces->successors = pieces->owners + pieces->width;
    } else {
        pieces->owner = hr_table_owner(table, cell);
        pieces->owners =
            placement->lists.owners ? hr_list_of(&placement->lists, cell) : &pieces->owner;
    }
}
