// The `ring` and `balanced` schemes against the usual ring and against hashing alone.
#include "baseline.h"

#include <math.h>

#define SEARCH "binary search"
#define MODULO "`XXH3 % N`"

typedef struct {
    size_t nodes, points, key_length;
    double over_search, within_modulo, batch_within_modulo; // targets
} lookup_case;

static baseline baseline_for(const hashring *ring, size_t points) {
    size_t count = hashring_node_count(ring);
    hashring_node *nodes = make_nodes(count, 0);
    baseline sorted = baseline_build(nodes, count, points);
    require_same_answers(&sorted, ring);
    free(nodes);
    return sorted;
}

static void time_lookups(lookup_case given) {
    enum { SINGLE, BATCH, HASH, BRANCHING, BRANCH_FREE };
    hashring *ring = make_ring((hashring_config){.vnodes = (uint32_t)given.points}, given.nodes, 0);
    baseline sorted = baseline_for(ring, given.points);
    contender all[] = {{pass_get_node, ring, 0},
                       {pass_get_nodes, ring, 0},
                       {pass_modulo, &sorted, 0},
                       {pass_branching, &sorted, 0},
                       {pass_branch_free, &sorted, 0}};
    race(all, HR_COUNT(all), keys_of_length(given.key_length));
    words what = format_words("%zu nodes%s%s", given.nodes,
                              given.points == POINTS ? "" : TEXT(" of %zu points", given.points),
                              given.key_length == USUAL_LENGTH ? ""
                              : given.key_length ? TEXT(", %zu-byte keys", given.key_length)
                                                 : ", mixed keys");
    double ours = all[SINGLE].best / KEY_COUNT;
    print_row(TEXT("`get_node`, %s", what.text), ours, SEARCH, all[BRANCHING].best / KEY_COUNT,
              FASTER, given.over_search);
    print_row("", ours, "branch-free search", all[BRANCH_FREE].best / KEY_COUNT, FASTER, 0);
    print_row("", ours, MODULO, all[HASH].best / KEY_COUNT, AT_MOST, given.within_modulo);
    if (given.nodes >= 1000) {
        print_row(TEXT("`get_nodes`, %s", what.text), all[BATCH].best / KEY_COUNT, MODULO,
                  all[HASH].best / KEY_COUNT, AT_MOST, given.batch_within_modulo);
    }
    baseline_free(&sorted);
    hashring_free(ring);
}

// The hashes are ready, in an array, as the keys are.
static uintptr_t pass_by_hash(const void *subject, const hashring_key *keys) {
    static uint64_t hashes[KEY_COUNT];
    for (size_t i = 0; !hashes[KEY_COUNT - 1]; i++) {
        hashes[i] = hashring_get_position(subject, keys[i].data, keys[i].length).low;
    }
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        sum += (uintptr_t)hashring_get_node_by_hash(subject, hashes[i]);
    }
    return sum;
}

static void time_by_hash(const hashring *ring, double target) {
    contender all[] = {{pass_by_hash, ring, 0}, {pass_get_node, ring, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row("`get_node_by_hash`, 100 nodes", all[0].best / KEY_COUNT, "`get_node`",
              all[1].best / KEY_COUNT, AT_MOST, target);
}

static void time_tagged(const hashring *ring) {
    static const struct {
        const char *name;
        pass_fn *pass;
    } calls[] = {{"`get_node`", pass_get_node},
                 {"`get_nodes`", pass_get_nodes},
                 {"three replicas", pass_get_replicas}};
    hashring *tagged = must(with_hash_tag(ring), NULL);
    for (size_t i = 0; i < HR_COUNT(calls); i++) {
        contender all[] = {{calls[i].pass, tagged, 0}, {calls[i].pass, ring, 0}};
        race(all, HR_COUNT(all), tagged_keys());
        print_row(TEXT("%s with a hash tag, 100 nodes", calls[i].name), all[0].best / KEY_COUNT,
                  "with none", all[1].best / KEY_COUNT, AT_MOST, 0);
    }
    hashring_free(tagged);
}

static void time_replicas(size_t zones) {
    hashring *ring = make_ring((hashring_config){.vnodes = POINTS, .replicas = 3}, 1000, zones);
    baseline sorted = baseline_for(ring, POINTS);
    sorted.zone_count = zones;
    contender all[] = {{pass_get_replicas, ring, 0}, {pass_search_and_walk, &sorted, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row(TEXT("three replicas, 1000 nodes%s", zones ? TEXT(" in %zu zones", zones) : ""),
              all[0].best / KEY_COUNT, "search and walk", all[1].best / KEY_COUNT, FASTER, 3);
    baseline_free(&sorted);
    hashring_free(ring);
}

static void time_rare_zone(void) {
    hashring_config config = {.replicas = 3};
    hashring *uneven = make_ring(config, 100, 1);
    hashring *even = make_ring(config, 100, 3);
    hashring_error error;
    hashring_node canary = {.name = "canary", .zone = "west", .weight = 0.001};
    must(hashring_add_node(uneven, &canary, &error) == HASHRING_OK ? uneven : NULL, &error);
    contender all[] = {{pass_get_replicas, uneven, 0}, {pass_get_replicas, even, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row("three replicas, 100 nodes of 1024 points, and a zone of one point",
              all[0].best / KEY_COUNT, "three even zones", all[1].best / KEY_COUNT, AT_MOST, 3);
    hashring_free(uneven);
    hashring_free(even);
}

typedef struct {
    const hashring_node *nodes;
    size_t count;
} cluster;

static uintptr_t pass_rebuild(const void *subject, const hashring_key *keys) {
    (void)keys;
    const cluster *all = subject;
    baseline sorted = baseline_build(all->nodes, all->count, POINTS);
    baseline_free(&sorted);
    return sorted.count;
}

static hashring *build(const cluster *all, size_t in_bulk) {
    hashring_error error;
    hashring *ring =
        must(hashring_new(
                 &(hashring_config){.vnodes = POINTS, .nodes = all->nodes, .node_count = in_bulk},
                 &error),
             &error);
    for (size_t i = in_bulk; i < all->count; i++) {
        must_succeed(hashring_add_node(ring, &all->nodes[i], &error), &error);
    }
    return ring;
}

static uintptr_t pass_bulk(const void *subject, const hashring_key *keys) {
    (void)keys;
    hashring_free(build(subject, ((const cluster *)subject)->count));
    return 0;
}

static uintptr_t pass_loop(const void *subject, const hashring_key *keys) {
    (void)keys;
    hashring_free(build(subject, 0));
    return 0;
}

// The mean cost of a change while a ring grows by half and shrinks back, resizing included.
static void time_changes(size_t count, double *add, double *remove) {
    hashring_error error;
    size_t extra = count / 2;
    hashring_node *nodes = make_nodes(count + extra, 0);
    hashring *ring = build(&(cluster){nodes, count}, count);
    *add = *remove = INFINITY;
    for (size_t round = 0; round < 3 + 5000 / count; round++) {
        double start = seconds_now();
        for (size_t i = count; i < count + extra; i++) {
            must_succeed(hashring_add_node(ring, &nodes[i], &error), &error);
        }
        double middle = seconds_now();
        for (size_t i = count; i < count + extra; i++) {
            must_succeed(hashring_remove_node(ring, nodes[i].name, &error), &error);
        }
        *remove = fmin(*remove, (seconds_now() - middle) / (double)extra);
        *add = fmin(*add, (middle - start) / (double)extra);
    }
    hashring_free(ring);
    free(nodes);
}

static void time_building(void) {
    hashring_node *nodes = make_nodes(1000, 0);
    cluster thousand = {nodes, 1000};
    contender all[] = {
        {pass_rebuild, &thousand, 0}, {pass_bulk, &thousand, 0}, {pass_loop, &thousand, 0}};
    race(all, HR_COUNT(all), NULL);
    free(nodes);
    double add[3];
    double remove[3];
    for (size_t i = 0, count = 100; i < 3; i++, count *= 10) {
        time_changes(count, &add[i], &remove[i]);
    }
    print_row("build 1000 nodes in bulk", all[1].best, "format, hash, qsort", all[0].best, FASTER,
              6);
    print_row("build 1000 nodes by a loop of adds", all[2].best, "the same", all[0].best, FASTER,
              3);
    print_row("add a node, 1000 nodes", add[1], "the same", all[0].best, FASTER, 1000);
    print_row("remove a node, 1000 nodes", remove[1], "the same", all[0].best, FASTER, 1000);
    print_row("add a node, 10000 nodes", add[2], "at 100 nodes", add[0], AT_MOST, 2.5);
    print_row("remove a node, 10000 nodes", remove[2], "at 100 nodes", remove[0], AT_MOST, 2.5);
}

// After every change, while a ring grows from ten nodes and shrinks back. On the way up it is as
// malloc counts it; on the way down, malloc would count the freed blocks that it keeps at hand.
static void measure_memory(size_t zones, double target) {
    enum { NODES = 3000 };
    hashring_node *nodes = make_nodes(NODES, zones);
    size_t before = heap_in_use();
    hashring *ring = build(&(cluster){nodes, 9}, 0);
    double worst = 0;
    for (size_t count = 10; count <= NODES; count++) {
        must_succeed(hashring_add_node(ring, &nodes[count - 1], NULL), NULL);
        worst = fmax(worst, (double)(heap_in_use() - before) / (double)(count * POINTS));
    }
    for (size_t count = NODES - 1; count >= 10; count--) {
        must_succeed(hashring_remove_node(ring, nodes[count].name, NULL), NULL);
        worst = fmax(worst, (double)hashring_memory(ring) / (double)(count * POINTS));
    }
    printf("| most memory a point, 10 to %d nodes%s | %.1f bytes | | | at most %g%s |\n", NODES,
           zones ? " in zones" : "", worst, target, worst <= target ? "" : ", **missed**");
    hashring_free(ring);
    free(nodes);
}

void bench_ring(void) {
    static const lookup_case cases[] = {
        {3, POINTS, USUAL_LENGTH, 0, 0, 0},    {100, POINTS, USUAL_LENGTH, 8, 2, 0},
        {1000, POINTS, USUAL_LENGTH, 8, 0, 2}, {10000, POINTS, USUAL_LENGTH, 6, 0, 0},
        {100, 1024, USUAL_LENGTH, 8, 0, 0},    {100, POINTS, MIXED_LENGTHS, 0, 0, 0},
    };
    print_heading();
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        time_lookups(cases[i]);
    }
    time_replicas(0);
    time_replicas(3);
    time_building();
    measure_memory(0, 12.5);
    measure_memory(3, 14.5);
}

void bench_lookups(void) {
    static const size_t key_lengths[] = {8, 64, 250};
    print_heading();
    for (size_t i = 0; i < HR_COUNT(key_lengths); i++) {
        time_lookups((lookup_case){100, POINTS, key_lengths[i], 0, 0, 0});
    }
    hashring *ring = make_ring((hashring_config){.vnodes = POINTS, .replicas = 3}, 100, 0);
    time_by_hash(ring, 0.6);
    time_tagged(ring);
    hashring_free(ring);
    time_rare_zone();
    time_walks();
}

void bench_balanced(void) {
    hashring_config config = {.scheme = "balanced",
                              .replicas = 3,
                              .options = &(hashring_option){"partitions", "65536"},
                              .option_count = 1};
    hashring *ring = make_ring(config, 100, 5);
    baseline nodes = {.node_count = 100};
    contender all[] = {
        {pass_get_node, ring, 0}, {pass_get_replicas, ring, 0}, {pass_modulo, &nodes, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_heading();
    print_row("`get_node`", all[0].best / KEY_COUNT, MODULO, all[2].best / KEY_COUNT, AT_MOST, 1.3);
    print_row("three replicas", all[1].best / KEY_COUNT, MODULO, all[2].best / KEY_COUNT, AT_MOST,
              2);
    time_by_hash(ring, 0.75);
    time_tagged(ring);
    hashring_free(ring);
}
