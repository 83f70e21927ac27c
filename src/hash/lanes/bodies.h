// Everything that is compiled once for each width. Before including this, include hash/lanes.h and
// define VECTOR_BYTES, and LANES_TABLE as the name of the table.
//
// The headers of this folder include only each other: any other belongs in hash/lanes.h.
#include "hash/lanes/vectors.h"

#if VECTOR_BYTES == 64
#include "hash/lanes/avx512.h"
#include "hash/lanes/crc.h"
#endif
#include "hash/lanes/driver.h"
#include "hash/lanes/scores.h"
#include "hash/lanes/search.h"

const hr_lanes LANES_TABLE = {
    .vector_bytes = VECTOR_BYTES,
    .can_multiply = VECTOR_BYTES >= 32,
    .break_even = break_even,
    .hash = hash_in_lanes,
    .count_without = count_without,
#if VECTOR_BYTES == 64
    .crc = crc_in_lanes,
#endif
    .score_go_redis = score_go_redis,
    .score_pymemcache = score_pymemcache,
    .greatest_score = greatest_score,
};
