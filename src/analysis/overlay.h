// The pieces of two rings laid over each other, or of just one.
#ifndef HR_OVERLAY_H
#define HR_OVERLAY_H

#include "placement/pieces.h"
#include "ring/ring.h"

typedef struct {
    hr_pieces before, after; // `after` is unused if its placement is NULL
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
