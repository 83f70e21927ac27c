// The real programs' answers, and our own pinned ones, through every way of asking the library.
#include "support.h"

#include <glob.h>

enum { MOST_KEYS = 2000, MOST_COPIES = 8 };

static void assert_answers(const hashring *ring, const char *folder) {
    static hashring_key keys[MOST_KEYS];
    static char *answers[MOST_KEYS];
    static const hashring_node *primaries[MOST_KEYS];
    static const hashring_node *lists[MOST_KEYS * MOST_COPIES];
    size_t length;
    size_t count = 0;
    char *table = read_file(TEXT("%s/expected.tsv", folder), &length);
    for (char *rest = table, *line; (line = strsep(&rest, "\n")) != NULL && *line; count++) {
        const char *key = strsep(&line, "\t");
        require(count < MOST_KEYS && line);
        keys[count] = (hashring_key){key, strlen(key)};
        answers[count] = line;
    }
    size_t copies = hashring_copies(ring);
    require(count >= 30 && copies <= MOST_COPIES);
    hashring_get_nodes(ring, keys, count, primaries);
    hashring_get_replica_lists(ring, keys, count, lists, copies);
    for (size_t i = 0; i < count; i++) {
        const hashring_node *nodes[MOST_COPIES];
        assert_int_equal(hashring_get_replicas(ring, keys[i].data, keys[i].length, nodes, copies),
                         copies);
        assert_ptr_equal(hashring_get_node(ring, keys[i].data, keys[i].length), nodes[0]);
        assert_ptr_equal(primaries[i], nodes[0]);
        for (size_t rank = 0; rank < copies; rank++) {
            const char *expected = strsep(&answers[i], "\t");
            if (!expected || strcmp(expected, nodes[rank]->name) != 0) {
                fail_msg("%s: key %s", folder, (const char *)keys[i].data);
            }
            assert_ptr_equal(lists[i * copies + rank], nodes[rank]);
        }
        assert_null(answers[i]);
    }
    free(table);
}

static hashring *load_case(const char *folder) {
    hashring *ring = hashring_load(TEXT("%s/ring.yaml", folder), NULL);
    require(ring);
    return ring;
}

static void check_ring_file(const char *folder) {
    hashring *ring = load_case(folder);
    char *text = hashring_dump(ring, NULL);
    require(text);
    hashring *rings[] = {ring, parse_ring(text), clone_ring(ring)};
    uint64_t fingerprint = hashring_fingerprint(ring);
    for (size_t i = 0; i < HR_COUNT(rings); i++) {
        assert_answers(rings[i], folder);
        assert_int_equal(hashring_fingerprint(rings[i]), fingerprint);
        hashring_free(rings[i]);
    }
    free(text);
}

static void check_import(const char *folder) {
    size_t length;
    char *arguments = read_file(TEXT("%s/import.args", folder), &length);
    char *rest = arguments;
    hashring *listed = load_case(folder);
    const hashring_config *config = hashring_get_config(listed);
    hashring_read_options options = {.format = strsep(&rest, " ")};
    char *text = read_file(TEXT("%s/%s", folder, strsep(&rest, " \n")), &length);
    if (strcmp(strsep(&rest, " "), "--pool") == 0) {
        options.pool = strsep(&rest, "\n");
    } else if (rest) {
        options.replicas = config->replicas;
        options.datacenters = config->datacenters;
        options.datacenter_count = config->datacenter_count;
    }
    hashring *ring = hashring_parse(text, length, &options, NULL);
    require(ring);
    assert_answers(ring, folder);
    assert_int_equal(hashring_fingerprint(ring), hashring_fingerprint(listed));
    assert_int_equal(hashring_node_count(ring), hashring_node_count(listed));
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        assert_string_equal(hashring_node_at(ring, i)->name, hashring_node_at(listed, i)->name);
    }
    hashring_free(ring);
    hashring_free(listed);
    free(text);
    free(arguments);
}

static void check_pinned(const char *folder) {
    size_t length;
    char *fingerprint = read_file(TEXT("%s/fingerprint", folder), &length);
    hashring *ring = load_case(folder);
    assert_int_equal(hashring_fingerprint(ring), strtoull(fingerprint, NULL, 16));
    hashring_free(ring);
    free(fingerprint);
    check_ring_file(folder);
}

static size_t check_each(const char *pattern, void (*check)(const char *folder)) {
    glob_t found;
    require(glob(pattern, 0, NULL, &found) == 0);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        *strrchr(found.gl_pathv[i], '/') = '\0';
        check(found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

TEST(ring_files_give_the_real_answers) {
    assert_int_equal(check_each(TESTS_FOLDER "/conformance/*/ring.yaml", check_ring_file), 79);
}

TEST(imports_give_the_real_answers) {
    assert_int_equal(check_each(TESTS_FOLDER "/conformance/*/import.args", check_import), 52);
}

TEST(every_scheme_has_a_pinned_file_whose_answers_never_change) {
    const hashring_scheme *scheme;
    for (size_t i = 0; (scheme = hashring_scheme_at(i)) != NULL; i++) {
        check_pinned(TEXT(TESTS_FOLDER "/pinned/%s", scheme->name));
    }
    check_pinned(TESTS_FOLDER "/pinned/rendezvous-pymemcache");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ring_files_give_the_real_answers),
        cmocka_unit_test(imports_give_the_real_answers),
        cmocka_unit_test(every_scheme_has_a_pinned_file_whose_answers_never_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
