#include "balance_cluster.h"

#include "balance/order.h"

#include <stdlib.h>
#include <string.h>

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) {
        abort();
    }
    return memory;
}

cluster cluster_new(uint32_t partitions, uint32_t copies, uint64_t seed) {
    cluster c = {.copies = copies, .random = seed};
    c.weights = allocate(UINT16_MAX + 1, sizeof *c.weights);
    c.zones = allocate(UINT16_MAX + 1, sizeof *c.zones);
    c.problem = (hr_balance_problem){
        .weights = c.weights, .zones = c.zones, .zone_count = 1, .partitions = partitions};
    return c;
}

void cluster_free(cluster *c) {
    free(c->weights);
    free(c->zones);
    free(c->given);
    free(c->owners);
}

uint32_t cluster_random(cluster *c, uint32_t limit) {
    return hr_random_below(&c->random, limit);
}

static void set_zone(cluster *c, uint16_t node, uint32_t zone) {
    c->zones[node] = (uint16_t)zone;
    if (zone >= c->problem.zone_count) {
        c->problem.zone_count = zone + 1;
    }
}

uint16_t cluster_add(cluster *c, uint64_t weight, uint32_t zone) {
    uint16_t node = (uint16_t)++c->problem.node_count;
    c->weights[node] = weight;
    set_zone(c, node, zone);
    return node;
}

void cluster_add_many(cluster *c, uint32_t nodes, uint32_t zones) {
    for (uint32_t i = 0; i < nodes; i++) {
        cluster_add(c, 100 + cluster_random(c, 301), i % zones);
    }
}

void cluster_remove(cluster *c, uint16_t node) {
    c->weights[node] = 0;
    for (uint32_t copy = 0; copy < c->problem.partitions * c->problem.copies; copy++) {
        if (c->owners[copy] == node) {
            c->owners[copy] = 0;
        }
    }
}

static uint32_t nodes_with_weight(const cluster *c) {
    uint32_t count = 0;
    for (uint32_t node = 1; node <= c->problem.node_count; node++) {
        count += c->weights[node] > 0;
    }
    return count;
}

void cluster_change(cluster *c, uint32_t max_nodes, uint32_t max_zones) {
    uint16_t node = (uint16_t)(1 + cluster_random(c, c->problem.node_count));
    uint64_t weight = 1 + cluster_random(c, cluster_random(c, 8) ? 4 : 40);
    uint32_t zone = cluster_random(c, 1 + cluster_random(c, max_zones)); // low zones are larger
    uint32_t kind = cluster_random(c, 8);
    if (kind == 0) {
        cluster_remove(c, node);
    } else if (kind == 1) {
        c->weights[node] = 0;
    } else if (kind == 2) {
        set_zone(c, node, zone);
    } else if (kind == 3) {
        c->copies = 1 + cluster_random(c, 5);
    } else if (kind < 6 && c->problem.node_count < max_nodes) {
        cluster_add(c, weight, zone);
    } else {
        c->weights[node] = weight;
    }
    if (nodes_with_weight(c) == 0) {
        c->weights[node] = weight;
    }
}

static bool contains(const uint16_t *nodes, uint32_t count, uint32_t node) {
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i] == node) {
            return true;
        }
    }
    return false;
}

void cluster_scramble(cluster *c, uint32_t copies) {
    free(c->owners);
    c->owners = allocate((size_t)c->problem.partitions * copies, sizeof *c->owners);
    c->problem.copies = copies;
    for (uint32_t copy = 0; copy < c->problem.partitions * copies; copy++) {
        uint32_t node = cluster_random(c, c->problem.node_count + 1);
        if (!contains(cluster_row(c, copy / copies), copies, node)) {
            c->owners[copy] = (uint16_t)node;
        }
    }
}

uint32_t cluster_rebalance(cluster *c, uint64_t max_moves) {
    hr_balance_problem *problem = &c->problem;
    uint32_t nodes = nodes_with_weight(c);
    free(c->given);
    problem->given = c->given = c->owners;
    problem->given_copies = problem->copies;
    problem->copies = c->copies < nodes ? c->copies : nodes;
    problem->max_moves = max_moves;
    uint32_t total = problem->partitions * problem->copies;
    uint16_t *owners = allocate(total, sizeof *owners);
    assert_true(hr_balance(problem, owners));
    c->owners = owners;
    uint32_t moves = 0;
    for (uint32_t copy = 0; copy < total; copy++) {
        moves += !cluster_was_given(c, copy / problem->copies, owners[copy]);
    }
    return moves;
}

void cluster_undo(cluster *c) {
    free(c->owners);
    c->owners = c->given;
    c->problem.copies = c->problem.given_copies;
    c->problem.given = c->given = NULL;
}

const uint16_t *cluster_row(const cluster *c, uint32_t partition) {
    return c->owners + (size_t)partition * c->problem.copies;
}

bool cluster_was_given(const cluster *c, uint32_t partition, uint32_t node) {
    uint32_t copies = c->problem.given_copies;
    return copies && contains(c->given + (size_t)partition * copies, copies, node);
}

uint32_t *cluster_count(const cluster *c, uint32_t ranks) {
    uint32_t *counts = allocate(c->problem.node_count + 1, sizeof *counts);
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        for (uint32_t rank = 0; rank < ranks; rank++) {
            counts[cluster_row(c, partition)[rank]]++;
        }
    }
    return counts;
}

uint32_t cluster_changed_primaries(const cluster *c) {
    uint32_t copies = c->problem.given_copies;
    uint32_t changed = 0;
    for (uint32_t partition = 0; partition < c->problem.partitions; partition++) {
        changed += !copies || c->given[(size_t)partition * copies] != *cluster_row(c, partition);
    }
    return changed;
}
