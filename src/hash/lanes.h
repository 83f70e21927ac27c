// Work that is spread across the lanes of vectors. lanes/bodies.h has it once, and is compiled for
// each width of vector.
#ifndef HR_LANES_H
#define HR_LANES_H

#include "hash/hash.h"
#include "hash/rendezvous.h"
#include "platform/targets.h"
#include "platform/vector.h"

typedef enum {
    HR_LANES_MD5,
    HR_LANES_SHA1,
    HR_LANES_FNV1,
    HR_LANES_FNV1A,
    HR_LANES_MULTIPLY_ADD, // state * factor + byte
    HR_LANES_ONE_AT_A_TIME,
    HR_LANES_CRC, // goes through `crc`, and the others through `hash`
    HR_LANES_KINDS
} hr_lane_kind;

// MD5 and SHA-1 follow a message with at least 0x80 and eight bytes of length.
enum { HR_DIGEST_PADDING = 9 };

typedef struct {
    hr_lane_kind kind;
    uint32_t start[5]; // the state before any byte
    size_t state_words;
    size_t padding;               // the fewest bytes that it hashes besides a key's own
    uint32_t factor;              // for hashes that multiply
    bool is_signed;               // for hashes that read `char`
    const size_t *bucket_lengths; // for each key, if SHA-1 is to hash Riak's pairs
} hr_lane_hash;

typedef struct {
    uint32_t words[5][HR_BATCH]; // a column for each key: its state after the last byte
    uint8_t unfinished[HR_BATCH];
} hr_lane_states;

// The smallest batch, and the shortest keys on average, for which lanes beat a loop. Zero keys
// means that they never do.
typedef struct {
    uint8_t keys, length;
} hr_break_even;

// A CRC of up to 32 bits; a narrower polynomial is multiplied up to that degree. The numbers are
// powers of x modulo the polynomial, as 32 bits with the highest term lowest.
typedef struct {
    bool is_reversed;       // it takes each byte's highest bit first
    uint64_t places[8];     // x^(64 * (7 - i) + 31)
    uint32_t next_block[2]; // x^575 and x^511
    uint32_t high_terms;    // x^63
    uint8_t lead[256]; // zeros, but for bytes 124 to 127, which turn a state of 0 into the first
} hr_lane_crc;

// The last state of a CRC is that of the four bytes `word` from a state of 0, plus `added`.
typedef struct {
    uint64_t unused;
    uint32_t word, added;
} hr_crc_remainder;

typedef struct {
    size_t vector_bytes;
    bool can_multiply;               // without carries, as crc_multiply.h does
    const hr_break_even *break_even; // for each kind
    // Hashes up to HR_BATCH keys. A few long ones are quicker without lanes, so it lists those as
    // `unfinished` and returns their number.
    size_t (*hash)(const hr_lane_hash *hash, const hashring_key *keys, size_t count,
                   hr_lane_states *states);
    // Only with AVX-512. It writes four remainders at a time.
    void (*crc)(const hr_lane_crc *crc, const hashring_key *keys, size_t count,
                hr_crc_remainder *remainders);
    size_t (*count_without)(const hashring_key *keys, size_t count, char byte); // hr_count_without

    // These score a block of nodes, and return the greatest score. `hash` is after hr_xorshift.
    uint64_t (*score_go_redis)(const hr_node_block *block, uint64_t hash, hr_scores *scores);
    uint64_t (*score_pymemcache)(const hr_node_block *block, hashring_key key, hr_scores *scores);
    // Of those up to `limit`; 0 if there are none.
    uint64_t (*greatest_score)(const hr_scores *scores, uint64_t limit);
} hr_lanes;

// The last two exist only with HR_WIDE_VECTORS.
extern const hr_lanes hr_lanes_baseline, hr_lanes_avx2, hr_lanes_avx512;

// The widest that this processor can run and whose vectors have at most so many bytes.
const hr_lanes *hr_lanes_up_to(size_t vector_bytes);
// The widest of all, unless a test or the benchmark has chosen others with hr_use_lanes.
const hr_lanes *hr_lanes_in_use(void);
void hr_use_lanes(const hr_lanes *lanes); // NULL undoes the choice

// It judges the lengths by a sample.
bool hr_lanes_are_faster(hr_lane_kind kind, const hashring_key *keys, size_t count);

// An hr_hash's `many`. `from_state` finishes a key's hash, and `of` makes one without lanes.
HR_INLINE void hr_hash_in_lanes(const hr_lane_hash *hash,
                                hr_u128 (*from_state)(const hr_lane_states *states, size_t key),
                                hr_u128 (*of)(const uint8_t *key, size_t length),
                                const hashring_key *keys, size_t count, hr_u128 *positions) {
    if (!hr_lanes_are_faster(hash->kind, keys, count)) {
        hr_hash_each(of, keys, count, positions);
        return;
    }
    hr_lane_states states;
    size_t unfinished = hr_lanes_in_use()->hash(hash, keys, count, &states);
    for (size_t i = 0; i < count; i++) {
        positions[i] = from_state(&states, i);
    }
    for (size_t i = 0; i < unfinished; i++) {
        size_t key = states.unfinished[i];
        positions[key] = of(keys[key].data, keys[key].length);
    }
}

// Defines hr_hash_NAME, of 32 bits. `last_state` is the first word of the state, as an expression
// in `key` and `length`, and `finish` makes the position from it.
#define HR_DEFINE_LANE_HASH(name, stored_id, how_spread, lane_hash, last_state, finish)            \
    static hr_u128 name##_position(const uint8_t *key, size_t length) {                            \
        return finish(last_state);                                                                 \
    }                                                                                              \
    static hr_u128 name##_from(const hr_lane_states *states, size_t key) {                         \
        return finish(states->words[0][key]);                                                      \
    }                                                                                              \
    static void name##_many(const hashring_key *keys, size_t count, hr_u128 *positions) {          \
        hr_hash_in_lanes(&(lane_hash), name##_from, name##_position, keys, count, positions);      \
    }                                                                                              \
    const hr_hash hr_hash_##name = {.id = (stored_id),                                             \
                                    .bits = 32,                                                    \
                                    .spread = (how_spread),                                        \
                                    .of = name##_position,                                         \
                                    .many = name##_many}

#endif
