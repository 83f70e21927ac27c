// Goes part of the way to a balanced target, by making only some of the moves that lead there.
// Each one brings the target a move nearer, and the next step can only find a target as near or
// nearer, so the steps add up to no more moves than going at once. A step gives each partition
// one new owner at most, so that its other copies can serve while that one is filled.
#include "balance/stages.h"

#include <string.h>

typedef struct {
    uint32_t slot;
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
} journey;

typedef enum { IF_IN_TARGET, IF_IT_FITS, REGARDLESS } admission;

static void admit(journey *j, const uint16_t *nodes, uint32_t count, admission rule) {
    const hr_balance_problem *problem = j->goal->problem;
    hr_row *row = &j->goal->row;
    for (uint32_t i = 0; i < count && row->size < problem->copies; i++) {
        uint16_t node = nodes[i];
        if (!node || row->holds[node]) {
            continue;
        }
        if (rule == REGARDLESS || (rule == IF_IN_TARGET && j->in_target[node]) ||
            (rule == IF_IT_FITS && problem->weights[node] && hr_row_fits(row, node))) {
            hr_row_add(row, node);
        }
    }
}

// Makes the current row the best start that costs no budget: given copies, even those that break a
// rule, and then the target's for the holes.
static void choose_start(journey *j, uint32_t partition) {
    const hr_balance_problem *problem = j->goal->problem;
    const uint16_t *given = hr_given_row(problem, partition);
    hr_row_clear(&j->goal->row);
    admit(j, given, problem->given_copies, IF_IN_TARGET);
    admit(j, given, problem->given_copies, IF_IT_FITS);
    admit(j, given, problem->given_copies, REGARDLESS);
    j->has_newcomer[partition] = j->goal->row.size < problem->copies;
    admit(j, j->target, problem->copies, IF_IT_FITS);
    admit(j, j->target, problem->copies, REGARDLESS);
}

// Plans to replace the slot's owner with a newcomer from the zone, if it has one left.
static bool plan_move(journey *j, uint32_t slot, uint16_t zone) {
    uint16_t newcomer = j->first_newcomer[zone];
    if (newcomer) {
        j->first_newcomer[zone] = j->next_newcomer[newcomer];
        j->moves[j->move_count++] = (move){slot, newcomer};
        j->goal->row.holds[j->owners[slot]] = false;
    }
    return newcomer;
}

// Pairs leavers with newcomers, within zones first. The moves that are left then all take a zone's
// count towards the target's, so any of them can be made without the others.
static void pair_moves(journey *j, uint32_t first_slot) {
    const hr_balance_problem *problem = j->goal->problem;
    const bool *unpaired = j->goal->row.holds;
    for (uint32_t rank = 0; rank < problem->copies; rank++) {
        uint16_t node = j->target[rank];
        if (!unpaired[node]) {
            j->next_newcomer[node] = j->first_newcomer[problem->zones[node]];
            j->first_newcomer[problem->zones[node]] = node;
        }
    }
    for (uint32_t slot = first_slot; slot < first_slot + problem->copies; slot++) {
        if (!j->in_target[j->owners[slot]]) {
            plan_move(j, slot, problem->zones[j->owners[slot]]);
        }
    }
    uint32_t rank = 0;
    for (uint32_t slot = first_slot; slot < first_slot + problem->copies; slot++) {
        if (!j->in_target[j->owners[slot]] && unpaired[j->owners[slot]]) {
            while (!plan_move(j, slot, problem->zones[j->target[rank]])) {
                rank++;
            }
        }
    }
}

static void mark_target(journey *j, bool mark) {
    for (uint32_t rank = 0; rank < j->goal->problem->copies; rank++) {
        j->in_target[j->target[rank]] = mark;
    }
}

// Turns a row of the target into its start, and the moves that lead back.
static void plan_partition(journey *j, uint32_t partition) {
    uint32_t copies = j->goal->problem->copies;
    uint16_t *owners = j->owners + (size_t)partition * copies;
    memcpy(j->target, owners, copies * sizeof *owners);
    mark_target(j, true);
    choose_start(j, partition);
    memcpy(owners, j->goal->row.members, copies * sizeof *owners);
    pair_moves(j, partition * copies);
    mark_target(j, false);
}

static bool helps_giver(journey *j, move m) {
    return j->held[j->owners[m.slot]] > j->wanted[j->owners[m.slot]];
}

static bool helps_both(journey *j, move m) {
    return helps_giver(j, m) && j->held[m.to] < j->wanted[m.to];
}

// One link of a chain: it mends one end, and leaves the other at most one copy off its share.
static bool passes_error_on(journey *j, move m) {
    uint16_t from = j->owners[m.slot];
    const hr_share *giver = &j->goal->shares[from];
    const hr_share *taker = &j->goal->shares[m.to];
    return (j->held[from] > giver->ceiling && j->held[m.to] <= taker->ceiling) ||
           (j->held[m.to] < taker->floor && j->held[from] >= giver->floor);
}

static bool mends_zones(journey *j, move m) {
    uint32_t copies = j->goal->problem->copies;
    hr_row *row = &j->goal->row;
    hr_row_load(row, j->owners + (m.slot - m.slot % copies), copies, 0);
    const hr_zone *from = &row->zones[row->zone_of[j->owners[m.slot]]];
    const hr_zone *to = &row->zones[row->zone_of[m.to]];
    return from != to && (from->held > from->most || to->held < to->least);
}

// Takes neither node more than one copy past its target.
static bool mends_zones_gently(journey *j, move m) {
    uint16_t from = j->owners[m.slot];
    return j->held[from] >= j->wanted[from] && j->held[m.to] <= j->wanted[m.to] &&
           mends_zones(j, m);
}

// Makes the moves that pass the test, while the budget lasts. False if it made none.
static bool make_moves(journey *j, bool (*is_good)(journey *, move)) {
    uint32_t planned = j->move_count;
    j->move_count = 0;
    for (uint32_t i = 0; i < planned; i++) {
        move m = j->moves[i];
        bool *has_newcomer = &j->has_newcomer[m.slot / j->goal->problem->copies];
        if (j->budget && !*has_newcomer && is_good(j, m)) {
            *has_newcomer = true;
            j->held[j->owners[m.slot]]--;
            j->held[m.to]++;
            j->owners[m.slot] = m.to;
            j->budget--;
        } else {
            j->moves[j->move_count++] = m;
        }
    }
    return j->move_count < planned;
}

static bool always(journey *j, move m) {
    (void)j;
    (void)m;
    return true;
}

// Moves are in order of partition.
static bool is_one_step(const journey *j) {
    uint32_t copies = j->goal->problem->copies;
    for (uint32_t i = 0; i < j->move_count; i++) {
        uint32_t partition = j->moves[i].slot / copies;
        if (j->has_newcomer[partition] || (i && j->moves[i - 1].slot / copies == partition)) {
            return false;
        }
    }
    return true;
}

static void travel(journey *j) {
    const hr_balance_problem *problem = j->goal->problem;
    hr_tally_owners(problem, j->owners, j->wanted, 1);
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        plan_partition(j, partition);
    }
    hr_tally_owners(problem, j->owners, j->held, 1);
    if (j->move_count <= j->budget && is_one_step(j)) {
        make_moves(j, always);
    }
    // The last test is reached only when all that is wrong is the total of a pinned zone.
    while (j->budget && (make_moves(j, helps_both) || make_moves(j, passes_error_on) ||
                         make_moves(j, mends_zones_gently) || make_moves(j, mends_zones) ||
                         make_moves(j, helps_giver))) {
    }
}

bool hr_limit_moves(hr_goal *goal, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    if (problem->max_moves == UINT64_MAX) {
        return true;
    }
    hr_arena scratch = {0};
    uint32_t nodes = problem->node_count + 1;
    journey j = {.goal = goal, .owners = owners, .budget = problem->max_moves};
    j.target = hr_arena_alloc(&scratch, problem->copies, sizeof *j.target);
    j.held = hr_arena_alloc(&scratch, nodes, sizeof *j.held);
    j.wanted = hr_arena_alloc(&scratch, nodes, sizeof *j.wanted);
    j.moves = hr_arena_alloc(&scratch, hr_slot_count(problem), sizeof *j.moves);
    j.first_newcomer = hr_arena_alloc(&scratch, problem->zone_count, sizeof *j.first_newcomer);
    j.next_newcomer = hr_arena_alloc(&scratch, nodes, sizeof *j.next_newcomer);
    j.in_target = hr_arena_alloc(&scratch, nodes, sizeof *j.in_target);
    j.has_newcomer = hr_arena_alloc(&scratch, problem->partitions, sizeof *j.has_newcomer);
    if (!scratch.failed) {
        travel(&j);
    }
    bool done = !scratch.failed;
    hr_arena_free(&scratch);
    return done;
}
