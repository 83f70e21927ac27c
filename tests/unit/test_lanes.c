// Batches against single keys, at every width of vector.
#include "hash/haproxy_hashes.h"
#include "hash/lanes.h"
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

extern const hr_lanes generic_lanes_32, generic_lanes_64;

enum { LONGEST = 4000 };

static const hr_hash *const hashes[] = {&hr_hash_md5,
                                        &hr_hash_md5_first_word,
                                        &hr_hash_riak,
                                        &hr_hash_sha1_32,
                                        &hr_hash_sdbm,
                                        &hr_hash_djb2_mixed,
                                        &hr_hash_crc32_mixed,
                                        &hr_hash_redis_slot,
                                        &hr_hash_crc32,
                                        &hr_hash_crc32_15_bits,
                                        &hr_hash_fnv1_32_signed,
                                        &hr_hash_fnv1_32_unsigned,
                                        &hr_hash_fnv1a_32_signed,
                                        &hr_hash_fnv1a_32_unsigned,
                                        &hr_hash_fnv1_64_low_signed,
                                        &hr_hash_fnv1_64_low_unsigned,
                                        &hr_hash_fnv1a_64_low_signed,
                                        &hr_hash_fnv1a_64_low_unsigned,
                                        &hr_hash_one_at_a_time_signed,
                                        &hr_hash_one_at_a_time_unsigned};

// A page for each key of a batch, between pages that cannot be read.
static uint8_t *pages;
static size_t page_size;
static uint64_t seed = 1;

static int map_pages(void **state __attribute__((unused))) {
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    pages =
        mmap(NULL, (2 * HR_BATCH + 1) * page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED);
    for (size_t i = 0; i < HR_BATCH; i++) {
        assert_int_equal(
            mprotect(pages + (2 * i + 1) * page_size, page_size, PROT_READ | PROT_WRITE), 0);
    }
    return 0;
}

// Random bytes at the very start or end of the page. Most have a slash somewhere, for Riak.
static hashring_key guarded_key(size_t page, size_t length) {
    bool at_end = random_below(&seed, 2);
    if (length == 0 && random_below(&seed, 2)) {
        return (hashring_key){NULL, 0};
    }
    uint8_t *bytes = pages + (2 * page + 1) * page_size + (at_end ? page_size - length : 0);
    for (size_t i = 0; i < length; i++) {
        bytes[i] = (uint8_t)next_random(&seed);
    }
    if (length && random_below(&seed, 8)) {
        bytes[random_below(&seed, length)] = '/';
    }
    return (hashring_key){bytes, length};
}

static void check_at_width(const hr_lanes *lanes, const hr_hash *hash, const hashring_key *keys,
                           size_t count, const hr_u128 *expected) {
    hr_u128 positions[HR_BATCH] = {0};
    // Whatever their lengths, keys go through any hash that this width has.
    hr_break_even break_even[HR_LANES_KINDS];
    for (size_t kind = 0; kind < HR_LANES_KINDS; kind++) {
        break_even[kind] = (hr_break_even){lanes->break_even[kind].keys, 0};
    }
    hr_lanes eager = *lanes;
    eager.break_even = break_even;
    hr_use_lanes(&eager);
    hr_hash_many(hash, keys, count, positions);
    for (size_t i = 0; i < count; i++) {
        if (positions[i] != expected[i]) {
            fail_msg("%s in vectors of %zu bytes: key %zu of %zu, of %zu bytes", hash->id,
                     lanes->vector_bytes, i, count, keys[i].length);
        }
    }
    if (hash == &hr_hash_md5) {
        hr_md5_digest digests[HR_BATCH];
        hr_md5_many(keys, count, digests);
        for (size_t i = 0; i < count; i++) {
            assert_memory_equal(digests[i].words, hr_md5(keys[i].data, keys[i].length).words, 16);
        }
    }
    hr_use_lanes(NULL);
}

static void check_batch(const hashring_key *keys, size_t count) {
    const hr_lanes *const widths[] = {hr_lanes_up_to(16), hr_lanes_up_to(32), hr_lanes_up_to(64),
                                      &generic_lanes_32, &generic_lanes_64};
    for (size_t hash = 0; hash < HR_COUNT(hashes); hash++) {
        hr_u128 expected[HR_BATCH];
        for (size_t i = 0; i < count; i++) {
            expected[i] = hashes[hash]->of(keys[i].data, keys[i].length);
        }
        for (size_t width = 0; width < HR_COUNT(widths); width++) {
            check_at_width(widths[width], hashes[hash], keys, count, expected);
        }
    }
}

TEST(keys_of_one_length) {
    for (size_t length = 0; length <= 200; length++) {
        hashring_key keys[24];
        for (size_t i = 0; i < HR_COUNT(keys); i++) {
            keys[i] = guarded_key(i, length);
        }
        check_batch(keys, HR_COUNT(keys));
    }
}

TEST(batches_of_every_size_and_of_mixed_lengths) {
    for (size_t count = 0; count <= HR_BATCH; count++) {
        hashring_key keys[HR_BATCH];
        for (size_t limit = 20; limit < 400; limit *= 4) {
            for (size_t i = 0; i < count; i++) {
                keys[i] = guarded_key(i, random_below(&seed, limit));
            }
            check_batch(keys, count);
        }
    }
}

TEST(long_keys_among_short_ones) {
    for (size_t long_ones = 1; long_ones < 40; long_ones += 1 + long_ones / 4) {
        hashring_key keys[HR_BATCH];
        for (size_t i = 0; i < HR_BATCH; i++) {
            keys[i] =
                guarded_key(i, random_below(&seed, i * 29 % HR_BATCH < long_ones ? LONGEST : 30));
        }
        check_batch(keys, HR_BATCH);
    }
}

static const hr_lane_hash md5 = {
    .kind = HR_LANES_MD5, .state_words = 4, .padding = HR_DIGEST_PADDING};

// Otherwise the answers above could all be the loop's.
TEST(lanes_finish_a_batch_but_for_a_lone_long_key) {
    hashring_key keys[HR_BATCH];
    for (size_t i = 0; i < HR_BATCH; i++) {
        keys[i] = guarded_key(i, 200);
    }
    for (size_t bytes = 16; bytes <= 64; bytes *= 2) {
        hr_lane_states states;
        keys[7] = guarded_key(7, 200);
        assert_int_equal(hr_lanes_up_to(bytes)->hash(&md5, keys, HR_BATCH, &states), 0);
        keys[7] = guarded_key(7, LONGEST);
        assert_int_equal(hr_lanes_up_to(bytes)->hash(&md5, keys, HR_BATCH, &states), 1);
        assert_int_equal(states.unfinished[0], 7);
    }
}

// Its length in bits would not fit a lane.
TEST(lanes_leave_keys_of_512_mib_to_the_loop) {
    const size_t length = (size_t)1 << 29;
    void *zeros = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(zeros != MAP_FAILED);
    const hashring_key keys[] = {
        {zeros, length}, {zeros, length}, {zeros, 9}, {zeros, length}, {zeros, length}};
    hr_lane_states states;
    assert_int_equal(hr_lanes_in_use()->hash(&md5, keys, HR_COUNT(keys), &states), 4);
    munmap(zeros, length);
}

static void check_search(const hr_lanes *lanes) {
    for (size_t length = 0; length < 300; length++) {
        hashring_key keys[] = {{NULL, 0}, {"abc{", 3}, guarded_key(0, length)};
        uint8_t *bytes = (uint8_t *)keys[2].data;
        memset(pages + page_size, 0xFB, page_size); // just outside the key too
        for (size_t at = 0; at < length; at++) {
            bytes[at] = 'x';
        }
        assert_int_equal(lanes->count_without(keys, 3, '{'), 3);
        assert_int_equal(lanes->count_without(keys, 3, '\0'), 3);
        assert_int_equal(lanes->count_without(keys, 3, '\xFB'), 3);
        for (size_t at = 0; at < length; bytes[at++] = 'x') {
            bytes[at] = 0xFB;
            assert_int_equal(lanes->count_without(keys, 3, '\xFB'), 2);
        }
    }
}

TEST(the_first_key_with_a_byte_is_found_wherever_the_byte_is) {
    for (size_t bytes = 16; bytes <= 64; bytes *= 2) {
        check_search(hr_lanes_up_to(bytes));
    }
}

TEST(a_batch_finds_its_one_hash_tag_in_any_key) {
    hashring *ring =
        parse_ring("scheme: twemproxy\nhash_tag: '{}'\nnodes: [a, b, c, d, e, f, g]\n");
    for (size_t tagged = 0; tagged <= HR_BATCH + 2; tagged++) {
        char texts[HR_BATCH + 2][40];
        hashring_key keys[HR_COUNT(texts)];
        const hashring_node *nodes[HR_COUNT(texts)];
        for (size_t i = 0; i < HR_COUNT(keys); i++) {
            snprintf(texts[i], sizeof texts[i], "the-cart-of:%c%zu}:items", i == tagged ? '{' : '(',
                     i);
            keys[i] = (hashring_key){texts[i], strlen(texts[i])};
        }
        hashring_get_nodes(ring, keys, HR_COUNT(keys), nodes);
        for (size_t i = 0; i < HR_COUNT(keys); i++) {
            assert_string_equal(nodes[i]->name,
                                owner_of(ring, i == tagged ? TEXT("%zu", i) : texts[i]));
        }
    }
    hashring_free(ring);
}

#ifdef HR_WIDE_VECTORS
TEST(the_width_is_the_one_that_the_compilers_library_finds) {
    size_t expected = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("gfni") &&
                              __builtin_cpu_supports("vpclmulqdq")
                          ? 64
                      : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? 32
                                                                                         : 16;
    assert_int_equal(hr_lanes_in_use()->vector_bytes, expected);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_of_one_length),
        cmocka_unit_test(batches_of_every_size_and_of_mixed_lengths),
        cmocka_unit_test(long_keys_among_short_ones),
        cmocka_unit_test(lanes_finish_a_batch_but_for_a_lone_long_key),
        cmocka_unit_test(lanes_leave_keys_of_512_mib_to_the_loop),
        cmocka_unit_test(the_first_key_with_a_byte_is_found_wherever_the_byte_is),
        cmocka_unit_test(a_batch_finds_its_one_hash_tag_in_any_key),
#ifdef HR_WIDE_VECTORS
        cmocka_unit_test(the_width_is_the_one_that_the_compilers_library_finds),
#endif
    };
    return cmocka_run_group_tests(tests, map_pages, NULL);
}
