// The table against a plain list, with tokens that no hash would give: equal, adjacent, crowded,
// and at both ends of the ring.
#include "placement/points/table.h"
#include "support.h"

enum { OWNERS = 12, MOST_EACH = 150, SHAPES = 10 };

typedef struct {
    hr_points of[OWNERS + 1]; // by owner; empty while it is out of the table
    uint16_t zone_of[OWNERS + 1];
    bool wide;
} plain_list;

// Stands in for labels: the table asks for a token by its owner and index.
static const plain_list *labelled;

static void look_up_tokens(hr_member *const *members, hr_point *points, size_t count) {
    (void)members;
    for (size_t i = 0; i < count; i++) {
        assert_in_range(points[i].index, 0, labelled->of[points[i].owner].count - 1);
        points[i] = labelled->of[points[i].owner].at[points[i].index];
    }
}

static hr_u128 random_token(uint64_t *seed, size_t shape, bool wide) {
    uint64_t value = next_random(seed);
    const uint64_t highs[SHAPES] = {value,
                                    value % 50,
                                    ~(value % 50),
                                    value >> 4,
                                    value << 58,
                                    ~(value >> 6),
                                    value % 2 ? value : 1000 + value % 3000,
                                    value >> 40,
                                    value & 0xF0000000FFFFFFFF,
                                    value << 32};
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
    const char *fault = hr_table_fault(table, &(hr_owner_rules){.zone_of = list->zone_of});
    assert_string_equal(fault ? fault : "", "");
    hr_u128 step = list->wide ? 1 : hr_join(1, 0);
    for (size_t probe = 0; probe < 60; probe++) {
        const hr_points *points = &list->of[1 + random_below(seed, OWNERS)];
        hr_u128 position = random_token(seed, probe % SHAPES, list->wide);
        if (points->count && probe % 2) {
            position = hr_points_token(points, random_below(seed, points->count)) +
                       probe % 3 * step - step;
        }
        assert_int_equal(hr_table_owner(table, hr_table_find(table, NULL, position)),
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
            all.at[all.count - 1].index = (uint16_t)i;
        }
    }
    require(hr_table_build(table, &all, list->zone_of));
    hr_points_free(&all);
}

// Returns whether the table kept its form.
static bool play_history(uint64_t seed, hr_token_form form) {
    size_t shape = seed % SHAPES;
    plain_list list = {.wide = form == HR_WHOLE_TOKENS && seed / SHAPES % 2};
    hr_owner_rules rules = {.zone_of = list.zone_of, .precedes = lower_first};
    for (size_t owner = 1; owner <= OWNERS; owner++) {
        require(hr_points_init(&list.of[owner], MOST_EACH, list.wide));
        list.zone_of[owner] = (uint16_t)(owner % 5);
    }
    labelled = &list;
    hr_table table = {.form = form, .hash_labels = look_up_tokens};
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
                points->at[points->count - 1].index = (uint16_t)(points->count - 1);
            }
            require(hr_table_add(&table, points, &rules));
        }
        assert_agrees(&table, &list, &seed);
        if (step % 24 == 23) {
            rebuild(&table, &list);
            assert_agrees(&table, &list, &seed);
        }
    }
    bool kept_form = table.form == form;
    hr_table_free(&table);
    for (size_t owner = 1; owner <= OWNERS; owner++) {
        hr_points_free(&list.of[owner]);
    }
    return kept_form;
}

TEST(any_history_agrees_with_a_linear_scan) {
    for (uint64_t seed = 0; seed < 6 * SHAPES; seed++) {
        play_history(seed, HR_WHOLE_TOKENS);
    }
}

TEST(indexes_give_the_same_answers_and_last_while_tokens_are_even) {
    for (uint64_t seed = 0; seed < 6 * SHAPES; seed++) {
        assert_int_equal(play_history(seed, HR_INDEXES), seed % SHAPES == 0 || seed % SHAPES == 9);
    }
}

// A long run has hints that no longer tell their coordinates, and 32 bits must be all that there
// is.
TEST(low_halves_are_kept_only_where_they_give_back_every_token) {
    static const struct {
        size_t count, run;
        uint64_t mask;
        bool suits;
    } cases[] = {{20, 0, UINT64_MAX << 32, false},
                 {80, 0, UINT64_MAX << 32, true},
                 {70000, 5, UINT64_MAX << 32, true},
                 {70000, 70, UINT64_MAX << 32, false},
                 {70000, 0, UINT64_MAX << 31, false}};
    for (uint64_t seed = 0, at = 0; at < HR_COUNT(cases); at++) {
        hr_points points;
        require(hr_points_init(&points, cases[at].count, false));
        while (points.count < cases[at].count) {
            uint64_t high = points.count < cases[at].run ? 1ULL << 63 : next_random(&seed);
            hr_points_add(&points, hr_join(high & cases[at].mask, 0), 1);
        }
        hr_table table = {.form = HR_LOW_HALVES};
        require(hr_table_build(&table, &points, NULL));
        assert_int_equal(table.form == HR_LOW_HALVES, cases[at].suits);
        assert_null(hr_table_fault(&table, &(hr_owner_rules){0}));
        for (size_t i = 0; i < points.count; i++) {
            hr_u128 token = hr_points_token(&points, i);
            assert_true(hr_table_token(&table, NULL, hr_table_find(&table, NULL, token)) == token);
        }
        hr_table_free(&table);
        hr_points_free(&points);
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
        cmocka_unit_test(indexes_give_the_same_answers_and_last_while_tokens_are_even),
        cmocka_unit_test(low_halves_are_kept_only_where_they_give_back_every_token),
        cmocka_unit_test(only_crowded_tables_get_a_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
