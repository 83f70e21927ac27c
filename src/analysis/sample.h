// Generated keys, for what cannot be measured from arcs.
#ifndef HR_SAMPLE_H
#define HR_SAMPLE_H

#include "ring/ring.h"

enum { HR_LARGEST_SAMPLE = 1 << 20 };

typedef struct {
    hashring_key_source source;
    size_t (*shape_key)(uint8_t key[HR_SAMPLE_KEY_ROOM]);
    uint64_t made, size;
    uint8_t bytes[HR_BATCH][HR_SAMPLE_KEY_ROOM];
    hashring_key keys[HR_BATCH];
} hr_sample;

// Random bytes, which spread over ranges too, unless one of the rings is particular about its keys.
const hashring_key_source *hr_sample_for(hr_sample *sample, const hashring *one,
                                         const hashring *other);

#endif
