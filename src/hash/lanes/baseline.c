// SSE2 on x86-64, NEON on ARM, and whatever the compiler makes of 16-byte vectors elsewhere.
#include "hash/lanes.h"

#define VECTOR_BYTES 16
#define LANES_TABLE hr_lanes_baseline
#include "hash/lanes/bodies.h"
