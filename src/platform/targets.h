// Code for more than the baseline instruction set, with no flag from the build. The functions
// between HR_BEGIN_TARGET and HR_END_TARGET may use the features named, so call them only where
// hr_vector_bytes allows. Include other headers first, or their functions get those features too.
#ifndef HR_TARGETS_H
#define HR_TARGETS_H

#include "platform/compiler.h"

#if defined(__x86_64__) && defined(__SSE2__)
#define HR_WIDE_VECTORS
#include <cpuid.h>
#include <immintrin.h>

#define HR_AVX2 "avx2,bmi,bmi2,pclmul"
// Ice Lake, Zen 4 and later. Earlier processors with AVX-512 slow their clocks for it.
#define HR_AVX512_SETS "avx2,bmi,bmi2,avx512f,avx512dq,avx512bw,avx512vl,gfni,pclmul,vpclmulqdq"
#if defined(__clang__) && __clang_major__ >= 18 && __clang_major__ <= 21 &&                        \
    !defined(__apple_build_version__)
#define HR_AVX512 HR_AVX512_SETS ",evex512" // these versions count the 64-byte registers apart
#else
#define HR_AVX512 HR_AVX512_SETS
#endif

#define HR_PRAGMA(...) _Pragma(#__VA_ARGS__)
#ifdef __clang__
#define HR_BEGIN_TARGET(features)                                                                  \
    HR_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define HR_END_TARGET HR_PRAGMA(clang attribute pop)
#else
#define HR_BEGIN_TARGET(features) HR_PRAGMA(GCC push_options) HR_PRAGMA(GCC target(features))
#define HR_END_TARGET HR_PRAGMA(GCC pop_options)
#endif

// 64 with HR_AVX512, 32 with HR_AVX2, and otherwise 16. It is slow, so keep the answer.
// __builtin_cpu_supports would need the compiler's run-time library, which not every toolchain has.
HR_INLINE size_t hr_vector_bytes(void) {
    enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xE6 }; // the registers that the system preserves
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || ~c & (bit_OSXSAVE | bit_PCLMUL) ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
        return 16;
    }
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (~saved & SAVES_AVX || ~b & (bit_AVX2 | bit_BMI | bit_BMI2)) {
        return 16;
    }
    if (~saved & SAVES_AVX512 || ~b & (bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) ||
        ~c & (bit_GFNI | bit_VPCLMULQDQ)) {
        return 32;
    }
    return 64;
}
#endif

#endif
