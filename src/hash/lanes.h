// Work that is spread across the lanes of vectors. lanes/bodies.h has it once, and is compiled for
// each width of vector.
#ifndef HR_LANES_H
#define HR_LANES_H

#include "hash/hash.h"
#include "platform/targets.h"

typedef struct {
    size_t vector_bytes;
    void (*md5)(const hashring_key *keys, size_t count, hr_md5_digest *digests);
} hr_lanes;

// The last two exist only with HR_WIDE_VECTORS.
extern const hr_lanes hr_lanes_baseline, hr_lanes_avx2, hr_lanes_avx512;

// The widest that this processor can run and whose vectors have at most so many bytes.
const hr_lanes *hr_lanes_up_to(size_t vector_bytes);
// The widest of all, unless a test or the benchmark has chosen others with hr_use_lanes.
const hr_lanes *hr_lanes_in_use(void);
void hr_use_lanes(const hr_lanes *lanes);

#endif
