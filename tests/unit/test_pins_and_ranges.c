// The other ways to partition: a directory of pins, ranges and modulo.
#include "base/text.h"
#include "base/xxh.h"
#include "support.h"

TEST(a_pin_comes_first_and_its_zone_counts) {
    const char *nodes = "nodes: [{name: a1, zone: a}, {name: a2, zone: a}, {name: b1, zone: b}, "
                        "{name: b2, zone: b}, "
                        "{name: c1, zone: c}, {name: c2, zone: c}]";
    const char *const schemes[] = {"ring", "balanced"};
    for (size_t scheme = 0; scheme < HR_COUNT(schemes); scheme++) {
        words text = format_words("{scheme: %s, replicas: 3, %s}", schemes[scheme], nodes);
        hashring *ring = hashring_parse(text.text, strlen(text.text),
                                        &(hashring_read_options){.rebalance = scheme}, NULL);
        require(ring);
        for (int i = 0; i < 200; i++) {
            words key = format_words("k%d", i);
            words usual = replicas_of(ring, key.text, 3);
            words expected = {"b2"};
            for (size_t rank = 0, used = 2; rank < 3; rank++) {
                used += usual.text[3 * rank] == 'b'
                            ? 0
                            : (size_t)sprintf(expected.text + used, " %.2s", usual.text + 3 * rank);
            }
            assert_ok(hashring_pin(ring, key.text, strlen(key.text), "b2", NULL));
            assert_string_equal(replicas_of(ring, key.text, 3).text, expected.text);
        }
        hashring_free(ring);
    }
}

TEST(a_pin_to_a_node_that_holds_nothing_keeps_the_zones_spread) {
    hashring *ring = parse_ring(
        "{scheme: balanced, replicas: 3, options: {partitions: 1}, pins: {k: c1}, nodes: ["
        "{name: a1, zone: a, partitions: {1: 0}}, {name: a2, zone: a, partitions: {2: 0}}, "
        "{name: b1, zone: b, partitions: {3: 0}}, {name: c1, zone: c}]}");
    assert_string_equal(replicas_of(ring, "k", 3).text, "c1 a1 b1");
    hashring_free(ring);
}

TEST(a_pin_matches_the_whole_key_and_holds_its_node) {
    hashring *ring = parse_ring("{hash_tag: '{}', nodes: [a, b]}");
    uint64_t unpinned = hashring_fingerprint(ring);
    size_t memory = hashring_memory(ring);
    const char *usual = owner_of(ring, "tag");
    const char *other = usual[0] == 'a' ? "b" : "a";
    hashring *before = clone_ring(ring);
    assert_ok(hashring_pin(ring, "x{tag}", 6, other, NULL));
    assert_string_equal(owner_of(ring, "x{tag}"), other);
    assert_string_equal(owner_of(ring, "y{tag}"), usual);
    assert_int_not_equal(hashring_fingerprint(ring), unpinned);
    hashring_plan *plan = plan_of(before, ring);
    assert_int_equal(plan->pin_move_count, 1);
    assert_string_equal(plan->pin_moves[0].to->name, other);
    hashring_plan_free(plan);

    hashring_error error;
    assert_int_equal(hashring_remove_node(ring, other, &error), HASHRING_INVALID);
    assert_contains(error.message, "pinned");
    assert_int_equal(hashring_set_weight(ring, other, 0, NULL), HASHRING_INVALID);
    assert_int_equal(
        hashring_apply(ring, &(hashring_change){.remove = &other, .remove_count = 1}, NULL),
        HASHRING_INVALID);
    assert_int_equal(hashring_pin(ring, "k", 1, "nobody", NULL), HASHRING_NOT_FOUND);
    assert_int_equal(hashring_unpin(ring, "k", 1, NULL), HASHRING_NOT_FOUND);
    assert_ok(hashring_unpin(ring, "x{tag}", 6, NULL));
    assert_int_equal(hashring_fingerprint(ring), unpinned);
    assert_int_equal(hashring_memory(ring), memory);
    assert_ok(hashring_remove_node(ring, other, NULL));
    hashring_free(before);
    hashring_free(ring);
}

TEST(a_million_pins_follow_their_nodes_through_a_rebuild) {
    enum { PINS = 1000000 };
    static const char *const names[] = {"b", "c", "d"};
    hashring *ring = parse_ring("{scheme: modulo, nodes: [a, b, c, d]}");
    for (uint32_t i = 0; i < PINS; i++) {
        require(hashring_pin(ring, &i, sizeof i, names[i % 3], NULL) == HASHRING_OK);
    }
    for (uint32_t i = 0; i < PINS; i += 10) {
        require(hashring_unpin(ring, &i, sizeof i, NULL) == HASHRING_OK);
    }
    assert_ok(hashring_remove_node(ring, "a", NULL));
    assert_int_equal(hashring_pin_count(ring), PINS / 10 * 9);
    for (uint32_t i = 0; i < PINS; i += 7) {
        const hashring_node *node;
        hashring_get_nodes(ring, &(hashring_key){&i, sizeof i}, 1, &node);
        require(node == hashring_get_node(ring, &i, sizeof i));
        require(node->name[0] == names[i % 10 ? i % 3 : XXH3_64bits(&i, sizeof i) % 3][0]);
    }
    hashring_free(ring);
}

TEST(modulo_deals_residues_in_file_order) {
    hashring *ring = parse_ring("{scheme: modulo, nodes: [{name: c, weight: 2}, {name: x, weight: "
                                "0}, a, {name: b, weight: 4}]}");
    for (int i = 0; i < 300; i++) {
        words key = format_words("%0*d", i, i);
        assert_int_equal(owner_of(ring, key.text)[0],
                         "ccabbbb"[XXH3_64bits(key.text, strlen(key.text)) % 7]);
    }
    hashring_free(ring);
}

TEST(ranges_follow_byte_order_beyond_any_prefix) {
    enum { STARTS = 60, LONGEST = 40 };
    uint64_t seed = 1;
    char bytes[STARTS * 20][LONGEST] = {0};
    hashring_key keys[HR_COUNT(bytes)];
    for (size_t i = 0; i < HR_COUNT(bytes); i++) { // mostly zeros, so that long prefixes are shared
        bytes[i][random_below(&seed, LONGEST)] = (char)(i % 2 ? 1 : -1);
        keys[i] = (hashring_key){bytes[i], i ? random_below(&seed, LONGEST) : 0};
    }
    hashring *ring = hashring_new(&(hashring_config){.scheme = "range"}, NULL);
    for (size_t i = 0; i < STARTS; i++) { // a repeated start is refused
        hashring_add_node(
            ring, &(hashring_node){.name = TEXT("%zu", i), .starts = &keys[i], .start_count = 1},
            NULL);
    }
    assert_in_range(hashring_node_count(ring), STARTS / 2, STARTS);
    for (size_t i = 0; i < HR_COUNT(keys); i++) {
        const hashring_node *best = hashring_node_at(ring, 0);
        for (size_t n = 0; n < hashring_node_count(ring); n++) {
            const hashring_node *node = hashring_node_at(ring, n);
            if (hr_compare_keys(*node->starts, keys[i]) <= 0 &&
                hr_compare_keys(*node->starts, *best->starts) > 0) {
                best = node;
            }
        }
        assert_ptr_equal(hashring_get_node(ring, keys[i].data, keys[i].length), best);
    }
    hashring_free(ring);
}

static void assert_shares(const hashring *ring, key_list *keys, const double expected[4]) {
    keys->given = 0;
    hashring_stats *stats = hashring_stats_new(ring, &keys->source, NULL);
    require(stats && stats->node_count <= 4);
    for (size_t i = 0; i < stats->node_count; i++) {
        assert_near(stats->nodes[i].share, expected[i], 1e-12);
    }
    hashring_stats_free(stats);
    keys->given = 0;
}

TEST(ranges_are_split_by_weight_then_by_halving_and_merge_on_removal) {
    key_list *keys = make_keys(4000);
    hashring_node nodes[] = {{.name = "a"}, {.name = "b", .weight = 2}, {.name = "c"}};
    hashring *ring =
        hashring_new(&(hashring_config){.scheme = "range", .nodes = nodes, .node_count = 3}, NULL);
    assert_ok(hashring_split_ranges(ring, &keys->source, NULL));
    assert_shares(ring, keys, (double[4]){0.25, 0.5, 0.25});
    assert_ok(hashring_add_node(ring, &(hashring_node){.name = "d"}, NULL));
    assert_ok(hashring_split_ranges(ring, &keys->source, NULL));
    assert_shares(ring, keys, (double[4]){0.25, 0.25, 0.25, 0.25});
    assert_ok(hashring_remove_node(ring, "a", NULL));
    assert_ok(hashring_remove_node(ring, "c", NULL));
    assert_shares(ring, keys, (double[4]){0.5, 0.5});
    assert_ok(hashring_add_node(ring, &(hashring_node){.name = "e"}, NULL));
    keys->count = 1;
    assert_int_equal(hashring_split_ranges(ring, &keys->source, NULL), HASHRING_INVALID);
    hashring_free(ring);
    free_keys(keys);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pin_comes_first_and_its_zone_counts),
        cmocka_unit_test(a_pin_to_a_node_that_holds_nothing_keeps_the_zones_spread),
        cmocka_unit_test(a_pin_matches_the_whole_key_and_holds_its_node),
        cmocka_unit_test(a_million_pins_follow_their_nodes_through_a_rebuild),
        cmocka_unit_test(modulo_deals_residues_in_file_order),
        cmocka_unit_test(ranges_follow_byte_order_beyond_any_prefix),
        cmocka_unit_test(ranges_are_split_by_weight_then_by_halving_and_merge_on_removal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
