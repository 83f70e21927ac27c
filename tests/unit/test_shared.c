// Rings under threads.
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 8, KEYS = 2000 };

typedef struct {
    const hashring *ring;
    hashring_shared *shared;
    key_list *keys;
    const hashring_node *expected[KEYS];
    atomic_bool stop;
    atomic_size_t wrong, rounds;
} workload;

static void run_threads(workload *work, void *(*body)(void *), void (*meanwhile)(workload *)) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, body, work), 0);
    }
    if (meanwhile) {
        meanwhile(work);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(work->wrong, 0);
}

static void *look_up_all(void *context) {
    workload *work = context;
    const hashring_node *batch[KEYS];
    hashring_get_nodes(work->ring, work->keys->keys, KEYS, batch);
    for (size_t i = 0; i < KEYS; i++) {
        hashring_key key = work->keys->keys[i];
        const hashring_node *list[3] = {0};
        hashring_get_replicas(work->ring, key.data, key.length, list, 3);
        if (batch[i] != work->expected[i] || list[0] != batch[i]) {
            work->wrong++;
        }
    }
    return NULL;
}

TEST(lookups_write_nothing_shared) {
    static workload work;
    work.keys = make_keys(KEYS);
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 6);
        work.ring = ring;
        for (size_t i = 0; i < KEYS; i++) {
            work.expected[i] =
                hashring_get_node(ring, work.keys->keys[i].data, work.keys->keys[i].length);
        }
        run_threads(&work, look_up_all, NULL);
        hashring_free(ring);
    }
    free_keys(work.keys);
}

// All the nodes of one ring carry its number as their zone.
static hashring *numbered_ring(size_t number) {
    return parse_ring(
        TEXT("{vnodes: 8, nodes: [{name: a, zone: %zu}, {name: b, zone: %zu}]}", number, number));
}

static void *read_until_stopped(void *context) {
    workload *work = context;
    for (long newest = 0; !work->stop; work->rounds++) {
        hashring_reader *reader = hashring_reader_new(work->shared, NULL);
        for (size_t i = 0; i < 50; i++) {
            const hashring_node *nodes[2];
            const hashring *ring = hashring_reader_acquire(reader);
            hashring_get_replicas(ring, &i, sizeof i, nodes, 2);
            long number = strtol(nodes[0]->zone, NULL, 10);
            if (number < newest || strcmp(nodes[0]->zone, nodes[1]->zone) != 0) {
                work->wrong++;
            }
            newest = number;
            hashring_reader_release(reader);
        }
        hashring_reader_free(reader);
    }
    return NULL;
}

static void publish_many(workload *work) {
    for (size_t number = 1; number < 1000 || work->rounds < 1000; number++) {
        hashring *ring = numbered_ring(number);
        assert_ok(hashring_shared_publish(work->shared, &ring, NULL));
    }
    work->stop = true;
}

TEST(readers_see_whole_rings_in_order_while_they_are_replaced) {
    static workload work;
    hashring *first = numbered_ring(0);
    work.shared = hashring_shared_new(&first, NULL);
    run_threads(&work, read_until_stopped, publish_many);
    assert_int_equal(hashring_shared_collect(work.shared), 0);
    hashring_shared_free(work.shared);
}

TEST(a_ring_lasts_just_as_long_as_it_is_held) {
    hashring *ring = numbered_ring(1);
    hashring_shared *shared = hashring_shared_new(&ring, NULL);
    require(shared && !ring);
    hashring_reader *reader = hashring_reader_new(shared, NULL);
    hashring_reader_release(reader);
    const hashring *held = hashring_reader_acquire(reader);
    ring = hashring_shared_clone(shared, NULL);
    assert_ok(hashring_remove_node(ring, "a", NULL));
    assert_ok(hashring_shared_publish(shared, &ring, NULL));
    assert_int_equal(hashring_shared_publish(shared, &ring, NULL), HASHRING_INVALID);
    ring = (hashring *)held;
    assert_int_equal(hashring_shared_publish(shared, &ring, NULL), HASHRING_INVALID);

    assert_ptr_equal(hashring_reader_acquire(reader), held);
    hashring_reader_release(reader);
    assert_int_equal(hashring_shared_collect(shared), 1);
    assert_int_equal(hashring_node_count(held), 2);
    hashring_reader_release(reader);
    assert_int_equal(hashring_shared_collect(shared), 0);
    assert_int_equal(hashring_node_count(hashring_reader_acquire(reader)), 1);
    hashring_shared_free(shared); // with the reader still holding, as after a thread's exit
}

TEST(a_stale_clone_is_refused_and_loses_no_change) {
    hashring *ring = parse_ring("nodes: [a]");
    hashring_shared *shared = hashring_shared_new(&ring, NULL);
    hashring_reader *reader = hashring_reader_new(shared, NULL);
    hashring *first = hashring_shared_clone(shared, NULL);
    hashring *stale[] = {hashring_shared_clone(shared, NULL),
                         clone_ring(hashring_reader_acquire(reader))};
    hashring_reader_release(reader);
    assert_ok(hashring_add_node(first, &(hashring_node){.name = "b"}, NULL));
    assert_ok(hashring_shared_publish(shared, &first, NULL));
    for (size_t i = 0; i < HR_COUNT(stale); i++) {
        assert_ok(hashring_apply(stale[i], &(hashring_change){0}, NULL));
        assert_int_equal(hashring_shared_publish(shared, &stale[i], NULL), HASHRING_STALE);
        hashring_free(stale[i]);
    }
    ring = hashring_shared_clone(shared, NULL);
    assert_int_equal(hashring_node_count(ring), 2);
    assert_ok(hashring_shared_publish(shared, &ring, NULL));
    ring = parse_ring("nodes: [c]");
    assert_ok(hashring_shared_publish(shared, &ring, NULL));
    hashring_shared_free(shared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_write_nothing_shared),
        cmocka_unit_test(readers_see_whole_rings_in_order_while_they_are_replaced),
        cmocka_unit_test(a_ring_lasts_just_as_long_as_it_is_held),
        cmocka_unit_test(a_stale_clone_is_refused_and_loses_no_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
