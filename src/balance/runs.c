// With one copy any partition can go to any node, so once the counts are settled the choice of
// which ones move is free. This spends it on keeping runs of consecutive partitions few.
#include "balance/order.h"
#include "balance/stages.h"

typedef struct {
    uint16_t *owners; // 0 in the gaps that are waiting for an owner
    uint32_t partitions;
    int64_t *surplus; // by node; below 0 for one that takes
    uint64_t *keys;   // two per partition, for sorting
} layout;

static uint32_t run_end(const layout *l, uint32_t start) {
    uint32_t end = start + 1;
    while (end < l->partitions && l->owners[end] == l->owners[start]) {
        end++;
    }
    return end;
}

static void assign(layout *l, uint32_t start, uint32_t length, uint16_t node) {
    for (uint32_t partition = start; partition < start + length; partition++) {
        l->surplus[l->owners[partition]]--;
        l->surplus[node]++;
        l->owners[partition] = node;
    }
}

static uint32_t spare(const layout *l, uint16_t node) {
    return node && l->surplus[node] > 0 ? (uint32_t)l->surplus[node] : 0;
}

// How much of a gap of this length the node can take.
static uint32_t room(const layout *l, uint16_t node, uint32_t length) {
    uint32_t lacking = node && l->surplus[node] < 0 ? (uint32_t)-l->surplus[node] : 0;
    return lacking < length ? lacking : length;
}

// Afterwards every run of a node is longer than what it still has to give.
static void release_small_runs(layout *l) {
    uint32_t runs = 0;
    for (uint32_t start = 0, end; start < l->partitions; start = end) {
        end = run_end(l, start);
        l->keys[runs++] = (uint64_t)(end - start) << 32 | start;
    }
    hr_sort_keys(l->keys, l->keys + l->partitions, runs);
    for (uint32_t i = 0; i < runs; i++) {
        uint32_t start = (uint32_t)l->keys[i];
        uint32_t length = (uint32_t)(l->keys[i] >> 32);
        if (length <= spare(l, l->owners[start])) {
            assign(l, start, length, 0);
        }
    }
}

// What lies beyond the end of a run, best first: the cut can join it and make no run of its own.
typedef enum { TAKER, GAP, GIVER, ANYTHING } neighbour;

static neighbour classify(const layout *l, uint16_t node) {
    if (!node) {
        return GAP;
    }
    if (l->surplus[node] == 0) {
        return ANYTHING;
    }
    return l->surplus[node] < 0 ? TAKER : GIVER;
}

static void release_run_ends(layout *l, neighbour worst) {
    for (uint32_t start = 0, end; start < l->partitions; start = end) {
        end = run_end(l, start);
        uint32_t length = spare(l, l->owners[start]);
        neighbour before = start ? classify(l, l->owners[start - 1]) : ANYTHING;
        neighbour after = end < l->partitions ? classify(l, l->owners[end]) : ANYTHING;
        if (before <= worst || after <= worst) {
            assign(l, before < after ? start : end - length, length, 0);
        }
    }
}

static void extend_neighbours(layout *l) {
    for (uint32_t start = 0, end; start < l->partitions; start = end) {
        end = run_end(l, start);
        if (l->owners[start]) {
            continue;
        }
        uint16_t before = start ? l->owners[start - 1] : 0;
        uint16_t after = end < l->partitions ? l->owners[end] : 0;
        uint32_t head = room(l, before, end - start);
        assign(l, start, head, before);
        uint32_t tail = room(l, after, end - start - head);
        assign(l, end - tail, tail, after);
    }
}

static void fill_gaps(layout *l) {
    uint16_t taker = 1;
    for (uint32_t partition = 0; partition < l->partitions; partition++) {
        if (!l->owners[partition]) {
            while (l->surplus[taker] >= 0) {
                taker++;
            }
            assign(l, partition, 1, taker);
        }
    }
}

static void gather(layout *l, const hr_balance_problem *problem) {
    hr_tally_owners(problem, l->owners, l->surplus, -1);
    for (uint32_t partition = 0; partition < l->partitions; partition++) {
        l->owners[partition] = problem->given_copies ? problem->given[partition] : 0;
    }
    hr_tally_owners(problem, l->owners, l->surplus, 1);
    release_small_runs(l);
    for (int worst = TAKER; worst <= ANYTHING; worst++) {
        release_run_ends(l, (neighbour)worst);
        extend_neighbours(l);
    }
    fill_gaps(l);
}

bool hr_gather_runs(const hr_balance_problem *problem, uint16_t *owners) {
    hr_arena scratch = {0};
    layout l = {.owners = owners, .partitions = problem->partitions};
    l.surplus = hr_arena_alloc(&scratch, problem->node_count + 1, sizeof *l.surplus);
    l.keys = hr_arena_alloc(&scratch, problem->partitions, 2 * sizeof *l.keys);
    if (!scratch.failed) {
        gather(&l, problem);
    }
    bool done = !scratch.failed;
    hr_arena_free(&scratch);
    return done;
}
