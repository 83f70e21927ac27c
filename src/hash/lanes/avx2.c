#include "hash/lanes.h"

#ifdef HR_WIDE_VECTORS
#define VECTOR_BYTES 32
#define LANES_TABLE hr_lanes_avx2
HR_BEGIN_TARGET(HR_AVX2)
#include "hash/lanes/bodies.h"
HR_END_TARGET
#endif
