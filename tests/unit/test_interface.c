// Schemes that the library lacks, written on its interface, and what callers can ask of any scheme.
#include "base/text.h"
#include "placement/kinds.h"
#include "scheme/scheme.h"
#include "support.h"

#include <errno.h>

// Two copies of residues: node i and the one after it. Nodes that are down hold none.
static hashring_status place_pairs(const hr_build *build, hashring_error *error) {
    uint16_t up[16] = {0};
    size_t count = 0;
    for (size_t i = 0; i < build->members.count; i++) {
        hr_member *member = build->members.at[i];
        member->points = member->node.down ? 0 : 2;
        up[count] = member->id;
        count += !member->node.down;
    }
    hr_lists *lists = &build->placement->lists;
    build->placement->ops = &hr_residue_ops;
    if (!hr_lists_init(lists, count, 2)) {
        return hr_no_memory(error);
    }
    for (size_t cell = 0; cell < count; cell++) {
        hr_list_of(lists, cell)[0] = up[cell];
        hr_list_of(lists, cell)[1] = up[(cell + 1) % count];
    }
    return HASHRING_OK;
}

static const hr_scheme pairs = {
    .about = {.name = "pairs",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("replicas", "down", "pins")},
    .hash = &hr_hash_xxh3,
    .options = {{.name = "colour", .choices = {"red", "blue"}}},
    .build = place_pairs,
};

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
hashring_status __real_hr_find_scheme(const char *name, const hr_scheme **scheme,
                                      hashring_error *error);
hashring_status __wrap_hr_find_scheme(const char *name, const hr_scheme **scheme,
                                      hashring_error *error) {
    *scheme = &pairs;
    return hr_equal(name, "pairs") ? HASHRING_OK : __real_hr_find_scheme(name, scheme, error);
}
// NOLINTEND(bugprone-reserved-identifier)

#define PAIRS                                                                                      \
    "{scheme: pairs, replicas: 2, options: {colour: blue, down: [x, y]}, nodes: [a, x, b, y, c]}"

TEST(two_copies_of_residues) {
    hashring *ring = parse_ring(PAIRS);
    hashring *modulo = parse_ring("{scheme: modulo, nodes: [a, b, c]}");
    for (int i = 0; i < 100; i++) {
        words key = format_words("key:%d", i);
        char first = *owner_of(modulo, key.text);
        assert_int_equal(*owner_of(ring, key.text), first);
        assert_string_equal(replicas_of(ring, key.text, 3).text,
                            TEXT("%c %c", first, first == 'c' ? 'a' : first + 1));
    }
    assert_ok(hashring_pin(ring, "key", 3, "x", NULL));
    assert_string_equal(replicas_of(ring, "key", 3).text, TEXT("x %s", owner_of(modulo, "key")));
    hashring_stats *stats = stats_of(ring);
    assert_near(stats->peak_to_mean, 1, 1e-12);
    assert_string_equal(stats->nodes[0].heirs[0].node->name, "b");
    hashring_plan *plan = plan_of(modulo, ring);
    assert_near(plan->moved, 0.5, 1e-12);
    hashring_plan_free(plan);
    hashring_stats_free(stats);
    hashring_free(modulo);
    hashring_free(ring);
}

TEST(an_option_and_down_nodes_are_saved_together) {
    hashring *ring = parse_ring(PAIRS);
    char *text = hashring_dump(ring, NULL);
    assert_contains(text, "\noptions: {colour: blue, down: [\"x\", \"y\"]}\nnodes:");
    hashring *again = parse_ring(text);
    assert_int_equal(hashring_fingerprint(again), hashring_fingerprint(ring));
    hashring_string_free(text);
    hashring_free(again);
    hashring_free(ring);
}

static size_t fail_to_read(void *context, const hashring_key **keys, const double **loads) {
    (void)context, (void)keys, (void)loads;
    errno = EIO;
    return HASHRING_READ_FAILED;
}

TEST(abilities_say_which_calls_work) {
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 5);
        const hashring_scheme *scheme = hashring_find_scheme(hashring_get_config(ring)->scheme);
        const char *last = hashring_node_at(ring, 4)->name;
        hashring_arcs *arcs = hashring_arcs_new(ring, NULL);
        hashring_bounded *bounded = hashring_bounded_new(ring, 0, NULL);
        assert_int_equal(hashring_can(ring, HASHRING_ARCS), arcs != NULL);
        assert_int_equal(hashring_can(ring, HASHRING_FAILOVER), bounded != NULL);
        hashring_arcs_free(arcs);
        hashring_bounded_free(bounded);
        assert_int_equal(hashring_can(ring, HASHRING_REBALANCING),
                         hashring_rebalance(ring, 0, NULL) == HASHRING_OK);
        assert_int_equal(
            hashring_split_ranges(ring, &(hashring_key_source){.next = fail_to_read}, NULL),
            hashring_can(ring, HASHRING_SPLITTING) ? HASHRING_IO : HASHRING_UNSUPPORTED);
        assert_int_equal(hashring_scheme_takes(scheme, "weight"),
                         hashring_set_weight(ring, last, 2, NULL) == HASHRING_OK);
        assert_int_equal(hashring_can(ring, HASHRING_FRACTIONAL_WEIGHTS),
                         hashring_set_weight(ring, last, 1.5, NULL) == HASHRING_OK);
        assert_int_equal(hashring_scheme_takes(scheme, "pins"),
                         hashring_pin(ring, "k", 1, last, NULL) == HASHRING_OK);
        hashring_free(ring);
    }
    assert_null(hashring_find_scheme("nonesuch"));
    assert_string_equal(hashring_find_scheme(NULL)->name, "ring");
}

TEST(keys_that_cannot_be_read_fail_the_measurement) {
    hashring *ring = parse_ring("nodes: [a, b]");
    hashring_key_source source = {.next = fail_to_read};
    hashring_error error;
    assert_null(hashring_stats_new(ring, &source, &error));
    assert_contains(error.message, strerror(EIO));
    assert_null(hashring_plan_new(ring, ring, &(hashring_plan_options){.keys = &source}, &error));
    assert_int_equal(error.status, HASHRING_IO);
    hashring_free(ring);
}

TEST(reserved_fields_must_be_zero) {
    hashring *ring = parse_ring("nodes: [a, b]");
    hashring_error errors[6] = {0};
    hashring_new(&(hashring_config){.reserved[7] = 1}, &errors[0]);
    hashring_add_node(ring, &(hashring_node){.name = "c", .reserved[0] = 1}, &errors[1]);
    hashring_apply(ring, &(hashring_change){.reserved[1] = 1}, &errors[2]);
    hashring_parse("nodes: [a]", 10, &(hashring_read_options){.reserved[0] = 1}, &errors[3]);
    hashring_plan_new(ring, ring, &(hashring_plan_options){.reserved[3] = 1}, &errors[4]);
    hashring_stats_new(ring, &(hashring_key_source){.next = fail_to_read, .reserved[0] = 1},
                       &errors[5]);
    for (size_t i = 0; i < HR_COUNT(errors); i++) {
        assert_contains(errors[i].message, "`reserved` is not zero");
    }
    hashring_free(ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_copies_of_residues),
        cmocka_unit_test(an_option_and_down_nodes_are_saved_together),
        cmocka_unit_test(abilities_say_which_calls_work),
        cmocka_unit_test(keys_that_cannot_be_read_fail_the_measurement),
        cmocka_unit_test(reserved_fields_must_be_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
