// Moves for a listing that shows only their ends.
#ifndef HR_ARCS_H
#define HR_ARCS_H

#include "hashring.h"

// Like hashring_moves_new, but without the holders, so that neighbours are merged whenever they
// have the same sender and receiver.
hashring_arcs *hr_merged_moves_new(const hashring *before, const hashring *after,
                                   hashring_error *error);

#endif
