// SSE2 on x86-64, NEON on ARM, and whatever the compiler makes of 16-byte vectors elsewhere.
#define MD5_VECTOR_BYTES 16
#define MD5_LANES_FUNCTION hr_md5_lanes_baseline
#include "hash/md5_lanes.h"
