// With one copy any partition can go to any node, so once the counts are settled it costs nothing
// to choose again which ones move. This chooses so that runs of consecutive partitions stay few.
#include "balance/order.h"
#include "balance/stages.h"
#include "platform/compiler.h"

typedef struct {
    uint16_t *owners; // 0 in the gaps that are waiting for an owner
    uint32_t partitions;
    int64_t *surplus; // by node; below 0 for one that takes
    uint64_t *keys;   // two per partition, for sorting
} assignment;

static uint32_t run_end(const assignment *a, uint32_t start) {
    uint32_t end = start + 1;
    while (end < a->partitions && a->owners[end] == a->owners[start]) {
        end++;
    }
    return end;
}

static void assign(assignment *a, uint32_t start, uint32_t length, uint16_t node) {
    for (uint32_t partition = start; partition < start + length; partition++) {
        a->surplus[a->owners[partition]]--;
        a->surplus[node]++;
        a->owners[partition] = node;
    }
}

static uint32_t to_give(const assignment *a, uint16_t node) {
    return node && a->surplus[node] > 0 ? (uint32_t)a->surplus[node] : 0;
}

// How much of a gap of this length the node can take.
static uint32_t to_take(const assignment *a, uint16_t node, uint32_t length) {
    uint32_t lacking = node && a->surplus[node] < 0 ? (uint32_t)-a->surplus[node] : 0;
    return HR_MIN(lacking, length);
}

// Afterwards every run of a node is longer than what it still has to give.
static void release_small_runs(assignment *a) {
    uint32_t runs = 0;
    for (uint32_t start = 0, end; start < a->partitions; start = end) {
        end = run_end(a, start);
        a->keys[runs++] = (uint64_t)(end - start) << 32 | start;
    }
    hr_sort_keys(a->keys, a->keys + a->partitions, runs);
    for (uint32_t i = 0; i < runs; i++) {
        uint32_t start = (uint32_t)a->keys[i];
        uint32_t length = (uint32_t)(a->keys[i] >> 32);
        if (length <= to_give(a, a->owners[start])) {
            assign(a, start, length, 0);
        }
    }
}

// What lies next to a run, best first. Partitions that are released beside a taker or a gap can
// join it, and so make no new run.
typedef enum { TAKER, GAP, GIVER, ANYTHING } neighbour;

static neighbour classify(const assignment *a, uint16_t node) {
    if (!node) {
        return GAP;
    }
    if (a->surplus[node] == 0) {
        return ANYTHING;
    }
    return a->surplus[node] < 0 ? TAKER : GIVER;
}

static void release_run_ends(assignment *a, neighbour worst) {
    for (uint32_t start = 0, end; start < a->partitions; start = end) {
        end = run_end(a, start);
        uint32_t length = to_give(a, a->owners[start]);
        neighbour before = start ? classify(a, a->owners[start - 1]) : ANYTHING;
        neighbour after = end < a->partitions ? classify(a, a->owners[end]) : ANYTHING;
        if (before <= worst || after <= worst) {
            assign(a, before < after ? start : end - length, length, 0);
        }
    }
}

static void extend_neighbours(assignment *a) {
    for (uint32_t start = 0, end; start < a->partitions; start = end) {
        end = run_end(a, start);
        if (a->owners[start]) {
            continue;
        }
        uint16_t before = start ? a->owners[start - 1] : 0;
        uint16_t after = end < a->partitions ? a->owners[end] : 0;
        uint32_t head = to_take(a, before, end - start);
        assign(a, start, head, before);
        uint32_t tail = to_take(a, after, end - start - head);
        assign(a, end - tail, tail, after);
    }
}

static void fill_gaps(assignment *a) {
    uint16_t taker = 1;
    for (uint32_t partition = 0; partition < a->partitions; partition++) {
        if (!a->owners[partition]) {
            while (a->surplus[taker] >= 0) {
                taker++;
            }
            assign(a, partition, 1, taker);
        }
    }
}

static void gather(assignment *a, const hr_balance_problem *problem) {
    hr_count_copies(problem, a->owners, a->surplus, -1);
    for (uint32_t partition = 0; partition < a->partitions; partition++) {
        a->owners[partition] = problem->given_copies ? problem->given[partition] : 0;
    }
    hr_count_copies(problem, a->owners, a->surplus, 1);
    release_small_runs(a);
    for (int worst = TAKER; worst <= ANYTHING; worst++) {
        release_run_ends(a, (neighbour)worst);
        extend_neighbours(a);
    }
    fill_gaps(a);
}

bool hr_gather_runs(const hr_balance_problem *problem, uint16_t *owners) {
    hr_arena scratch = {0};
    assignment a = {.owners = owners, .partitions = problem->partitions};
    a.surplus = hr_arena_alloc(&scratch, problem->node_count + 1, sizeof *a.surplus);
    a.keys = hr_arena_alloc(&scratch, problem->partitions, 2 * sizeof *a.keys);
    if (!scratch.failed) {
        gather(&a, problem);
    }
    bool done = !scratch.failed;
    hr_arena_free(&scratch);
    return done;
}
