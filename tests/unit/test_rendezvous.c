// Rendezvous hashing at every width of vector, against its definition.
#include "base/xxh.h"
#include "hash/lanes.h"
#include "scheme/scheme.h"
#include "support.h"

enum { MOST_NODES = 1100 };

static hashring *ring_of(const char *variant, const hashring_node *nodes, size_t count,
                         hashring_error *error) {
    return hashring_new(&(hashring_config){.scheme = "rendezvous",
                                           .options = &(hashring_option){"variant", variant},
                                           .option_count = variant != NULL,
                                           .nodes = nodes,
                                           .node_count = count},
                        error);
}

static uint64_t score_of(bool is_go_redis, const char *name, const char *key) {
    if (is_go_redis) {
        hashring_key part = hr_tagged_part("{}", (hashring_key){key, strlen(key)});
        uint64_t x = XXH64(part.data, part.length, 0) ^ XXH64(name, strlen(name), 0);
        x ^= x >> 12;
        x ^= x << 25;
        x ^= x >> 27;
        return x * 2685821657736338717U;
    }
    words joined = format_words("%s-%s", name, key);
    uint8_t low_bytes[sizeof joined];
    size_t length = 0;
    for (const char *at = joined.text; *at; length++) {
        uint32_t code;
        at += hr_utf8_decode(at, strlen(at), &code);
        low_bytes[length] = (uint8_t)code;
    }
    return hr_high(hr_hash_murmur3_32.of(low_bytes, length));
}

typedef struct {
    uint64_t score;
    const hashring_node *node;
} entry;

static int best_first(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return a->score != b->score ? HR_ORDER(b->score, a->score)
                                : strcmp(b->node->name, a->node->name);
}

static bool is_down_unless(void *up, const hashring_node *node) {
    const entry *two = up;
    return node != two[0].node && node != two[1].node;
}

static void check_key(const hashring *ring, bool is_go_redis, const char *key) {
    static entry order[MOST_NODES + 1];
    size_t count = hashring_node_count(ring);
    for (size_t i = 0; i < count; i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        order[i] = (entry){score_of(is_go_redis, node->name, key), node};
    }
    qsort(order, count, sizeof *order, best_first);
    order[count].node = NULL;
    assert_ptr_equal(hashring_get_node(ring, key, strlen(key)), order[0].node);
    hashring_position position = hashring_get_position(ring, key, strlen(key));
    assert_ptr_equal(hashring_get_node_by_position(ring, position), order[0].node);

    hashring_walk *walk = hashring_walk_new(ring, NULL);
    words copy = format_words("%s", key);
    hashring_walk_start(walk, copy.text, strlen(key));
    memset(&copy, 0, sizeof copy);
    for (size_t i = 0; i <= count + 1; i++) {
        assert_ptr_equal(hashring_walk_next(walk), order[HR_MIN(i, count)].node);
    }
    hashring_walk_free(walk);

    for (size_t up = 0; up < count; up += 1 + count / 4) {
        hashring_live_node live;
        assert_int_equal(hashring_get_live_replicas(ring, key, strlen(key), is_down_unless,
                                                    &order[up], &live, 1),
                         1);
        assert_ptr_equal(live.node, order[up].node);
    }
}

// "a" and "š" have the same low byte, so names can tie under pymemcache.
static words random_text(uint64_t *seed, size_t length) {
    static const char *const letters[] = {"a", "b", "7", "{", "}", "š", "é", "€", "🙂"};
    size_t choices = random_below(seed, 2) ? 5 : HR_COUNT(letters);
    words text = {0};
    while (length--) {
        text = format_words("%s%s", text.text, letters[random_below(seed, choices)]);
    }
    return text;
}

static void check_ring(bool is_go_redis, size_t count, uint64_t *seed) {
    static words names[MOST_NODES];
    static hashring_node nodes[MOST_NODES];
    for (size_t i = 0; i < count; i++) {
        names[i] = i % 7 == 1
                       ? format_words("š%s", names[i - 1].text + 1)
                       : format_words("a%zu.%s", i, random_text(seed, random_below(seed, 9)).text);
        nodes[i] = (hashring_node){.name = names[i].text};
    }
    hashring *built = ring_of(is_go_redis ? "go-redis" : "pymemcache", nodes, count, NULL);
    require(built);
    hashring *ring = clone_ring(built);
    hashring_free(built);
    for (size_t length = 0; length<60; length += count> 100 ? 7 : 1) {
        check_key(ring, is_go_redis, random_text(seed, length).text);
    }
    check_key(ring, is_go_redis, count ? names[0].text : "key"); // go-redis scores it 0
    hashring_free(ring);
}

TEST(every_width_gives_the_order_of_the_definition) {
    static const size_t counts[] = {0, 1, 2, 3, 8, 9, 16, 17, 65, 255, 256, 257, MOST_NODES};
    for (size_t bytes = 16; bytes <= 64; bytes *= 2) {
        uint64_t seed = bytes;
        hr_use_lanes(hr_lanes_up_to(bytes));
        for (size_t i = 0; i < HR_COUNT(counts); i++) {
            check_ring(true, counts[i], &seed);
            check_ring(false, counts[i], &seed);
        }
    }
}

TEST(what_is_refused) {
    hashring_error error;
    const hashring_node twins[] = {{.name = "shard-0000000001"}, {.name = "00094258dJ6gzAcC"}};
    assert_null(ring_of("go-redis", twins, 2, &error));
    assert_contains(error.message, "same hash");
    assert_null(ring_of(NULL, twins, 1, &error));
    assert_contains(error.message, "go-redis, pymemcache");
    assert_null(ring_of("go-redis", &(hashring_node){.name = "a", .weight = 2}, 1, NULL));

    hashring *ring = ring_of("pymemcache", twins, 2, NULL);
    static const char *const not_utf8[] = {"\xff", "12345678\xc3", "\xed\xa0\x80", "\xc0\x80"};
    for (size_t i = 0; i < HR_COUNT(not_utf8); i++) {
        assert_string_equal(owner_of(ring, not_utf8[i]), "");
    }
    hashring_free(ring);
}

TEST(the_order_of_the_file_plays_no_part_but_the_variant_does) {
    const hashring_node nodes[] = {{.name = "a"}, {.name = "b"}, {.name = "a"}};
    hashring *rings[] = {ring_of("go-redis", nodes, 2, NULL),
                         ring_of("go-redis", nodes + 1, 2, NULL),
                         ring_of("pymemcache", nodes, 2, NULL)};
    assert_int_equal(hashring_fingerprint(rings[0]), hashring_fingerprint(rings[1]));
    assert_int_not_equal(hashring_fingerprint(rings[0]), hashring_fingerprint(rings[2]));
    for (size_t i = 0; i < HR_COUNT(rings); i++) {
        hashring_free(rings[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_gives_the_order_of_the_definition),
        cmocka_unit_test(what_is_refused),
        cmocka_unit_test(the_order_of_the_file_plays_no_part_but_the_variant_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
