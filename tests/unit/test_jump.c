// `jump` against the published functions, and what it says of changes.
#include "base/text.h"
#include "support.h"

#include <md5.h>
#include <zlib.h>

static size_t as_published(uint64_t random, int64_t buckets, bool is_guava) {
    for (int64_t bucket = 0;;) {
        random = random * 2862933555777941757 + 1;
        double drawn = (double)(int64_t)((random >> 33) + 1);
        double next = is_guava ? (double)(bucket + 1) / (drawn / 0x1p31)
                               : (double)(bucket + 1) * (0x1p31 / drawn);
        if ((int64_t)next >= buckets || (is_guava && drawn == 0x1p31)) {
            return (size_t)bucket;
        }
        bucket = (int64_t)next;
    }
}

static hashring *jump_ring(const char *settings, size_t count) {
    hr_text text = {0};
    hr_text_printf(&text, "{scheme: jump, %s, nodes: [", settings);
    for (size_t i = 0; i < count; i++) {
        hr_text_printf(&text, "n%zu, ", i);
    }
    hr_text_puts(&text, "]}");
    hashring *ring = parse_ring(text.bytes);
    free(text.bytes);
    return ring;
}

TEST(the_fixed_point_estimate_changes_no_answer) {
    static const size_t sizes[] = {1, 2, 3, 64, 1000, HASHRING_MAX_NODES};
    for (size_t i = 0; i < 2 * HR_COUNT(sizes); i++) {
        hashring *ring = jump_ring(
            i % 2 ? "options: {variant: guava}" : "options: {variant: paper}", sizes[i / 2]);
        for (uint64_t n = 0, seed = i; n < 300000; n++) {
            uint64_t hash = next_random(&seed);
            require(hashring_node_index(ring, hashring_get_node_by_hash(ring, hash)) ==
                    as_published(hash, (int64_t)sizes[i / 2], i % 2));
        }
        hashring_free(ring);
    }
}

TEST(md5_is_little_endian_and_crc32_is_zero_extended) {
    hashring *md5 = jump_ring("hash: md5", 500);
    hashring *crc = jump_ring("hash: crc32", 500);
    for (int i = 0; i < 100; i++) {
        words key = format_words("key:%d", i);
        uint8_t digest[MD5_DIGEST_LENGTH];
        MD5_CTX context;
        MD5Init(&context);
        MD5Update(&context, (const uint8_t *)key.text, strlen(key.text));
        MD5Final(digest, &context);
        uint64_t sum = crc32(0, (const uint8_t *)key.text, (uInt)strlen(key.text));
        assert_string_equal(owner_of(md5, key.text),
                            TEXT("n%zu", as_published(hr_le64(digest), 500, false)));
        assert_string_equal(owner_of(crc, key.text), TEXT("n%zu", as_published(sum, 500, false)));
    }
    hashring_free(md5);
    hashring_free(crc);
}

TEST(without_a_hash_only_integers_have_an_owner) {
    static const char *const refused[] = {
        "", "-", "+1", "1 ", "1.0", "a", "18446744073709551616", "-9223372036854775809"};
    hashring *ring = jump_ring("hash: none", 50);
    for (size_t i = 0; i < HR_COUNT(refused); i++) {
        assert_string_equal(owner_of(ring, refused[i]), "");
    }
    assert_string_equal(owner_of(ring, "-1"), TEXT("n%zu", as_published(UINT64_MAX, 50, false)));
    assert_string_equal(owner_of(ring, "-9223372036854775808"),
                        owner_of(ring, "9223372036854775808"));
    hashring_stats *stats = stats_of(ring);
    assert_true(stats->method == HASHRING_SAMPLED && stats->unowned == 0 &&
                stats->peak_to_mean < 1.04);
    assert_true(has_warning(stats->warnings, stats->warning_count, "sampled"));
    hashring_stats_free(stats);
    hashring_free(ring);
}

static void count_warning(void *count, const char *message) {
    assert_contains(message, "only adding or removing at the end");
    ++*(int *)count;
}

TEST(only_a_change_at_the_end_draws_no_warning) {
    static const char *const names[] = {"n9", "n4"};
    for (int i = 0; i < 2; i++) {
        hashring *before = jump_ring("hash: xxh64", 10);
        hashring *after = clone_ring(before);
        int warnings = 0;
        hashring_change change = {
            .remove = &names[i], .remove_count = 1, .warn = count_warning, .context = &warnings};
        assert_ok(hashring_apply(after, &change, NULL));
        hashring_plan *plan = plan_of(before, after);
        assert_int_equal(warnings, i);
        assert_int_equal(has_warning(plan->warnings, plan->warning_count, "at the end"), i);
        assert_near(plan->moved, i ? 0.5 + 0.1 * 8 / 9 : 0.1, 0.003);
        hashring_plan_free(plan);
        hashring_free(before);
        hashring_free(after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fixed_point_estimate_changes_no_answer),
        cmocka_unit_test(md5_is_little_endian_and_crc32_is_zero_extended),
        cmocka_unit_test(without_a_hash_only_integers_have_an_owner),
        cmocka_unit_test(only_a_change_at_the_end_draws_no_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
