// A plan in bytes, where the old ring says how many its nodes store.
#ifndef HR_STREAMS_H
#define HR_STREAMS_H

#include "ring/ring.h"

// From the finished nodes and transfers. `growth` is the new ring's copies over the old one's. When
// memory runs out, it marks the arena as failed.
void hr_add_streams(hashring_plan *plan, const hashring *before, const hashring *after,
                    double growth, hr_arena *arena);
void hr_warn_of_unknown_bytes(const hashring_plan *plan, const hashring *before,
                              const hr_warner *warner);

#endif
