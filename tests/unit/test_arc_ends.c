// haproxy and dalli against plain forms of their rules, at the positions where an arc could be off
// by one.
#include "base/text.h"
#include "hash/haproxy_hashes.h"
#include "support.h"

#include <sha1.h>

enum { MOST_POINTS = 1000 };

typedef struct {
    uint32_t token;
    size_t node;
} point;

static int by_token_then_node(const void *left, const void *right) {
    const point *a = left;
    const point *b = right;
    return a->token != b->token ? HR_ORDER(a->token, b->token) : HR_ORDER(a->node, b->node);
}

static size_t node_at(const hashring *ring, uint32_t position) {
    return hashring_node_index(
        ring, hashring_get_node_by_position(ring, (hashring_position){.low = position}));
}

static point nearest(const point *points, size_t count, uint32_t position) {
    require(count);
    size_t next = 0;
    while (next < count && points[next].token < position) {
        next++;
    }
    point after = points[next % count];
    point before = points[(next + count - 1) % count];
    return position - before.token <= after.token - position ? before : after;
}

// Ids that differ by 2^20 have the same tokens, and under `hash: none` a key is its own position.
TEST(haproxy_takes_the_nearer_point) {
    static const uint32_t ids[] = {5, 1048581, 7, 2097157, 1048583, 8};
    for (size_t nodes = 1; nodes <= HR_COUNT(ids); nodes++) {
        hashring *ring = parse_ring("{scheme: haproxy, hash: none, nodes: [{name: '0', id: 5}]}");
        point points[MOST_POINTS];
        size_t count = 0;
        for (size_t node = 0; node < nodes; node++) {
            words name = format_words("%zu", node);
            hashring_node added = {.name = name.text, .id = ids[node]};
            assert_ok(node ? hashring_add_node(ring, &added, NULL) : HASHRING_OK);
            for (uint32_t i = 0; i < 16; i++) {
                points[count++] = (point){hr_avalanche(ids[node] * 4096 + i), node};
            }
        }
        qsort(points, count, sizeof *points, by_token_then_node);
        for (size_t i = 0; i < 6 * count; i++) {
            uint32_t token = points[i / 6].token;
            uint32_t half = (points[(i / 6 + 1) % count].token - token) / 2;
            uint32_t position = token + (i % 2 ? half : 0) + (uint32_t)(i % 3) - 1;
            point expected = nearest(points, count, position);
            assert_int_equal(node_at(ring, position), expected.node);
            words key = format_words("%u", position);
            hashring_explanation *why = hashring_explain(ring, key.text, strlen(key.text), NULL);
            assert_int_equal(why->token.low, expected.token);
            hashring_explanation_free(why);
        }
        assert_int_equal(node_at(ring, 0), nearest(points, count, 0).node);
        assert_int_equal(node_at(ring, UINT32_MAX), nearest(points, count, UINT32_MAX).node);
        hashring_free(ring);
    }
}

TEST(dalli_takes_the_point_at_or_below) {
    hashring *ring = hashring_load(TESTS_FOLDER "/conformance/dalli-collision/ring.yaml", NULL);
    point points[MOST_POINTS];
    size_t count = 160 * hashring_node_count(ring);
    for (size_t i = 0; i < count; i++) {
        words label = format_words("%s:%zu", hashring_node_at(ring, i / 160)->name, i % 160);
        char digest[SHA1_DIGEST_STRING_LENGTH];
        SHA1Data((const uint8_t *)label.text, strlen(label.text), digest);
        points[i] = (point){(uint32_t)strtoul(TEXT("%.8s", digest), NULL, 16), i / 160};
    }
    qsort(points, count, sizeof *points, by_token_then_node);
    for (size_t i = 0; i < count; i++) {
        point next = points[(i + 1) % count];
        if (next.token != points[i].token) {
            assert_int_equal(node_at(ring, points[i].token), points[i].node);
            assert_int_equal(node_at(ring, next.token - 1), points[i].node);
        }
    }
    assert_int_equal(node_at(ring, 0), points[count - 1].node);
    hashring_stats *stats = stats_of(ring);
    assert_int_equal(stats->collisions, 3);
    assert_int_equal(stats->nodes[0].points, 160);
    hashring_stats_free(stats);
    hashring_free(ring);
}

static bool is_b_or_d(void *context, const hashring_node *node) {
    (void)context;
    return strchr("bd", node->name[0]);
}

TEST(a_haproxy_stand_in_is_the_owner_once_the_node_is_marked_down) {
    hashring *ring = parse_ring("{scheme: haproxy, nodes: [a, b, c, d, e]}");
    hashring *marked =
        parse_ring("{scheme: haproxy, options: {down: [b, d]}, nodes: [a, b, c, d, e]}");
    for (int i = 0; i < 2000; i++) {
        words key = format_words("key:%d", i);
        hashring_live_node live;
        assert_int_equal(
            hashring_get_live_replicas(ring, key.text, strlen(key.text), is_b_or_d, NULL, &live, 1),
            1);
        assert_string_equal(live.node->name, owner_of(marked, key.text));
    }
    hashring_free(ring);
    hashring_free(marked);
}

TEST(haproxys_map_is_that_of_its_plain_loop) {
    enum { MOST_NODES = 30 };
    uint64_t seed = 1;
    for (size_t round = 0; round < 60; round++) {
        size_t count = 1 + random_below(&seed, MOST_NODES);
        int64_t weights[MOST_NODES];
        int64_t scores[MOST_NODES] = {0};
        int64_t total = 0;
        hr_text text = {0};
        hr_text_puts(&text, "{scheme: haproxy, options: {distribution: map-based}, nodes: [");
        for (size_t i = 0; i < count; i++) {
            total += weights[i] = (int64_t)random_below(&seed, round % 2 ? 4 : 256) + (i == 0);
            hr_text_printf(&text, "{name: n%zu, weight: %d}, ", i, (int)weights[i]);
        }
        hr_text_puts(&text, "]}");
        hashring *ring = parse_ring(text.bytes);
        for (uint32_t slot = 0; slot < total; slot++) {
            size_t best = 0;
            for (size_t i = 0; i < count; i++) {
                scores[i] += weights[i];
                if (weights[i] && (scores[i] + total) / total > (scores[best] + total) / total) {
                    best = i;
                }
            }
            scores[best] -= total;
            assert_int_equal(node_at(ring, slot), best);
        }
        hashring_free(ring);
        free(text.bytes);
    }
}

TEST(haproxys_hashes) {
    static const struct {
        const char *hash, *key;
        uint32_t value;
    } cases[] = {{"sdbm", "user:42:ключ€", 0x755e3877},
                 {"djb2", "user:42:ключ€", 0xb0b191ba},
                 {"crc32", "user:42:ключ€", 0x7870dc2d},
                 {"wt6", "user:42:ключ€", 0x63e7ec08},
                 {"none", "user:42", 0},
                 {"none", "+12x3", 12},
                 {"none", "-1", UINT32_MAX},
                 {"none", "-", 0},
                 {"none", "4294967298", 2},
                 {"none", "9223372036854775806", UINT32_MAX - 1},
                 {"none", "9223372036854775808", UINT32_MAX},
                 {"none", "99999999999999999999990", UINT32_MAX},
                 {"none", "-9223372036854775807", 1},
                 {"none", "-9223372036854775809", 0},
                 {"none, options: {avalanche: true}", "1", 0x348681B6},
                 {"source", "1.2.3.4", 0x01020304},
                 {"source", "2001:db8::1", 0x20010db9}};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hashring *ring = parse_ring(TEXT("{scheme: haproxy, nodes: [a], hash: %s}", cases[i].hash));
        assert_int_equal(hashring_get_position(ring, cases[i].key, strlen(cases[i].key)).low,
                         cases[i].value);
        hashring_free(ring);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(haproxy_takes_the_nearer_point),
        cmocka_unit_test(dalli_takes_the_point_at_or_below),
        cmocka_unit_test(a_haproxy_stand_in_is_the_owner_once_the_node_is_marked_down),
        cmocka_unit_test(haproxys_map_is_that_of_its_plain_loop),
        cmocka_unit_test(haproxys_hashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
