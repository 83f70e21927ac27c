// Balance, movement and spread on clusters of realistic size.
#include "balance_rules.h"

#include <stdlib.h>

static cluster built_cluster(uint32_t nodes, uint32_t zones, uint32_t partitions, uint32_t copies) {
    cluster c = cluster_new(partitions, copies, nodes);
    cluster_add_many(&c, nodes, zones);
    assert_settles(&c);
    return c;
}

static uint32_t held_by(const cluster *c, uint32_t node, uint32_t ranks) {
    uint32_t *counts = cluster_count(c, ranks);
    uint32_t held = counts[node];
    free(counts);
    return held;
}

static uint32_t copies_that_changed_rank(const cluster *c) {
    uint32_t copies = c->problem.copies;
    uint32_t changed = 0;
    for (uint32_t copy = 0; copy < c->problem.partitions * copies; copy++) {
        changed += c->owners[copy] != c->given[copy] &&
                   cluster_was_given(c, copy / copies, c->owners[copy]);
    }
    return changed;
}

static void random_histories_stay_balanced(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 40; seed++) {
        cluster c = cluster_new(1U << seed % 10, 3, seed);
        cluster_add(&c, 1, 0);
        for (int change = 0; change < 200; change++) {
            assert_settles(&c);
            cluster_change(&c, 40, 1 + seed % 7);
        }
        cluster_free(&c);
    }
}

static void adding_a_node_moves_only_its_share(void **state) {
    (void)state;
    cluster c = built_cluster(100, 5, 65536, 3);
    uint16_t added = cluster_add(&c, 250, 2);
    uint32_t moves = assert_settles(&c);
    assert_int_equal(moves, held_by(&c, added, 3));
    assert_in_range(cluster_changed_primaries(&c), 1, held_by(&c, added, 1) * 102 / 100);
    assert_in_range(copies_that_changed_rank(&c), 0, moves / 50);
    cluster_free(&c);
}

static void removing_a_node_moves_only_its_share(void **state) {
    (void)state;
    cluster c = built_cluster(100, 5, 65536, 3);
    uint32_t copies = held_by(&c, 17, 3);
    uint32_t primaries = held_by(&c, 17, 1);
    cluster_remove(&c, 17);
    assert_int_equal(assert_settles(&c), copies);
    assert_in_range(cluster_changed_primaries(&c), primaries, primaries * 110 / 100);
    cluster_free(&c);
}

static void changing_the_number_of_copies_keeps_the_others(void **state) {
    (void)state;
    cluster c = built_cluster(40, 8, 4096, 1);
    for (c.copies = 2; c.copies <= 4; c.copies++) {
        assert_int_equal(assert_settles(&c), 4096);
        assert_int_equal(cluster_changed_primaries(&c), 0);
    }
    for (c.copies = 3; c.copies >= 1; c.copies--) {
        assert_int_equal(assert_settles(&c), 0);
    }
    cluster_free(&c);
}

static void a_heavy_zone_holds_one_copy_and_its_share_of_primaries(void **state) {
    (void)state;
    cluster c = cluster_new(1200, 3, 0);
    cluster_add(&c, 2, 0);
    cluster_add(&c, 4, 0);
    for (uint32_t zone = 1; zone <= 4; zone++) {
        cluster_add(&c, 1, zone);
    }
    assert_settles(&c);
    const uint32_t copies[] = {400, 800, 600, 600, 600, 600};
    for (uint32_t node = 1; node <= 6; node++) {
        assert_int_equal(held_by(&c, node, 3), copies[node - 1]);
        assert_int_equal(held_by(&c, node, 1), 120 * c.weights[node]);
    }
    cluster_free(&c);
}

static void the_largest_weights_do_not_overflow(void **state) {
    (void)state;
    cluster c = cluster_new(16384, 2, 0);
    for (uint32_t node = 0; node < 8192; node++) {
        cluster_add(&c, (UINT64_C(1) << 52) - 1, node % 3 == 0);
    }
    assert_int_equal(assert_settles(&c), 2 * 16384);
    cluster_free(&c);
}

static void lopsided_clusters_survive_sweeping_changes(void **state) {
    (void)state;
    // Nodes, zones, partitions and copies.
    const uint32_t shapes[][4] = {{30, 3, 2048, 3},   {30, 2, 2048, 5},  {12, 4, 512, 12},
                                  {60, 7, 256, 25},   {3000, 1, 256, 3}, {2000, 500, 2048, 3},
                                  {65535, 4, 4096, 3}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        uint32_t nodes = shapes[i][0];
        cluster c = built_cluster(nodes, shapes[i][1], shapes[i][2], shapes[i][3]);
        c.weights[1] *= nodes;
        assert_settles(&c);
        for (uint32_t node = 1; node <= nodes; node++) {
            c.weights[node] = c.zones[node] == 1 ? 0 : 1 + cluster_random(&c, 9);
            c.zones[node] = (uint16_t)cluster_random(&c, shapes[i][1]);
        }
        assert_settles(&c);
        cluster_free(&c);
    }
}

// Every node in another zone is a peer, and none shares over twice what its weight suggests.
static void assert_wide_spread(const cluster *c, uint32_t node) {
    uint32_t *shared = allocate(c->problem.node_count + 1, sizeof *shared);
    for (uint32_t copy = 0; copy < c->problem.partitions * 3; copy++) {
        for (uint32_t rank = 0; rank < 3 && c->owners[copy] == node; rank++) {
            shared[cluster_row(c, copy / 3)[rank]]++;
        }
    }
    uint64_t peer_weight = 0;
    for (uint32_t peer = 1; peer <= c->problem.node_count; peer++) {
        peer_weight += c->zones[peer] != c->zones[node] ? c->weights[peer] : 0;
    }
    for (uint32_t peer = 1; peer <= c->problem.node_count; peer++) {
        if (c->weights[peer] && c->zones[peer] != c->zones[node]) {
            uint64_t scaled_share = c->weights[peer] * 2 * shared[node];
            assert_in_range(shared[peer] * peer_weight, 1, 2 * scaled_share);
        }
    }
    free(shared);
}

static void peers_stay_spread_through_a_long_history(void **state) {
    (void)state;
    cluster c = built_cluster(5, 5, 32768, 3);
    for (uint32_t added = 0; added < 100; added++) {
        cluster_add(&c, 100 + cluster_random(&c, 301), added % 5);
        cluster_rebalance(&c, UNLIMITED);
        if (added >= 45) {
            cluster_remove(&c, (uint16_t)(added - 44));
            cluster_rebalance(&c, UNLIMITED);
        }
    }
    for (uint32_t node = 1; node <= c.problem.node_count; node++) {
        if (c.weights[node]) {
            assert_wide_spread(&c, node);
        }
    }
    cluster_free(&c);
}

// A better algorithm may change the checksum; a platform or a compiler may not.
static void the_result_is_the_same_everywhere(void **state) {
    (void)state;
    cluster c = built_cluster(20, 4, 1024, 3);
    cluster_remove(&c, 3);
    cluster_add(&c, 700, 4);
    cluster_rebalance(&c, 300);
    assert_settles(&c);
    uint32_t checksum = 0;
    for (uint32_t copy = 0; copy < 3 * 1024; copy++) {
        checksum = checksum * 31 + c.owners[copy];
    }
    assert_int_equal(checksum, 0x6dc77de0);
    cluster_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_histories_stay_balanced),
        cmocka_unit_test(adding_a_node_moves_only_its_share),
        cmocka_unit_test(removing_a_node_moves_only_its_share),
        cmocka_unit_test(changing_the_number_of_copies_keeps_the_others),
        cmocka_unit_test(a_heavy_zone_holds_one_copy_and_its_share_of_primaries),
        cmocka_unit_test(the_largest_weights_do_not_overflow),
        cmocka_unit_test(lopsided_clusters_survive_sweeping_changes),
        cmocka_unit_test(peers_stay_spread_through_a_long_history),
        cmocka_unit_test(the_result_is_the_same_everywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
