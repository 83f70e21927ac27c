// A placement's cells in order, as pieces that each have one preference list. Unlike arcs, pieces
// do not wrap, and neighbours may be alike.
#ifndef HR_PIECES_H
#define HR_PIECES_H

#include "placement/placement.h"

// Set `placement`, and perhaps the two fields after it, and zero the rest.
struct hr_pieces {
    const hr_placement *placement;
    // A successor is the node that takes a copy when its holder is gone.
    bool wants_successors;
    uint16_t *listed; // for each piece, its list and successors; the scheme's, if it has its own

    // The current piece.
    hr_bound bound; // zero if there are no arcs
    size_t first_cell, end_cell;
    const uint16_t *owners;     // `width` of them, padded with 0
    const uint16_t *successors; // of the first `successor_count` owners; 0 for none
    size_t width, successor_count;
    bool is_last;

    // What the iteration keeps for itself.
    uint16_t owner, successor; // the latest primary, and its successor
    size_t successor_at;       // where in the stored lists that successor was found
    uint32_t coming[HR_CHUNK]; // the cells of the next few points, listed a chunk at a time
    hr_point coming_points[HR_CHUNK];
    size_t coming_count, coming_taken, next_chunk;
    size_t passed; // points so far, the current one included
};

// Lists that are not stored are made at least `width` long. Free the pieces even after a failure.
hashring_status hr_pieces_init(hr_pieces *pieces, size_t width, hashring_error *error);
void hr_pieces_rewind(hr_pieces *pieces);
void hr_pieces_free(hr_pieces *pieces);

void hr_next_piece_of_lists(hr_pieces *pieces);

// Call it first too. False past the last.
HR_INLINE bool hr_pieces_next(hr_pieces *pieces) {
    if (pieces->is_last) {
        return false;
    }
    pieces->first_cell = pieces->end_cell;
    if (pieces->placement->ops->next_piece) {
        pieces->placement->ops->next_piece(pieces);
    } else {
        hr_next_piece_of_lists(pieces);
    }
    return true;
}

#endif
