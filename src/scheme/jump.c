// `jump`: Lamping and Veach's jump consistent hash. Nodes are its buckets, in file order.
#include "base/text.h"
#include "placement/kinds.h"
#include "scheme/scheme.h"

#include <math.h>

enum { VARIANT_OPTION };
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
    int32_t buckets;
    unsigned shift;       // from the top half of a position to the hash's value
    unsigned usual_jumps; // which most keys do not exceed
    bool is_guava;
} parameters;

// A number from 0 to 2^31 - 1.
HR_INLINE int32_t draw(uint64_t *random) {
    *random = *random * 2862933555777941757 + 1;
    return (int32_t)(*random >> 33);
}

// The definition: where a key goes from a bucket, or `buckets` if that is past the last.
HR_INLINE int32_t jump_from(int32_t bucket, int32_t drawn, bool is_guava, int32_t buckets) {
    double from = bucket + 1;
    // Guava adds its 1 in 32 bits, so the largest number turns negative and ends the jumps.
    double next = is_guava ? from / ((int32_t)((uint32_t)drawn + 1) * 0x1p-31)
                           : from * (0x1p31 / (drawn + 1.0));
    int32_t whole = (int32_t)(next < buckets ? next : buckets);
    return whole < 0 ? buckets : whole;
}

HR_NOINLINE static size_t jump_exactly(const parameters *jump, uint64_t random) {
    int32_t bucket = 0;
    for (int32_t next; (next = jump_from(bucket, draw(&random), jump->is_guava, jump->buckets)) <
                       jump->buckets;) {
        bucket = next;
    }
    return (size_t)bucket;
}

// Estimates each jump in fixed point, so that one jump need not wait for the division of the one
// before. An estimate is off by less than 2^-14, so it has the right whole part unless it lies that
// near a whole number, and then the key starts again with the definition. To save branches, every
// key makes `usual_jumps` before the first test; those past the last bucket change nothing.
static size_t find(const hr_placement *placement, hr_u128 position, hashring_key key) {
    (void)key;
    const uint64_t margin = (uint64_t)1 << (64 - 14);
    const parameters *jump = placement->schemes_own.bytes;
    const uint64_t buckets = (uint64_t)jump->buckets;
    uint64_t random = hr_high(position) >> jump->shift;
    uint64_t bucket = 0;
    uint64_t next = 0;
    for (unsigned jumps = jump->usual_jumps; next < buckets; jumps = 2) {
        for (; jumps > 0; jumps--) {
            uint64_t stride = (uint64_t)(int64_t)(0x1p62 / (double)((int64_t)draw(&random) + 1));
            uint64_t from = (next + 1) << 33;
            if (HR_UNLIKELY(stride * from + margin < 2 * margin)) {
                return jump_exactly(jump, hr_high(position) >> jump->shift);
            }
            next = hr_high((hr_u128)stride * from);
            bucket = next < buckets ? next : bucket;
            next = HR_MIN(next, HASHRING_MAX_NODES);
        }
    }
    return (size_t)bucket;
}

// Many keys jump in step, in loops that the compiler spreads over vector lanes.
static void find_many(const hr_placement *placement, const hr_u128 *positions,
                      const hashring_key *keys, size_t count, size_t *cells) {
    (void)keys;
    const parameters jump = *(const parameters *)placement->schemes_own.bytes;
    uint64_t randoms[HR_BATCH];
    uint8_t indexes[HR_BATCH];
    int32_t buckets[HR_BATCH] = {0};
    int32_t drawn[HR_BATCH];
    int32_t next[HR_BATCH];
    for (size_t i = 0; i < count; i++) {
        indexes[i] = (uint8_t)i;
        randoms[i] = hr_high(positions[i]) >> jump.shift;
        drawn[i] = draw(&randoms[i]);
    }
    while (count > 0) {
        for (size_t i = 0; i < count; i++) {
            next[i] = jump_from(buckets[i], drawn[i], jump.is_guava, jump.buckets);
        }
        size_t left = 0;
        for (size_t i = 0; i < count; i++) { // those that are done drop out
            uint64_t random = randoms[i];
            int32_t bucket = next[i];
            cells[indexes[i]] = (size_t)buckets[i];
            indexes[left] = indexes[i];
            buckets[left] = bucket;
            drawn[left] = draw(&random);
            randoms[left] = random;
            left += bucket < jump.buckets;
        }
        count = left;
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
    *jump = (parameters){.buckets = (int32_t)buckets,
                         .shift = 64 - build->settings->hash->bits,
                         .usual_jumps = (unsigned)(mean_jumps + sqrt(mean_jumps)),
                         .is_guava = build->settings->options[VARIANT_OPTION] == GUAVA};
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
    if (settings->hash == &integer) {
        settings->refuse_key = refuse_key;
        settings->shape_key = shape_key;
    }
    settings->reasons.primary = "is the last bucket that the key jumps to";
    return HASHRING_OK;
}

static void warn_of_change(const hr_settings *settings, const hr_roster *old_roster,
                           const hr_roster *roster, const hr_warner *warner) {
    (void)settings;
    hr_members before = old_roster->members;
    hr_members after = roster->members;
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
              .abilities = HASHRING_NUMBERED_NODES,
              .fields = HR_FIELDS("hash")},
    .hashes = hashes,
    .options = {[VARIANT_OPTION] = {.name = "variant", .choices = {"paper", "guava"}}},
    .configure = configure,
    .build = place_nodes,
    .warn_of_change = warn_of_change,
};
