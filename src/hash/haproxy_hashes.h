// HAProxy's hashes. Each also comes mixed, for `avalanche`.
#ifndef HR_HAPROXY_HASHES_H
#define HR_HAPROXY_HASHES_H

#include "hash/hash.h"

// HAProxy's full_hash: Bob Jenkins's six steps, and a multiplication by a prime.
HR_INLINE uint32_t hr_avalanche(uint32_t x) {
    x = x + 0x7ED55D16 + (x << 12);
    x = x ^ 0xC761C23C ^ (x >> 19);
    x = x + 0x165667B1 + (x << 5);
    x = (x + 0xD3A2646C) ^ (x << 9);
    x = x + 0xFD7046C5 + (x << 3);
    x = x ^ 0xB55A4F09 ^ (x >> 16);
    return x * 0xC0000001;
}

extern const hr_hash hr_hash_sdbm, hr_hash_sdbm_mixed, hr_hash_djb2, hr_hash_djb2_mixed;
extern const hr_hash hr_hash_wt6, hr_hash_wt6_mixed, hr_hash_crc32_mixed;
extern const hr_hash hr_hash_leading_integer, hr_hash_leading_integer_mixed;
extern const hr_hash hr_hash_folded_ip, hr_hash_folded_ip_mixed;

#endif
