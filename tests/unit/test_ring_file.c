// Reading and writing ring files.
#include "support.h"

TEST(faults_are_reported_with_their_line_and_cause) {
    static const struct {
        const char *text;
        size_t line;
        const char *cause;
    } bad[] = {
        {"nodes: [a]\nvnode: 3\n", 2, "unknown key `vnode`"},
        {"nodes: [a]\nvnodes: 3\nvnodes: 4\n", 3, "`vnodes` is repeated"},
        {"nodes:\n- name: a\n  wieght: 2\n", 3, "unknown key `wieght`"},
        {"nodes:\n- name: a\n  zone: x\n  zone: y\n", 4, "`zone` is repeated"},
        {"nodes:\n- name: a\n  tokens:\n  - 1\n", 3, "`tokens` does not apply"},
        {"nodes:\n- a\n- b\n- a\n", 4, "already a node named \"a\""},
        {"nodes:\n- {name: a, zone: x}\n- b\n", 3, "\"b\" has no zone"},
        {"nodes:\n- a\n- {zone: x}\n", 3, "no `name`"},
        {"nodes:\n- a\n- \"b\\0c\"\n", 3, "NUL"},
        {"nodes:\n- a\n- \xff\n", 3, "not valid YAML"},
        {"nodes:\n- a\n- {name: b, weight: 70000}\n", 3, "2^26"},
        {"nodes: a\n", 1, "must be a list"},
        {"nodes: [a]\nhash_tag: {}\n", 2, "quote it"},
        {"nodes: [a]\nhash_tag: '{'\n", 2, "two printable bytes"},
        {"nodes: [a]\nhash: md5\n", 2, "`hash` does not apply"},
        {"nodes: [a]\nreplicas: 0\n", 2, "`replicas`"},
        {"nodes: [a]\nreplicas: {dc: 2}\n", 2, "has datacenters"},
        {"nodes: [a]\nscheme: monorail\n", 2, "unknown scheme"},
        {"nodes: [a]\noptions:\n  down: []\n", 3, "no option `down`"},
        {"nodes: [a]\npins:\n  k: b\n", 3, "no node named \"b\""},
        {"nodes: [a]\npins:\n  k: a\n  k: a\n", 4, "repeated"},
        {"nodes: [a]\npins: {!!binary '*': a}\n", 2, "base64"},
        {"nodes: [a]\n---\nnodes: [b]\n", 2, "second YAML document"},
        {"nodes: [a]\nsource: {redis_auth: x}\n", 2, "unknown key"},
        {"nodes: &all [*all]\n", 1, "alias"},
        {"nodes: [[[[[[[[[[[[[[[[a]]]]]]]]]]]]]]]]\n", 1, "16 levels"},
        {"scheme: custom\nhash: md5\nlabel: '{node}{i}'\nvnodes: 1\nnodes: [a]\n", 1,
         "`tie` is missing"},
        {"scheme: modulo\nnodes: [a]\nreplicas: 2\n", 3, "one copy"},
        {"scheme: modulo\nnodes:\n- {name: a, weight: 1.5}\n", 3, "whole weights"},
        {"scheme: range\nnodes:\n- {name: a, starts: [m]}\n", 3, "must be \"\""},
        {"scheme: range\nnodes:\n- {name: a, starts: ['']}\n- {name: b, starts: ['']}\n", 4,
         "also listed"},
        {"scheme: ketama\nnodes: [a]\npins: {}\n", 3, "`pins` does not apply"},
        {"scheme: twemproxy\nnodes: [a]\noptions:\n  char: wide\n", 4, "signed, unsigned"},
        {"scheme: nginx\nnodes: [a]\noptions:\n  down: [b]\n", 4, "not a node"},
        {"scheme: balanced\nnodes: [a]\n", 2, "rebalance the ring"},
        {"scheme: balanced\noptions: {partitions: 100}\nnodes: [a]\n", 2, "power of two"},
        {"scheme: balanced\noptions: {partitions: 16777216}\nreplicas: 2\nnodes: [a]\n", 3, "2^24"},
        {"scheme: balanced\nreplicas: 2\nnodes:\n- {name: a, partitions: {1: 0-16383, 2: 5}}\n", 4,
         "partition 5"},
        {"scheme: cassandra\nnodes:\n- {name: a, tokens: [1]}\n- {name: b, tokens: [1]}\n", 4,
         "token 1 "},
        {"scheme: cassandra\nnodes:\n- {name: a, tokens: [9223372036854775808]}\n", 3, "2^63-1"},
        {"scheme: cassandra\nnodes:\n- {name: a, tokens: [1], weight: 2}\n", 3, "no weights"},
        {"scheme: redis-cluster\nnodes:\n- {name: a, partitions: [0-9]}\n- {name: b, partitions: "
         "[9]}\n",
         4, "also listed"},
        {"scheme: redis-cluster\nnodes:\n- {name: a, partitions: [16384]}\n", 3, "0 to 16383"},
        {"scheme: riak\nnodes:\n- {name: a, partitions: ['0 1-2x 3']}\n", 3, "\"1-2x\" is not"},
        {"scheme: riak\nnodes:\n- {name: a, partitions: [0-]}\n", 3, "\"0-\" is not"},
        {"scheme: riak\nnodes:\n- {name: a, partitions: [4294967296]}\n", 3, "is not a partition"},
        {"scheme: riak\nnodes:\n- {name: a, partitions: [0-62]}\n", 2, "partition 63 has no owner"},
    };
    for (size_t i = 0; i < HR_COUNT(bad); i++) {
        hashring_error error;
        assert_null(hashring_parse(bad[i].text, strlen(bad[i].text), NULL, NULL));
        assert_null(hashring_parse(bad[i].text, strlen(bad[i].text),
                                   &(hashring_read_options){.name = "r.yaml"}, &error));
        assert_contains(error.message, bad[i].cause);
        assert_contains(error.message, TEXT("r.yaml, line %zu: ", bad[i].line));
        assert_int_equal(error.line, bad[i].line);
    }
}

TEST(the_same_ring_can_be_written_in_many_ways) {
    static const char *const texts[] = {
        "\xEF\xBB\xBFnodes:\r\n\r\n  - name: a \r\n    weight: 1.5\r\n  - b # comment\r\n",
        "{\"nodes\": [\n\t{\"name\": \"b\", \"weight\": 1.0},\n\t{\"name\": \"a\", \"weight\": "
        "15e-1}]}",
        "---\nscheme: ring\nvnodes: 1024\noptions:\npins:\nnodes: [{name: &x a, address: *x, "
        "weight: '1.5000001'}, b]\n...\n",
    };
    hashring *plain = parse_ring("nodes: [{name: a, weight: 1.5}, b]");
    for (size_t i = 0; i < HR_COUNT(texts); i++) {
        hashring *ring = parse_ring(texts[i]);
        assert_int_equal(hashring_fingerprint(ring), hashring_fingerprint(plain));
        hashring_free(ring);
    }
    hashring_free(plain);
}

static void assert_survives_saving(const hashring *ring) {
    char *text = hashring_dump(ring, NULL);
    require(text);
    hashring *loaded = parse_ring(text);
    char *again = hashring_dump(loaded, NULL);
    assert_string_equal(again, text);
    assert_int_equal(hashring_fingerprint(loaded), hashring_fingerprint(ring));
    hashring_free(loaded);
    free(again);
    free(text);
}

TEST(awkward_names_and_keys_survive_saving) {
    static const char *const names[] = {
        "no",  "007", "~",  " a ",          "a: b",         "\"",           "\\", "#",   "{x}",
        "- y", "*z",  "é🔑", "\xE2\x80\xA8", "\xEF\xBB\xBF", "\xEF\xBF\xBF", "'",  "%s%n"};
    hashring *ring = hashring_new(&(hashring_config){.vnodes = 3, .hash_tag = "\"\\"}, NULL);
    for (size_t i = 0; i < HR_COUNT(names); i++) {
        hashring_node node = {.name = names[i],
                              .zone = names[i],
                              .address = names[i],
                              .weight = 0.000001 + (double)i * 10.1};
        assert_ok(hashring_add_node(ring, &node, NULL));
        assert_ok(hashring_pin(ring, names[i], strlen(names[i]), names[i], NULL));
    }
    key_list *binary = make_keys(200);
    for (size_t i = 0; i < binary->count; i++) {
        assert_ok(hashring_pin(ring, binary->keys[i].data, binary->keys[i].length, "no", NULL));
    }
    static const char zeros[3000];
    for (size_t length = 0; length <= sizeof zeros; length += 150) {
        assert_ok(hashring_pin(ring, zeros, length, "007", NULL));
    }
    assert_survives_saving(ring);
    hashring_free(ring);
    ring = hashring_new(&(hashring_config){.scheme = "range",
                                           .nodes = (hashring_node[]){{.name = "a"}, {.name = "b"}},
                                           .node_count = 2},
                        NULL);
    assert_ok(hashring_split_ranges(ring, &binary->source, NULL));
    assert_survives_saving(ring);
    hashring_free(ring);
    free_keys(binary);
}

TEST(every_scheme_survives_saving_and_no_truncated_copy_loads) {
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 3);
        hashring_pin(ring, "k", 1, "1", NULL); // where the scheme has pins
        assert_survives_saving(ring);
        char *text = hashring_dump(ring, NULL);
        require(text);
        for (size_t length = 0; length < strlen(text) - 1; length++) {
            assert_null(hashring_parse(text, length, NULL, NULL));
        }
        free(text);
        hashring_free(ring);
    }
}

TEST(a_missing_file_is_named) {
    hashring_error error;
    assert_null(hashring_load("/nonexistent/ring.yaml", &error));
    assert_int_equal(error.status, HASHRING_IO);
    assert_contains(error.message, "cannot read /nonexistent/ring.yaml: No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_reported_with_their_line_and_cause),
        cmocka_unit_test(the_same_ring_can_be_written_in_many_ways),
        cmocka_unit_test(awkward_names_and_keys_survive_saving),
        cmocka_unit_test(every_scheme_survives_saving_and_no_truncated_copy_loads),
        cmocka_unit_test(a_missing_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
