// Everything that is compiled once for each width. Before including this, include hash/lanes.h and
// define VECTOR_BYTES, and LANES_TABLE as the name of the table.
//
// The headers of this folder include only each other: any other belongs in hash/lanes.h.
#include "hash/lanes/md5.h"

const hr_lanes LANES_TABLE = {
    .vector_bytes = VECTOR_BYTES,
    .md5 = md5_in_lanes,
};
