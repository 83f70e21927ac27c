// The part of a key that is hashed: what lies between the first opening byte and the next closing
// one, or else the whole key. Applying a tag twice is the same as applying it once.
#ifndef HR_HASH_TAG_H
#define HR_HASH_TAG_H

#include "hashring.h"
#include "platform/vector.h"

HR_INLINE hashring_key hr_part_between(hashring_key key, size_t open, size_t close) {
    return close > open + 1 ? (hashring_key){(const char *)key.data + open + 1, close - open - 1}
                            : key;
}

// Out of line, so that the callers of hr_tagged_part need not save registers around memchr.
hashring_key hr_search_for_tag(const char *tag, hashring_key key);

HR_INLINE hashring_key hr_tagged_part(const char *tag, hashring_key key) {
    uint32_t opens;
    uint32_t closes;
    if (!hr_match_short(key.data, key.length, tag[0], &opens) ||
        !hr_match_short(key.data, key.length, tag[1], &closes)) {
        return hr_search_for_tag(tag, key);
    }
    closes &= opens ^ -opens; // those after the first opening
    return closes
               ? hr_part_between(key, (size_t)__builtin_ctz(opens), (size_t)__builtin_ctz(closes))
               : key;
}

#endif
