// Routes in each phase, and publishing phases to threads.
#include "base/text.h"
#include "platform/clock.h"
#include "support.h"

#define OLD_RING "{replicas: 2, nodes: [a, b, c]}"
#define NEW_RING "{replicas: 2, nodes: [a, b, c, d]}"

static words names_of(const hashring_node *const nodes[], size_t count) {
    words names = {""};
    for (size_t i = 0; i < count; i++) {
        names = format_words(i ? "%s %s" : "%s%s", names.text, nodes[i]->name);
    }
    return names;
}

// The first key that moves, or that stays.
static words key_that(bool moves) {
    hashring *before = parse_ring(OLD_RING);
    hashring *after = parse_ring(NEW_RING);
    words key;
    int number = 0;
    do {
        key = format_words("key:%d", number++);
    } while (hr_equal(replicas_of(before, key.text, 2).text,
                      replicas_of(after, key.text, 2).text) == moves);
    hashring_free(before);
    hashring_free(after);
    return key;
}

TEST(each_phase_reads_and_writes_its_rings) {
    static const struct {
        hashring_phase phase;
        bool reads_new, writes_old, writes_new;
    } rows[] = {{HASHRING_OLD, false, true, false},
                {HASHRING_BOTH_OLD, false, true, true},
                {HASHRING_BOTH_NEW, true, true, true},
                {HASHRING_COPY, false, true, false},
                {HASHRING_NEW, true, false, true}};
    hashring *before = parse_ring(OLD_RING);
    hashring *after = parse_ring(NEW_RING);
    words key = key_that(true);
    words old = replicas_of(before, key.text, 2);
    words new = replicas_of(after, key.text, 2);
    for (size_t i = 0; i < HR_COUNT(rows); i++) {
        hashring_route route;
        hashring_get_route(
            &(hashring_transition){.before = before, .after = after, .phase = rows[i].phase},
            key.text, strlen(key.text), &route);
        assert_false(route.wait);
        assert_string_equal(names_of(route.reads, route.read_count).text,
                            rows[i].reads_new ? new.text : old.text);
        assert_string_equal(names_of(route.old_writes, route.old_count).text,
                            rows[i].writes_old ? old.text : "");
        assert_string_equal(names_of(route.new_writes, route.new_count).text,
                            rows[i].writes_new ? new.text : "");
    }
    hashring_free(before);
    hashring_free(after);
}

TEST(a_key_is_held_when_its_address_changes_and_not_its_name) {
    static const char *const rings[] = {"nodes: [{name: b, address: 'x:1'}]",
                                        "nodes: [{name: a, address: 'x:2'}]"};
    hashring *before = parse_ring("nodes: [{name: a, address: 'x:1'}]");
    for (size_t moves = 0; moves < 2; moves++) {
        hashring *after = parse_ring(rings[moves]);
        hashring_route route;
        hashring_get_route(
            &(hashring_transition){.before = before, .after = after, .phase = HASHRING_HOLD}, "k",
            1, &route);
        assert_int_equal(route.wait, moves);
        assert_int_equal(route.read_count + route.old_count + route.new_count, moves ? 0 : 2);
        hashring_free(after);
    }
    hashring_free(before);
}

static hashring_shared *shared_in(hashring_phase phase) {
    hashring *before = parse_ring(OLD_RING);
    hashring *after = parse_ring(NEW_RING);
    hashring_shared *shared = hashring_shared_new(&before, NULL);
    require(shared);
    assert_ok(hashring_shared_publish_transition(shared, NULL, &after, phase, NULL));
    assert_null(after);
    return shared;
}

TEST(a_request_keeps_its_phase_and_is_counted_until_it_ends) {
    hashring_shared *shared = shared_in(HASHRING_BOTH_OLD);
    hashring_reader *reader = hashring_reader_new(shared, NULL);
    const hashring_transition *held = hashring_reader_acquire_transition(reader);
    assert_ok(hashring_shared_publish_transition(shared, NULL, NULL, HASHRING_BOTH_NEW, NULL));
    assert_ok(hashring_shared_publish_transition(shared, NULL, NULL, HASHRING_NEW, NULL));
    assert_int_equal(hashring_shared_collect(shared), 1);
    assert_true(held->phase == HASHRING_BOTH_OLD && held->generation == 1 &&
                hashring_node_count(held->before) == 3);
    hashring_walk *walk = hashring_reader_walk(reader, held->after);
    hashring_walk_start(walk, "k", 1);
    const hashring_node *order[] = {hashring_walk_next(walk), NULL, NULL, NULL};
    for (size_t i = 1; i < HR_COUNT(order); i++) {
        order[i] = hashring_walk_next(walk);
    }
    assert_string_equal(names_of(order, 4).text, replicas_of(held->after, "k", 4).text);
    hashring_reader_release(reader);
    assert_int_equal(hashring_shared_collect(shared), 0);
    held = hashring_reader_acquire_transition(reader);
    assert_true(held->generation == 3 && held->before == held->after);
    hashring_reader_release(reader);
    assert_int_equal(
        hashring_shared_publish_transition(shared, NULL, NULL, (hashring_phase)6, NULL),
        HASHRING_INVALID);
    hashring_shared_free(shared);
}

static void *commit_soon(void *shared) {
    hr_sleep(0.02);
    hashring_shared_publish_transition(shared, NULL, NULL, HASHRING_NEW, NULL);
    return NULL;
}

TEST(only_requests_that_may_move_wait_for_the_commit) {
    hashring_shared *shared = shared_in(HASHRING_HOLD);
    hashring_reader *reader = hashring_reader_new(shared, NULL);
    words texts[] = {key_that(false), key_that(true)};
    hashring_key keys[] = {{texts[0].text, strlen(texts[0].text)},
                           {texts[1].text, strlen(texts[1].text)}};
    hashring_route routes[2];
    assert_non_null(hashring_reader_route(reader, keys[0].data, keys[0].length, 0, routes));
    assert_null(
        hashring_reader_route(reader, keys[1].data, keys[1].length, 3600, routes)); // nested
    hashring_reader_release(reader);
    assert_null(hashring_reader_route_keys(reader, keys, 2, 0.001, routes));
    assert_null(hashring_reader_route_keys(reader, NULL, 0, 0, NULL));
    pthread_t committer;
    require(pthread_create(&committer, NULL, commit_soon, shared) == 0);
    const hashring_transition *transition = hashring_reader_route_keys(reader, keys, 2, 60, routes);
    pthread_join(committer, NULL);
    require(transition);
    assert_true(transition->phase == HASHRING_NEW && routes[0].new_count == 2 &&
                routes[1].new_count == 2);
    assert_int_equal(hashring_shared_collect(shared), 0);
    hashring_shared_free(shared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_phase_reads_and_writes_its_rings),
        cmocka_unit_test(a_key_is_held_when_its_address_changes_and_not_its_name),
        cmocka_unit_test(a_request_keeps_its_phase_and_is_counted_until_it_ends),
        cmocka_unit_test(only_requests_that_may_move_wait_for_the_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
