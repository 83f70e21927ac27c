// Goes part of the way to a balanced target, by making only some of the moves that lead there.
// Each one brings the target a move nearer, and the next step can only find a target as near or
// nearer, so the steps add up to no more moves than going at once. A step gives each partition
// one new owner at most, so that its other copies can serve while that one is filled.
#include "balance/stages.h"

#include <string.h>

typedef struct {
    uint32_t copy;
    uint16_t to;
} move;

typedef struct {
    hr_goal *goal;
    uint16_t *owners;
    uint16_t *target; // of the partition being planned
    int64_t *held;    // by node
    int64_t *wanted;  // by node, in the target
    move *moves;      // still to be made
    uint32_t move_count;
    uint64_t budget;
    bool *has_newcomer; // by partition
    // The target's newcomers to one partition, in a list for each zone.
    uint16_t *first_newcomer; // by zone
    uint16_t *next_newcomer;  // by node
    bool *in_target;          // by node
} limiter;

// Which nodes `admit` adds to the current row.
typedef enum { IF_IN_TARGET, IF_IT_FITS, REGARDLESS } admission;

static void admit(limiter *l, const uint16_t *nodes, uint32_t count, admission rule) {
    const hr_balance_problem *problem = l->goal->problem;
    hr_row *row = &l->goal->row;
    for (uint32_t i = 0; i < count && row->size < problem->copies; i++) {
        uint16_t node = nodes[i];
        if (!node || row->holds[node]) {
            continue;
        }
        if (rule == REGARDLESS || (rule == IF_IN_TARGET && l->in_target[node]) ||
            (rule == IF_IT_FITS && problem->weights[node] && hr_row_fits(row, node))) {
            hr_row_add(row, node);
        }
    }
}

// Makes the current row the best start that costs no budget: given copies, even those that break a
// rule, and then the target's for the holes.
static void choose_start(limiter *l, uint32_t partition) {
    const hr_balance_problem *problem = l->goal->problem;
    const uint16_t *given = hr_given_row(problem, partition);
    hr_row_clear(&l->goal->row);
    admit(l, given, problem->given_copies, IF_IN_TARGET);
    admit(l, given, problem->given_copies, IF_IT_FITS);
    admit(l, given, problem->given_copies, REGARDLESS);
    l->has_newcomer[partition] = l->goal->row.size < problem->copies;
    admit(l, l->target, problem->copies, IF_IT_FITS);
    admit(l, l->target, problem->copies, REGARDLESS);
}

// Plans to replace the copy's owner with a newcomer from the zone, if it has one left.
static bool plan_move(limiter *l, uint32_t copy, uint16_t zone) {
    uint16_t newcomer = l->first_newcomer[zone];
    if (newcomer) {
        l->first_newcomer[zone] = l->next_newcomer[newcomer];
        l->moves[l->move_count++] = (move){copy, newcomer};
        l->goal->row.holds[l->owners[copy]] = false;
    }
    return newcomer;
}

// Pairs leavers with newcomers, within zones first. The moves that are left then all take a zone's
// count towards the target's, so any of them can be made without the others.
static void pair_moves(limiter *l, uint32_t first_copy) {
    const hr_balance_problem *problem = l->goal->problem;
    const bool *unpaired = l->goal->row.holds;
    for (uint32_t rank = 0; rank < problem->copies; rank++) {
        uint16_t node = l->target[rank];
        if (!unpaired[node]) {
            l->next_newcomer[node] = l->first_newcomer[problem->zones[node]];
            l->first_newcomer[problem->zones[node]] = node;
        }
    }
    for (uint32_t copy = first_copy; copy < first_copy + problem->copies; copy++) {
        if (!l->in_target[l->owners[copy]]) {
            plan_move(l, copy, problem->zones[l->owners[copy]]);
        }
    }
    uint32_t rank = 0;
    for (uint32_t copy = first_copy; copy < first_copy + problem->copies; copy++) {
        if (!l->in_target[l->owners[copy]] && unpaired[l->owners[copy]]) {
            while (!plan_move(l, copy, problem->zones[l->target[rank]])) {
                rank++;
            }
        }
    }
}

static void mark_target(limiter *l, bool mark) {
    for (uint32_t rank = 0; rank < l->goal->problem->copies; rank++) {
        l->in_target[l->target[rank]] = mark;
    }
}

// Replaces a row of the target with the row to start from, and lists the moves between the two.
static void plan_partition(limiter *l, uint32_t partition) {
    uint32_t copies = l->goal->problem->copies;
    uint16_t *owners = l->owners + (size_t)partition * copies;
    memcpy(l->target, owners, copies * sizeof *owners);
    mark_target(l, true);
    choose_start(l, partition);
    memcpy(owners, l->goal->row.members, copies * sizeof *owners);
    pair_moves(l, partition * copies);
    mark_target(l, false);
}

static bool helps_giver(limiter *l, move m) {
    return l->held[l->owners[m.copy]] > l->wanted[l->owners[m.copy]];
}

static bool helps_both(limiter *l, move m) {
    return helps_giver(l, m) && l->held[m.to] < l->wanted[m.to];
}

// One move of a longer path. It helps one of its nodes, and leaves the other at most one copy off
// its share.
static bool shifts_imbalance(limiter *l, move m) {
    uint16_t from = l->owners[m.copy];
    const hr_share *giver = &l->goal->shares[from];
    const hr_share *taker = &l->goal->shares[m.to];
    return (l->held[from] > giver->ceiling && l->held[m.to] <= taker->ceiling) ||
           (l->held[m.to] < taker->floor && l->held[from] >= giver->floor);
}

static bool repairs_zones(limiter *l, move m) {
    uint32_t copies = l->goal->problem->copies;
    hr_row *row = &l->goal->row;
    hr_row_load(row, l->owners + (m.copy - m.copy % copies), copies, 0);
    const hr_zone *from = &row->zones[row->zone_of[l->owners[m.copy]]];
    const hr_zone *to = &row->zones[row->zone_of[m.to]];
    return from != to && (from->held > from->most || to->held < to->least);
}

// Takes neither node more than one copy past its target.
static bool repairs_zones_near_target(limiter *l, move m) {
    uint16_t from = l->owners[m.copy];
    return l->held[from] >= l->wanted[from] && l->held[m.to] <= l->wanted[m.to] &&
           repairs_zones(l, m);
}

// Makes the moves that pass the test, while the budget lasts. False if it made none.
static bool make_moves(limiter *l, bool (*is_good)(limiter *, move)) {
    uint32_t planned = l->move_count;
    l->move_count = 0;
    for (uint32_t i = 0; i < planned; i++) {
        move m = l->moves[i];
        bool *has_newcomer = &l->has_newcomer[m.copy / l->goal->problem->copies];
        if (l->budget && !*has_newcomer && is_good(l, m)) {
            *has_newcomer = true;
            l->held[l->owners[m.copy]]--;
            l->held[m.to]++;
            l->owners[m.copy] = m.to;
            l->budget--;
        } else {
            l->moves[l->move_count++] = m;
        }
    }
    return l->move_count < planned;
}

static bool always(limiter *l, move m) {
    (void)l;
    (void)m;
    return true;
}

// Moves are in order of partition.
static bool is_one_step(const limiter *l) {
    uint32_t copies = l->goal->problem->copies;
    for (uint32_t i = 0; i < l->move_count; i++) {
        uint32_t partition = l->moves[i].copy / copies;
        if (l->has_newcomer[partition] || (i && l->moves[i - 1].copy / copies == partition)) {
            return false;
        }
    }
    return true;
}

static void take_step(limiter *l) {
    const hr_balance_problem *problem = l->goal->problem;
    hr_count_copies(problem, l->owners, l->wanted, 1);
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        plan_partition(l, partition);
    }
    hr_count_copies(problem, l->owners, l->held, 1);
    if (l->move_count <= l->budget && is_one_step(l)) {
        make_moves(l, always);
    }
    // The last test is reached only when all that is wrong is the total of a clamped zone.
    while (l->budget && (make_moves(l, helps_both) || make_moves(l, shifts_imbalance) ||
                         make_moves(l, repairs_zones_near_target) || make_moves(l, repairs_zones) ||
                         make_moves(l, helps_giver))) {
    }
}

bool hr_limit_moves(hr_goal *goal, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    if (problem->max_moves == UINT64_MAX) {
        return true;
    }
    hr_arena scratch = {0};
    uint32_t nodes = problem->node_count + 1;
    limiter l = {.goal = goal, .owners = owners, .budget = problem->max_moves};
    l.target = hr_arena_alloc(&scratch, problem->copies, sizeof *l.target);
    l.held = hr_arena_alloc(&scratch, nodes, sizeof *l.held);
    l.wanted = hr_arena_alloc(&scratch, nodes, sizeof *l.wanted);
    l.moves = hr_arena_alloc(&scratch, hr_total_copies(problem), sizeof *l.moves);
    l.first_newcomer = hr_arena_alloc(&scratch, problem->zone_count, sizeof *l.first_newcomer);
    l.next_newcomer = hr_arena_alloc(&scratch, nodes, sizeof *l.next_newcomer);
    l.in_target = hr_arena_alloc(&scratch, nodes, sizeof *l.in_target);
    l.has_newcomer = hr_arena_alloc(&scratch, problem->partitions, sizeof *l.has_newcomer);
    if (!scratch.failed) {
        take_step(&l);
    }
    bool done = !scratch.failed;
    hr_arena_free(&scratch);
    return done;
}
