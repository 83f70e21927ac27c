// Compares the rebalancer with an exhaustive search on small clusters.
#include "balance_rules.h"

#include <stdlib.h>

enum { MAX_NODES = 7, IMPOSSIBLE = 1000 };

// Tries every set of owners for every partition, remembering the best for each vector of counts.
typedef struct {
    const rules *rules;
    bool for_primaries; // choose one of each row's owners, rather than the owners
    uint32_t counts[MAX_NODES + 1];
    size_t place_value[MAX_NODES + 1];
    uint16_t *best; // by vector of counts: 1 + the least cost of the remaining partitions
} search;

static const bounds *count_bounds(const search *s) {
    return s->for_primaries ? s->rules->primaries : s->rules->copies;
}

static uint32_t primary_cost(const cluster *c, uint32_t partition, uint16_t node) {
    uint32_t copies = c->problem.given_copies;
    for (uint32_t rank = 0; rank < c->problem.copies; rank++) {
        if (cluster_row(c, partition)[rank] == node) {
            return !copies || c->given[(size_t)partition * copies] != node;
        }
    }
    return IMPOSSIBLE;
}

static uint32_t row_cost(const search *s, uint32_t partition, const uint16_t *row, uint32_t size) {
    const cluster *c = s->rules->cluster;
    if (s->for_primaries) {
        return size == 1 ? primary_cost(c, partition, row[0]) : IMPOSSIBLE;
    }
    if (size != c->problem.copies || rules_zone_error(s->rules, row)) {
        return IMPOSSIBLE;
    }
    uint32_t cost = 0;
    for (uint32_t rank = 0; rank < size; rank++) {
        cost += !cluster_was_given(c, partition, row[rank]);
    }
    return cost;
}

static uint32_t cheapest(search *s, uint32_t partition, size_t state);

static uint32_t cheapest_with(search *s, uint32_t partition, size_t state, uint32_t node_set) {
    uint16_t row[MAX_NODES];
    uint32_t size = 0;
    for (uint32_t node = 1; node <= s->rules->cluster->problem.node_count; node++) {
        if (node_set >> (node - 1) & 1) {
            if (s->counts[node] == count_bounds(s)[node].high) {
                return IMPOSSIBLE;
            }
            row[size++] = (uint16_t)node;
            state += s->place_value[node];
        }
    }
    uint32_t cost = row_cost(s, partition, row, size);
    if (cost == IMPOSSIBLE) {
        return cost;
    }
    for (uint32_t i = 0; i < size; i++) {
        s->counts[row[i]]++;
    }
    cost += cheapest(s, partition + 1, state);
    for (uint32_t i = 0; i < size; i++) {
        s->counts[row[i]]--;
    }
    return cost;
}

static uint32_t cheapest(search *s, uint32_t partition, size_t state) {
    const hr_balance_problem *problem = &s->rules->cluster->problem;
    if (partition == problem->partitions) {
        bool allowed = s->for_primaries ? !rules_count_error(s->rules, count_bounds(s), s->counts)
                                        : rules_allow_counts(s->rules, s->counts);
        return allowed ? 0 : IMPOSSIBLE;
    }
    if (!s->best[state]) {
        uint32_t best = IMPOSSIBLE;
        for (uint32_t node_set = 1; node_set < 1U << problem->node_count; node_set++) {
            uint32_t cost = cheapest_with(s, partition, state, node_set);
            best = cost < best ? cost : best;
        }
        s->best[state] = (uint16_t)(best + 1);
    }
    return s->best[state] - 1U;
}

static uint32_t optimum(const rules *r, bool for_primaries) {
    search s = {.rules = r, .for_primaries = for_primaries};
    size_t states = 1;
    for (uint32_t node = 1; node <= r->cluster->problem.node_count; node++) {
        s.place_value[node] = states;
        states *= count_bounds(&s)[node].high + 1;
    }
    s.best = allocate(states, sizeof *s.best);
    uint32_t best = cheapest(&s, 0, 0);
    free(s.best);
    return best;
}

static void assert_optimal(cluster *c) {
    uint32_t moves = assert_settles(c);
    rules r = rules_new(c);
    assert_int_equal(moves, optimum(&r, false));
    assert_int_equal(cluster_changed_primaries(c), optimum(&r, true));
    rules_free(&r);
}

static cluster small_cluster(uint32_t seed) {
    cluster c = cluster_new(1 + seed % 9, 1 + seed / 9 % 4, seed);
    c.problem.few_runs = seed % 5 == 0;
    uint32_t zones = 1 + cluster_random(&c, 5);
    for (uint32_t nodes = 1 + cluster_random(&c, MAX_NODES); nodes; nodes--) {
        uint32_t weight = 1 + cluster_random(&c, seed % 7 ? 4 : 30);
        cluster_add(&c, weight, cluster_random(&c, zones));
    }
    return c;
}

static void moves_are_fewest_from_any_assignment(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 5000; seed++) {
        cluster c = small_cluster(seed);
        cluster_scramble(&c, 1 + cluster_random(&c, 6));
        assert_optimal(&c);
        cluster_free(&c);
    }
}

static void moves_are_fewest_after_each_change(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 300; seed++) {
        cluster c = small_cluster(seed);
        for (int change = 0; change < 12; change++) {
            assert_optimal(&c);
            cluster_change(&c, MAX_NODES, 5);
        }
        cluster_free(&c);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moves_are_fewest_from_any_assignment),
        cmocka_unit_test(moves_are_fewest_after_each_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
