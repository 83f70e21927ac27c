// Lookups by position and by hash, against those by key.
#include "base/text.h"
#include "base/xxh.h"
#include "support.h"

enum { NODES = 7, WIDTH = 8 };

static void assert_same_order(hashring_walk *one, hashring_walk *other) {
    const hashring_node *node;
    do {
        node = hashring_walk_next(one);
        assert_ptr_equal(hashring_walk_next(other), node);
    } while (node);
}

static void check_key(const hashring *ring, hashring_key key, hashring_walk *walks[2]) {
    const hashring_node *expected[WIDTH] = {0};
    const hashring_node *found[WIDTH] = {0};
    hashring_position at = hashring_get_position(ring, key.data, key.length);
    size_t count = hashring_get_replicas(ring, key.data, key.length, expected, WIDTH);
    assert_ptr_equal(hashring_get_node_by_position(ring, at), expected[0]);
    assert_int_equal(hashring_get_replicas_by_position(ring, at, found, WIDTH), count);
    assert_memory_equal(found, expected, sizeof found);
    hashring_walk_start(walks[0], key.data, key.length);
    hashring_walk_start_by_position(walks[1], at);
    const hashring_config *config = hashring_get_config(ring);
    if (!config->option_count || !hr_equal(config->options[0].value, "pymemcache")) {
        assert_same_order(walks[0], walks[1]); // pymemcache's order needs the key
    }

    hashring_explanation *why = hashring_explain(ring, key.data, key.length, NULL);
    assert_true(!why || (why->position.high == at.high && why->position.low == at.low));
    uint64_t hash = XXH3_64bits(key.data, key.length);
    bool is_own_hash = why && hr_equal(why->hash, "xxh3");
    hashring_explanation_free(why);
    count = hashring_get_replicas_by_hash(ring, hash, found, WIDTH);
    assert_ptr_equal(hashring_get_node_by_hash(ring, hash), count ? found[0] : NULL);
    if (is_own_hash) {
        assert_memory_equal(found, expected, sizeof found);
        hashring_walk_start(walks[0], key.data, key.length);
        hashring_walk_start_by_hash(walks[1], hash);
        assert_same_order(walks[0], walks[1]);
    }
}

// Some single lookups have a hash of their own compiled in, with cases that turn on the length.
TEST(a_key_of_any_length_leads_where_its_position_does) {
    uint64_t seed = 1;
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, NODES);
        for (size_t round = 0; round < 2000; round++) {
            size_t length = 1 + round % 250;
            uint8_t *key = malloc(length); // no larger, so that a sanitizer sees any read past it
            require(key);
            for (size_t i = 0; i < length; i++) {
                key[i] = (uint8_t)next_random(&seed);
            }
            const hashring_node *node = hashring_get_node(ring, key, length);
            hashring_position at = hashring_get_position(ring, key, length);
            assert_ptr_equal(node, hashring_get_node_by_position(ring, at));
            free(key);
        }
        hashring_free(ring);
    }
}

TEST(a_keys_position_and_hash_lead_where_the_key_does) {
    key_list *keys = make_keys(2000);
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, NODES);
        hashring_walk *walks[] = {hashring_walk_new(ring, NULL), hashring_walk_new(ring, NULL)};
        for (size_t i = 0; i < keys->count; i++) {
            check_key(ring, keys->keys[i], walks);
        }
        check_key(ring, (hashring_key){0}, walks);
        check_key(ring, (hashring_key){"no slash", 8}, walks);
        hashring_walk_free(walks[0]);
        hashring_walk_free(walks[1]);
        hashring_free(ring);
    }
    free_keys(keys);
}

TEST(the_end_of_an_arc_belongs_to_it) {
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, NODES);
        hashring_arcs *arcs = hashring_arcs_new(ring, NULL);
        bool is_narrow = strstr(example_name(example), "twemproxy, hash: crc32");
        for (const hashring_arc *arc;
             arcs && !is_narrow && (arc = hashring_arcs_next(arcs)) && !arc->start_key.data;) {
            const hashring_node *found[WIDTH];
            assert_int_equal(
                hashring_get_replicas_by_position(ring, arc->end, found, hashring_copies(ring)),
                arc->node_count);
            assert_memory_equal(found, arc->nodes, arc->node_count * sizeof(const hashring_node *));
        }
        hashring_arcs_free(arcs);
        hashring_free(ring);
    }
}

TEST(uniform_hashes_give_each_node_its_share) {
    enum { HASHES = 20000 };
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, NODES);
        hashring_stats *stats = stats_of(ring);
        double owned[NODES] = {0};
        double all = 0;
        for (uint64_t i = 0, seed = 1; i < HASHES; i++) {
            const hashring_node *node = hashring_get_node_by_hash(ring, next_random(&seed));
            owned[node ? hashring_node_index(ring, node) : 0] += node != NULL;
            all += node != NULL;
        }
        bool is_narrow = hr_equal(example_name(example), "scheme: twemproxy, hash: crc32");
        for (size_t i = 0; !is_narrow && i < NODES; i++) {
            assert_near(owned[i] / all, stats->nodes[i].primary_share, 0.015);
        }
        hashring_stats_free(stats);
        hashring_free(ring);
    }
}

TEST(a_position_out_of_range_has_no_node) {
    static const struct {
        const char *file;
        hashring_position last, beyond;
    } cases[] = {
        {"{scheme: redis-cluster, nodes: [{name: a, partitions: [0-16383]}]}",
         {.low = 16383},
         {.low = 16384}},
        {"{scheme: riak, options: {ring_size: 8}, nodes: [{name: a, partitions: [0-7]}]}",
         {.low = 7},
         {.low = 8}},
        {"{scheme: modulo, nodes: [a, b]}", {.low = 1}, {.low = 2}},
        {"{scheme: ketama, nodes: [a]}", {.low = UINT32_MAX}, {.low = 1ULL << 32}},
        {"{scheme: cassandra, nodes: [{name: a, tokens: [0]}]}",
         {.low = INT64_MAX},
         {.low = 1ULL << 63}},
        {"{scheme: cassandra, hash: md5, nodes: [{name: a, tokens: [0]}]}",
         {.high = 1ULL << 63},
         {.high = 1ULL << 63, .low = 1}},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hashring *ring = parse_ring(cases[i].file);
        assert_non_null(hashring_get_node_by_position(ring, cases[i].last));
        assert_null(hashring_get_node_by_position(ring, cases[i].beyond));
        hashring_free(ring);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_of_any_length_leads_where_its_position_does),
        cmocka_unit_test(a_keys_position_and_hash_lead_where_the_key_does),
        cmocka_unit_test(the_end_of_an_arc_belongs_to_it),
        cmocka_unit_test(uniform_hashes_give_each_node_its_share),
        cmocka_unit_test(a_position_out_of_range_has_no_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
