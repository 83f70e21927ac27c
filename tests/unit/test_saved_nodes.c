// The shortcut for saved ring files against libyaml.
#include "format/saved_nodes.h"
#include "support.h"

enum { LEVELS = 16 };

// NOLINTNEXTLINE(misc-no-recursion): LEVELS bounds it.
static void assert_same_tree(const hr_yaml *ours, const hr_yaml *theirs) {
    require(ours->kind == theirs->kind && ours->count == theirs->count);
    assert_int_equal(ours->line, theirs->line);
    assert_int_equal(ours->style, theirs->style);
    assert_int_equal(ours->absent, theirs->absent);
    if (ours->kind == HR_SCALAR) {
        assert_memory_equal(ours->text, theirs->text, ours->count + 1);
    }
    for (size_t i = 0; ours->kind != HR_SCALAR && i < ours->count; i++) {
        assert_same_tree(&ours->items[i], &theirs->items[i]);
    }
}

// Returns whether the shortcut took the text.
static bool compare(const char *text, size_t length) {
    hr_arena arena = {0};
    const hr_yaml *ours = hr_parse_as_saved(text, length, LEVELS, &arena);
    const hr_yaml *theirs;
    hashring_error error;
    if (ours) {
        assert_ok(hr_yaml_parse(text, length, LEVELS, "nodes", &arena, &theirs, &error));
        assert_same_tree(ours, theirs);
    }
    hr_arena_free(&arena);
    return ours != NULL;
}

TEST(saved_files_take_the_shortcut_unless_they_have_escapes) {
    for (size_t i = 0; example_name(i); i++) {
        hashring *ring = example_ring(i, 7);
        char *text = hashring_dump(ring, NULL);
        require(text);
        assert_int_equal(compare(text, strlen(text)), !strpbrk(strstr(text, "nodes: ["), "\\!"));
        free(text);
        hashring_free(ring);
    }
}

TEST(whatever_it_takes_of_an_edited_file_libyaml_reads_alike) {
    static const char saved[] = "scheme: x\npins:\n  \"k\": \"a\"\nnodes: [\n"
                                "  {name: \"a\", weight: 1.5, tokens: [-1, 2,\n    3]},\n"
                                "  {name: \"b c\", partitions: {\n    1: \"0 2-3\n        7\",\n"
                                "    2: \"\"}, starts: []},\n]\n";
    static const char bytes[] = "\n\n\n    \t\r\"\"'\\,,::--..[]{}#&*!|>?%~a0\x7f\x85";
    uint64_t seed = 1;
    size_t taken = 0;
    for (size_t round = 0; round < 100000; round++) {
        char text[sizeof saved + 3];
        size_t length = strlen(saved);
        memcpy(text, saved, sizeof saved);
        for (size_t edits = 1 + round % 3; edits > 0; edits--) {
            size_t at = random_below(&seed, length);
            size_t removed = random_below(&seed, 2);
            size_t added = random_below(&seed, 4) > 0;
            memmove(text + at + added, text + at + removed, length - at - removed);
            memset(text + at, bytes[random_below(&seed, sizeof bytes)], added);
            length = length + added - removed;
        }
        taken += compare(text, length);
    }
    assert_in_range(taken, 10000, 90000);
}

TEST(a_list_within_some_other_value_is_left_to_libyaml) {
    static const char *const heads[] = {"nodes:\nlabel: '", "|", "{a: 1,", "- a", "nodes:\n---"};
    for (size_t i = 0; i < HR_COUNT(heads); i++) {
        words text = format_words("%s\nnodes: [\n  {name: \"a\"},\n]\n", heads[i]);
        assert_false(compare(text.text, strlen(text.text)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_files_take_the_shortcut_unless_they_have_escapes),
        cmocka_unit_test(whatever_it_takes_of_an_edited_file_libyaml_reads_alike),
        cmocka_unit_test(a_list_within_some_other_value_is_left_to_libyaml),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
