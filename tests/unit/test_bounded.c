// Bounded loads.
#include "support.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

// Key k comes up about 1/k as often as the first.
static size_t zipf_key(uint64_t *seed) {
    return (size_t)exp(log(10000) * (double)random_below(seed, 1 << 20) / (1 << 20));
}

TEST(a_key_goes_to_the_first_node_with_room_on_a_zipf_workload) {
    enum { NODES = 8, IN_FLIGHT = 200, REQUESTS = 20000 };
    hashring *ring = example_ring(2, NODES);
    hashring_bounded *bounded = hashring_bounded_new(ring, 0, NULL);
    assert_ok(hashring_bounded_set_down(bounded, "4", true, NULL));
    double live_weight = 0;
    for (size_t i = 0; i < NODES; i++) {
        live_weight += i == 4 ? 0 : hashring_node_at(ring, i)->weight;
    }
    hashring_lease leases[IN_FLIGHT] = {0};
    uint64_t seed = 1;
    size_t diverted = 0;
    for (size_t request = 0; request < REQUESTS; request++) {
        hashring_lease *lease = &leases[random_below(&seed, IN_FLIGHT)];
        hashring_bounded_release(bounded, lease);
        words key = format_words("k%zu", zipf_key(&seed));
        const hashring_node *order[NODES];
        assert_int_equal(hashring_get_replicas(ring, key.text, strlen(key.text), order, NODES),
                         NODES);
        double total = (double)hashring_bounded_load(bounded, NULL) + 1;
        size_t rank = 0;
        while (rank < NODES && (strcmp(order[rank]->name, "4") == 0 ||
                                (double)hashring_bounded_load(bounded, order[rank]->name) >=
                                    ceil(1.25 * order[rank]->weight * total / live_weight))) {
            rank++;
        }
        require(rank < NODES &&
                hashring_bounded_acquire(bounded, key.text, strlen(key.text), lease));
        assert_string_equal(lease->node->name, order[rank]->name);
        diverted += rank > 0;
    }
    assert_in_range(diverted, REQUESTS / 20, REQUESTS / 2);
    hashring_bounded_free(bounded);
    hashring_free(ring);
}

TEST(loads_leases_and_marks_survive_a_change_of_ring) {
    hashring *both = parse_ring("nodes: [a, b]");
    hashring *other = parse_ring("nodes: [c, b]");
    hashring_bounded *bounded = hashring_bounded_new(both, 1, NULL);
    hashring_lease leases[5];
    for (size_t i = 0; i < 4; i++) {
        hashring_bounded_acquire(bounded, "hot", 3, &leases[i]);
    }
    assert_ok(hashring_bounded_set_down(bounded, "a", true, NULL));
    assert_ok(hashring_bounded_set_down(bounded, "b", true, NULL));
    assert_ok(hashring_bounded_set_ring(bounded, other, NULL));
    assert_int_equal(hashring_bounded_load(bounded, "a"), 2);
    assert_int_equal(hashring_bounded_load(bounded, "b"), 2);
    assert_int_equal(hashring_bounded_set_down(bounded, "a", true, NULL), HASHRING_NOT_FOUND);
    assert_ok(hashring_bounded_set_down(bounded, "c", true, NULL));
    assert_null(hashring_bounded_acquire(bounded, "hot", 3, &leases[4]));
    assert_ok(hashring_bounded_set_ring(bounded, both, NULL));
    assert_string_equal(hashring_bounded_acquire(bounded, "hot", 3, &leases[4])->name, "a");
    assert_int_equal(hashring_bounded_load(bounded, "a"), 3);
    hashring_free(both);
    hashring_free(other);
    for (size_t i = 0; i < 5; i++) {
        uint64_t before = hashring_bounded_load(bounded, NULL);
        assert_non_null(strchr("ab", leases[i].node->name[0]));
        hashring_bounded_release(bounded, &leases[i]);
        hashring_bounded_release(bounded, &leases[i]);
        assert_int_equal(hashring_bounded_load(bounded, NULL), before - 1);
    }
    assert_int_equal(hashring_bounded_load(bounded, "a"), 0);
    hashring_bounded_free(bounded);
}

TEST(a_node_that_no_key_can_reach_takes_no_part_of_the_bound) {
    hashring *ring = parse_ring("{scheme: libmemcached, nodes: [h, 'h:11211']}");
    hashring_bounded *bounded = hashring_bounded_new(ring, 1, NULL);
    for (size_t i = 0; i < 20; i++) {
        assert_non_null(hashring_bounded_acquire(bounded, &i, sizeof i, &(hashring_lease){0}));
    }
    hashring_bounded_free(bounded);
    hashring_free(ring);
}

TEST(a_factor_below_1_is_refused) {
    hashring *ring = parse_ring("nodes: [a]");
    assert_null(hashring_bounded_new(ring, 0.9, NULL));
    assert_null(hashring_bounded_new(ring, NAN, NULL));
    hashring_free(ring);
}

static void *acquire_and_release(void *bounded) {
    hashring_lease leases[16] = {0};
    bool served = true;
    for (size_t i = 0; i < 20000 + HR_COUNT(leases); i++) {
        hashring_lease *lease = &leases[i % HR_COUNT(leases)];
        served = served && (!lease->node || lease->node->name[0]);
        hashring_bounded_release(bounded, lease);
        served = served && (i >= 20000 || hashring_bounded_acquire(bounded, &i, 1, lease));
    }
    return served ? bounded : NULL;
}

TEST(every_request_is_served_and_counted_under_threads) {
    hashring *rings[] = {example_ring(0, 3), example_ring(5, 8)};
    hashring_bounded *bounded = hashring_bounded_new(rings[0], 0, NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < HR_COUNT(threads); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, acquire_and_release, bounded), 0);
    }
    for (size_t i = 0; i < 300; i++) {
        assert_ok(hashring_bounded_set_ring(bounded, rings[i % 2], NULL));
        assert_ok(hashring_bounded_set_down(bounded, "1", i % 3, NULL));
    }
    for (size_t i = 0; i < HR_COUNT(threads); i++) {
        void *served;
        pthread_join(threads[i], &served);
        assert_non_null(served);
    }
    assert_int_equal(hashring_bounded_load(bounded, NULL), 0);
    hashring_bounded_free(bounded);
    hashring_free(rings[0]);
    hashring_free(rings[1]);
}

enum { CONTENDERS = 4 };

typedef struct {
    hashring_bounded *bounded;
    atomic_int holders[CONTENDERS + 2]; // by node
    atomic_int running, refusals, excesses, repeats;
} contest;

// Every other request is a retry that has tried `a`.
static void *contend(void *context) {
    contest *shared = context;
    const char *tried[] = {"a"};
    for (size_t i = 0; i < 100000; i++) {
        hashring_lease lease;
        if (!hashring_bounded_acquire_untried(shared->bounded, "hot", 3, tried, i % 2, &lease)) {
            shared->refusals++;
            continue;
        }
        atomic_int *holders = &shared->holders[lease.node->name[0] - 'a'];
        shared->excesses += ++*holders > 1;
        shared->repeats += i % 2 && lease.node->name[0] == 'a';
        --*holders;
        hashring_bounded_release(shared->bounded, &lease);
    }
    shared->running--;
    return NULL;
}

// There are never more requests than nodes that may take them, so at factor 1 the bound is 1.
TEST(no_node_passes_its_bound_while_threads_contend_and_the_ring_changes) {
    hashring *rings[] = {parse_ring("{scheme: ring, vnodes: 4, nodes: [a, b, c, d, e, f]}"),
                         parse_ring("{scheme: ring, vnodes: 4, nodes: [{name: f, zone: x}, "
                                    "{name: e, zone: x}, {name: d, zone: x}, {name: c, zone: x}, "
                                    "{name: b, zone: y}, {name: a, zone: y}]}")};
    contest shared = {hashring_bounded_new(rings[0], 1, NULL), .running = CONTENDERS};
    pthread_t threads[CONTENDERS];
    for (size_t i = 0; i < CONTENDERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, contend, &shared), 0);
    }
    for (size_t i = 0; shared.running; i++) {
        const char name[] = {(char)('a' + i % 6), 0};
        assert_ok(hashring_bounded_set_down(shared.bounded, name, true, NULL));
        assert_ok(hashring_bounded_set_ring(shared.bounded, rings[i % 2], NULL));
        assert_ok(hashring_bounded_set_down(shared.bounded, name, false, NULL));
    }
    for (size_t i = 0; i < CONTENDERS; i++) {
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(shared.excesses, 0);
    assert_int_equal(shared.refusals, 0);
    assert_int_equal(shared.repeats, 0);
    assert_int_equal(hashring_bounded_load(shared.bounded, NULL), 0);
    hashring_bounded_free(shared.bounded);
    hashring_free(rings[0]);
    hashring_free(rings[1]);
}

// Hashing so long a key leaves time for a mark to change in the middle of the call.
static const char long_key[1 << 14];

static void *count_gifts_to_b(void *context) {
    contest *shared = context;
    for (size_t i = 0; i < 10000; i++) {
        hashring_lease lease;
        const hashring_node *node =
            hashring_bounded_acquire(shared->bounded, long_key, sizeof long_key, &lease);
        shared->excesses += node && node->name[0] == 'b';
        hashring_bounded_release(shared->bounded, &lease);
    }
    shared->running--;
    return NULL;
}

// Its bound must not come from a live weight that was read while it was down.
TEST(a_full_node_that_comes_back_up_is_given_nothing) {
    hashring *ring = parse_ring("{scheme: ring, nodes: [a, b]}");
    assert_ok(hashring_pin(ring, long_key, sizeof long_key, "b", NULL));
    contest shared = {hashring_bounded_new(ring, 1, NULL), .running = 1};
    for (size_t i = 0; i < 10; i++) {
        require(hashring_bounded_acquire_untried(shared.bounded, "k", 1, (const char *[]){"a"}, 1,
                                                 &(hashring_lease){0}));
    }
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, count_gifts_to_b, &shared), 0);
    for (size_t i = 0; shared.running; i++) {
        assert_ok(hashring_bounded_set_down(shared.bounded, "b", i % 2, NULL));
    }
    pthread_join(thread, NULL);
    assert_int_equal(shared.excesses, 0);
    hashring_bounded_free(shared.bounded);
    hashring_free(ring);
}

static void *retry_a_hot_key(void *bounded) {
    bool served = true;
    for (size_t i = 0; i < 100; i++) {
        served = served && hashring_bounded_acquire_untried(
                               bounded, "hot", 3, (const char *[]){"a"}, 1, &(hashring_lease){0});
    }
    return served ? bounded : NULL;
}

// Even the first nodes of a pinned key come from a walk.
TEST(a_request_that_walks_fits_a_small_stack) {
    hashring *ring = parse_ring("{scheme: ring, replicas: 2, nodes: [a, b, c, d, e, f]}");
    assert_ok(hashring_pin(ring, "hot", 3, "b", NULL));
    hashring_bounded *bounded = hashring_bounded_new(ring, 1, NULL);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32 << 10); // some systems insist on more
    pthread_attr_setguardsize(&small, 64 << 10);
    pthread_t thread;
    void *served;
    assert_int_equal(pthread_create(&thread, &small, retry_a_hot_key, bounded), 0);
    pthread_join(thread, &served);
    assert_non_null(served);
    pthread_attr_destroy(&small);
    hashring_bounded_free(bounded);
    hashring_free(ring);
}

enum { HELD = 50000 };

static void *fill_up(void *bounded) {
    bool served = true;
    for (size_t i = 0; i < HELD; i++) {
        served = served && hashring_bounded_acquire(bounded, "hot", 3, &(hashring_lease){0});
    }
    return served ? bounded : NULL;
}

// At factor 1 there is no slack, so a request that is overtaken finds every node full.
TEST(threads_that_only_acquire_are_all_served_and_leave_even_loads) {
    hashring *ring = parse_ring("{scheme: ring, nodes: [a, b, c, d]}");
    hashring_bounded *bounded = hashring_bounded_new(ring, 1, NULL);
    pthread_t threads[CONTENDERS];
    for (size_t i = 0; i < CONTENDERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, fill_up, bounded), 0);
    }
    for (size_t i = 0; i < CONTENDERS; i++) {
        void *served;
        pthread_join(threads[i], &served);
        assert_non_null(served);
    }
    for (size_t i = 0; i < CONTENDERS; i++) {
        assert_int_equal(hashring_bounded_load(bounded, hashring_node_at(ring, i)->name), HELD);
    }
    hashring_bounded_free(bounded);
    hashring_free(ring);
}

TEST(rings_in_which_only_the_owner_can_serve_a_key_are_refused) {
    static const char *const files[] = {
        "{scheme: modulo, nodes: [a]}", "{scheme: range, nodes: [{name: a, starts: ['']}]}",
        "{scheme: redis-cluster, nodes: [{name: a, partitions: [0-16383]}]}"};
    hashring *usual = parse_ring("nodes: [a]");
    hashring_bounded *bounded = hashring_bounded_new(usual, 0, NULL);
    for (size_t i = 0; i < HR_COUNT(files); i++) {
        hashring *ring = parse_ring(files[i]);
        hashring_error error;
        assert_null(hashring_bounded_new(ring, 0, &error));
        assert_int_equal(error.status, HASHRING_UNSUPPORTED);
        assert_int_equal(hashring_bounded_set_ring(bounded, ring, NULL), HASHRING_UNSUPPORTED);
        hashring_free(ring);
    }
    hashring_bounded_free(bounded);
    hashring_free(usual);
}

TEST(a_retry_skips_the_nodes_tried_even_when_the_rest_are_full) {
    hashring *ring = parse_ring("{scheme: ring, nodes: [a, b, c, d]}");
    hashring_bounded *bounded = hashring_bounded_new(ring, 1, NULL);
    const char *tried[] = {"a", "b", "a", "gone", "c", "d"};
    hashring_lease leases[20];
    for (size_t i = 0; i < HR_COUNT(leases); i++) {
        if (i == 10) { // which renumbers the others
            const char *leaver = "a";
            hashring_change change = {.remove = &leaver, .remove_count = 1};
            assert_ok(hashring_apply(ring, &change, NULL));
            assert_ok(hashring_bounded_set_ring(bounded, ring, NULL));
        }
        require(hashring_bounded_acquire_untried(bounded, "hot", 3, tried, 4, &leases[i]));
    }
    assert_int_equal(hashring_bounded_load(bounded, "c"), 10);
    assert_int_equal(hashring_bounded_load(bounded, "d"), 10);
    hashring_lease lease;
    assert_null(hashring_bounded_acquire_untried(bounded, "hot", 3, tried, 6, &lease));
    require(hashring_bounded_acquire(bounded, "hot", 3, &lease));
    assert_string_equal(lease.node->name, "b");
    hashring_bounded_free(bounded);
    hashring_free(ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_goes_to_the_first_node_with_room_on_a_zipf_workload),
        cmocka_unit_test(loads_leases_and_marks_survive_a_change_of_ring),
        cmocka_unit_test(a_node_that_no_key_can_reach_takes_no_part_of_the_bound),
        cmocka_unit_test(a_retry_skips_the_nodes_tried_even_when_the_rest_are_full),
        cmocka_unit_test(a_factor_below_1_is_refused),
        cmocka_unit_test(every_request_is_served_and_counted_under_threads),
        cmocka_unit_test(no_node_passes_its_bound_while_threads_contend_and_the_ring_changes),
        cmocka_unit_test(a_full_node_that_comes_back_up_is_given_nothing),
        cmocka_unit_test(a_request_that_walks_fits_a_small_stack),
        cmocka_unit_test(threads_that_only_acquire_are_all_served_and_leave_even_loads),
        cmocka_unit_test(rings_in_which_only_the_owner_can_serve_a_key_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
