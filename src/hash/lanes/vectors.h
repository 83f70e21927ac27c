// Vectors of 32-bit words, and what C's operators cannot do with them.
#ifndef HR_LANES_VECTORS_H
#define HR_LANES_VECTORS_H

typedef uint32_t word_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t signed_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t pair_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t byte_vector __attribute__((vector_size(VECTOR_BYTES)));

enum { WIDTH = VECTOR_BYTES / 4 };

#define FOUR_LANES(f, i, s) f(i, s), f((i) + 1, s), f((i) + 2, s), f((i) + 3, s)
#define EIGHT_LANES(f, i, s) FOUR_LANES(f, i, s), FOUR_LANES(f, (i) + 4, s)
#if VECTOR_BYTES == 64
#define EACH_LANE(f, s) EIGHT_LANES(f, 0, s), EIGHT_LANES(f, 8, s)
#elif VECTOR_BYTES == 32
#define EACH_LANE(f, s) EIGHT_LANES(f, 0, s)
#else
#define EACH_LANE(f, s) FOUR_LANES(f, 0, s)
#endif

// Element i of the result is element f(i, s) of `a` and `b` laid end to end.
#ifdef __clang__
#define SHUFFLE(a, b, f, s) __builtin_shufflevector(a, b, EACH_LANE(f, s))
#else
#define SHUFFLE(a, b, f, s) __builtin_shuffle(a, b, (__typeof__(a)){EACH_LANE(f, s)})
#endif

#define SELECT(mask, yes, no) (((word_vector)(mask) & (yes)) | (~(word_vector)(mask) & (no)))

#define REVERSED(i, s) 4 * (i) + 3, 4 * (i) + 2, 4 * (i) + 1, 4 * (i)

HR_INLINE word_vector swap_bytes(word_vector words) {
#if VECTOR_BYTES == 16 // SSE2 cannot shuffle bytes
    words = words << 16 | words >> 16;
    return (words & 0x00FF00FF) << 8 | (words >> 8 & 0x00FF00FF);
#else
    return (word_vector)SHUFFLE((byte_vector)words, (byte_vector)words, REVERSED, 0);
#endif
}

// Within each four lanes, interleaves the first halves or the second halves of two rows.
#define ZIP_FIRST(i, s) ((i) % 2 * WIDTH + (i) / 4 * 4 + (i) % 4 / 2)
#define ZIP_SECOND(i, s) (ZIP_FIRST(i, s) + 2)
// Exchanges the off-diagonal squares of side `s`.
#define SWAP_FIRST(i, s) ((i) & (s) ? WIDTH + (i) - (s) : (i))
#define SWAP_SECOND(i, s) ((i) & (s) ? WIDTH + (i) : (i) + (s))

#define MIX_ROWS(rows, how, s)                                                                     \
    _Pragma("GCC unroll 16") for (size_t row = 0; row < WIDTH; row++) {                            \
        if (!(row & (s))) {                                                                        \
            word_vector upper = (rows)[row];                                                       \
            word_vector lower = (rows)[row + (s)];                                                 \
            (rows)[row] = SHUFFLE(upper, lower, how##_FIRST, s);                                   \
            (rows)[row + (s)] = SHUFFLE(upper, lower, how##_SECOND, s);                            \
        }                                                                                          \
    }

// First every square of side four, and then the matrix of those squares.
HR_INLINE void transpose(word_vector rows[WIDTH]) {
    MIX_ROWS(rows, ZIP, 2)
    MIX_ROWS(rows, ZIP, 1)
#if VECTOR_BYTES >= 32
    MIX_ROWS(rows, SWAP, 4)
#endif
#if VECTOR_BYTES == 64
    MIX_ROWS(rows, SWAP, 8)
#endif
}

#endif
