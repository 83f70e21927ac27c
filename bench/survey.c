// Every feature of the C interface on each of the given ring files.
#include "bench.h"

#include <math.h>

typedef struct {
    const char *path;
    hashring *ring, *smaller;
} subject;

static hashring_error error;

static void load(const subject *it) {
    hashring_free(must(hashring_load(it->path, &error), &error));
}

static void dump(const subject *it) {
    free(must(hashring_dump(it->ring, &error), &error));
}

// Takes the last node out and puts it back, which is two changes.
static void change(const subject *it) {
    size_t count = hashring_node_count(it->ring);
    hashring_node last = *hashring_node_at(it->ring, count - 1);
    last.partitions = NULL;
    last.partition_count = 0;
    must_succeed(hashring_add_node(it->smaller, &last, &error), &error);
    must_succeed(hashring_remove_node(it->smaller, last.name, &error), &error);
}

static void stats(const subject *it) {
    hashring_stats_free(must(hashring_stats_new(it->ring, NULL, &error), &error));
}

static void plan(const subject *it) {
    hashring_plan_free(must(hashring_plan_new(it->smaller, it->ring, NULL, &error), &error));
}

static void report(const subject *it) {
    free(must(hashring_report(it->smaller, it->ring, &error), &error));
}

static void print_time(double seconds) {
    char text[24];
    printf(" %s |", time_text(seconds, text));
}

static double best_of(void (*operation)(const subject *), const subject *it) {
    double best = INFINITY;
    for (double begun = seconds_now(), start = begun; start - begun < 0.1; start = seconds_now()) {
        operation(it);
        best = fmin(best, seconds_now() - start);
    }
    return best;
}

static void print_lookup(pass_fn *pass, const hashring *ring, const hashring_key *keys) {
    double best = INFINITY;
    for (int round = 0; round < 3; round++) {
        double start = seconds_now();
        pass(ring, keys);
        best = fmin(best, seconds_now() - start);
    }
    printf(" %.0f |", best / KEY_COUNT * 1e9);
}

static void print_lookups(const hashring *ring) {
    const hashring_key *mixed = keys_of_length(MIXED_LENGTHS);
    print_lookup(pass_get_node, ring, keys_of_length(8));
    print_lookup(pass_get_node, ring, keys_of_length(250));
    print_lookup(pass_get_node, ring, mixed);
    hashring *tagged = with_hash_tag(ring);
    const char *scheme = hashring_get_config(ring)->scheme;
    if (tagged || strcmp(scheme, "redis-cluster") == 0 || strcmp(scheme, "rendezvous") == 0) {
        print_lookup(pass_get_node, tagged ? tagged : ring, tagged_keys());
    } else {
        printf(" |");
    }
    hashring_free(tagged);
    print_lookup(pass_get_nodes, ring, mixed);
    print_lookup(pass_get_replicas, ring, mixed);
}

void bench_survey(char **ring_files, size_t count) {
    puts("| scheme | nodes | short | long | mixed | tagged | batch | replicas | change | load | "
         "save | stats | plan | report |\n"
         "|---|---|---|---|---|---|---|---|---|---|---|---|---|---|");
    for (size_t i = 0; i < count; i++) {
        subject it = {ring_files[i], must(hashring_load(ring_files[i], &error), &error), NULL};
        size_t nodes = hashring_node_count(it.ring);
        it.smaller = must(hashring_clone(it.ring, &error), &error);
        // riak's ownership is only ever edited in the file.
        bool changes = hashring_remove_node(it.smaller, hashring_node_at(it.ring, nodes - 1)->name,
                                            NULL) == HASHRING_OK;
        printf("| %s | %zu |", hashring_get_config(it.ring)->scheme, nodes);
        print_lookups(it.ring);
        if (changes) {
            print_time(best_of(change, &it) / 2);
        } else {
            printf(" |");
        }
        void (*const operations[])(const subject *) = {load, dump, stats, plan, report};
        for (size_t n = 0; n < HR_COUNT(operations); n++) {
            print_time(best_of(operations[n], &it));
        }
        puts("");
        fflush(stdout);
        hashring_free(it.ring);
        hashring_free(it.smaller);
    }
}
