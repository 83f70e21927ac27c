// Rings with rare zones and nodes, and with few racks: their lists, and who inherits what.
#include "base/text.h"
#include "placement/points/rare.h"
#include "ring/ring.h"
#include "support.h"

enum { NODES = 16 };

static void assert_lists_follow_the_walk(const hashring *ring, const key_list *keys) {
    hashring_walk *walk = hashring_walk_new(ring, NULL);
    for (const hashring_key *key = keys->keys; key < keys->keys + keys->count; key++) {
        const hashring_node *order[HR_NEARBY_MOST];
        hashring_walk_start(walk, key->data, key->length);
        for (size_t count = 1; count <= HR_NEARBY_MOST; count++) {
            const hashring_node *single[HR_NEARBY_MOST] = {0};
            const hashring_node *batched[HR_NEARBY_MOST];
            order[count - 1] = hashring_walk_next(walk);
            size_t found = hashring_get_replicas(ring, key->data, key->length, single, count);
            hashring_get_replica_lists(ring, key, 1, batched, count);
            assert_memory_equal(single, order, found * sizeof(const hashring_node *));
            assert_memory_equal(batched, order, count * sizeof(const hashring_node *));
            assert_true(found == count || !order[found]);
        }
    }
    hashring_walk_free(walk);
}

static void change_at_random(hashring *ring, size_t zones, uint64_t *seed) {
    static const double weights[] = {0, 0.01, 0.01, 0.05, 0.2, 1, 5};
    words name = format_words("%zu", random_below(seed, NODES));
    size_t zone = random_below(seed, zones + 1);
    double weight = weights[random_below(seed, HR_COUNT(weights) - (zone > 1 ? 2 : 0))];
    if (!hashring_find_node(ring, name.text)) {
        assert_ok(hashring_add_node(ring,
                                    &(hashring_node){.name = name.text,
                                                     .weight = weight,
                                                     .drained = weight == 0,
                                                     .zone = zones ? TEXT("z%zu", zone) : NULL},
                                    NULL));
    } else if (random_below(seed, 3)) {
        assert_ok(hashring_remove_node(ring, name.text, NULL));
    } else {
        assert_ok(hashring_set_weight(ring, name.text, weight, NULL));
    }
}

TEST(rare_zones_change_no_list) {
    key_list *keys = make_keys(12);
    size_t with_rare_zones = 0;
    for (uint64_t round = 0, seed = 1; round < 60; round++) {
        hashring_config config = {.vnodes = 60, .replicas = 1 + (uint32_t)round % 7};
        if (round % 4 == 3) { // whose labels collide
            config.scheme = "custom";
            config.hash = "crc32";
            config.label = "{i}{node}";
            config.tie = "after";
        }
        hashring *ring = hashring_new(&config, NULL);
        require(ring);
        for (size_t step = 0; step < 40; step++) {
            change_at_random(ring, round % 6, &seed);
            if (step % 9 == 0) {
                assert_ok(hashring_apply(ring, &(hashring_change){0}, NULL));
            } else if (step % 9 == 4) {
                hashring *copy = clone_ring(ring);
                hashring_free(ring);
                ring = copy;
            }
            with_rare_zones += ring->placement.points.rare != NULL;
            assert_lists_follow_the_walk(ring, keys);
        }
        hashring_free(ring);
    }
    assert_in_range(with_rare_zones, 800, 2400);
    free_keys(keys);
}

TEST(a_canary_added_to_a_large_ring_is_found_to_be_rare) {
    hashring *ring = hashring_new(&(hashring_config){.vnodes = 8, .replicas = 2}, NULL);
    require(ring);
    for (size_t i = 0; i < 2000; i++) {
        assert_ok(hashring_add_node(ring, &(hashring_node){.name = TEXT("%zu", i), .zone = "east"},
                                    NULL));
    }
    assert_null(ring->placement.points.rare);
    assert_ok(hashring_add_node(
        ring, &(hashring_node){.name = "canary", .zone = "west", .weight = 0.001}, NULL));
    assert_non_null(ring->placement.points.rare);
    assert_contains(replicas_of(ring, "key", 2).text, "canary");
    hashring_free(ring);
}

static void assert_heirs_are_those_of_the_plan(const hashring *ring) {
    hashring_stats *stats = stats_of(ring);
    for (const hashring_node_stats *each = stats->nodes; each < stats->nodes + stats->node_count;
         each++) {
        hashring *after = clone_ring(ring);
        assert_ok(hashring_remove_node(after, each->node->name, NULL));
        hashring_plan *plan = plan_of(ring, after);
        double scale = (double)hashring_copies(after) / (double)hashring_copies(ring) / each->share;
        assert_int_equal(each->heir_count, plan->transfer_count);
        for (size_t i = 0; i < HR_MIN(each->heir_count, HASHRING_MAX_HEIRS); i++) {
            assert_string_equal(each->heirs[i].node->name, plan->transfers[i].to->name);
            assert_near(each->heirs[i].fraction, plan->transfers[i].share * scale, 1e-9);
        }
        hashring_plan_free(plan);
        hashring_free(after);
    }
    hashring_stats_free(stats);
}

static hashring *random_ring(bool is_cassandra, uint64_t *seed) {
    hr_text text = {0};
    size_t copies = 1 + random_below(seed, 5);
    size_t zones = random_below(seed, 7);
    if (is_cassandra && zones) {
        hr_text_printf(&text, "{scheme: cassandra, replicas: {d0: %zu, d1: %zu}", copies,
                       random_below(seed, 4));
    } else {
        hr_text_printf(&text, "{%s, replicas: %zu",
                       is_cassandra ? "scheme: cassandra" : "vnodes: 5", copies);
    }
    hr_text_puts(&text, ", nodes: [");
    for (size_t node = 0, count = 3 + random_below(seed, NODES); node < count; node++) {
        hr_text_printf(&text, "{name: n%zu", node);
        if (zones) {
            hr_text_printf(&text, ", zone: z%zu", random_below(seed, zones));
        }
        if (is_cassandra) {
            hr_text_printf(&text, ", datacenter: d%zu, tokens: [", node % 2);
            for (size_t tokens = 1 + random_below(seed, 4); tokens; tokens--) {
                hr_text_printf(&text, "%lld, ", (long long)next_random(seed));
            }
            hr_text_puts(&text, "]");
        }
        hr_text_puts(&text, "}, ");
    }
    hr_text_puts(&text, "]}");
    hashring *ring = parse_ring(text.bytes);
    free(text.bytes);
    return ring;
}

TEST(heirs_are_the_nodes_that_a_removal_gives_the_copies_to) {
    for (uint64_t round = 0, seed = 1; round < 1500; round++) {
        hashring *ring = random_ring(round % 2, &seed);
        assert_heirs_are_those_of_the_plan(ring);
        hashring_free(ring);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rare_zones_change_no_list),
        cmocka_unit_test(a_canary_added_to_a_large_ring_is_found_to_be_rare),
        cmocka_unit_test(heirs_are_the_nodes_that_a_removal_gives_the_copies_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
