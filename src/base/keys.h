// Sorting keys, and reading them from a caller's source.
#ifndef HR_KEYS_H
#define HR_KEYS_H

#include "base/error.h"

// A key's first 16 bytes, as a number that keeps their order.
HR_INLINE hr_u128 hr_key_prefix(const uint8_t *key, size_t length) {
    if (length < 8) {
        return hr_join(__builtin_bswap64(hr_le_tail(key, length, length)), 0);
    }
    uint64_t second = length < 16 ? hr_le_tail(key, length, length - 8) : hr_le64(key + 8);
    return hr_join(__builtin_bswap64(hr_le64(key)), __builtin_bswap64(second));
}

// Most comparisons of keys are settled by their prefixes, with no cache miss.
typedef struct {
    hr_u128 prefix;
    hashring_key key;
} hr_sortable_key;

HR_INLINE hr_sortable_key hr_sortable(hashring_key key) {
    return (hr_sortable_key){hr_key_prefix(key.data, key.length), key};
}

// For qsort, over structs that begin with an hr_sortable_key.
int hr_by_key(const void *left, const void *right);

// `loads` is NULL when each key counts as 1.
typedef void hr_keys_fn(void *context, const hashring_key *keys, const double *loads, size_t count);
// Passes on all the source's keys, at most `most` at a time.
hashring_status hr_read_keys(const hashring_key_source *source, size_t most, hr_keys_fn *take,
                             void *context, hashring_error *error);

#endif
