// The steps of 32-bit MurmurHash3. They are macros so that they serve words and vectors alike.
#ifndef HR_MURMUR3_STEPS_H
#define HR_MURMUR3_STEPS_H

#define HR_MURMUR3_ROTATE(word, by) ((word) << (by) | (word) >> (32 - (by)))

// Each word of the input is scrambled and XORed into the hash. After a whole word comes a mix.
#define HR_MURMUR3_SCRAMBLE(word) (HR_MURMUR3_ROTATE((word)*0xCC9E2D51, 15) * 0x1B873593)
#define HR_MURMUR3_MIX(hash) (HR_MURMUR3_ROTATE(hash, 13) * 5 + 0xE6546B64)
// In place, once the length has been XORed in.
#define HR_MURMUR3_FINISH(hash)                                                                    \
    ((hash) = ((hash) ^ (hash) >> 16) * 0x85EBCA6B, (hash) = ((hash) ^ (hash) >> 13) * 0xC2B2AE35, \
     (hash) ^= (hash) >> 16)

#endif
