// Ruling out a byte, such as a hash tag's, in a batch of keys. A branch on a key's length would
// often be a toss-up, so all usual lengths take the same steps.
#ifndef HR_LANES_SEARCH_H
#define HR_LANES_SEARCH_H

HR_INLINE bool contains_byte(const uint8_t *bytes, size_t length, char byte) {
#ifdef MASKED_LOADS
    const __m512i wanted = _mm512_set1_epi8(byte);
    for (size_t at = 0; at < length; at += 128) {
        size_t left = HR_MIN(length - at, 128);
        size_t first = HR_MIN(left, 64);
        __m512i head = _mm512_mask_loadu_epi8(~wanted, low_bits(first), bytes + at);
        __m512i tail = _mm512_mask_loadu_epi8(~wanted, low_bits(left - first), bytes + at + first);
        if (_mm512_cmpeq_epi8_mask(head, wanted) | _mm512_cmpeq_epi8_mask(tail, wanted)) {
            return true;
        }
    }
    return false;
#else
#ifdef __SSE2__
    enum { PIECES = 5 };
#else
    enum { PIECES = 0 }; // hr_match_bytes would be a loop
#endif
    uint32_t matches = 0;
    if (length >= 16 && length <= 16 * PIECES) {
#pragma GCC unroll 5
        for (size_t piece = 0; piece != PIECES; piece++) {
            matches |= hr_match_bytes(bytes + HR_MIN(16 * piece, length - 16), (uint8_t)byte);
        }
    } else if (!hr_match_short(bytes, length, byte, &matches)) {
        return length && memchr(bytes, byte, length);
    }
    return matches != 0;
#endif
}

static size_t count_without(const hashring_key *keys, size_t count, char byte) {
    size_t i = 0;
    while (i < count && !contains_byte(keys[i].data, keys[i].length, byte)) {
        i++;
    }
    return i;
}

#endif
