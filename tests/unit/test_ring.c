// What users of a ring count on: the classic properties, and the header's promises.
#include "support.h"

#include <math.h>

static void add(hashring *ring, const char *name) {
    assert_ok(hashring_add_node(ring, &(hashring_node){.name = name}, NULL));
}

static hashring *equal_nodes(size_t count, uint32_t vnodes, size_t zones) {
    hashring *ring = hashring_new(&(hashring_config){.vnodes = vnodes}, NULL);
    require(ring);
    for (size_t i = 0; i < count; i++) {
        words zone = format_words("z%zu", zones ? i % zones : 0);
        assert_ok(hashring_add_node(
            ring, &(hashring_node){.name = TEXT("node%zu", i), .zone = zones ? zone.text : NULL},
            NULL));
    }
    return ring;
}

TEST(the_classic_test) {
    hashring *ring = equal_nodes(0, 50, 0);
    assert_null(hashring_get_node(ring, "k", 1));
    add(ring, "A");
    add(ring, "B");
    add(ring, "C");
    char before[2000];
    for (size_t i = 0; i < sizeof before; i++) {
        before[i] = owner_of(ring, TEXT("k%zu", i))[0];
    }
    assert_true(memchr(before, 'A', sizeof before) && memchr(before, 'B', sizeof before) &&
                memchr(before, 'C', sizeof before));
    assert_ok(hashring_remove_node(ring, "B", NULL));
    for (size_t i = 0; i < sizeof before; i++) {
        char after = owner_of(ring, TEXT("k%zu", i))[0];
        assert_true(before[i] == 'B' ? after == 'A' || after == 'C' : after == before[i]);
    }
    hashring_free(ring);
}

TEST(one_more_node_takes_its_share_and_nothing_else_moves) {
    for (size_t count = 1; count <= 64; count *= 4) {
        hashring *before = equal_nodes(count, 1024, 0);
        hashring *after = clone_ring(before);
        add(after, "new");
        double moved = 0;
        for (size_t i = 0; i < 50000; i++) {
            words key = format_words("k%zu", i);
            if (strcmp(owner_of(before, key.text), owner_of(after, key.text)) != 0) {
                assert_string_equal(owner_of(after, key.text), "new");
                moved += 1.0 / 50000;
            }
        }
        assert_near(moved * (double)(count + 1), 1, 0.12);
        hashring_free(before);
        hashring_free(after);
    }
}

TEST(spread_falls_as_the_square_root_of_vnodes) {
    for (uint32_t vnodes = 4; vnodes <= 1024; vnodes *= 4) {
        hashring *ring = equal_nodes(300, vnodes, 0);
        hashring_stats *stats = stats_of(ring);
        assert_near(stats->spread * sqrt(vnodes), 1, 0.15);
        hashring_stats_free(stats);
        hashring_free(ring);
    }
}

TEST(memory_stays_within_12_5_bytes_a_point_and_14_5_with_zones) {
    for (size_t zones = 0; zones <= 3; zones += 3) {
        size_t most_a_node = (size_t)((zones ? 14.5 : 12.5) * 160);
        hashring *ring = equal_nodes(9, 160, zones);
        for (size_t count = 10; count <= 200; count++) {
            assert_ok(
                hashring_add_node(ring,
                                  &(hashring_node){.name = TEXT("node%zu", count),
                                                   .zone = zones ? TEXT("z%zu", count % 3) : NULL},
                                  NULL));
            assert_in_range(hashring_memory(ring), 8 * 160 * count, most_a_node * count);
        }
        for (size_t count = 200; count > 10; count--) {
            assert_ok(hashring_remove_node(ring, TEXT("node%zu", count), NULL));
            assert_in_range(hashring_memory(ring), 0, most_a_node * (count - 1));
        }
        hashring_free(ring);
    }
}

// A key that equals a label falls exactly on its token, where only the full token can tell.
static void assert_labels_find_their_points(const hashring *ring, const char *name, size_t count) {
    for (size_t i = 0; i < count; i += 1 + i / 300) {
        char label[HASHRING_MAX_NAME_BYTES + 32];
        snprintf(label, sizeof label, "%s#%zu", name, count - 1 - i);
        assert_string_equal(owner_of(ring, label), name);
    }
}

TEST(tokens_are_worked_out_for_names_of_any_length_and_nodes_of_any_size) {
    static const size_t sizes[] = {11, 65536, 65537, 140000, 1000};
    for (size_t length = 1; length <= HASHRING_MAX_NAME_BYTES; length += length < 40 ? 1 : 43) {
        char name[HASHRING_MAX_NAME_BYTES + 1] = {0};
        memset(name, 'n', length);
        hashring *ring = equal_nodes(300, 1, length % 3);
        assert_ok(hashring_add_node(
            ring, &(hashring_node){.name = name, .zone = length % 3 ? "rare" : NULL}, NULL));
        for (size_t at = 0; at < (length % 16 < 2 ? HR_COUNT(sizes) : 1); at++) {
            assert_ok(hashring_set_weight(ring, name, (double)sizes[at], NULL));
            assert_labels_find_their_points(ring, name, sizes[at]);
            hashring *built = clone_ring(ring);
            assert_ok(hashring_apply(built, &(hashring_change){0}, NULL));
            assert_labels_find_their_points(built, name, sizes[at]);
            assert_int_equal(hashring_fingerprint(built), hashring_fingerprint(ring));
            hashring_free(built);
        }
        hashring_free(ring);
    }
}

TEST(more_zones_than_a_byte_holds_are_still_told_apart) {
    hashring *ring = equal_nodes(600, 4, 300);
    hashring_walk *walk = hashring_walk_new(ring, NULL);
    for (size_t i = 0; i < 3000; i++) {
        const hashring_node *nodes[5];
        assert_int_equal(hashring_get_replicas(ring, &i, sizeof i, nodes, 5), 5);
        hashring_walk_start(walk, &i, sizeof i);
        for (size_t rank = 0; rank < 5; rank++) {
            assert_ptr_equal(hashring_walk_next(walk), nodes[rank]);
        }
    }
    hashring_walk_free(walk);
    hashring_free(ring);
}

TEST(a_balanced_ring_lists_alike_on_both_sides_of_255_nodes) {
    for (size_t count = 255; count <= 256; count++) {
        hashring *ring = equal_nodes(count, 1, 0);
        hashring_config config = {.scheme = "balanced", .replicas = 3};
        assert_ok(hashring_apply(ring, &(hashring_change){.config = &config}, NULL));
        for (size_t i = 0; i < 3000; i++) {
            const hashring_node *single[3];
            const hashring_node *batch[3];
            assert_int_equal(hashring_get_replicas(ring, &i, sizeof i, single, 3), 3);
            hashring_get_replica_lists(ring, &(hashring_key){&i, sizeof i}, 1, batch, 3);
            assert_memory_equal(single, batch, sizeof batch);
        }
        hashring_free(ring);
    }
}

TEST(node_pointers_and_user_data_survive_other_nodes_changes) {
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 6);
        int mark = 0;
        assert_ok(hashring_set_user_data(ring, "5", &mark, NULL));
        const hashring_node *node = hashring_find_node(ring, "5");
        const char *zone = node->zone;
        hashring_node other = *hashring_find_node(ring, "3");
        other.address = "10.0.0.3:6379";
        uint64_t fingerprint = hashring_fingerprint(ring);
        assert_ok(
            hashring_apply(ring, &(hashring_change){.update = &other, .update_count = 1}, NULL));
        assert_int_equal(hashring_fingerprint(ring), fingerprint);
        bool removed = hashring_remove_node(ring, "0", NULL) == HASHRING_OK;
        assert_int_equal(removed, !strstr(example_name(example), "riak"));
        assert_int_equal(hashring_fingerprint(ring) != fingerprint, removed);
        assert_ptr_equal(hashring_find_node(ring, "5"), node);
        assert_ptr_equal(node->zone, zone);
        assert_ptr_equal(node->user_data, &mark);
        assert_int_equal(hashring_node_index(ring, node), 5 - removed);
        assert_string_equal(hashring_find_node(ring, "3")->address, "10.0.0.3:6379");
        hashring_free(ring);
    }
}

TEST(a_walk_is_the_replicas_and_then_every_other_owner) {
    key_list *list = make_keys(300);
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 7);
        hashring_stats *stats = stats_of(ring);
        hashring_walk *walk = hashring_walk_new(ring, NULL);
        for (const hashring_key *key = list->keys; key < list->keys + list->count; key++) {
            const hashring_node *nodes[8];
            size_t copies =
                hashring_get_replicas(ring, key->data, key->length, nodes, hashring_copies(ring));
            bool seen[7] = {0};
            hashring_walk_start(walk, key->data, key->length);
            for (size_t i = 0; i < copies; i++) {
                if (!seen[hashring_node_index(ring, nodes[i])]) {
                    assert_ptr_equal(hashring_walk_next(walk), nodes[i]);
                }
                seen[hashring_node_index(ring, nodes[i])] = true;
            }
            for (const hashring_node *node; (node = hashring_walk_next(walk)) != NULL;) {
                assert_false(seen[hashring_node_index(ring, node)]);
                seen[hashring_node_index(ring, node)] = true;
            }
            for (size_t i = 0; i < 7; i++) {
                assert_int_equal(seen[i], copies && stats->nodes[i].points);
            }
        }
        hashring_walk_free(walk);
        hashring_stats_free(stats);
        hashring_free(ring);
    }
    free_keys(list);
}

TEST(every_scheme_can_be_empty) {
    const hashring_scheme *scheme;
    for (size_t i = 0; (scheme = hashring_scheme_at(i)) != NULL; i++) {
        hashring_config config = {.scheme = scheme->name};
        if (strcmp(scheme->name, "custom") == 0) {
            config = (hashring_config){
                .scheme = "custom", .hash = "md5", .label = "{node}{i}", .tie = "at", .vnodes = 2};
        }
        config.options = &(hashring_option){"variant", "pymemcache"};
        config.option_count = strcmp(scheme->name, "rendezvous") == 0;
        hashring *ring = hashring_new(&config, NULL);
        require(ring);
        const hashring_node *nodes[2];
        hashring_get_nodes(ring, (hashring_key[]){{"b/k", 3}, {NULL, 0}}, 2, nodes);
        assert_true(!nodes[0] && !nodes[1] && !hashring_get_node(ring, NULL, 0));
        assert_int_equal(hashring_get_replicas(ring, "b/k", 3, nodes, 2), 0);
        assert_int_equal(hashring_copies(ring), 0);
        hashring_stats *stats = stats_of(ring);
        hashring_plan *plan = plan_of(ring, ring);
        assert_near(stats->unowned, 1, 0);
        assert_near(plan->moved, 0, 0);
        assert_null(hashring_dump(ring, NULL));
        hashring_stats_free(stats);
        hashring_plan_free(plan);
        hashring_free(ring);
    }
}

TEST(a_refused_change_leaves_the_ring_as_it_was) {
    const struct {
        hashring_node node;
        hashring_status status;
        const char *message;
    } refused[] = {
        {{.name = "node1"}, HASHRING_EXISTS, "\"node1\""},
        {{.name = NULL}, HASHRING_INVALID, "name is empty"},
        {{.name = "a\tb"}, HASHRING_INVALID, "control characters"},
        {{.name = "\xc3("}, HASHRING_INVALID, "UTF-8"},
        {{.name = TEXT("%0256d", 0)}, HASHRING_LIMIT, "255"},
        {{.name = "x", .weight = -1}, HASHRING_INVALID, "weight"},
        {{.name = "x", .weight = NAN}, HASHRING_INVALID, "weight"},
        {{.name = "x", .weight = 1e-9}, HASHRING_INVALID, "0.000001"},
        {{.name = "x", .weight = INFINITY}, HASHRING_LIMIT, "weight"},
        {{.name = "x", .weight = 4e9}, HASHRING_LIMIT, "points"},
        {{.name = "x", .zone = "z"}, HASHRING_INVALID, "give every node a zone"},
        {{.name = "x", .datacenter = "d"}, HASHRING_INVALID, "does not apply"},
    };
    hashring *ring = equal_nodes(3, 10, 0);
    uint64_t fingerprint = hashring_fingerprint(ring);
    for (size_t i = 0; i < HR_COUNT(refused); i++) {
        hashring_error error;
        hashring_change change = {.add = &refused[i].node,
                                  .add_count = 1,
                                  .remove = (const char *[]){"node0"},
                                  .remove_count = 1};
        assert_int_equal(hashring_apply(ring, &change, NULL), refused[i].status);
        assert_int_equal(hashring_add_node(ring, &refused[i].node, &error), refused[i].status);
        assert_contains(error.message, refused[i].message);
        assert_int_equal(hashring_fingerprint(ring), fingerprint);
        assert_int_equal(hashring_node_count(ring), 3);
    }
    hashring_free(ring);
}

TEST(a_change_of_scheme_drops_the_old_ownership_and_takes_what_it_is_given) {
    hashring *ring = parse_ring("{scheme: cassandra, nodes: [{name: a, address: h, datacenter: d, "
                                "tokens: [1]}, {name: b, tokens: [2]}]}");
    assert_ok(hashring_apply(
        ring, &(hashring_change){.config = &(hashring_config){.scheme = "balanced"}}, NULL));
    const char *address = hashring_node_at(ring, 0)->address;
    assert_ok(hashring_set_weight(ring, "a", 2, NULL));
    assert_ptr_equal(hashring_node_at(ring, 0)->address, address);
    hashring_node slots[] = {
        {.name = "a",
         .weight = 2,
         .partitions = &(hashring_partitions){0, 99, 0},
         .partition_count = 1},
        {.name = "b", .partitions = &(hashring_partitions){100, 16383, 0}, .partition_count = 1}};
    hashring_change change = {.config = &(hashring_config){.scheme = "redis-cluster"},
                              .update = slots,
                              .update_count = 2};
    assert_ok(hashring_apply(ring, &change, NULL));
    assert_int_equal(hashring_node_at(ring, 0)->partitions[0].last, 99);
    hashring_error error;
    hashring_node added[] = {{.name = "c"}, {.name = "d", .weight = -1}};
    assert_int_equal(hashring_apply(ring, &(hashring_change){.add = added, .add_count = 2}, &error),
                     HASHRING_INVALID);
    assert_int_equal(error.node, 2);
    assert_int_equal(hashring_apply(ring, &(hashring_change){.add_count = 1}, NULL),
                     HASHRING_INVALID);
    hashring_free(ring);
}

TEST(a_hash_tag_keeps_keys_together) {
    hashring *ring = parse_ring("{hash_tag: '{}', nodes: [a, b, c, d, e]}");
    for (size_t i = 0; i < 100; i++) {
        assert_string_equal(replicas_of(ring, TEXT("cart:{user%zu}:{x}", i), 3).text,
                            replicas_of(ring, TEXT("user%zu", i), 3).text);
    }
    hashring_free(ring);
}

TEST(a_found_nodes_weight_says_whether_it_is_drained) {
    hashring *ring = parse_ring("nodes: [a, {name: b, weight: 3}]");
    const hashring_node *member = hashring_find_node(ring, "b");
    hashring_node node;
    hashring_change change = {.update = &node, .update_count = 1};
    static const double weights[] = {0, 2, 0};
    for (size_t i = 0; i < HR_COUNT(weights); i++) {
        node = *member;
        node.weight = weights[i];
        assert_ok(hashring_apply(ring, &change, NULL));
        assert_true(member->weight == weights[i] && member->drained == (weights[i] == 0));
    }
    node = (hashring_node){.name = "b"};
    assert_ok(hashring_apply(ring, &change, NULL));
    assert_true(member->weight == 1);
    node = *member;
    node.drained = true;
    assert_ok(hashring_apply(ring, &change, NULL));
    assert_true(member->drained);
    hashring_free(ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_classic_test),
        cmocka_unit_test(one_more_node_takes_its_share_and_nothing_else_moves),
        cmocka_unit_test(spread_falls_as_the_square_root_of_vnodes),
        cmocka_unit_test(memory_stays_within_12_5_bytes_a_point_and_14_5_with_zones),
        cmocka_unit_test(tokens_are_worked_out_for_names_of_any_length_and_nodes_of_any_size),
        cmocka_unit_test(more_zones_than_a_byte_holds_are_still_told_apart),
        cmocka_unit_test(a_balanced_ring_lists_alike_on_both_sides_of_255_nodes),
        cmocka_unit_test(node_pointers_and_user_data_survive_other_nodes_changes),
        cmocka_unit_test(a_walk_is_the_replicas_and_then_every_other_owner),
        cmocka_unit_test(every_scheme_can_be_empty),
        cmocka_unit_test(a_refused_change_leaves_the_ring_as_it_was),
        cmocka_unit_test(a_change_of_scheme_drops_the_old_ownership_and_takes_what_it_is_given),
        cmocka_unit_test(a_hash_tag_keeps_keys_together),
        cmocka_unit_test(a_found_nodes_weight_says_whether_it_is_drained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
