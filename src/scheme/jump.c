// `jump`: Lamping and Veach's jump consistent hash. Nodes are its buckets, in file order.
#include "base/text.h"
#include "placement/kinds.h"
#include "scheme/scheme.h"

#include <math.h>

enum { VARIANT };
enum { PAPER, GUAVA };

// From -2^63 to 2^64 - 1, taken modulo 2^64.
static bool parse_integer(hashring_key key, uint64_t *value) {
    const char *text = key.length ? key.data : "";
    bool is_negative = text[0] == '-';
    hr_u128 size = 0;
    bool parsed = hr_parse_number(text + is_negative, key.length - is_negative,
                                  is_negative ? (uint64_t)1 << 63 : UINT64_MAX, &size);
    *value = (uint64_t)(is_negative ? -size : size);
    return parsed;
}

static hr_u128 integer_position(const uint8_t *key, size_t length) {
    uint64_t value;
    parse_integer((hashring_key){key, length}, &value);
    return hr_position64(value);
}

static const hr_hash integer = {.id = "integer", .bits = 64, .of = integer_position};

static const char *refuse_key(hashring_key key) {
    uint64_t value;
    return parse_integer(key, &value)
               ? NULL
               : "under `hash: none` a key is a decimal integer from -2^63 to 2^64-1";
}

static size_t shape_key(uint8_t key[HR_SAMPLE_KEY_ROOM]) {
    char digits[HR_DECIMAL_SIZE];
    const char *first = hr_decimal(hr_le64(key), digits);
    size_t length = strlen(first);
    memcpy(key, first, length + 1);
    return length;
}

static const hr_hash_choice hashes[] = {
    {.name = "xxh64", .hash = &hr_hash_xxh64},
    {.name = "murmur3_128", .hash = &hr_hash_murmur3_128_low},
    {.name = "murmur3_32", .hash = &hr_hash_murmur3_32},
    {.name = "md5", .hash = &hr_hash_md5_first_two_words},
    {.name = "crc32", .hash = &hr_hash_crc32},
    {.name = "none", .hash = &integer},
    {0},
};

typedef struct {
    uint64_t buckets;
    unsigned shift;       // from the top half of a position to the hash's value
    unsigned usual_jumps; // which most keys do not exceed
    bool is_guava;
} parameters;

// A number from 1 to 2^31.
HR_INLINE double draw(uint64_t *random) {
    *random = *random * 2862933555777941757 + 1;
    return (double)(int64_t)((*random >> 33) + 1);
}

// The definition. The variants round differently, and Guava's 32-bit sum overflows at 2^31.
HR_NOINLINE static size_t jump_exactly(const parameters *jump, uint64_t random) {
    for (uint64_t bucket = 0;;) {
        double drawn = draw(&random);
        double stride = jump->is_guava ? drawn / 0x1p31 : 0x1p31 / drawn;
        double next =
            jump->is_guava ? (double)(bucket + 1) / stride : (double)(bucket + 1) * stride;
        if (next >= (double)jump->buckets || (jump->is_guava && drawn == 0x1p31)) {
            return (size_t)bucket;
        }
        bucket = (uint64_t)next;
    }
}

// The same in fixed point, which takes no branch and keeps the division out of the chain from one
// jump to the next. It is off by less than 2^-14, so it can be trusted unless it comes that near a
// whole number. Jumps past the last bucket change nothing.
typedef struct {
    uint64_t random, bucket, next;
    bool is_doubtful;
} estimate;

HR_INLINE void take_jump(estimate *key, uint64_t buckets) {
    const uint64_t margin = (uint64_t)1 << (64 - 14);
    uint64_t stride = (uint64_t)(int64_t)(0x1p62 / draw(&key->random));
    hr_u128 next = (hr_u128)stride * ((key->next + 1) << 33);
    key->is_doubtful |= (uint64_t)next + margin < 2 * margin;
    key->bucket = hr_high(next) < buckets ? hr_high(next) : key->bucket;
    key->next = HR_MIN(hr_high(next), buckets);
}

HR_INLINE size_t finish(const parameters *jump, estimate key, hr_u128 position) {
    while (key.next < jump->buckets) {
        take_jump(&key, jump->buckets);
        take_jump(&key, jump->buckets);
    }
    return key.is_doubtful ? jump_exactly(jump, hr_high(position) >> jump->shift)
                           : (size_t)key.bucket;
}

static size_t find(const hr_placement *placement, hr_u128 position, hashring_key unused) {
    (void)unused;
    const parameters *jump = placement->schemes_own.bytes;
    estimate key = {.random = hr_high(position) >> jump->shift};
    for (unsigned i = 0; i < jump->usual_jumps; i++) {
        take_jump(&key, jump->buckets);
    }
    return finish(jump, key, position);
}

// The keys jump in step, so that none waits for its own last jump.
static void find_many(const hr_placement *placement, const hr_u128 *positions,
                      const hashring_key *unused, size_t count, size_t *cells) {
    (void)unused;
    const parameters jump = *(const parameters *)placement->schemes_own.bytes;
    estimate keys[HR_BATCH];
    for (size_t i = 0; i < count; i++) {
        keys[i] = (estimate){.random = hr_high(positions[i]) >> jump.shift};
    }
    for (unsigned jumps = 0; jumps < jump.usual_jumps; jumps++) {
        for (size_t i = 0; i < count; i++) {
            take_jump(&keys[i], jump.buckets);
        }
    }
    for (size_t i = 0; i < count; i++) {
        cells[i] = finish(&jump, keys[i], positions[i]);
    }
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_placement *placement = build->placement;
    size_t buckets = HR_MAX(build->members.count, 1);
    parameters *jump = hr_malloc(sizeof *jump);
    placement->schemes_own = (hr_block){jump, sizeof *jump};
    if (!jump || !hr_lists_init(&placement->lists, buckets, 1)) {
        return hr_no_memory(error);
    }
    double mean_jumps = log((double)buckets) + 0.6;
    *jump = (parameters){.buckets = buckets,
                         .shift = 64 - build->settings->hash->bits,
                         .usual_jumps = (unsigned)(mean_jumps + sqrt(mean_jumps)),
                         .is_guava = build->settings->options[VARIANT] == GUAVA};
    for (size_t i = 0; i < build->members.count; i++) {
        build->members.at[i]->points = 1;
        placement->lists.owners[i] = build->members.at[i]->id;
    }
    placement->ops = &hr_computed_ops;
    placement->computed.find = find;
    placement->computed.find_many = find_many;
    placement->computed.id = jump->is_guava ? "jump guava" : "jump paper";
    return HASHRING_OK;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    HR_TRY(hr_choose_hash(settings, "xxh64", false, error));
    settings->refuse_key = settings->hash == &integer ? refuse_key : NULL;
    settings->reasons.primary = "is the last bucket that the key jumps to";
    return HASHRING_OK;
}

static void warn_of_change(hr_members before, hr_members after, const hr_warner *warner) {
    for (size_t i = 0; i < HR_MIN(before.count, after.count); i++) {
        if (!hr_equal(before.at[i]->name, after.at[i]->name)) {
            hr_warn(warner,
                    "jump numbers its nodes in order, and \"%s\" now has the place of \"%s\"; only "
                    "adding or removing at the end moves the fewest keys",
                    after.at[i]->name, before.at[i]->name);
            return;
        }
    }
}

const hr_scheme hr_scheme_jump = {
    .about = {.name = "jump",
              .summary = "jump consistent hash, as in the paper or in Guava",
              .fields = HR_FIELDS("hash")},
    .hashes = hashes,
    .options = {[VARIANT] = {.name = "variant", .choices = {"paper", "guava"}}},
    .configure = configure,
    .build = place_nodes,
    .warn_of_change = warn_of_change,
    .shape_key = shape_key,
};
