// Compiled with -mavx2 on x86-64, and never chosen elsewhere.
#ifdef __AVX2__
#define MD5_VECTOR_BYTES 32
#else
#define MD5_VECTOR_BYTES 16
#endif
#define MD5_LANES_FUNCTION hr_md5_lanes_avx2
#include "hash/md5_lanes.h"
