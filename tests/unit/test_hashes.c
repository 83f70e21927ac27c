// Every hash against outside answers. test_lanes.c holds batches to these.
#include "scheme/scheme.h"
#include "support.h"

#include <md5.h>
#include <sha1.h>
#include <zlib.h>

static hr_u128 hash_with(const hashring_config *config, const void *key, size_t length) {
    hr_settings settings;
    assert_ok(hr_settings_init(&settings, config, NULL));
    hashring_key batch[] = {{key, length}, {"", 0}, {key, length}, {"x", 1}};
    hr_u128 positions[HR_COUNT(batch)];
    hr_hash_many(settings.hash, batch, HR_COUNT(batch), positions);
    hr_u128 position = settings.hash->of(key, length);
    require(positions[0] == position && positions[2] == position);
    hr_u128 value = position >> (128 - settings.hash->bits);
    hr_settings_free(&settings);
    return value;
}

TEST(custom_hashes_match_their_libraries) {
    size_t length;
    char *table = read_file(TESTS_FOLDER "/conformance/hashes.tsv", &length);
    size_t checked = 0;
    for (char *rest = table, *line; (line = strsep(&rest, "\n")) != NULL && *line; checked++) {
        const char *name = strsep(&line, "\t");
        const char *key = strsep(&line, "\t");
        require(key && line);
        hr_u128 expected = 0;
        for (; *line; line++) {
            expected = expected << 4 | (unsigned)(*line <= '9' ? *line - '0' : *line - 'a' + 10);
        }
        hashring_config config = {
            .scheme = "custom", .hash = name, .label = "{node}", .tie = "at", .vnodes = 1};
        if (hash_with(&config, key, strlen(key)) != expected) {
            fail_msg("%s of \"%s\"", name, key);
        }
    }
    assert_int_equal(checked, 427);
    free(table);
}

TEST(twemproxy_hashes_match_nutcracker) {
    static const struct {
        const char *name;
        uint32_t of_digits, of_high_bytes;
    } known[] = {
        {"fnv1a_64", 0x23c6cdfc, 0x4bb91dbc},
        {"fnv1_64", 0x2bf916d6, 0x16f5ee0a},
        {"fnv1a_32", 0xbb86b11c, 0xdaac21fc},
        {"fnv1_32", 0x24148816, 0x90d8b3ea},
        {"md5", 0x94e7f925, 0x7f7905a1},
        {"crc32a", 0xcbf43926, 0x7870dc2d},
        {"crc32", 0x4bf4, 0x7870},
        {"crc16", 0x869031c3, 0x8b994ff6},
        {"one_at_a_time", 0xc66b58c5, 0xc71655ae},
        {"hsieh", 0xe4fc1670, 0x9f029cf3},
        {"murmur", 0xb7760690, 0x57c16a64},
        {"jenkins", 0x19777af6, 0xdc01a448},
    };
    for (size_t i = 0; i < HR_COUNT(known); i++) {
        hashring_config config = {.scheme = "twemproxy", .hash = known[i].name};
        assert_int_equal(hash_with(&config, "123456789", 9), known[i].of_digits);
        assert_int_equal(hash_with(&config, "user:42:ключ€", 19), known[i].of_high_bytes);
    }
}

TEST(the_sign_of_char_is_the_ring_files_not_the_platforms) {
    hashring_config config = {.scheme = "libmemcached", .hash = "fnv1a_32"};
    assert_int_equal(hash_with(&config, "\xe4\xb8\xad", 3), 3930512628U);
    config.options = &(hashring_option){"char", "unsigned"};
    config.option_count = 1;
    assert_int_equal(hash_with(&config, "\xe4\xb8\xad", 3), 3091649524U);
    assert_int_equal(
        hash_with(&(hashring_config){.scheme = "twemproxy", .hash = "murmur"}, "apple", 5),
        4142305122U);
}

// Each in an allocation of its own size and at an odd address, so that sanitizers see a bad read.
static hashring_key random_key(uint64_t *seed, size_t length) {
    uint8_t *bytes = malloc(length + 1);
    require(bytes);
    for (size_t i = 0; i <= length; i++) {
        bytes[i] = (uint8_t)next_random(seed);
    }
    return (hashring_key){bytes + 1, length};
}

static void free_key(hashring_key key) {
    free((uint8_t *)key.data - 1);
}

static void assert_md5(hashring_key key, hr_md5_digest digest) {
    uint8_t expected[MD5_DIGEST_LENGTH];
    MD5_CTX context;
    MD5Init(&context);
    MD5Update(&context, key.data, key.length);
    MD5Final(expected, &context);
    for (size_t word = 0; word < 4; word++) {
        assert_int_equal(digest.words[word], hr_le32(expected + 4 * word));
    }
}

TEST(md5_matches_libmd) {
    uint64_t seed = 1;
    for (size_t length = 0; length < 200; length++) {
        hashring_key key = random_key(&seed, length);
        assert_md5(key, hr_md5(key.data, key.length));
        assert_int_equal(hr_hash_md5_first_word.of(key.data, key.length) >> 96,
                         hr_md5(key.data, key.length).words[0]);
        free_key(key);
    }
}

static uint32_t crc16_by_bits(hashring_key key) {
    uint32_t crc = 0;
    for (size_t i = 0; i < 8 * key.length; i++) {
        uint32_t bit = (uint32_t)((const uint8_t *)key.data)[i / 8] >> (7 - i % 8) & 1;
        crc = (crc << 1 ^ ((crc >> 15 ^ bit) & 1 ? 0x1021 : 0)) & 0xFFFF;
    }
    return crc;
}

TEST(crcs_match_zlib_and_the_definition) {
    uint64_t seed = 2;
    for (size_t i = 0; i < 2000; i++) {
        hashring_key key = random_key(&seed, i % 70);
        assert_int_equal(hr_hash_crc32.of(key.data, key.length) >> 96,
                         crc32(0, key.data, (uInt)key.length));
        assert_int_equal(hr_hash_redis_slot.of(key.data, key.length) >> 114,
                         crc16_by_bits(key) % 16384);
        assert_int_equal(hr_hash_crc16_uncut.of(key.data, key.length) >> 96 & 0xFFFF,
                         crc16_by_bits(key));
        free_key(key);
    }
}

static uint8_t *put_binary(uint8_t *at, const uint8_t *bytes, size_t length) {
    memcpy(at, (uint8_t[]){0x6D, 0, 0, (uint8_t)(length >> 8), (uint8_t)length}, 5);
    return (uint8_t *)memcpy(at + 5, bytes, length) + length;
}

TEST(riaks_hash_is_sha1_of_an_erlang_pair_wherever_the_slash_is) {
    uint64_t seed = 3;
    for (size_t length = 1; length < 300; length++) {
        hashring_key key = random_key(&seed, length);
        uint8_t *bytes = (uint8_t *)key.data;
        for (size_t slash = 0; slash < length;
             bytes[slash++] = (uint8_t)next_random(&seed) | 0x40) {
            bytes[slash] = '/';
            uint8_t term[320] = {0x83, 0x68, 2};
            uint8_t *end = put_binary(put_binary(term + 3, bytes, slash), bytes + slash + 1,
                                      length - slash - 1);
            uint8_t digest[SHA1_DIGEST_LENGTH];
            SHA1_CTX context;
            SHA1Init(&context);
            SHA1Update(&context, term, (size_t)(end - term));
            SHA1Final(digest, &context);
            assert_int_equal(hr_high(hr_hash_riak.of(bytes, length)),
                             __builtin_bswap64(hr_le64(digest)));
        }
        free_key(key);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(custom_hashes_match_their_libraries),
        cmocka_unit_test(twemproxy_hashes_match_nutcracker),
        cmocka_unit_test(the_sign_of_char_is_the_ring_files_not_the_platforms),
        cmocka_unit_test(md5_matches_libmd),
        cmocka_unit_test(crcs_match_zlib_and_the_definition),
        cmocka_unit_test(riaks_hash_is_sha1_of_an_erlang_pair_wherever_the_slash_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
