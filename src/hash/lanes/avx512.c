#include "hash/lanes.h"

#ifdef HR_WIDE_VECTORS
#define VECTOR_BYTES 64
#define LANES_TABLE hr_lanes_avx512
HR_BEGIN_TARGET(HR_AVX512)
#include "hash/lanes/bodies.h"
HR_END_TARGET
#endif
