// Vectors of 32 bytes made from the baseline's, so that any processor can test that width.
#include "hash/lanes.h"

#define VECTOR_BYTES 32
#include "hash/lanes/driver.h"

const hr_lanes generic_lanes_32 = {
    .vector_bytes = VECTOR_BYTES, .break_even = break_even, .hash = hash_in_lanes};
