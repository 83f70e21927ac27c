#include "compare_trial.h"

#include "platform/compiler.h"

#include <math.h>

static size_t next_keys(void *context, const hashring_key **keys, const double **loads) {
    cli_key_list *left = context;
    size_t count = left->count;
    *keys = left->keys;
    *loads = left->loads;
    left->count = 0;
    return count;
}

// Gives the list once, and leaves it empty.
static hashring_key_source source_of(cli_key_list *keys) {
    return (hashring_key_source){.next = next_keys, .context = keys};
}

static hashring_error error;

static void must(hashring_status status) {
    cli_require(status == HASHRING_OK, &error);
}

static hashring *copy_of(const hashring *ring) {
    hashring *copy = hashring_clone(ring, &error);
    cli_require(copy, &error);
    return copy;
}

static const char *node_name(size_t index) {
    char name[32];
    return cli_keep_string(name, (size_t)snprintf(name, sizeof name, "node-%zu", index + 1));
}

// A directory deals keys out in turn: those of node `from`, or all if it is NULL, to the others.
static void deal(hashring *ring, cli_key_list keys, const hashring_node *from) {
    size_t count = hashring_node_count(ring);
    size_t turn = 0;
    for (const hashring_key *key = keys.keys; key < keys.keys + keys.count; key++) {
        if (!from || hashring_get_node(ring, key->data, key->length) == from) {
            turn += hashring_node_at(ring, turn % count) == from;
            must(hashring_pin(ring, key->data, key->length,
                              hashring_node_at(ring, turn++ % count)->name, &error));
        }
    }
}

// The newest node takes an even part of every other node's keys.
static void fill_newest(hashring *ring, cli_key_list keys) {
    size_t count = hashring_node_count(ring);
    const char *newest = hashring_node_at(ring, count - 1)->name;
    for (size_t i = count - 1; i < keys.count; i += count) {
        must(hashring_pin(ring, keys.keys[i].data, keys.keys[i].length, newest, &error));
    }
}

static void settle(const cli_contender *contender, hashring *ring, cli_key_list keys) {
    if (contender->splits) {
        hashring_key_source source = source_of(&keys);
        must(hashring_split_ranges(ring, &source, &error));
    }
}

static hashring *build(const cli_contender *contender, size_t node_count, cli_key_list keys) {
    hashring_node *nodes = cli_allocate(node_count, sizeof *nodes);
    for (size_t i = 0; i < node_count; i++) {
        nodes[i].name = node_name(i);
    }
    hashring_option option =
        contender->option ? contender->option(node_count) : (hashring_option){0};
    hashring *ring = hashring_new(&(hashring_config){.scheme = contender->scheme,
                                                     .vnodes = contender->vnodes,
                                                     .options = &option,
                                                     .option_count = contender->option != NULL,
                                                     .nodes = nodes,
                                                     .node_count = node_count},
                                  &error);
    cli_require(ring, &error);
    free(nodes);
    settle(contender, ring, keys);
    if (contender->pins) {
        deal(ring, keys, NULL);
    }
    return ring;
}

// Frees `after`.
static double share_moved(const hashring *before, hashring *after, cli_key_list keys) {
    hashring_key_source source = source_of(&keys);
    hashring_plan *plan =
        hashring_plan_new(before, after, &(hashring_plan_options){.keys = &source}, &error);
    cli_require(plan, &error);
    double moved = plan->moved;
    hashring_plan_free(plan);
    hashring_free(after);
    return moved;
}

static double moved_on_add(const cli_contender *contender, const hashring *ring,
                           cli_key_list keys) {
    hashring *grown = copy_of(ring);
    must(hashring_add_node(grown, &(hashring_node){.name = node_name(hashring_node_count(ring))},
                           &error));
    settle(contender, grown, keys);
    if (contender->pins) {
        fill_newest(grown, keys);
    }
    return share_moved(ring, grown, keys);
}

static double moved_on_remove(const cli_contender *contender, const hashring *ring,
                              cli_key_list keys) {
    hashring *shrunk = copy_of(ring);
    const hashring_node *leaver = hashring_node_at(shrunk, hashring_node_count(ring) / 2);
    if (contender->pins) {
        deal(shrunk, keys, leaver);
    }
    must(hashring_remove_node(shrunk, leaver->name, &error));
    return share_moved(ring, shrunk, keys);
}

static double peak_to_mean(const hashring *ring, cli_key_list keys) {
    hashring_key_source source = source_of(&keys);
    hashring_stats *stats = hashring_stats_new(ring, &source, &error);
    cli_require(stats, &error);
    double peak = stats->peak_to_mean;
    hashring_stats_free(stats);
    return peak;
}

// The best of three passes, each long enough for the clock.
static double lookup_ns(const hashring *ring, cli_key_list keys, size_t enough) {
    size_t laps = (enough - 1) / keys.count + 1;
    double best = INFINITY;
    for (int pass = 0; pass < 3; pass++) {
        const hashring_node *volatile found;
        double start = hr_now();
        for (size_t lap = 0; lap < laps; lap++) {
            for (size_t i = 0; i < keys.count; i++) {
                found = hashring_get_node(ring, keys.keys[i].data, keys.keys[i].length);
            }
        }
        best = fmin(best, hr_now() - start);
        (void)found;
    }
    return 1e9 * best / (double)(laps * keys.count);
}

cli_trial cli_run_trial(const cli_contender *contender, size_t node_count, cli_key_list keys,
                        cli_key_list sequential) {
    hashring *ring = build(contender, node_count, keys);
    // Where a lookup grows with the nodes, only balance is worth measuring on all the keys.
    cli_key_list some = keys;
    size_t affordable = contender->scores ? ((size_t)1 << 30) / node_count : SIZE_MAX;
    some.count = HR_MIN(keys.count, affordable);
    cli_trial trial = {.moved_on_add = moved_on_add(contender, ring, some),
                       .moved_on_remove = moved_on_remove(contender, ring, some),
                       .peak_to_mean = peak_to_mean(ring, keys),
                       .state_bytes = hashring_memory(ring),
                       .lookup_ns = lookup_ns(ring, some, HR_MIN(200000, affordable))};
    if (contender->pins) {
        deal(ring, sequential, NULL);
    }
    trial.hot_spot = peak_to_mean(ring, sequential) / (double)node_count;
    hashring_free(ring);
    return trial;
}
