// A first assignment: valid, as cheap as can be, and near enough to leave the flow little to do.
#include "balance/order.h"
#include "balance/stages.h"

#include <string.h>

// Tickets to try for one hole before settling for any node that fits.
enum { DRAWS = 16 };

typedef struct {
    hr_goal *goal;
    int64_t *held;     // by node
    uint16_t *tickets; // a node has one for each copy that it lacks
    uint32_t ticket_count;
    uint64_t random;
    // The nodes with weight of each zone form a circle, and take turns when no ticket fits.
    uint16_t *next_in_zone; // by node
    uint16_t *turn;         // by zone
    uint32_t zone_turn;
} dealer;

static void keep_given(hr_goal *goal, uint32_t partition, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    const uint16_t *given = hr_given_row(problem, partition);
    uint32_t hole = 0;
    hr_row_clear(&goal->row);
    for (uint32_t rank = 0; rank < problem->given_copies; rank++) {
        uint16_t node = given[rank];
        if (!node || !problem->weights[node] || !hr_row_fits(&goal->row, node)) {
            continue;
        }
        hr_row_add(&goal->row, node);
        while (owners[hole]) {
            hole++;
        }
        uint32_t kept_rank = rank < problem->copies ? rank : hole;
        owners[kept_rank] = node;
    }
}

static void issue_tickets(dealer *d) {
    for (uint32_t node = 1; node <= d->goal->problem->node_count; node++) {
        for (int64_t held = d->held[node]; held < d->goal->shares[node].rounded; held++) {
            d->tickets[d->ticket_count++] = (uint16_t)node;
        }
    }
    d->random = d->ticket_count;
}

static void link_zones(dealer *d) {
    const hr_balance_problem *problem = d->goal->problem;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        if (!problem->weights[node]) {
            continue;
        }
        uint16_t *last = &d->turn[problem->zones[node]];
        d->next_in_zone[node] = (uint16_t)node;
        if (*last) {
            d->next_in_zone[node] = d->next_in_zone[*last];
            d->next_in_zone[*last] = (uint16_t)node;
        }
        *last = (uint16_t)node;
    }
}

static uint16_t next_that_fits(dealer *d) {
    const hr_row *row = &d->goal->row;
    do {
        d->zone_turn = (d->zone_turn + 1) % d->goal->problem->zone_count;
    } while (!hr_row_has_room(row, d->zone_turn));
    uint16_t *turn = &d->turn[d->zone_turn];
    do {
        *turn = d->next_in_zone[*turn];
    } while (row->holds[*turn]);
    return *turn;
}

// There are at least as many tickets as holes, so they never run out.
static uint16_t draw_owner(dealer *d) {
    for (int draw = 0; draw < DRAWS; draw++) {
        uint16_t *ticket = &d->tickets[hr_random_below(&d->random, d->ticket_count)];
        uint16_t node = *ticket;
        if (hr_row_fits(&d->goal->row, node)) {
            *ticket = d->tickets[--d->ticket_count];
            return node;
        }
    }
    return next_that_fits(d);
}

static void fill_holes(dealer *d, uint16_t *owners) {
    uint32_t copies = d->goal->problem->copies;
    bool loaded = false;
    for (uint32_t rank = 0; rank < copies; rank++) {
        if (owners[rank]) {
            continue;
        }
        if (!loaded) {
            hr_row_load(&d->goal->row, owners, copies, 0);
            loaded = true;
        }
        owners[rank] = draw_owner(d);
        hr_row_add(&d->goal->row, owners[rank]);
    }
}

static void deal(dealer *d, uint16_t *owners) {
    const hr_balance_problem *problem = d->goal->problem;
    memset(owners, 0, hr_total_copies(problem) * sizeof *owners);
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        keep_given(d->goal, partition, owners + (size_t)partition * problem->copies);
    }
    hr_count_copies(problem, owners, d->held, 1);
    issue_tickets(d);
    link_zones(d);
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        fill_holes(d, owners + (size_t)partition * problem->copies);
    }
}

bool hr_deal_owners(hr_goal *goal, uint16_t *owners) {
    const hr_balance_problem *problem = goal->problem;
    hr_arena scratch = {0};
    dealer d = {.goal = goal};
    d.held = hr_arena_alloc(&scratch, problem->node_count + 1, sizeof *d.held);
    d.tickets = hr_arena_alloc(&scratch, hr_total_copies(problem), sizeof *d.tickets);
    d.next_in_zone = hr_arena_alloc(&scratch, problem->node_count + 1, sizeof *d.next_in_zone);
    d.turn = hr_arena_alloc(&scratch, problem->zone_count, sizeof *d.turn);
    if (!scratch.failed) {
        deal(&d, owners);
    }
    bool done = !scratch.failed;
    hr_arena_free(&scratch);
    return done;
}
