// The table against a plain list, with tokens that no hash would give: equal, adjacent, crowded,
// and at both ends of the ring.
#include "placement/points/table.h"
#include "support.h"

enum { OWNERS = 12, MOST_EACH = 150, SHAPES = 7 };

typedef struct {
    hr_points of[OWNERS + 1]; // by owner; empty while it is out of the table
    uint16_t zone_of[OWNERS + 1];
    bool wide;
} plain_list;

static hr_u128 random_token(uint64_t *seed, size_t shape, bool wide) {
    uint64_t value = next_random(seed);
    const uint64_t highs[SHAPES] = {value,
                                    value % 50,
                                    ~(value % 50),
                                    value >> 4,
                                    value << 58,
                                    ~(value >> 6),
                                    value % 2 ? value : 1000 + value % 3000};
    return hr_join(highs[shape], wide ? next_random(seed) % 3 - 1 : 0);
}

static uint16_t owner_by_scan(const plain_list *list, hr_u128 position) {
    uint16_t best = 0;
    hr_u128 nearest = 0;
    for (size_t owner = 1; owner <= OWNERS; owner++) {
        for (size_t i = 0; i < list->of[owner].count; i++) {
            hr_u128 distance = hr_points_token(&list->of[owner], i) - position;
            if (!best || distance < nearest) {
                best = (uint16_t)owner;
                nearest = distance;
            }
        }
    }
    return best;
}

static void assert_agrees(const hr_table *table, const plain_list *list, uint64_t *seed) {
    const char *fault = hr_table_fault(table, list->zone_of);
    assert_string_equal(fault ? fault : "", "");
    hr_u128 step = list->wide ? 1 : hr_join(1, 0);
    for (size_t probe = 0; probe < 60; probe++) {
        const hr_points *points = &list->of[1 + random_below(seed, OWNERS)];
        hr_u128 position = random_token(seed, probe % SHAPES, list->wide);
        if (points->count && probe % 2) {
            position = hr_points_token(points, random_below(seed, points->count)) +
                       probe % 3 * step - step;
        }
        assert_int_equal(hr_table_owner(table, hr_table_find(table, position)),
                         owner_by_scan(list, position));
    }
}

static bool lower_first(void *context, uint16_t owner, uint16_t other) {
    (void)context;
    return owner < other;
}

static void rebuild(hr_table *table, const plain_list *list) {
    hr_points all;
    require(hr_points_init(&all, OWNERS * MOST_EACH, list->wide));
    for (size_t owner = 1; owner <= OWNERS; owner++) {
        for (size_t i = 0; i < list->of[owner].count; i++) {
            hr_points_add(&all, hr_points_token(&list->of[owner], i), (uint16_t)owner);
        }
    }
    require(hr_table_build(table, &all, list->zone_of));
    hr_points_free(&all);
}

static void play_history(uint64_t seed) {
    size_t shape = seed % SHAPES;
    plain_list list = {.wide = seed % 2};
    hr_owner_rules rules = {.zone_of = list.zone_of, .precedes = lower_first};
    for (size_t owner = 1; owner <= OWNERS; owner++) {
        require(hr_points_init(&list.of[owner], MOST_EACH, list.wide));
        list.zone_of[owner] = (uint16_t)(owner % 5);
    }
    hr_table table = {0};
    rebuild(&table, &list);
    for (size_t step = 0; step < 60; step++) {
        uint16_t owner = (uint16_t)(1 + random_below(&seed, step < 10 ? 2 : OWNERS));
        hr_points *points = &list.of[owner];
        if (points->count) {
            hr_table_remove(&table, points, &rules);
            points->count = 0;
        } else {
            for (size_t left = 1 + random_below(&seed, step % 3 ? MOST_EACH : 3); left; left--) {
                hr_points_add(points, random_token(&seed, shape, list.wide), owner);
            }
            require(hr_table_add(&table, points, &rules));
        }
        assert_agrees(&table, &list, &seed);
        if (step % 12 == 11) {
            rebuild(&table, &list);
            assert_agrees(&table, &list, &seed);
        }
    }
    hr_table_free(&table);
    for (size_t owner = 1; owner <= OWNERS; owner++) {
        hr_points_free(&list.of[owner]);
    }
}

TEST(any_history_agrees_with_a_linear_scan) {
    for (uint64_t seed = 0; seed < 6 * SHAPES; seed++) {
        play_history(seed);
    }
}

TEST(only_crowded_tables_get_a_directory) {
    for (size_t shape = 0; shape < 4; shape++) {
        uint64_t seed = shape;
        hr_points points;
        hr_table table = {0};
        require(hr_points_init(&points, 5000, false));
        while (points.count < 5000) {
            hr_points_add(&points, random_token(&seed, shape == 2 ? 6 : shape, false), 1);
        }
        require(hr_table_build(&table, &points, NULL));
        assert_int_equal(table.directory != NULL, shape != 0);
        hr_table_free(&table);
        hr_points_free(&points);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_history_agrees_with_a_linear_scan),
        cmocka_unit_test(only_crowded_tables_get_a_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
