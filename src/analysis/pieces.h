// A ring's keys cut into consecutive pieces that each have one preference list. Unlike arcs, pieces
// do not wrap and are not merged.
#ifndef HR_PIECES_H
#define HR_PIECES_H

#include "ring/ring.h"

typedef struct {
    hr_loose_u128 last;        // its last position or residue
    const hashring_key *limit; // ranges: the first key after it, or NULL
    double upto;               // the share of keys in it and in all before it
} hr_bound;

typedef struct {
    // The current piece.
    hr_bound bound;
    const uint16_t *owners; // `width` of them, padded with 0
    size_t first_cell, end_cell;
    bool is_last;

    const hashring *ring;
    size_t width;
    uint16_t *swept;          // by point, where the layout's own lists will not do
    uint32_t slots[HR_CHUNK]; // of the coming points
    size_t slot_count, slots_taken, next_chunk, points_passed;
    uint16_t owner;
    hr_u128 step;       // what a position stands for beyond itself: a hash value or a partition
    double scale;       // from the top half of a position to the share of keys up to it
    double per_residue; // the share that every residue gets
    size_t favoured;    // the residues below this get one hash value more
} hr_pieces;

// A table's lists are made at least `width` long; other layouts have theirs already.
hashring_status hr_pieces_init(hr_pieces *pieces, const hashring *ring, size_t width,
                               hashring_error *error);
// A table's lists are the ring's copies and then their heirs, as from hr_sweep_heirs.
hashring_status hr_pieces_init_with_heirs(hr_pieces *pieces, const hashring *ring,
                                          hashring_error *error);
void hr_pieces_rewind(hr_pieces *pieces);
// Call it first too. False past the last.
bool hr_pieces_next(hr_pieces *pieces);
void hr_pieces_free(hr_pieces *pieces);

// The pieces of two rings laid over each other, or of just one.
typedef struct {
    hr_pieces before, after; // `after` is unused if its ring is NULL
    hr_bound bound;
    double share;
    int order; // of the two current pieces' bounds
} hr_overlay;

// Why positions in one ring mean nothing in the other, or NULL.
const char *hr_why_incomparable(const hashring *before, const hashring *after);
// Free it even after a failure.
hashring_status hr_overlay_init(hr_overlay *overlay, const hashring *before, const hashring *after,
                                hashring_error *error);
void hr_overlay_rewind(hr_overlay *overlay);
bool hr_overlay_next(hr_overlay *overlay);
void hr_overlay_free(hr_overlay *overlay);

#endif
