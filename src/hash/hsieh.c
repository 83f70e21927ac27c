// Paul Hsieh's SuperFastHash as twemproxy has it: starting from 0, not from the length.
#include "hash/hash.h"

HR_INLINE uint32_t hsieh(const uint8_t *key, size_t length, bool is_signed) {
    uint32_t hash = 0;
    size_t at = 0;
    for (; at + 4 <= length; at += 4) {
        hash += hr_le16(key + at);
        hash ^= hash << 16 ^ hr_le16(key + at + 2) << 11;
        hash += hash >> 11;
    }
    if (length - at == 3) {
        hash += hr_le16(key + at);
        hash ^= hash << 16;
        hash ^= hr_widen(key[at + 2], is_signed) << 18; // the only byte that it reads as `char`
        hash += hash >> 11;
    } else if (length - at == 2) {
        hash += hr_le16(key + at);
        hash ^= hash << 11;
        hash += hash >> 17;
    } else if (length - at == 1) {
        hash += key[at];
        hash ^= hash << 10;
        hash += hash >> 1;
    }
    hash ^= hash << 3;
    hash += hash >> 5;
    hash ^= hash << 4;
    hash += hash >> 17;
    hash ^= hash << 25;
    return hash + (hash >> 6);
}

HR_DEFINE_HASH(hsieh_signed, "hsieh_signed", 32, HR_CLUMPING, hsieh(key, length, true));
HR_DEFINE_HASH(hsieh_unsigned, "hsieh_unsigned", 32, HR_CLUMPING, hsieh(key, length, false));
