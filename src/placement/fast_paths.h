// Templates by which a kind compiles its own search into each loop and hash.
#ifndef HR_FAST_PATHS_H
#define HR_FAST_PATHS_H

#include "base/xxh.h"
#include "placement/placement.h"

// Longer keys leave the inlined XXH3, so that the common path has registers enough.
enum { HR_SHORT_KEY = 32 };

HR_INLINE uint64_t hr_xxh3(hashring_key key) {
    return HR_UNLIKELY(key.length > HR_SHORT_KEY) ? hr_high(hr_hash_xxh3.of(key.data, key.length))
                                                  : XXH3_64bits(key.data, key.length);
}

#define HR_DEFINE_FIND_MANY(name, find)                                                            \
    __attribute__((flatten)) static void name(const hr_placement *restrict placement,              \
                                              const hr_u128 *positions, const hashring_key *keys,  \
                                              size_t count, size_t *restrict cells) {              \
        for (size_t i = 0; i < count; i++) {                                                       \
            cells[i] = find(placement, positions[i], keys[i]);                                     \
        }                                                                                          \
    }

// A get_node for XXH3, from a get_node_by_hash.
#define HR_DEFINE_XXH3_GET_NODE(name, by_hash)                                                     \
    HR_NOINLINE __attribute__((flatten)) static const hashring_node *name##_long(                  \
        const hr_placement *placement, const void *key, size_t length) {                           \
        return by_hash(placement, XXH3_64bits(key, length));                                       \
    }                                                                                              \
    __attribute__((flatten)) static const hashring_node *name(const hr_placement *placement,       \
                                                              const void *key, size_t length) {    \
        return length > HR_SHORT_KEY ? name##_long(placement, key, length)                         \
                                     : by_hash(placement, XXH3_64bits(key, length));               \
    }

#endif
