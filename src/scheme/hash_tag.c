#include "scheme/hash_tag.h"

hashring_key hr_search_for_tag(const char *tag, hashring_key key) {
    const char *start = key.data;
    const char *open = key.length ? memchr(start, tag[0], key.length) : NULL;
    const char *close =
        open ? memchr(open + 1, tag[1], (size_t)(start + key.length - open - 1)) : NULL;
    return close ? hr_part_between(key, (size_t)(open - start), (size_t)(close - start)) : key;
}
