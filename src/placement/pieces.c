#include "placement/pieces.h"

hashring_status hr_pieces_init(hr_pieces *pieces, size_t width, hashring_error *error) {
    const hr_placement *placement = pieces->placement;
    pieces->width = placement->lists.width;
    pieces->successors = &pieces->successor;
    pieces->successor_count = pieces->wants_successors;
    return placement->ops->prepare_pieces ? placement->ops->prepare_pieces(pieces, width, error)
                                          : HASHRING_OK;
}

void hr_pieces_rewind(hr_pieces *pieces) {
    pieces->end_cell = pieces->coming_count = pieces->coming_taken = 0;
    pieces->next_chunk = pieces->passed = pieces->owner = 0;
    pieces->is_last = false;
}

void hr_pieces_free(hr_pieces *pieces) {
    hr_free(pieces->listed);
}

// The second node of a walk. A search for the same primary's goes on from where the last ended.
static uint16_t find_successor(hr_pieces *pieces) {
    const hr_lists *lists = &pieces->placement->lists;
    uint16_t primary = pieces->owners[0];
    size_t length = lists->cells * lists->width;
    size_t at = pieces->first_cell * lists->width;
    if (primary == pieces->owner) {
        at = HR_MAX(at, pieces->successor_at);
    }
    while (lists->owners[at % length] == primary || lists->owners[at % length] == 0) {
        at++;
    }
    pieces->owner = primary;
    pieces->successor_at = at;
    return lists->owners[at % length];
}

void hr_next_piece_of_lists(hr_pieces *pieces) {
    const hr_placement *placement = pieces->placement;
    const hr_lists *lists = &placement->lists;
    size_t cell = pieces->first_cell;
    pieces->owners = hr_list_of(lists, cell);
    while (lists->width == 1 && cell + 1 < lists->cells &&
           lists->owners[cell + 1] == *pieces->owners) {
        cell++;
    }
    pieces->end_cell = cell + 1;
    pieces->is_last = pieces->end_cell == lists->cells;
    if (placement->ops->bound) {
        placement->ops->bound(placement, cell, &pieces->bound);
    }
    if (pieces->is_last) {
        pieces->bound.upto = 1;
    }
    if (pieces->wants_successors && placement->roster->live > 1) {
        pieces->successor = find_successor(pieces);
    }
}
