// Shares, arcs and plans of every scheme against brute-force lookups.
#include "base/text.h"
#include "ring/ring.h"
#include "support.h"

#include <math.h>

enum { KEYS = 40000, NODES = 8, MOST_COPIES = 8, MOST_ARCS = 20000 };

static key_list *sample, *binary_keys, *text_keys;

// pymemcache gives no owner to a key that is not text. `other` may be NULL.
static void choose_sample(const char *example, const char *other) {
    bool needs_text = strstr(example, "pymemcache") || (other && strstr(other, "pymemcache"));
    sample = needs_text ? text_keys : binary_keys;
}

// Five standard errors of a sampled fraction.
static double noise(double share) {
    return 5 * sqrt(fmax(share, 1e-4) / KEYS);
}

// Examples name their nodes alike in rings of any size, so an index stands for a name. NODES is
// nobody.
static size_t index_of(const hashring *ring, const hashring_node *node) {
    return node ? hashring_node_index(ring, node) : NODES;
}

static size_t list_of(const hashring *ring, hashring_key key, size_t list[MOST_COPIES]) {
    const hashring_node *nodes[MOST_COPIES];
    size_t count = hashring_get_replicas(ring, key.data, key.length, nodes, hashring_copies(ring));
    for (size_t i = 0; i < count; i++) {
        list[i] = index_of(ring, nodes[i]);
    }
    return count;
}

static void check_stats(const hashring *ring) {
    double held[NODES] = {0};
    double first[NODES] = {0};
    double second[NODES][NODES + 1] = {0};
    double copies = 0;
    hashring_walk *walk = hashring_walk_new(ring, NULL);
    for (const hashring_key *key = sample->keys; key < sample->keys + KEYS; key++) {
        size_t list[MOST_COPIES];
        size_t count = list_of(ring, *key, list);
        for (size_t i = 0; i < count; i++) {
            held[list[i]]++;
            copies++;
        }
        hashring_walk_start(walk, key->data, key->length);
        if (count && hashring_walk_next(walk)) {
            first[list[0]]++;
            second[list[0]][index_of(ring, hashring_walk_next(walk))]++;
        }
    }
    sample->given = 0;
    hashring_stats *exact = stats_of(ring);
    hashring_stats *measured = hashring_stats_new(ring, &sample->source, NULL);
    require(measured);
    double total = 0;
    for (size_t i = 0; i < exact->node_count; i++) {
        const hashring_node_stats *node = &measured->nodes[i];
        assert_near(node->share, held[i] / copies, 1e-12);
        assert_near(node->primary_share, first[i] * (double)hashring_copies(ring) / copies, 1e-12);
        assert_near(exact->nodes[i].share, node->share, noise(node->share));
        assert_near(exact->nodes[i].primary_share, node->primary_share, noise(node->primary_share));
        bool next_inherits = hashring_can(ring, HASHRING_FAILOVER) &&
                             (hashring_copies(ring) == 1 || node->node->partition_count);
        for (size_t n = 0; next_inherits && n < HR_MIN(node->heir_count, HASHRING_MAX_HEIRS); n++) {
            assert_near(node->heirs[n].fraction,
                        second[i][index_of(ring, node->heirs[n].node)] / first[i], 1e-12);
        }
        total += exact->nodes[i].share;
    }
    assert_near(total, 1, 1e-12);
    assert_near(exact->unowned, measured->unowned, noise(exact->unowned));
    hashring_stats_free(exact);
    hashring_stats_free(measured);
    hashring_walk_free(walk);
}

typedef struct {
    hashring_arc arc;
    size_t
        nodes[MOST_COPIES + 2]; // the holders, and last the sender and the receiver; each plus one
} kept_arc;

static kept_arc arcs[MOST_ARCS];

static hr_u128 order_of(hashring_position position) {
    return hr_join(position.high, position.low) ^ (hr_u128)position.is_signed << 127;
}

// Frees the iterator.
static size_t keep_arcs(hashring_arcs *iterator, const hashring *before, const hashring *after) {
    require(iterator);
    size_t count = 0;
    for (const hashring_arc *arc; (arc = hashring_arcs_next(iterator)) != NULL; count++) {
        require(count < MOST_ARCS);
        arcs[count] = (kept_arc){.arc = *arc};
        for (size_t i = 0; i < arc->node_count; i++) {
            arcs[count].nodes[i] = 1 + index_of(before, arc->nodes[i]);
        }
        if (after) {
            arcs[count].nodes[MOST_COPIES] = 1 + index_of(before, arc->from);
            arcs[count].nodes[MOST_COPIES + 1] = 1 + index_of(after, arc->to);
        }
    }
    hashring_arcs_free(iterator);
    for (size_t i = 0; count > 1 && !arcs[0].arc.start_key.data && i < count; i++) {
        assert_true(after ||
                    order_of(arcs[i].arc.end) == order_of(arcs[(i + 1) % count].arc.start));
        for (const kept_arc *next = arcs; next < arcs + count; next++) {
            require(order_of(arcs[i].arc.end) != order_of(next->arc.start) ||
                    order_of(next->arc.start) == order_of(next->arc.end) ||
                    order_of(arcs[i].arc.start) == order_of(arcs[i].arc.end) ||
                    memcmp(arcs[i].nodes, next->nodes, sizeof next->nodes) != 0);
        }
    }
    return count;
}

static hr_u128 position_of(const hashring *ring, hashring_key key) {
    hashring_explanation *why = hashring_explain(ring, key.data, key.length, NULL);
    require(why);
    hr_u128 position = order_of(why->position);
    hashring_explanation_free(why);
    return position;
}

static bool holds(const hashring_arc *arc, hashring_key key, hr_u128 position) {
    if (arc->start_key.data) {
        return hr_compare_keys(arc->start_key, key) <= 0 &&
               (!arc->end_key.data || hr_compare_keys(key, arc->end_key) < 0);
    }
    return position - order_of(arc->start) - 1 <= order_of(arc->end) - order_of(arc->start) - 1;
}

static void assert_holders(const hashring *ring, hashring_key key, const kept_arc *kept) {
    size_t list[MOST_COPIES];
    require(kept->arc.node_count == list_of(ring, key, list));
    for (size_t i = 0; i < kept->arc.node_count; i++) {
        assert_int_equal(1 + list[i], kept->nodes[i]);
    }
}

static void assert_found_by_position(const hashring *ring, hashring_key key, const kept_arc *kept) {
    const hashring_node *nodes[MOST_COPIES];
    kept_arc found;
    require(hashring_get_arc(ring, hashring_get_position(ring, key.data, key.length), &found.arc,
                             nodes, hashring_copies(ring)));
    for (size_t i = 0; i < found.arc.node_count; i++) {
        found.nodes[i] = 1 + index_of(ring, found.arc.nodes[i]);
    }
    assert_holders(ring, key, &found);
    assert_near(found.arc.share, kept->arc.share, 1e-12);
    assert_int_equal(found.arc.unit_count, kept->arc.unit_count);
    assert_ptr_equal(found.arc.end_key.data, kept->arc.end_key.data);
    assert_int_equal(hr_compare_keys(found.arc.start_key, kept->arc.start_key), 0);
    // Under a hash that is narrower than its ring, the listing ends at the last reachable position.
    assert_true(ring->settings.hash->value_bits ||
                (order_of(found.arc.start) == order_of(kept->arc.start) &&
                 order_of(found.arc.end) == order_of(kept->arc.end)));
}

static void check_arcs(const hashring *ring) {
    if (!hashring_can(ring, HASHRING_ARCS)) {
        const hashring_node *node;
        assert_null(hashring_arcs_new(ring, NULL));
        assert_false(hashring_get_arc(ring, (hashring_position){0}, &arcs[0].arc, &node, 1));
        return;
    }
    size_t count = keep_arcs(hashring_arcs_new(ring, NULL), ring, NULL);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += arcs[i].arc.share;
    }
    assert_near(total, 1, 1e-12);
    for (const hashring_key *key = sample->keys; key < sample->keys + 1500; key++) {
        hr_u128 position = position_of(ring, *key);
        size_t found = 0;
        for (const kept_arc *each = arcs; each < arcs + count; each++) {
            if (holds(&each->arc, *key, position)) {
                found++;
                assert_holders(ring, *key, each);
                assert_found_by_position(ring, *key, each);
            }
        }
        assert_int_equal(found, 1);
    }
}

// How many more copies of the key each node has after than before. Returns the copies after.
static size_t gains_of(const hashring *before, const hashring *after, hashring_key key,
                       int gains[NODES + 1]) {
    size_t list[MOST_COPIES];
    memset(gains, 0, (NODES + 1) * sizeof *gains);
    for (size_t i = list_of(before, key, list); i-- > 0;) {
        gains[list[i]]--;
    }
    size_t count = list_of(after, key, list);
    for (size_t i = 0; i < count; i++) {
        gains[list[i]]++;
    }
    return count;
}

static void check_moves(const hashring *before, const hashring *after, const hashring_plan *plan) {
    size_t count = keep_arcs(hashring_moves_new(before, after, NULL), before, after);
    for (const hashring_key *key = sample->keys; key < sample->keys + 1500; key++) {
        int gains[NODES + 1];
        gains_of(before, after, *key, gains);
        hr_u128 position = position_of(before, *key);
        for (const kept_arc *each = arcs; each < arcs + count; each++) {
            if (holds(&each->arc, *key, position)) {
                require(gains[each->nodes[MOST_COPIES + 1] - 1]-- > 0);
                assert_holders(before, *key, each);
            }
        }
        for (size_t node = 0; node < NODES; node++) {
            assert_true(gains[node] <= 0);
        }
    }
    double moved = 0;
    for (size_t i = 0; i < count; i++) {
        moved += arcs[i].arc.share;
    }
    hashring_stats *stats = stats_of(after);
    assert_near(moved / (double)hashring_copies(after) / (1 - stats->unowned), plan->moved, 1e-12);
    hashring_stats_free(stats);
}

static void check_plan(const hashring *before, const hashring *after) {
    double received[NODES] = {0};
    double net[NODES] = {0};
    double copies = 0;
    for (const hashring_key *key = sample->keys; key < sample->keys + KEYS; key++) {
        int gains[NODES + 1];
        copies += (double)gains_of(before, after, *key, gains);
        for (size_t node = 0; node < NODES; node++) {
            received[node] += HR_MAX(gains[node], 0);
            net[node] += gains[node];
        }
    }
    sample->given = 0;
    hashring_plan *plans[] = {
        hashring_plan_new(before, after, &(hashring_plan_options){.keys = &sample->source}, NULL),
        plan_of(before, after)};
    require(plans[0]);
    if (plans[1]->method == HASHRING_EXACT) {
        check_moves(before, after, plans[1]);
    } else {
        assert_null(hashring_moves_new(before, after, NULL));
        assert_true(has_warning(plans[1]->warnings, plans[1]->warning_count, "sampled"));
    }
    for (size_t exact = 0; exact < 2; exact++) {
        const hashring_plan *plan = plans[exact];
        double moved = 0;
        double minimum = 0;
        for (size_t node = 0; node < NODES; node++) {
            double listed = 0;
            for (size_t i = 0; i < plan->transfer_count; i++) {
                listed +=
                    index_of(after, plan->transfers[i].to) == node ? plan->transfers[i].share : 0;
            }
            assert_near(listed, received[node] / copies, exact ? noise(listed) : 1e-12);
            moved += listed;
            minimum += fmax(net[node], 0) / copies;
        }
        assert_near(plan->moved, moved, 1e-12);
        assert_near(plan->minimum, minimum, exact ? 2 * noise(moved) : 1e-12);
        assert_true(plan->minimum <= plan->moved + 1e-12);
        hashring_plan_free(plans[exact]);
    }
}

TEST(shares_and_arcs_match_lookups) {
    for (size_t example = 0; example_name(example); example++) {
        for (size_t nodes = 2; nodes <= NODES; nodes += NODES - 2) {
            hashring *ring = example_ring(example, nodes);
            choose_sample(example_name(example), NULL);
            check_stats(ring);
            check_arcs(ring);
            hashring_free(ring);
        }
    }
}

TEST(plans_match_lookups) {
    for (size_t example = 0; example_name(example); example++) {
        hashring *small = example_ring(example, 3);
        hashring *large = example_ring(example, NODES - 1);
        hashring *other = example_ring(example_name(example + 1) ? example + 1 : 0, 5);
        choose_sample(example_name(example), example_name(example + 1));
        check_plan(small, large);
        check_plan(large, small);
        check_plan(large, other);
        hashring_free(small);
        hashring_free(large);
        hashring_free(other);
    }
}

TEST(a_ring_can_be_compared_exactly_with_a_balanced_one) {
    hashring *ring = example_ring(2, NODES);
    hashring *balanced = example_ring(5, NODES);
    hashring_plan *plan = plan_of(ring, balanced);
    assert_int_equal(plan->method, HASHRING_EXACT);
    check_plan(ring, balanced);
    check_plan(balanced, ring);
    hashring_plan_free(plan);
    hashring_free(ring);
    hashring_free(balanced);
}

TEST(arcs_that_are_too_small_to_measure_still_move) {
    const char *head = "{scheme: cassandra, hash: md5, nodes: [{name: a, tokens: [0, "
                       "170141183460469231731687303715884105728]}";
    hashring *before = parse_ring(TEXT("%s]}", head));
    hashring *after = parse_ring(TEXT("%s, {name: b, tokens: [100]}]}", head));
    assert_int_equal(keep_arcs(hashring_moves_new(before, after, NULL), before, after), 1);
    assert_true(order_of(arcs[0].arc.start) == 0 && order_of(arcs[0].arc.end) == 100);
    hashring_free(before);
    hashring_free(after);
}

TEST(the_ideal_is_what_fair_rings_would_move) {
    hashring *before = parse_ring("{replicas: 2, nodes: [a, b, c]}");
    hashring *after = parse_ring("{replicas: 2, nodes: [a, b, c, {name: d, weight: 2}]}");
    hashring_plan *plan = plan_of(before, after);
    assert_near(plan->ideal, 0.4, 1e-12);
    assert_near(plan->moved, plan->minimum, 1e-12);
    hashring_plan_free(plan);
    hashring_free(before);
    hashring_free(after);
}

// Its nodes' names are not in the order of their numbers.
static hashring *modulo_ring(size_t count) {
    hr_text text = {0};
    hr_text_puts(&text, "scheme: modulo\nnodes:\n");
    for (size_t i = 0; i < count; i++) {
        hr_text_printf(&text, "- n%zu\n", i * 7919 % 1000);
    }
    hashring *ring = parse_ring(text.bytes);
    free(text.bytes);
    return ring;
}

static bool comes_before(const hashring_transfer *a, const hashring_transfer *b) {
    int order = a->from == b->from ? strcmp(a->to->name, b->to->name)
                                   : strcmp(a->from->name, b->from->name);
    return a->share != b->share ? a->share > b->share : order < 0;
}

TEST(many_transfers_are_counted_exactly_and_sorted_by_share_then_names) {
    static const size_t sizes[] = {3, 100, 600};
    for (const size_t *size = sizes; size < sizes + HR_COUNT(sizes); size++) {
        hashring *before = modulo_ring(*size);
        hashring *after = modulo_ring(*size - 1);
        double *counts = calloc(*size * *size, sizeof *counts);
        require(counts);
        size_t moved = 0;
        for (const hashring_key *key = sample->keys; key < sample->keys + KEYS; key++) {
            size_t from = index_of(before, hashring_get_node(before, key->data, key->length));
            size_t to = index_of(after, hashring_get_node(after, key->data, key->length));
            counts[from * *size + to]++;
            moved += from != to;
        }
        sample->given = 0;
        hashring_plan *plan = hashring_plan_new(
            before, after, &(hashring_plan_options){.keys = &sample->source}, NULL);
        require(plan);
        assert_int_equal(plan->moved_key_count, moved);
        assert_near(plan->moved, (double)moved / KEYS, 1e-9);
        for (size_t i = 0; i < plan->transfer_count; i++) {
            const hashring_transfer *each = &plan->transfers[i];
            size_t pair = index_of(before, each->from) * *size + index_of(after, each->to);
            assert_near(each->share, counts[pair] / KEYS, 1e-15);
            assert_true(i == 0 || comes_before(each - 1, each));
        }
        hashring_plan_free(plan);
        free(counts);
        hashring_free(before);
        hashring_free(after);
    }
}

TEST(heirs_of_equal_parts_come_in_the_order_of_their_nodes) {
    hashring *ring = modulo_ring(600);
    hashring_node nodes[600];
    for (size_t i = 0; i < HR_COUNT(nodes); i++) {
        nodes[i] = (hashring_node){.name = hashring_node_at(ring, i)->name};
    }
    hashring *balanced = hashring_new(
        &(hashring_config){
            .scheme = "balanced", .replicas = 2, .nodes = nodes, .node_count = HR_COUNT(nodes)},
        NULL);
    require(balanced);
    hashring_stats *stats = stats_of(balanced);
    size_t ties = 0;
    for (const hashring_node_stats *node = stats->nodes; node < stats->nodes + stats->node_count;
         node++) {
        for (size_t i = 1; i < HR_MIN(node->heir_count, HASHRING_MAX_HEIRS); i++) {
            hashring_heir a = node->heirs[i - 1];
            hashring_heir b = node->heirs[i];
            ties += a.fraction == b.fraction;
            assert_true(a.fraction > b.fraction ||
                        (a.fraction == b.fraction &&
                         index_of(balanced, a.node) < index_of(balanced, b.node)));
        }
    }
    assert_true(ties > HR_COUNT(nodes));
    hashring_stats_free(stats);
    hashring_free(balanced);
    hashring_free(ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_and_arcs_match_lookups),
        cmocka_unit_test(plans_match_lookups),
        cmocka_unit_test(a_ring_can_be_compared_exactly_with_a_balanced_one),
        cmocka_unit_test(arcs_that_are_too_small_to_measure_still_move),
        cmocka_unit_test(the_ideal_is_what_fair_rings_would_move),
        cmocka_unit_test(many_transfers_are_counted_exactly_and_sorted_by_share_then_names),
        cmocka_unit_test(heirs_of_equal_parts_come_in_the_order_of_their_nodes),
    };
    sample = binary_keys = make_keys(KEYS);
    text_keys = make_keys(KEYS);
    for (const hashring_key *key = text_keys->keys; key < text_keys->keys + KEYS; key++) {
        for (size_t i = 0; i < key->length; i++) {
            ((uint8_t *)key->data)[i] &= 0x7F;
        }
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free_keys(binary_keys);
    free_keys(text_keys);
    return failures;
}
