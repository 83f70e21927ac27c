// `ring` and `custom` against a model that follows the manual's words with linear scans.
#include "base/xxh.h"
#include "support.h"

#include <zlib.h>

enum { NAMES = 14, VNODES = 13, MOST_POINTS = NAMES * VNODES * 3 };

// Digits, so that under the label {i}{node} many of them collide.
static const char *const names[NAMES] = {"1",  "11", "111", "2", "12", "21",  "22",
                                         "01", "0",  "10",  "3", "13", "211", "112"};

typedef struct {
    bool custom, after;
    const char *collision;
    size_t zone_count; // 0 for none
    bool member[NAMES];
    unsigned quarters[NAMES]; // of weight
    size_t zone[NAMES], joined[NAMES];
} model;

typedef struct {
    uint64_t distance;
    size_t node;
    long precedence;
} point;

static uint64_t hash_of(const model *ring, const char *text) {
    return ring->custom ? (uint64_t)crc32(0, (const Bytef *)text, (uInt)strlen(text)) << 32
                        : XXH3_64bits(text, strlen(text));
}

static words label_of(const model *ring, size_t node, size_t i) {
    return ring->custom ? format_words("%zu%s", i, names[node])
                        : format_words("%s#%zu", names[node], i);
}

static int by_distance(const void *left, const void *right) {
    const point *a = left;
    const point *b = right;
    if (a->distance != b->distance) {
        return HR_ORDER(a->distance, b->distance);
    }
    return a->precedence != b->precedence ? HR_ORDER(a->precedence, b->precedence)
                                          : strcmp(names[a->node], names[b->node]);
}

static size_t points_clockwise(const model *ring, const char *key, point *points) {
    long direction = !ring->custom || ring->collision[0] == 'n' ? 0
                     : ring->collision[0] == 'f'                ? 1
                                                                : -1;
    size_t count = 0;
    for (size_t node = 0; node < NAMES; node++) {
        size_t own = ring->member[node] ? (VNODES * ring->quarters[node] + 2) / 4 : 0;
        for (size_t i = 0; i < own; i++) {
            uint64_t distance =
                hash_of(ring, label_of(ring, node, i).text) - hash_of(ring, key) - ring->after;
            points[count++] = (point){distance, node, direction * (long)ring->joined[node]};
        }
    }
    qsort(points, count, sizeof *points, by_distance);
    return count;
}

static size_t preference_order(const model *ring, const char *key, size_t order[NAMES]) {
    point points[MOST_POINTS];
    size_t count = points_clockwise(ring, key, points);
    bool taken[NAMES] = {0};
    size_t copies_in[NAMES] = {0};
    size_t length = 0;
    for (size_t round = 0; round < NAMES; round++) {
        for (size_t i = 0; i < count; i++) {
            size_t node = points[i].node;
            size_t zone = ring->zone_count ? ring->zone[node] : node;
            bool hidden = ring->custom && i > 0 && points[i].distance == points[i - 1].distance;
            if (!hidden && !taken[node] && copies_in[zone] <= round) {
                taken[node] = true;
                copies_in[zone]++;
                order[length++] = node;
            }
        }
    }
    return length;
}

static void assert_key_agrees(const hashring *ring, const model *expected, hashring_walk *walk,
                              const char *key) {
    size_t order[NAMES];
    size_t length = preference_order(expected, key, order);
    assert_string_equal(owner_of(ring, key), length ? names[order[0]] : "");
    assert_int_equal(hashring_copies(ring), length);
    hashring_walk_start(walk, key, strlen(key));
    for (size_t i = 0; i < length; i++) {
        assert_ptr_equal(hashring_walk_next(walk), hashring_find_node(ring, names[order[i]]));
    }
    assert_null(hashring_walk_next(walk));
    for (size_t count = 0; count <= NAMES; count++) {
        const hashring_node *nodes[NAMES];
        assert_int_equal(hashring_get_replicas(ring, key, strlen(key), nodes, count),
                         HR_MIN(count, length));
        for (size_t i = 0; i < HR_MIN(count, length); i++) {
            assert_string_equal(nodes[i]->name, names[order[i]]);
        }
    }
}

static void assert_agrees(const hashring *ring, const model *expected, uint64_t *seed) {
    hashring_walk *walk = hashring_walk_new(ring, NULL);
    require(walk);
    for (size_t i = 0; i < 8; i++) {
        assert_key_agrees(ring, expected, walk, TEXT("key%zu", random_below(seed, 1000000)));
        // A key that equals a label falls exactly on a token.
        assert_key_agrees(
            ring, expected, walk,
            label_of(expected, random_below(seed, NAMES), random_below(seed, VNODES)).text);
    }
    hashring_walk_free(walk);
}

static void change_at_random(hashring *ring, model *expected, size_t step, uint64_t *seed) {
    size_t node = random_below(seed, NAMES);
    unsigned quarters = (unsigned)random_below(seed, 12);
    if (!expected->member[node]) {
        expected->zone[node] =
            random_below(seed, expected->zone_count + 1) * 2 % (expected->zone_count + 2);
        words zone = format_words("zone-%zu", expected->zone[node]);
        assert_ok(
            hashring_add_node(ring,
                              &(hashring_node){.name = names[node],
                                               .weight = quarters / 4.0,
                                               .drained = !quarters,
                                               .zone = expected->zone_count ? zone.text : NULL},
                              NULL));
        expected->member[node] = true;
        expected->joined[node] = step;
    } else if (random_below(seed, 2)) {
        assert_ok(hashring_set_weight(ring, names[node], quarters / 4.0, NULL));
    } else {
        assert_ok(hashring_remove_node(ring, names[node], NULL));
        expected->member[node] = false;
    }
    expected->quarters[node] = quarters;
}

static void play_history(model expected, uint64_t seed) {
    hashring_config config = {.vnodes = VNODES};
    hashring_option collision = {"collision", expected.collision};
    if (expected.custom) {
        config = (hashring_config){.scheme = "custom",
                                   .vnodes = VNODES,
                                   .hash = "crc32",
                                   .label = "{i}{node}",
                                   .tie = expected.after ? "after" : "at",
                                   .options = &collision,
                                   .option_count = 1};
    }
    config.replicas = NAMES;
    hashring *ring = hashring_new(&config, NULL);
    require(ring);
    for (size_t step = 0; step < 70; step++) {
        change_at_random(ring, &expected, step, &seed);
        assert_agrees(ring, &expected, &seed);
        // A clone that is then built afresh must be the same ring, whatever the history.
        hashring *copy = clone_ring(ring);
        if (step % 5 == 0) {
            assert_ok(hashring_apply(copy, &(hashring_change){0}, NULL));
        }
        assert_int_equal(hashring_fingerprint(copy), hashring_fingerprint(ring));
        hashring_free(ring);
        ring = copy;
    }
    hashring_free(ring);
}

TEST(ring_follows_the_model) {
    for (size_t seed = 0; seed < 6; seed++) {
        play_history((model){.zone_count = seed}, seed);
    }
}

TEST(custom_follows_the_model_through_collisions) {
    static const char *const rules[] = {"name", "first", "last"};
    for (size_t seed = 0; seed < 12; seed++) {
        play_history((model){.custom = true,
                             .after = seed % 2,
                             .collision = rules[seed % 3],
                             .zone_count = seed % 4},
                     seed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ring_follows_the_model),
        cmocka_unit_test(custom_follows_the_model_through_collisions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
