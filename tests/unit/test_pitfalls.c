// Ways in which other rings have failed their users. Hashes on every platform are in test_hashes.c,
// lookups under threads in test_shared.c, and importers' odd inputs in the system tests.
#include "base/text.h"
#include "support.h"

#define TEXTBOOK "scheme: custom, hash: md5_64, label: '{node}#{i}', vnodes: 100, tie: after"
#define TEXTBOOK_32                                                                                \
    "scheme: custom, hash: md5_32, label: '{node}:vnode:{i}', vnodes: 128, tie: after"

static size_t collisions_in(const char *text) {
    hashring *ring = parse_ring(text);
    hashring_stats *stats = stats_of(ring);
    size_t count = stats->collisions;
    assert_int_equal(has_warning(stats->warnings, stats->warning_count, "collision"), count > 0);
    hashring_stats_free(stats);
    hashring_free(ring);
    return count;
}

static bool warns(const char *text, const char *part) {
    hashring *ring = parse_ring(text);
    hashring_stats *stats = stats_of(ring);
    bool found = has_warning(stats->warnings, stats->warning_count, part);
    hashring_stats_free(stats);
    hashring_free(ring);
    return found;
}

static void assert_refused(const char *text, const char *part) {
    hashring_error error;
    assert_null(hashring_parse(text, strlen(text), NULL, &error));
    assert_contains(error.message, part);
}

static double share_that_differs(const hashring *a, const hashring *b) {
    double share = 0;
    for (int i = 0; i < 20000; i++) {
        share += strcmp(owner_of(a, TEXT("k%d", i)), owner_of(b, TEXT("k%d", i))) ? 1.0 / 20000 : 0;
    }
    return share;
}

TEST(equal_tokens_have_a_fixed_winner) {
    const char *const texts[] = {"{" TEXTBOOK_32 ", nodes: [node99, node116]}",
                                 "{" TEXTBOOK_32 ", nodes: [node116, node99]}"};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(collisions_in(texts[i]), 1);
        hashring *ring = parse_ring(texts[i]);
        assert_string_equal(owner_of(ring, "k334"), "node116");
        assert_ok(hashring_remove_node(ring, hashring_node_at(ring, 0)->name, NULL));
        assert_string_equal(owner_of(ring, "k334"), hashring_node_at(ring, 0)->name);
        hashring_free(ring);
    }
}

TEST(clashing_labels_are_counted) {
    assert_int_equal(collisions_in("{scheme: custom, hash: xxh3, label: '{node}{i}', vnodes: 100, "
                                   "tie: at, nodes: [a, a1]}"),
                     10);
    assert_int_equal(collisions_in("{vnodes: 100, nodes: [a, a1]}"), 0);
}

TEST(a_node_that_loses_every_collision_holds_no_copy_until_the_winner_leaves) {
    hashring *ring = parse_ring("{scheme: custom, hash: md5, label: '{node}{i}', tie: at, vnodes: "
                                "20, replicas: 3, nodes: [n1, {name: n11, weight: 0.1}, n2]}");
    assert_int_equal(hashring_copies(ring), 2);
    hashring_stats *stats = stats_of(ring);
    assert_near(stats->nodes[0].share + stats->nodes[2].share, 1, 1e-12);
    hashring_stats_free(stats);
    assert_ok(hashring_set_weight(ring, "n1", 0.5, NULL));
    assert_int_equal(hashring_copies(ring), 3);
    assert_ok(hashring_set_weight(ring, "n1", 1, NULL));
    assert_int_equal(hashring_copies(ring), 2);
    assert_ok(hashring_pin(ring, "k", 1, "n11", NULL));
    assert_string_equal(replicas_of(ring, "k", 3).text, "n11 n2 n1");
    hashring_free(ring);
}

TEST(order_and_history_play_no_part) {
    hashring *forward = parse_ring("nodes: [a, b, c, d, e]");
    hashring *backward = parse_ring("nodes: [e, d, c, b, a]");
    assert_ok(hashring_set_weight(backward, "c", 7.5, NULL));
    assert_ok(hashring_add_node(backward, &(hashring_node){.name = "f"}, NULL));
    assert_int_not_equal(hashring_fingerprint(forward), hashring_fingerprint(backward));
    assert_ok(hashring_set_weight(backward, "c", 1, NULL));
    assert_ok(hashring_remove_node(backward, "f", NULL));
    hashring_plan *plan = plan_of(forward, backward);
    assert_int_equal(plan->transfer_count, 0);
    assert_int_equal(hashring_fingerprint(forward), hashring_fingerprint(backward));
    hashring_plan_free(plan);
    hashring_free(forward);
    hashring_free(backward);
}

TEST(a_name_appears_once) {
    assert_refused("nodes: [a, b, b]", "already a node named \"b\"");
    hashring *ring = parse_ring("nodes: [a]");
    assert_int_equal(hashring_remove_node(ring, "b", NULL), HASHRING_NOT_FOUND);
    hashring_free(ring);
}

TEST(only_the_changed_nodes_keys_move_unless_the_peer_moves_more) {
    hashring *before = parse_ring("nodes: [a, b, c]");
    hashring *after = parse_ring("nodes: [a, b, {name: c, weight: 2}]");
    hashring_plan *plan = plan_of(before, after);
    assert_int_equal(plan->transfer_count, 2);
    assert_string_equal(plan->transfers[0].to->name, "c");
    assert_string_equal(plan->transfers[1].to->name, "c");
    hashring_plan_free(plan);
    hashring_free(before);
    hashring_free(after);

    before = parse_ring(
        "{scheme: libmemcached, nodes: ['127.0.0.1:7001', '127.0.0.1:7002', '127.0.0.1:7003']}");
    after = clone_ring(before);
    assert_ok(hashring_set_weight(after, "127.0.0.1:7003", 2, NULL));
    assert_near(share_that_differs(before, after), 0.218, 0.0006);
    assert_string_equal(owner_of(before, "k20"), "127.0.0.1:7002");
    assert_string_equal(owner_of(after, "k20"), "127.0.0.1:7001");
    plan = plan_of(before, after);
    assert_near(plan->between_unchanged, 0.052, 0.005);
    assert_true(has_warning(plan->warnings, plan->warning_count, "did not change"));
    hashring_plan_free(plan);
    hashring_free(before);
    hashring_free(after);
}

TEST(no_node_vanishes_silently) {
    assert_false(
        warns("{vnodes: 1, nodes: [{name: light, weight: 0.001}, {name: b, weight: 1000}]}",
              "own nothing"));
    assert_true(warns("{scheme: libmemcached, nodes: [light, {name: b, weight: 1000}]}",
                      "own nothing despite their weight (1): light"));
    hashring *zero = parse_ring("{scheme: libmemcached, nodes: [{name: a, weight: 0}, b]}");
    hashring *one = parse_ring("{scheme: libmemcached, nodes: [a, b]}");
    assert_int_equal(hashring_fingerprint(zero), hashring_fingerprint(one));
    hashring_free(zero);
    hashring_free(one);
    assert_refused("{scheme: twemproxy, nodes: [{name: a, weight: 0}, b]}", "refuses weight 0");
    assert_refused("{scheme: nginx, nodes: [{name: a, weight: 0}, b]}", "refuses weight 0");
    const char *const bad[] = {"-1",    "heavy", "1e999", "99999999999999999999", "nan", "0x10",
                               "'1,5'", "''",    "1e-999"};
    for (size_t i = 0; i < HR_COUNT(bad); i++) {
        assert_refused(TEXT("nodes: [b, {name: a, weight: %s}]", bad[i]), "weight");
    }
}

TEST(degenerate_rings_fail_cleanly) {
    assert_refused("{vnodes: 0, nodes: [a]}", "`vnodes`");
    assert_refused("nodes: []", "no nodes");
    assert_refused("nodes: [{name: a, weight: 0}]", "all weights are 0");
    assert_refused("{scheme: modulo, nodes: [{name: a, weight: 0}]}", "all weights are 0");
    assert_refused("{scheme: nginx, options: {down: [a]}, nodes: [a]}", "every node is down");
}

TEST(replica_walks_end_and_name_distinct_nodes) {
    const char *text = "{replicas: 5, nodes: [a, b, c, {name: d, weight: 0}]}";
    hashring *ring = parse_ring(text);
    for (int i = 0; i < 500; i++) {
        words list = replicas_of(ring, TEXT("k%d", i), 3 + (size_t)i % 3);
        assert_true(strlen(list.text) == 5 && strchr(list.text, 'a') && strchr(list.text, 'b') &&
                    strchr(list.text, 'c'));
    }
    assert_true(warns(text, "replicas is 5"));
    hashring_free(ring);
}

TEST(missing_redundancy_is_reported) {
    assert_true(
        warns("{replicas: 3, nodes: [{name: a, zone: z}, {name: b, zone: z}, {name: c, zone: z}]}",
              "one zone holds every copy of 100%"));
    assert_false(warns("{replicas: 2, nodes: [{name: a, zone: y}, {name: b, zone: z}]}", ""));
    assert_true(
        warns("{replicas: 2, nodes: [{name: a, zone: y}, {name: b, zone: z}, {name: c, zone: z}]}",
              "zones outrank weights"));
    assert_true(warns("{scheme: riak, options: {ring_size: 8}, nodes: [{name: a, partitions: "
                      "[0-3]}, {name: b, partitions: [4-7]}]}",
                      "one node holds every copy of 50%"));
    assert_true(warns("{scheme: redis-cluster, nodes: [{name: a, partitions: [0-16380]}]}",
                      "3 of 16384 slots are unassigned"));
}

TEST(shares_are_exact_over_the_hashes_that_keys_can_have) {
    hashring *ring = parse_ring(
        "{" TEXTBOOK
        ", nodes: [node0, node1, node2, node3, node4, node5, node6, node7, node8, node9]}");
    hashring_stats *stats = stats_of(ring);
    assert_near(stats->low_to_mean, 0.860, 0.0005);
    assert_near(stats->peak_to_mean, 1.165, 0.0005);
    hashring_stats_free(stats);
    hashring_free(ring);
    ring =
        parse_ring("{scheme: twemproxy, hash: crc32, nodes: [server1, server2, server3, server4]}");
    stats = stats_of(ring);
    assert_near(stats->nodes[2].share, 1, 0);
    assert_true(has_warning(stats->warnings, stats->warning_count, "too narrow"));
    hashring_stats_free(stats);
    hashring_free(ring);
}

TEST(ketama_is_several_algorithms) {
    hashring *drops_port =
        parse_ring("{scheme: libmemcached, nodes: ['127.0.0.1:11211', '127.0.0.1:11212']}");
    hashring *keeps_port =
        parse_ring("{scheme: ketama, nodes: ['127.0.0.1:11211', '127.0.0.1:11212']}");
    assert_near(share_that_differs(drops_port, keeps_port), 0.313, 0.0006);
    assert_string_equal(owner_of(drops_port, "k3"), "127.0.0.1:11211");
    assert_string_equal(owner_of(keeps_port, "k3"), "127.0.0.1:11212");
    hashring_free(drops_port);
    hashring_free(keeps_port);
}

TEST(ties_follow_the_scheme_and_keys_are_bytes_and_names_are_text) {
    hashring *ring = parse_ring("{" TEXTBOOK ", nodes: [a, b, c]}");
    assert_string_equal(owner_of(ring, "a#1"), "b");
    assert_string_equal(owner_of(ring, "a"), "c");
    assert_string_equal(owner_of(ring, "a "), "a");
    assert_string_equal(owner_of(ring, ""), "c");
    size_t differing = 0;
    for (char key[] = "a\0a"; key[2] <= 'z'; key[2]++) {
        differing += hashring_get_node(ring, key, 3) != hashring_get_node(ring, key, 1);
    }
    assert_in_range(differing, 5, 25);
    hashring_free(ring);
    ring = parse_ring("{" TEXTBOOK ", nodes: [007, 7, no, 1e3]}");
    assert_string_equal(TEXT("%s %s %s %s", owner_of(ring, "k4"), owner_of(ring, "k5"),
                             owner_of(ring, "k1"), owner_of(ring, "k0")),
                        "007 7 no 1e3");
    hashring_free(ring);
}

TEST(malformed_hash_tags_are_ordinary_keys) {
    const struct {
        const char *key, *hashed;
        uint64_t slot;
    } known[] = {{"a{b}c", "b", 3300},
                 {"{abc", "{abc", 444},
                 {"{}a}", "{}a}", 4370},
                 {"}a{b}", "b", 3300},
                 {"a{b}{c}", "b", 3300}};
    hashring *ring =
        parse_ring("{scheme: redis-cluster, nodes: [{name: a, partitions: [0-16383]}]}");
    for (size_t i = 0; i < HR_COUNT(known); i++) {
        hashring_explanation *why =
            hashring_explain(ring, known[i].key, strlen(known[i].key), NULL);
        require(why);
        assert_int_equal(why->position.low, known[i].slot);
        assert_int_equal(
            hr_compare_keys(why->hashed, (hashring_key){known[i].hashed, strlen(known[i].hashed)}),
            0);
        hashring_explanation_free(why);
    }
    hashring_free(ring);
}

TEST(identity_is_not_address) {
    hashring *before = parse_ring("nodes: [{name: a, address: 'old:1'}, b]");
    hashring *after = parse_ring("nodes: [{name: a, address: 'new:1'}, b]");
    hashring_plan *plan = plan_of(before, after);
    assert_int_equal(plan->transfer_count, 0);
    assert_true(plan->nodes[0].readdressed && !plan->nodes[0].changed &&
                !plan->nodes[1].readdressed);
    hashring_plan_free(plan);
    hashring_free(before);
    hashring_free(after);
}

// The benchmark's survey shows that the time is linear.
TEST(building_has_no_hidden_size_limit) {
    hr_text text = {0};
    hr_text_puts(&text, "{vnodes: 4, replicas: 2, nodes: [");
    for (int i = 0; i < HASHRING_MAX_NODES; i++) {
        hr_text_printf(&text, "n%d,", i);
    }
    hr_text_puts(&text, "]}");
    hashring *ring = parse_ring(text.bytes);
    assert_string_equal(owner_of(ring, "n65534#3"), "n65534");
    assert_int_equal(hashring_add_node(ring, &(hashring_node){.name = "one more"}, NULL),
                     HASHRING_LIMIT);
    assert_ok(hashring_remove_node(ring, "n7", NULL));
    assert_ok(hashring_add_node(ring, &(hashring_node){.name = "one more"}, NULL));
    hashring_stats *stats = stats_of(ring);
    assert_near(stats->spread, 0.35, 0.01);
    hashring_stats_free(stats);
    hashring_free(ring);
    free(text.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_tokens_have_a_fixed_winner),
        cmocka_unit_test(clashing_labels_are_counted),
        cmocka_unit_test(a_node_that_loses_every_collision_holds_no_copy_until_the_winner_leaves),
        cmocka_unit_test(order_and_history_play_no_part),
        cmocka_unit_test(a_name_appears_once),
        cmocka_unit_test(only_the_changed_nodes_keys_move_unless_the_peer_moves_more),
        cmocka_unit_test(no_node_vanishes_silently),
        cmocka_unit_test(degenerate_rings_fail_cleanly),
        cmocka_unit_test(replica_walks_end_and_name_distinct_nodes),
        cmocka_unit_test(missing_redundancy_is_reported),
        cmocka_unit_test(shares_are_exact_over_the_hashes_that_keys_can_have),
        cmocka_unit_test(ketama_is_several_algorithms),
        cmocka_unit_test(ties_follow_the_scheme_and_keys_are_bytes_and_names_are_text),
        cmocka_unit_test(malformed_hash_tags_are_ordinary_keys),
        cmocka_unit_test(identity_is_not_address),
        cmocka_unit_test(building_has_no_hidden_size_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
