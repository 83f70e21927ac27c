// Fails every allocation in the library once, in turn. The linker sends the library's calls here.
#include "base/text.h"
#include "support.h"

#include <errno.h>

static long countdown = -1; // allocations left before one fails
static bool has_failed;
static long outstanding;

static bool fails_now(void) {
    bool fails = countdown >= 0 && countdown-- == 0;
    has_failed = has_failed || fails;
    return fails;
}

static void *counted(void *memory) {
    outstanding += memory != NULL;
    return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *memory);

void *__wrap_malloc(size_t size) {
    return fails_now() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails_now() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *memory, size_t size) {
    return !memory ? __wrap_malloc(size) : fails_now() ? NULL : __real_realloc(memory, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return fails_now() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

void __wrap_free(void *memory) {
    outstanding -= memory != NULL;
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier)

// Returns whether it succeeded, having freed whatever it made.
typedef bool operation(hashring *ring, const void *argument, hashring_error *error);

static void assert_same(const hashring *ring, const hashring *expected) {
    char *texts[] = {hashring_dump(ring, NULL), hashring_dump(expected, NULL)};
    assert_true(hr_equal(texts[0], texts[1]));
    assert_int_equal(hashring_fingerprint(ring), hashring_fingerprint(expected));
    free(texts[0]);
    free(texts[1]);
}

static void fail_each_allocation(const hashring *original, operation *attempt,
                                 const void *argument) {
    hashring *finished = clone_ring(original);
    hashring_error error = {0};
    // Some operations do not apply to some schemes; those must fail just as cleanly.
    bool applies = attempt(finished, argument, &error);
    has_failed = true;
    for (long allowed = 0; has_failed; allowed++) {
        long before = outstanding;
        hashring *ring = clone_ring(original);
        error.status = HASHRING_OK;
        has_failed = false;
        countdown = allowed;
        bool succeeded = attempt(ring, argument, &error);
        countdown = -1;
        if (applies && !succeeded) {
            assert_true(has_failed);
            assert_int_equal(error.status, HASHRING_NO_MEMORY);
        }
        // Giving memory back may be skipped for lack of memory, so a removal can still succeed.
        assert_same(ring, succeeded ? finished : original);
        hashring_free(ring);
        assert_int_equal(outstanding, before);
    }
    hashring_free(finished);
}

static bool copy(hashring *ring, const void *unused, hashring_error *error) {
    (void)unused;
    hashring *result = hashring_clone(ring, error);
    hashring_free(result);
    return result;
}

static bool save_and_load(hashring *ring, const void *unused, hashring_error *error) {
    (void)unused;
    char *text = hashring_dump(ring, error);
    FILE *stream = text ? fmemopen(text, strlen(text), "r") : NULL;
    hashring *result = stream ? hashring_read(stream, NULL, error) : NULL;
    if (result) {
        assert_int_equal(hashring_fingerprint(result), hashring_fingerprint(ring));
    }
    if (stream) {
        fclose(stream);
    }
    hashring_free(result);
    free(text);
    return result;
}

static bool add(hashring *ring, const void *node, hashring_error *error) {
    return hashring_add_node(ring, node, error) == HASHRING_OK;
}

static bool remove_one(hashring *ring, const void *name, hashring_error *error) {
    return hashring_remove_node(ring, name, error) == HASHRING_OK;
}

static bool reweigh(hashring *ring, const void *name, hashring_error *error) {
    return hashring_set_weight(ring, name, 9, error) == HASHRING_OK;
}

static bool rebalance(hashring *ring, const void *unused, hashring_error *error) {
    (void)unused;
    return hashring_rebalance(ring, 0.01, error) == HASHRING_OK;
}

static bool pin(hashring *ring, const void *name, hashring_error *error) {
    return hashring_pin(ring, "another", 7, name, error) == HASHRING_OK;
}

static const hashring_key_source *some_keys(void) {
    static key_list *keys;
    keys = keys ? keys : make_keys(50);
    keys->given = 0;
    return &keys->source;
}

static bool split(hashring *ring, const void *unused, hashring_error *error) {
    (void)unused;
    return hashring_split_ranges(ring, some_keys(), error) == HASHRING_OK;
}

static bool inspect(hashring *ring, const void *other, hashring_error *error) {
    hashring_walk *walk = hashring_walk_new(ring, error);
    hashring_explanation *why = walk ? hashring_explain(ring, "b/k", 3, error) : NULL;
    hashring_arcs *arcs = why ? hashring_arcs_new(ring, error) : NULL;
    hashring_stats *stats = arcs ? hashring_stats_new(ring, some_keys(), error) : NULL;
    hashring_plan *plan =
        stats ? hashring_plan_new(ring, other, &(hashring_plan_options){.keys = some_keys()}, error)
              : NULL;
    hashring_arcs *moves = plan ? hashring_moves_new(ring, other, error) : NULL;
    hashring_walk_free(walk);
    hashring_explanation_free(why);
    hashring_arcs_free(arcs);
    hashring_stats_free(stats);
    hashring_plan_free(plan);
    hashring_arcs_free(moves);
    return moves;
}

static bool report(hashring *ring, const void *other, hashring_error *error) {
    char *page = hashring_report(ring, other, error);
    bool complete = page && strstr(page, "</html>");
    free(page);
    return complete;
}

static bool share(hashring *ring, const void *unused, hashring_error *error) {
    (void)unused;
    hashring *next = hashring_clone(ring, error);
    hashring_shared *shared = next ? hashring_shared_new(&next, error) : NULL;
    bool done = shared && hashring_reader_new(shared, error) &&
                (next = hashring_shared_clone(shared, error)) != NULL &&
                hashring_shared_publish(shared, &next, error) == HASHRING_OK;
    hashring_free(next);
    hashring_shared_free(shared);
    return done;
}

static bool bound(hashring *ring, const void *other, hashring_error *error) {
    hashring_bounded *bounded = hashring_bounded_new(ring, 0, error);
    bool done = bounded && hashring_bounded_set_ring(bounded, other, error) == HASHRING_OK;
    hashring_lease lease;
    assert_true(!bounded || hashring_bounded_acquire(bounded, "k", 1, &lease));
    hashring_bounded_free(bounded);
    return done;
}

static bool import(hashring *ring, const void *path, hashring_error *error) {
    (void)ring;
    static const struct {
        const char *format, *file;
    } formats[] = {{"twemproxy", "nutcracker"},    {"ketama", ".servers"},
                   {"nginx", "nginx.conf"},        {"haproxy", "haproxy.cfg"},
                   {"envoy", "admin.json"},        {"cassandra", "nodetool"},
                   {"redis-cluster", "nodes.conf"}};
    hashring_read_options options = {0};
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        options.format = strstr(path, formats[i].file) ? formats[i].format : options.format;
    }
    options.replicas = strstr(path, "nodetool") ? 2 : 0;
    FILE *stream = fopen(path, "rb");
    require(stream);
    hashring *result = hashring_read(stream, &options, error);
    assert_true(result || has_failed);
    fclose(stream);
    hashring_free(result);
    return result;
}

TEST(every_scheme_survives_every_failure) {
    some_keys();
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 4);
        hashring *larger = example_ring(example, 5);
        hashring_pin(ring, "k", 1, "1", NULL); // where the scheme has pins
        hashring_node newcomer = *hashring_node_at(larger, 4);
        newcomer.partitions = NULL;
        newcomer.partition_count = 0;
        fail_each_allocation(ring, copy, NULL);
        fail_each_allocation(ring, save_and_load, NULL);
        fail_each_allocation(ring, add, &newcomer);
        fail_each_allocation(ring, remove_one, "11");
        fail_each_allocation(ring, reweigh, "3");
        fail_each_allocation(ring, rebalance, NULL);
        fail_each_allocation(ring, pin, "3");
        fail_each_allocation(ring, inspect, larger);
        hashring_free(ring);
        hashring_free(larger);
    }
}

TEST(so_does_choosing_tokens_and_reporting_on_datacenters) {
    hashring *ring = parse_ring("{scheme: cassandra, replicas: {east: 2, west: 1}, nodes: ["
                                "{name: a, datacenter: east, bytes: 9, tokens: [1]},"
                                "{name: b, datacenter: west, tokens: [2]}]}");
    hashring *larger = clone_ring(ring);
    hashring_node node = {.name = "c", .datacenter = "east", .zone = "r", .num_tokens = 2};
    assert_int_equal(hashring_add_node(larger, &node, NULL), HASHRING_OK);
    fail_each_allocation(ring, add, &node);
    fail_each_allocation(ring, report, larger);
    hashring_free(ring);
    hashring_free(larger);
}

TEST(so_does_everything_else) {
    static const char *const imports[] = {
        "twemproxy-collision/nutcracker.yml", "ketama-lost-digit/ketama.servers",
        "nginx-collision/nginx.conf",         "haproxy-addr-port/haproxy.cfg",
        "envoy-server-dns/admin.json",        "cassandra-random/nodetool-ring.txt",
        "redis-cluster-fragmented/nodes.conf"};
    hashring *ring = example_ring(1, 3);
    hashring *larger = example_ring(2, 5);
    hashring *ranges = parse_ring("{scheme: range, nodes: [{name: a, starts: ['']}, b]}");
    fail_each_allocation(ring, report, larger);
    fail_each_allocation(ring, share, NULL);
    fail_each_allocation(ring, bound, larger);
    fail_each_allocation(ring, add, &(hashring_node){.name = "huge", .weight = 200000});
    fail_each_allocation(ranges, split, NULL);
    for (size_t i = 0; i < HR_COUNT(imports); i++) {
        fail_each_allocation(ring, import, TEXT(TESTS_FOLDER "/conformance/%s", imports[i]));
    }
    hashring_free(ring);
    hashring_free(larger);
    hashring_free(ranges);
}

TEST(lookups_do_not_allocate) {
    for (size_t example = 0; example_name(example); example++) {
        hashring *ring = example_ring(example, 12);
        hashring_walk *walk = hashring_walk_new(ring, NULL);
        const hashring_node *nodes[12];
        has_failed = false;
        countdown = 0;
        hashring_get_node(ring, "b/k", 3);
        hashring_get_replicas(ring, "b/k", 3, nodes, 12);
        hashring_get_replica_lists(ring, &(hashring_key){"b/k", 3}, 1, nodes, 12);
        for (hashring_walk_start(walk, "b/k", 3); hashring_walk_next(walk);) {
        }
        countdown = -1;
        assert_false(has_failed);
        hashring_walk_free(walk);
        hashring_free(ring);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scheme_survives_every_failure),
        cmocka_unit_test(so_does_choosing_tokens_and_reporting_on_datacenters),
        cmocka_unit_test(so_does_everything_else),
        cmocka_unit_test(lookups_do_not_allocate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
