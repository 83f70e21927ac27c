// Rebalancing under max_moves.
#include "balance_rules.h"

#include <stdlib.h>

typedef struct {
    uint32_t zones, copies;
} errors;

static errors measure(const cluster *c) {
    rules r = rules_new(c);
    uint32_t *counts = cluster_count(c, c->problem.copies);
    errors e = {.copies = rules_count_error(&r, r.copies, counts)};
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        e.zones += rules_zone_error(&r, cluster_row(c, partition));
    }
    free(counts);
    rules_free(&r);
    return e;
}

static uint32_t count_holes(const cluster *c) {
    uint32_t holes = 0;
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        uint32_t given = 0;
        for (uint32_t node = 1; node <= c->problem.node_count; node++) {
            given += cluster_was_given(c, partition, node);
        }
        holes += given < c->problem.copies ? c->problem.copies - given : 0;
    }
    return holes;
}

// How many partitions have at least that many new owners.
static uint32_t count_changed(const cluster *c, uint32_t least) {
    uint32_t changed = 0;
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        uint32_t newcomers = 0;
        for (uint32_t rank = 0; rank < c->problem.copies; rank++) {
            newcomers += !cluster_was_given(c, partition, cluster_row(c, partition)[rank]);
        }
        changed += newcomers >= least;
    }
    return changed;
}

static void assert_steps_converge(cluster *c, uint32_t budget) {
    uint32_t remaining = cluster_rebalance(c, UNLIMITED);
    cluster_undo(c);
    uint32_t moves = cluster_rebalance(c, 0);
    assert_int_equal(moves, count_holes(c));
    assert_complete(c);
    for (remaining -= moves; remaining; remaining -= moves) {
        errors before = measure(c);
        cluster_rebalance(c, UNLIMITED);
        bool has_crowded_moves = count_changed(c, 2);
        uint32_t most = budget < remaining ? budget : remaining;
        cluster_undo(c);
        moves = cluster_rebalance(c, budget);
        assert_in_range(moves, has_crowded_moves ? 1 : most, most);
        assert_int_equal(count_changed(c, 2), 0);
        assert_complete(c);
        errors after = measure(c);
        assert_in_range(after.zones, 0, before.zones);
        // Zones outrank shares, and one move cannot always mend both.
        assert_true(after.zones < before.zones || after.copies <= before.copies ||
                    before.copies == 0);
    }
    assert_balanced(c);
}

static void steps_add_up_to_the_fewest_moves(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 200; seed++) {
        cluster c = cluster_new(1 + seed % 50, 3, seed);
        c.problem.few_runs = seed % 4 == 0;
        cluster_add_many(&c, 1, 1);
        c.weights[1] = 2;
        for (int round = 0; round < 25; round++) {
            assert_steps_converge(&c, 1 + seed % 3 * cluster_random(&c, 5));
            for (uint32_t changes = 1 + cluster_random(&c, 4); changes; changes--) {
                cluster_change(&c, 14, 1 + seed % 6);
            }
        }
        cluster_free(&c);
    }
}

static void steps_mend_any_assignment(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 500; seed++) {
        cluster c = cluster_new(24, 1 + seed % 5, seed);
        cluster_add_many(&c, 5 + seed % 7, 1 + seed % 6);
        cluster_scramble(&c, 1 + cluster_random(&c, 6));
        assert_steps_converge(&c, 1 + seed % 4);
        cluster_free(&c);
    }
}

static void draining_a_node_takes_steps(void **state) {
    (void)state;
    cluster c = cluster_new(4096, 3, 1);
    cluster_add_many(&c, 20, 5);
    cluster_rebalance(&c, UNLIMITED);
    uint32_t *before = cluster_count(&c, 3);
    c.weights[7] = 0;
    assert_int_equal(cluster_rebalance(&c, 100), 100);
    uint32_t *after = cluster_count(&c, 3);
    assert_int_equal(after[7], before[7] - 100);
    assert_steps_converge(&c, 100);
    free(before);
    free(after);
    cluster_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_add_up_to_the_fewest_moves),
        cmocka_unit_test(steps_mend_any_assignment),
        cmocka_unit_test(draining_a_node_takes_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
