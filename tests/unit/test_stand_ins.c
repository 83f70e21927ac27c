// Lists with nodes down, against rings from which those nodes are really removed.
#include "base/text.h"
#include "support.h"

enum { MOST = 48 };

typedef struct {
    const hashring *ring;
    bool down[MOST];
    size_t asked;
} outage;

static bool is_down(void *context, const hashring_node *node) {
    outage *out = context;
    out->asked++;
    return out->down[hashring_node_index(out->ring, node)];
}

static size_t live_list(outage *out, hashring_key key, hashring_live_node *list, size_t count) {
    return hashring_get_live_replicas(out->ring, key.data, key.length, is_down, out, list, count);
}

// A few nodes or many, and often a whole zone.
static outage random_outage(const hashring *ring, uint64_t *seed) {
    outage out = {.ring = ring};
    size_t count = hashring_node_count(ring);
    size_t odds = 2 + random_below(seed, 6);
    const char *zone =
        random_below(seed, 2) ? hashring_node_at(ring, random_below(seed, count))->zone : NULL;
    for (size_t i = 0; i < count; i++) {
        out.down[i] = random_below(seed, odds) == 0 ||
                      (zone && hr_equal(zone, hashring_node_at(ring, i)->zone));
    }
    return out;
}

static hashring *without_the_dead(outage *out, const key_list *keys) {
    hashring *ring = clone_ring(out->ring);
    for (size_t i = 0; hashring_pin_count(ring) && i < keys->count; i++) {
        hashring_key key = keys->keys[i];
        if (is_down(out, hashring_get_node(out->ring, key.data, key.length))) {
            hashring_unpin(ring, key.data, key.length, NULL);
        }
    }
    for (size_t i = 0; i < hashring_node_count(out->ring); i++) {
        if (out->down[i]) {
            assert_ok(hashring_remove_node(ring, hashring_node_at(out->ring, i)->name, NULL));
        }
    }
    return ring;
}

static size_t times_in(const hashring_node *const *nodes, size_t count, const hashring_node *node) {
    size_t times = 0;
    for (size_t i = 0; i < count; i++) {
        times += nodes[i] == node;
    }
    return times;
}

static bool share_a_zone(const hashring_node *a, const hashring_node *b) {
    return hr_equal(a->zone, b->zone) && hr_equal(a->datacenter, b->datacenter);
}

// What holds in every scheme. Returns how many substitutes stand in for a node that is up.
static size_t check_pairs(outage *out, hashring_key key, const hashring_live_node *list,
                          size_t length, size_t count) {
    const hashring_node *own[MOST];
    const hashring_node *served[MOST];
    size_t own_count = hashring_get_replicas(out->ring, key.data, key.length, own, count);
    size_t displaced = 0;
    for (size_t i = 0; i < length; i++) {
        served[i] = list[i].stands_in_for ? list[i].stands_in_for : list[i].node;
        assert_false(is_down(out, list[i].node));
        assert_true(times_in(own, own_count, served[i]));
        assert_int_equal(times_in(own, own_count, list[i].node) == 0,
                         list[i].stands_in_for != NULL);
        displaced += list[i].stands_in_for && !is_down(out, served[i]);
    }
    for (size_t i = 0; i < own_count && length <= own_count; i++) {
        size_t places = times_in(own, own_count, own[i]);
        size_t covered = times_in(served, length, own[i]);
        assert_true(covered <= places);
        assert_true(covered == places || is_down(out, own[i]));
        // A substitute leaves its zone only when no node of that zone lacks one from it.
        bool has_local = false;
        bool has_stray = false;
        for (size_t j = 0; j < length; j++) {
            bool is_local = share_a_zone(list[j].node, own[i]);
            has_local |= is_local && served[j] == own[i];
            has_stray |= is_local && !share_a_zone(list[j].node, served[j]);
        }
        assert_true(has_local || !has_stray);
    }
    return displaced;
}

// Some have zones of very different sizes, drained nodes, or weights that make a zone rare.
static hashring *random_ring(const char *settings, uint64_t *seed) {
    size_t count = 1 + random_below(seed, MOST);
    size_t zones = random_below(seed, 6);
    bool uneven = random_below(seed, 2);
    hr_text text = {0};
    hr_text_printf(&text, "{%s, replicas: %zu, nodes: [", settings, 1 + random_below(seed, 5));
    for (size_t i = 0; i < count; i++) {
        size_t zone = random_below(seed, uneven ? 1 + random_below(seed, zones + 1) : zones + 1);
        hr_text_printf(&text, "{name: '%zu', weight: %s", i * 7 % 10 + i / 10 * 10,
                       i && random_below(seed, 12) == 0 ? "0"
                       : uneven && zone > 1             ? "0.03"
                                                        : "1");
        hr_text_printf(&text, zones ? ", zone: z%zu}, " : "}, ", zone);
    }
    hr_text_puts(&text, "]}");
    hashring_read_options options = {.rebalance = strstr(settings, "balanced")};
    hashring *ring = hashring_parse(text.bytes, text.length, &options, NULL);
    free(text.bytes);
    require(ring);
    return ring;
}

static void pin_some(hashring *ring, const key_list *keys, uint64_t *seed) {
    for (size_t i = 0; i < keys->count; i += 8) { // drained nodes refuse
        hashring_pin(ring, keys->keys[i].data, keys->keys[i].length,
                     hashring_node_at(ring, random_below(seed, hashring_node_count(ring)))->name,
                     NULL);
    }
}

TEST(ring_and_custom_give_what_removing_the_dead_gives) {
    // Under {i}{node}, point 1 of node "12" collides with point 11 of node "2".
    static const char *const settings[] = {
        "scheme: ring, vnodes: 1",
        "scheme: ring, vnodes: 100",
        "scheme: custom, hash: crc32, label: '{i}{node}', tie: at, vnodes: 40",
        "scheme: custom, hash: md5, label: '{i}{node}', tie: after, vnodes: 12",
        ("scheme: custom, hash: xxh3, label: '{node}{i}', tie: at, vnodes: 30, "
         "options: {collision: last}"),
    };
    key_list *keys = make_keys(100);
    uint64_t seed = 1;
    size_t displaced = 0;
    for (size_t trial = 0; trial < 600; trial++) {
        hashring *ring = random_ring(settings[trial % HR_COUNT(settings)], &seed);
        if (trial % 2) {
            pin_some(ring, keys, &seed);
        }
        outage out = random_outage(ring, &seed);
        hashring *removed = without_the_dead(&out, keys);
        for (const hashring_key *key = keys->keys; key < keys->keys + keys->count; key++) {
            size_t count = random_below(&seed, random_below(&seed, 8) ? 7 : MOST);
            hashring_live_node list[MOST];
            const hashring_node *expected[MOST];
            size_t length = live_list(&out, *key, list, count);
            assert_int_equal(
                length, hashring_get_replicas(removed, key->data, key->length, expected, count));
            for (size_t i = 0; i < length; i++) {
                assert_string_equal(list[i].node->name, expected[i]->name);
            }
            size_t found = check_pairs(&out, *key, list, length, count);
            assert_true(found == 0 || strstr(settings[trial % HR_COUNT(settings)], "custom"));
            displaced += found;
        }
        hashring_free(removed);
        hashring_free(ring);
    }
    assert_true(displaced > 0); // or no revealed point was put to the test
    free_keys(keys);
}

static size_t copies_in_zone(const hashring_live_node *list, size_t length,
                             const hashring_node *node) {
    size_t copies = 0;
    for (size_t i = 0; i < length; i++) {
        copies += share_a_zone(list[i].node, node);
    }
    return copies;
}

// No node that was left out would do better than a substitute, or fill an empty place.
static void check_spread(outage *out, const hashring_live_node *list, size_t length) {
    hashring_stats *stats = stats_of(out->ring);
    for (size_t i = 0; i < stats->node_count; i++) {
        const hashring_node *spare = stats->nodes[i].node;
        bool is_spare = stats->nodes[i].points && !spare->drained && !is_down(out, spare);
        for (size_t j = 0; j < length; j++) {
            is_spare &= list[j].node != spare;
        }
        assert_true(!is_spare || length == hashring_copies(out->ring));
        for (size_t j = 0; is_spare && j < length; j++) {
            assert_true(!list[j].stands_in_for || copies_in_zone(list, length, list[j].node) <=
                                                      copies_in_zone(list, length, spare) + 1);
        }
    }
    hashring_stats_free(stats);
}

TEST(balanced_keeps_its_survivors_and_spreads_the_zones) {
    key_list *keys = make_keys(24);
    uint64_t seed = 2;
    for (size_t trial = 0; trial < 200; trial++) {
        hashring *ring = random_ring("scheme: balanced, options: {partitions: 64}", &seed);
        if (trial % 2) {
            pin_some(ring, keys, &seed);
        } else if (hashring_node_count(ring) > 8) { // midway through a change, against the rule
            hashring_node moved[] = {*hashring_node_at(ring, 0), *hashring_node_at(ring, 1)};
            hashring_node_set_weight(&moved[0], 0);
            moved[1].zone = moved[0].zone;
            hashring_change change = {.update = moved, .update_count = 2, .max_move = 0.01};
            assert_ok(hashring_apply(ring, &change, NULL));
        }
        outage out = random_outage(ring, &seed);
        for (const hashring_key *key = keys->keys; key < keys->keys + keys->count; key++) {
            hashring_live_node list[MOST];
            size_t length = live_list(&out, *key, list, MOST);
            assert_int_equal(check_pairs(&out, *key, list, length, MOST), 0);
            check_spread(&out, list, length);
            for (size_t i = 0; i < length; i++) {
                const hashring_node *absent = list[i].stands_in_for;
                assert_false(absent && list[i].node->drained);
                assert_true(absent || i == 0 || !list[i - 1].stands_in_for);
            }
        }
        hashring_free(ring);
    }
    free_keys(keys);
}

TEST(a_dead_node_of_balanced_is_covered_by_its_whole_zone) {
    enum { ZONES = 3, PEERS = MOST / ZONES - 1 };
    hashring *ring =
        hashring_new(&(hashring_config){.scheme = "balanced", .replicas = ZONES}, NULL);
    for (size_t i = 0; i < MOST; i++) {
        words name = format_words("n%zu", i);
        hashring_node node = {.name = name.text, .zone = &"abc"[i % ZONES]};
        assert_ok(hashring_add_node(ring, &node, NULL));
    }
    key_list *keys = make_keys(30000);
    for (size_t dead = 0; dead < MOST; dead += PEERS / 3) {
        outage out = {.ring = ring};
        out.down[dead] = true;
        size_t taken[MOST] = {0};
        size_t total = 0;
        for (size_t i = 0; i < keys->count; i++) {
            hashring_live_node list[ZONES];
            assert_int_equal(live_list(&out, keys->keys[i], list, ZONES), ZONES);
            bool stands_in = list[ZONES - 1].stands_in_for;
            taken[hashring_node_index(ring, list[ZONES - 1].node)] += stands_in;
            total += stands_in;
        }
        for (size_t i = 0; i < MOST; i++) {
            bool is_peer = i != dead && i % ZONES == dead % ZONES;
            assert_in_range(taken[i], is_peer * total / PEERS / 2, is_peer * total / PEERS * 2);
        }
    }
    free_keys(keys);
    hashring_free(ring);
}

TEST(cassandra_gives_the_nodes_that_its_strategy_would_without_the_dead) {
    key_list *keys = make_keys(50);
    uint64_t seed = 3;
    for (size_t trial = 0; trial < 200; trial++) {
        hr_text text = {0};
        hr_text_printf(&text, "{scheme: cassandra, replicas: %s, nodes: [",
                       trial % 4 ? TEXT("{dc0: %zu, dc1: 2}", 1 + trial % 5) : "3");
        for (size_t i = 0; i < 3 + trial % 20; i++) {
            hr_text_printf(&text, "{name: n%zu, datacenter: dc%zu, zone: r%zu, tokens: [", i, i % 3,
                           random_below(&seed, 3));
            for (size_t token = 0; token < 3; token++) {
                hr_text_printf(&text, "%lld, ", (long long)next_random(&seed));
            }
            hr_text_puts(&text, "]}, ");
        }
        hr_text_puts(&text, "]}");
        hashring *ring = parse_ring(text.bytes);
        outage out = random_outage(ring, &seed);
        out.down[0] = false;
        hashring *removed = without_the_dead(&out, keys);
        for (const hashring_key *key = keys->keys; key < keys->keys + keys->count; key++) {
            hashring_live_node list[MOST];
            const hashring_node *expected[MOST];
            size_t length = live_list(&out, *key, list, MOST);
            assert_int_equal(
                length, hashring_get_replicas(removed, key->data, key->length, expected, MOST));
            assert_int_equal(check_pairs(&out, *key, list, length, MOST), 0);
            for (size_t i = 0; i < length; i++) {
                const hashring_node *node = list[i].node;
                const hashring_node *absent = list[i].stands_in_for;
                assert_true(times_in(expected, length, hashring_find_node(removed, node->name)));
                assert_true(!absent || trial % 4 == 0 ||
                            hr_equal(absent->datacenter, node->datacenter));
            }
        }
        hashring_free(removed);
        hashring_free(ring);
        free(text.bytes);
    }
    free_keys(keys);
}

TEST(the_other_schemes_take_the_next_of_the_walk_if_they_can_fail_over) {
    key_list *keys = make_keys(100);
    uint64_t seed = 4;
    for (size_t example = 0; example_name(example); example++) {
        for (size_t nodes = 2; nodes <= 12; nodes += 5) {
            hashring *ring = example_ring(example, nodes);
            hashring_walk *walk = hashring_walk_new(ring, NULL);
            outage out = random_outage(ring, &seed);
            bool fails_over = hashring_can(ring, HASHRING_FAILOVER);
            bool has_own_rule = strstr("haproxy dalli", hashring_get_config(ring)->scheme);
            size_t copies = hashring_copies(ring);
            for (const hashring_key *key = keys->keys; key < keys->keys + keys->count; key++) {
                hashring_live_node list[MOST];
                size_t length = live_list(&out, *key, list, copies);
                check_pairs(&out, *key, list, length, copies);
                hashring_walk_start(walk, key->data, key->length);
                const hashring_node *next = hashring_walk_next(walk);
                while (next && is_down(&out, next)) {
                    next = fails_over ? hashring_walk_next(walk) : NULL;
                }
                if (!hashring_node_at(ring, 0)->zone && !strstr(example_name(example), "custom") &&
                    !has_own_rule) {
                    assert_ptr_equal(length ? list[0].node : NULL, next);
                }
            }
            hashring_walk_free(walk);
            hashring_free(ring);
        }
    }
    free_keys(keys);
}

TEST(with_nobody_down_only_the_own_nodes_are_asked_about) {
    hashring *ring = example_ring(2, 12);
    outage out = {.ring = ring};
    hashring_live_node list[4];
    assert_int_equal(live_list(&out, (hashring_key){"k", 1}, list, 4), 4);
    assert_int_equal(out.asked, 4);
    assert_int_equal(hashring_get_live_replicas(ring, "k", 1, NULL, NULL, list, 4), 4);
    assert_int_equal(check_pairs(&out, (hashring_key){"k", 1}, list, 4, 4), 0);
    assert_int_equal(live_list(&out, (hashring_key){NULL, 0}, NULL, 0), 0);
    hashring_free(ring);
}

static bool flaps(void *seed, const hashring_node *node) {
    (void)node;
    return random_below(seed, 2);
}

// Another thread's health checks can change the answers during a lookup.
TEST(answers_that_change_never_make_a_stand_in_repeat) {
    key_list *keys = make_keys(300);
    uint64_t seed = 5;
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 12);
        for (const hashring_key *key = keys->keys; key < keys->keys + keys->count; key++) {
            hashring_live_node list[5];
            size_t length =
                hashring_get_live_replicas(ring, key->data, key->length, flaps, &seed, list, 5);
            for (size_t i = 0; i < length; i++) {
                assert_non_null(list[i].node);
                for (size_t j = 0; list[i].stands_in_for && j < length; j++) {
                    assert_true(i == j || list[i].node != list[j].node);
                }
            }
        }
        hashring_free(ring);
    }
    free_keys(keys);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ring_and_custom_give_what_removing_the_dead_gives),
        cmocka_unit_test(balanced_keeps_its_survivors_and_spreads_the_zones),
        cmocka_unit_test(a_dead_node_of_balanced_is_covered_by_its_whole_zone),
        cmocka_unit_test(cassandra_gives_the_nodes_that_its_strategy_would_without_the_dead),
        cmocka_unit_test(the_other_schemes_take_the_next_of_the_walk_if_they_can_fail_over),
        cmocka_unit_test(with_nobody_down_only_the_own_nodes_are_asked_about),
        cmocka_unit_test(answers_that_change_never_make_a_stand_in_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
