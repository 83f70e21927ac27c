// MD5's compression function (RFC 1321), written once for plain words and for vectors of them.
// Before including this, define the type md5_word and MD5_WAYS, the number of words that are worked
// on side by side to hide each step's latency.
#ifndef HR_MD5_ROUNDS_H
#define HR_MD5_ROUNDS_H

#include "hash/hash.h"

static const uint32_t md5_sines[64] = {
    0xD76AA478, 0xE8C7B756, 0x242070DB, 0xC1BDCEEE, 0xF57C0FAF, 0x4787C62A, 0xA8304613, 0xFD469501,
    0x698098D8, 0x8B44F7AF, 0xFFFF5BB1, 0x895CD7BE, 0x6B901122, 0xFD987193, 0xA679438E, 0x49B40821,
    0xF61E2562, 0xC040B340, 0x265E5A51, 0xE9B6C7AA, 0xD62F105D, 0x02441453, 0xD8A1E681, 0xE7D3FBC8,
    0x21E1CDE6, 0xC33707D6, 0xF4D50D87, 0x455A14ED, 0xA9E3E905, 0xFCEFA3F8, 0x676F02D9, 0x8D2A4C8A,
    0xFFFA3942, 0x8771F681, 0x6D9D6122, 0xFDE5380C, 0xA4BEEA44, 0x4BDECFA9, 0xF6BB4B60, 0xBEBFBC70,
    0x289B7EC6, 0xEAA127FA, 0xD4EF3085, 0x04881D05, 0xD9D4D039, 0xE6DB99E5, 0x1FA27CF8, 0xC4AC5665,
    0xF4292244, 0x432AFF97, 0xAB9423A7, 0xFC93A039, 0x655B59C3, 0x8F0CCC92, 0xFFEFF47D, 0x85845DD1,
    0x6FA87E4F, 0xFE2CE6E0, 0xA3014314, 0x4E0811A1, 0xF7537E82, 0xBD3AF235, 0x2AD7D2BB, 0xEB86D391};

static const uint8_t md5_rotations[4][4] = {
    {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};

// Keeps the compiler from moving work that is ready early to after the wait for `b`.
#ifndef MD5_SETTLE
#define MD5_SETTLE(word) (void)(word)
#endif

HR_INLINE md5_word md5_step(unsigned step, md5_word a, md5_word b, md5_word c, md5_word d,
                            md5_word message) {
    unsigned round = step / 16;
    a += message + md5_sines[step];
    if (round == 1) {
        a += c & ~d; // the two halves of this round's function share no bit, so they can be added
    }
    MD5_SETTLE(a);
    md5_word early = round == 3 ? ~d : c ^ d;
    MD5_SETTLE(early);
    a += round == 0   ? d ^ (b & early)
         : round == 1 ? b & d
         : round == 2 ? b ^ early
                      : c ^ (b | early);
    unsigned by = md5_rotations[round][step % 4];
    return b + (a << by | a >> (32 - by));
}

HR_INLINE void md5_compress(md5_word state[4][MD5_WAYS], md5_word block[16][MD5_WAYS]) {
    static const uint8_t strides[4] = {1, 5, 3, 7};
    static const uint8_t offsets[4] = {0, 1, 5, 0};
    md5_word words[4][MD5_WAYS];
    memcpy(words, state, sizeof words);
#pragma GCC unroll 64
    for (unsigned step = 0; step < 64; step++) {
        unsigned at = (strides[step / 16] * step + offsets[step / 16]) % 16;
        unsigned a = (64 - step) % 4;
#pragma GCC unroll 4
        for (unsigned way = 0; way < MD5_WAYS; way++) {
            words[a][way] =
                md5_step(step, words[a][way], words[(a + 1) % 4][way], words[(a + 2) % 4][way],
                         words[(a + 3) % 4][way], block[at][way]);
        }
    }
#pragma GCC unroll 16
    for (unsigned i = 0; i < 4 * MD5_WAYS; i++) {
        state[i % 4][i / 4] += words[i % 4][i / 4];
    }
}

#endif
