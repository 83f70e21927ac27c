// Slot ranges under few_runs.
#include "balance_rules.h"

enum { SLOTS = 16384 };

static uint32_t count_runs(const cluster *c) {
    uint32_t runs = 1;
    for (uint32_t slot = 1; slot < SLOTS; slot++) {
        runs += c->owners[slot] != c->owners[slot - 1];
    }
    return runs;
}

static cluster equal_masters(uint32_t nodes) {
    cluster c = cluster_new(SLOTS, 1, nodes);
    c.problem.few_runs = true;
    for (uint32_t node = 0; node < nodes; node++) {
        cluster_add(&c, 1, 0);
    }
    assert_settles(&c);
    return c;
}

static void a_fresh_build_is_one_block_per_node_in_order(void **state) {
    (void)state;
    cluster c = equal_masters(7);
    for (uint32_t slot = 1; slot < SLOTS; slot++) {
        assert_in_range(c.owners[slot] - c.owners[slot - 1], 0, 1);
    }
    cluster_free(&c);
}

static void neighbours_give_from_their_common_border(void **state) {
    (void)state;
    cluster c = equal_masters(10);
    cluster_add(&c, 1, 0);
    assert_int_equal(assert_settles(&c), SLOTS / 11);
    assert_int_equal(count_runs(&c), 10 + 5);
    cluster_free(&c);
}

static void removing_the_newest_node_restores_the_blocks(void **state) {
    (void)state;
    cluster c = equal_masters(8);
    uint16_t added = cluster_add(&c, 1, 0);
    assert_settles(&c);
    cluster_remove(&c, added);
    assert_settles(&c);
    assert_int_equal(count_runs(&c), 8);
    cluster_free(&c);
}

static void small_steps_leave_no_more_runs_than_one_step(void **state) {
    (void)state;
    cluster c = equal_masters(10);
    cluster_add(&c, 1, 0);
    while (cluster_rebalance(&c, 100)) {
    }
    assert_balanced(&c);
    assert_in_range(count_runs(&c), 11, 10 + 5);
    cluster_free(&c);
}

static void runs_stay_few_and_moves_fewest_through_a_long_history(void **state) {
    (void)state;
    cluster c = equal_masters(20);
    for (uint16_t change = 0; change < 200; change++) {
        if (change % 2) {
            cluster_remove(&c, (uint16_t)(1 + change / 2));
        } else {
            cluster_add(&c, 1, 0);
        }
        c.problem.few_runs = false;
        uint32_t fewest = cluster_rebalance(&c, UNLIMITED);
        cluster_undo(&c);
        c.problem.few_runs = true;
        assert_int_equal(assert_settles(&c), fewest);
    }
    // Every change touches every node, so expect about one run for each pair of them.
    assert_in_range(count_runs(&c), 20, 20 * 20);
    cluster_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fresh_build_is_one_block_per_node_in_order),
        cmocka_unit_test(neighbours_give_from_their_common_border),
        cmocka_unit_test(removing_the_newest_node_restores_the_blocks),
        cmocka_unit_test(small_steps_leave_no_more_runs_than_one_step),
        cmocka_unit_test(runs_stay_few_and_moves_fewest_through_a_long_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
