// Batches at each width of vector, against the library of an earlier commit; bench/earlier.py
// builds that. It is a program of its own, linked statically, because only internal calls choose a
// width.
#include "hash/lanes.h"
#include "bench.h"

#include <dlfcn.h>

enum { NODES = 100, KEYS_A_CALL = 1024 };

typedef struct {
    __typeof__(hashring_new) *new_ring;
    __typeof__(hashring_free) *free_ring;
    __typeof__(hashring_get_nodes) *get_nodes;
    const hr_lanes *lanes; // for our side
    hashring *ring;
} library;

typedef struct {
    const char *scheme, *hash;
    uint32_t partitions;
    double avx2_target, avx512_target;
} lanes_row;

static library load_library(const char *path) {
    void *handle = must_load(dlopen(path, RTLD_NOW | RTLD_LOCAL));
    return (library){.new_ring = dlsym(handle, "hashring_new"),
                     .free_ring = dlsym(handle, "hashring_free"),
                     .get_nodes = dlsym(handle, "hashring_get_nodes")};
}

static hashring *ring_for(const library *side, const lanes_row *row) {
    hashring_node *nodes = make_nodes(NODES, 0);
    hashring_partitions ranges[NODES];
    for (uint32_t i = 0; i < NODES && row->partitions; i++) {
        ranges[i] = (hashring_partitions){row->partitions * i / NODES,
                                          row->partitions * (i + 1) / NODES - 1, 0};
        nodes[i].partitions = &ranges[i];
        nodes[i].partition_count = 1;
    }
    hashring_config config = {.scheme = row->scheme,
                              .hash = row->hash,
                              .options = &(hashring_option){"ring_size", "256"},
                              .option_count = strcmp(row->scheme, "riak") == 0,
                              .nodes = nodes,
                              .node_count = NODES};
    hashring_error error;
    hashring *ring = must(side->new_ring(&config, &error), &error);
    free(nodes);
    return ring;
}

static void look_up(const library *side, const hashring_key *keys, const hashring_node **nodes) {
    if (side->lanes) {
        hr_use_lanes(side->lanes);
    }
    side->get_nodes(side->ring, keys, KEYS_A_CALL, nodes);
}

static uintptr_t pass_batches(const void *subject, const hashring_key *keys) {
    const hashring_node *nodes[KEYS_A_CALL];
    for (size_t first = 0; first < KEY_COUNT; first += KEYS_A_CALL) {
        look_up(subject, keys + first, nodes);
    }
    return (uintptr_t)nodes[0];
}

static void require_same_nodes(const library *ours, const library *theirs,
                               const hashring_key *keys) {
    const hashring_node *nodes[2][KEYS_A_CALL];
    for (size_t first = 0; first < KEY_COUNT; first += 16 * KEYS_A_CALL) {
        look_up(ours, keys + first, nodes[0]);
        look_up(theirs, keys + first, nodes[1]);
        for (size_t i = 0; i < KEYS_A_CALL; i++) {
            if (strcmp(nodes[0][i]->name, nodes[1][i]->name) != 0) {
                must(NULL, &(hashring_error){.message = "the earlier commit gives another node"});
            }
        }
    }
}

static void time_row(const lanes_row *row, library earlier, const char *commit) {
    const hashring_key *keys = keys_of_length(MIXED_LENGTHS);
    library avx2 = {hashring_new, hashring_free, hashring_get_nodes, hr_lanes_up_to(32), NULL};
    avx2.ring = ring_for(&avx2, row);
    earlier.ring = ring_for(&earlier, row);
    library avx512 = avx2;
    avx512.lanes = hr_lanes_up_to(64);
    contender all[] = {
        {pass_batches, &earlier, 0}, {pass_batches, &avx2, 0}, {pass_batches, &avx512, 0}};
    require_same_nodes(&avx2, &earlier, keys);
    require_same_nodes(&avx512, &earlier, keys);
    race(all, HR_COUNT(all), keys);
    for (size_t wide = 0; wide < 2; wide++) {
        words measure = format_words("`%s`%s%s, %s", row->scheme, row->hash ? " with " : "",
                                     row->hash ? row->hash : "", wide ? "AVX-512" : "AVX2");
        if (wide ? avx512.lanes->vector_bytes < 64 : avx2.lanes->vector_bytes < 32) {
            printf("| %s | not timed: this processor lacks it | | | |\n", measure.text);
        } else {
            print_row(measure.text, all[1 + wide].best / KEY_COUNT, commit, all[0].best / KEY_COUNT,
                      FASTER, wide ? row->avx512_target : row->avx2_target);
        }
    }
    hashring_free(avx2.ring);
    earlier.free_ring(earlier.ring);
}

int main(int argc, char **argv) {
    static const lanes_row rows[] = {
        {"twemproxy", .avx2_target = 2, .avx512_target = 3},
        {"redis-cluster", .partitions = 16384, .avx512_target = 2.5},
        {"riak", .partitions = 256, .avx2_target = 1.5, .avx512_target = 2.3},
        {"libmemcached", .avx512_target = 2},
        {.scheme = "nginx"},
        {"twemproxy", .hash = "one_at_a_time"},
    };
    if (argc != 3) {
        fputs("Usage: hashring-bench-lanes COMMIT LIBRARY\n", stderr);
        return 2;
    }
    library earlier = load_library(argv[2]);
    print_heading();
    for (size_t i = 0; i < HR_COUNT(rows); i++) {
        time_row(&rows[i], earlier, argv[1]);
    }
    return EXIT_SUCCESS;
}
