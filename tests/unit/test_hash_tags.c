// Every lookup with a hash tag, against the same lookup of the tagged part in a ring with none.
#include "support.h"

enum { LONGEST = 70, KEYS = 200 * (LONGEST + 1), COPIES = 3 };

static hashring_key plainly_tagged(const char *tag, hashring_key key) {
    const char *text = key.data;
    size_t open = 0;
    while (open < key.length && text[open] != tag[0]) {
        open++;
    }
    size_t close = open + 1;
    while (close < key.length && text[close] != tag[1]) {
        close++;
    }
    return close < key.length && close > open + 1
               ? (hashring_key){text + open + 1, close - open - 1}
               : key;
}

// It has an allocation of its own, so that the sanitizer sees any read past either end.
static hashring_key random_key(const char *tag, size_t length, uint64_t *seed) {
    uint8_t *text = length ? malloc(length) : NULL;
    require(text || !length);
    for (size_t i = 0; i < length; i++) {
        size_t choice = random_below(seed, length + 2);
        text[i] = choice < 4 ? (uint8_t)tag[choice % 2] : (uint8_t)next_random(seed);
    }
    return (hashring_key){text, length};
}

static void check_lookups(const hashring *tagged, const hashring *plain, const hashring_key *keys,
                          const hashring_key *parts) {
    static const hashring_node *owners[KEYS];
    static const hashring_node *lists[KEYS][COPIES];
    hashring_get_nodes(tagged, keys, KEYS, owners);
    hashring_get_replica_lists(tagged, keys, KEYS, lists[0], COPIES);
    for (size_t i = 0; i < KEYS; i++) {
        const hashring_node *expected[COPIES];
        const hashring_node *found[COPIES];
        size_t count =
            hashring_get_replicas(plain, parts[i].data, parts[i].length, expected, COPIES);
        assert_int_equal(hashring_get_replicas(tagged, keys[i].data, keys[i].length, found, COPIES),
                         count);
        for (size_t rank = 0; rank < count; rank++) {
            assert_string_equal(found[rank]->name, expected[rank]->name);
            assert_ptr_equal(lists[i][rank], found[rank]);
        }
        assert_ptr_equal(owners[i], found[0]);
        assert_ptr_equal(hashring_get_node(tagged, keys[i].data, keys[i].length), found[0]);
    }
}

static void check_tag(const char *tag) {
    static const hashring_node nodes[] = {{.name = "a"}, {.name = "b"}, {.name = "c"},
                                          {.name = "d"}, {.name = "e"}, {.name = "f"}};
    static const hashring_config configs[] = {
        {.scheme = "ring", .replicas = COPIES},
        {.scheme = "balanced", .replicas = COPIES},
        {.scheme = "modulo"},
        {.scheme = "twemproxy"},
    };
    static hashring_key keys[KEYS];
    static hashring_key parts[KEYS];
    uint64_t seed = 1;
    for (size_t i = 0; i < KEYS; i++) {
        keys[i] = random_key(tag, i % (LONGEST + 1), &seed);
        parts[i] = plainly_tagged(tag, keys[i]);
    }
    for (size_t i = 0; i < HR_COUNT(configs); i++) {
        hashring_config config = configs[i];
        config.nodes = nodes;
        config.node_count = HR_COUNT(nodes);
        hashring *plain = hashring_new(&config, NULL);
        config.hash_tag = tag;
        hashring *tagged = hashring_new(&config, NULL);
        require(plain && tagged);
        check_lookups(tagged, plain, keys, parts);
        // A pin on some other key puts one more step before the tag.
        if (hashring_pin(tagged, "pinned", 6, "a", NULL) == HASHRING_OK) {
            check_lookups(tagged, plain, keys, parts);
        }
        hashring_free(plain);
        hashring_free(tagged);
    }
    for (size_t i = 0; i < KEYS; i++) {
        free((void *)keys[i].data);
    }
}

TEST(braces_are_found_anywhere_in_keys_of_any_length) {
    check_tag("{}");
}

TEST(one_byte_can_both_open_and_close) {
    check_tag("$$");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(braces_are_found_anywhere_in_keys_of_any_length),
        cmocka_unit_test(one_byte_can_both_open_and_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
