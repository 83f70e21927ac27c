// Simulated annealing. The new tokens start at random. In each sweep, every one of them is lifted,
// tried in its own gap and in a few others, and put where the cost, plus some noise, is least.
//
// The cost is mostly the nodes' distance from the mean load, with overloads weighing more as the
// sweeps go on. Uneven gaps and spans cost a little too, since they would leave the nodes that are
// added later no good place. The constants were found by trial, on the benchmark's cases.
//
// Only + - * / and sqrt are used, which IEEE 754 rounds alike everywhere.
#include "balance/tokens.h"

#include "balance/order.h"
#include "balance/token_ring.h"

#include <math.h>
#include <stdlib.h>

enum { OTHER_GAPS_TRIED = 16, FEWEST_SWEEPS = 4, MOST_SWEEPS = 1024 };
// Over all sweeps: how often one node's tokens are moved, and the work of moving all the tokens.
enum { MOST_MOVES_PER_NODE = 1 << 14, MOST_WORK = 1 << 22 };

// A parameter's values at the start and the end, for one new node with one token.
typedef struct {
    double first, last;
} parameter_range;

typedef struct {
    parameter_range steepness, noise, gap_weight, span_weight;
} schedule;

static const schedule for_several_copies = {{6, 6}, {4, 0.02}, {0.7, 0.7}, {0.1, 0.1}};
static const schedule for_one_copy = {{1, 16}, {4, 0.0004}, {0.01, 0.001}, {0.01, 0.001}};

typedef struct {
    hr_token_ring ring;
    uint32_t *movable; // the new tokens
    uint32_t movable_count, new_nodes, nodes;
    uint32_t *origins; // each token's place in the caller's array
    hr_taking *takings;
    double circumference;
    double steepness, noise, gap_weight, span_weight;
    uint64_t random;
} annealing;

static double random_fraction(annealing *state) {
    return hr_random_below(&state->random, UINT32_MAX) * 0x1p-32;
}

// Close to exp() near 0, and of the same shape.
static double growth(double x) {
    double size = fabs(x);
    double series = 1 + size * (1 + size * (1. / 2 + size * (1. / 6 + size * (1. / 24))));
    return x < 0 ? 1 / series : series;
}

// Near the mean this is the square of the distance from it, plus a constant. It rises faster above,
// and slower below.
static double load_cost(const annealing *state, double load) {
    double x = state->steepness * (load - 1);
    return (growth(x) - x) * (2 / (state->steepness * state->steepness));
}

// What it costs to take a length from another token. Makes the change.
static double take(annealing *state, hr_taking taking) {
    double *load = &state->ring.loads[taking.node];
    double *span = &state->ring.tokens[taking.token].span;
    double cost = load_cost(state, *load - taking.length) - load_cost(state, *load) +
                  state->span_weight * taking.length * (taking.length - 2 * *span);
    *load -= taking.length;
    *span -= taking.length;
    return taking.token ? cost : 0;
}

// How much of a gap a node's token should take, beyond the `span` that it takes before the gap.
// Each term of the cost is least at some length, and this is their mean, weighted by how sharply
// each rises.
static double best_length(const annealing *state, hr_taking gap, uint16_t node, double span) {
    double load = state->ring.loads[node] + span;
    double other_load = state->ring.loads[gap.node];
    double other_span = state->ring.tokens[gap.token].span;
    bool moves_load = gap.node && gap.node != node;
    double load_weight = moves_load ? growth(state->steepness * ((load + other_load) / 2 - 1)) : 0;
    double length = (load_weight * (other_load - load) + state->span_weight * (other_span - span) +
                     state->gap_weight * gap.length) /
                    (2 * (load_weight + state->span_weight + state->gap_weight));
    double margin = gap.length / 4096;
    return HR_MAX(margin, HR_MIN(length, gap.length - margin));
}

// Of placing a lifted token in the gap of `next`, at the best place, which it gives.
static double placing_cost(annealing *state, uint32_t token, uint32_t next, double *length) {
    hr_token_ring *ring = &state->ring;
    hr_taking *takings = state->takings;
    uint32_t count = hr_try_token(ring, token, next, takings);
    uint16_t node = ring->tokens[token].holder.node;
    double cost = 0;
    double span = 0;
    for (uint32_t i = 1; i < count; i++) {
        cost += take(state, takings[i]);
        span += takings[i].length;
    }
    double gap = takings[0].length;
    *length = takings[0].length = best_length(state, takings[0], node, span);
    cost += take(state, takings[0]);
    span += *length;
    cost += load_cost(state, ring->loads[node] + span) - load_cost(state, ring->loads[node]) +
            state->span_weight * span * span - 2 * state->gap_weight * *length * (gap - *length);
    for (uint32_t i = 0; i < count; i++) { // it was only a trial
        ring->loads[takings[i].node] += takings[i].length;
        ring->tokens[takings[i].token].span += takings[i].length;
    }
    return cost;
}

static void move_token(annealing *state, uint32_t token) {
    hr_token_ring *ring = &state->ring;
    uint32_t next = ring->tokens[token].next;
    uint32_t best = next;
    double least = INFINITY;
    double best_at = 0;
    hr_lift_token(ring, token);
    for (int tries = 0; tries <= OTHER_GAPS_TRIED; tries++) {
        double length;
        double cost = placing_cost(state, token, next, &length);
        cost += state->noise * random_fraction(state);
        if (cost < least) {
            least = cost;
            best = next;
            best_at = length;
        }
        next = 1 + hr_random_below(&state->random, ring->count - 1);
        next += next >= token;
    }
    hr_place_token(ring, token, best, best_at);
}

// A power of two. Trying a token takes a step for each holder of each gap in its span.
static uint32_t count_sweeps(const annealing *state, double tokens_each) {
    const hr_token_ring *ring = &state->ring;
    double gaps = 0;
    for (size_t i = 0; i < state->movable_count; i++) {
        gaps += ring->tokens[state->movable[i]].span / state->circumference * ring->count;
    }
    double work = (gaps + state->movable_count) * (ring->copies + 1);
    uint32_t sweeps = MOST_SWEEPS;
    while (sweeps > FEWEST_SWEEPS &&
           (sweeps * work > MOST_WORK || sweeps * tokens_each > MOST_MOVES_PER_NODE)) {
        sweeps /= 2;
    }
    return sweeps;
}

// The factor that, applied after each sweep, takes a parameter to `scale` times its last value.
static double factor_per_sweep(parameter_range range, double scale, uint32_t sweeps) {
    double factor = scale * range.last / range.first;
    for (; sweeps > 1; sweeps /= 2) {
        factor = sqrt(factor);
    }
    return factor;
}

// How finely loads can be adjusted depends on the nodes that have fewer tokens, new or old.
static double tokens_per_node(const annealing *state) {
    double of_new = (double)state->movable_count / state->new_nodes;
    uint32_t old_nodes = state->nodes - state->new_nodes;
    double of_old =
        old_nodes ? (double)(state->ring.count - state->movable_count) / old_nodes : of_new;
    return HR_MIN(of_new, of_old);
}

// Any steeper, and a node that cannot be relieved would drown out the rest.
static double limit_steepness(const annealing *state, double steepness) {
    const double most_exponent = 12;
    double overload = 0;
    for (uint32_t node = 1; node <= state->nodes; node++) {
        overload = HR_MAX(overload, state->ring.loads[node] - 1);
    }
    return steepness * overload > most_exponent ? most_exponent / overload : steepness;
}

// The more nodes are new, the more even the end can be, and the less anything else counts there.
static void anneal(annealing *state) {
    const schedule *plan = state->ring.copies == 1 ? &for_one_copy : &for_several_copies;
    double tokens_each = tokens_per_node(state);
    double nodes = state->new_nodes;
    double fading = 1 / (nodes * nodes * nodes * nodes);
    uint32_t sweeps = count_sweeps(state, tokens_each);
    double steepness = plan->steepness.first * tokens_each;
    state->noise = plan->noise.first / (tokens_each * tokens_each);
    state->gap_weight = plan->gap_weight.first;
    state->span_weight = plan->span_weight.first;
    for (uint32_t sweep = 0; sweep < sweeps; sweep++) {
        state->steepness = limit_steepness(state, steepness);
        for (uint32_t i = 0; i < state->movable_count; i++) {
            move_token(state, state->movable[i]);
        }
        steepness *= factor_per_sweep(plan->steepness, nodes, sweeps);
        state->noise *= factor_per_sweep(plan->noise, fading, sweeps);
        state->gap_weight *= factor_per_sweep(plan->gap_weight, fading, sweeps);
        state->span_weight *= factor_per_sweep(plan->span_weight, fading, sweeps);
    }
}

typedef struct {
    uint64_t position;
    hr_holder holder; // whose `token` is the place in the caller's array
} unsorted_token;

static int by_position_then_origin(const void *left, const void *right) {
    const unsorted_token *a = left;
    const unsorted_token *b = right;
    return a->position != b->position ? HR_ORDER(a->position, b->position)
                                      : HR_ORDER(a->holder.token, b->holder.token);
}

// Scatters the new tokens, and links all in order of position. Without racks, each node is one.
static void link_tokens(annealing *state, hr_token *tokens, unsorted_token *order, bool has_racks) {
    hr_token_ring *ring = &state->ring;
    uint32_t count = ring->count;
    hr_holder holder = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || tokens[i].node != tokens[i - 1].node) {
            holder.node++;
            if (i == 0 || !has_racks || tokens[i].rack != tokens[i - 1].rack) {
                holder.rack++;
            }
            state->new_nodes += tokens[i].is_new;
        }
        if (tokens[i].is_new) {
            tokens[i].position = (uint64_t)(random_fraction(state) * 0x1p64);
        }
        holder.token = i;
        order[i] = (unsorted_token){tokens[i].position, holder};
    }
    qsort(order, count, sizeof *order, by_position_then_origin);
    for (uint32_t token = 1; token <= count; token++) {
        unsorted_token each = order[token - 1];
        uint32_t previous = token > 1 ? token - 1 : count;
        double gap = (double)(each.position - order[previous - 1].position) * 0x1p-64;
        state->origins[token] = each.holder.token;
        if (tokens[each.holder.token].is_new) {
            state->movable[state->movable_count++] = token;
        }
        each.holder.token = token;
        ring->tokens[token] = (hr_linked_token){each.holder, previous, token % count + 1,
                                                .gap = gap * state->circumference};
    }
}

// Measures each new token's position from the one before, starting at an old token if there is one.
static void write_positions(const annealing *state, hr_token *tokens) {
    const hr_token_ring *ring = &state->ring;
    uint32_t token = 1;
    while (token < ring->count && tokens[state->origins[token]].is_new) {
        token++;
    }
    for (uint32_t i = 1; i < ring->count; i++) {
        uint64_t previous = tokens[state->origins[token]].position;
        token = ring->tokens[token].next;
        hr_token *each = &tokens[state->origins[token]];
        if (each->is_new) {
            double fraction = ring->tokens[token].gap / state->circumference;
            each->position = previous + 2 * (uint64_t)(fraction * 0x1p63); // it may round to 1
        }
    }
}

typedef struct {
    uint32_t nodes, racks, new_tokens;
} token_counts;

static token_counts count_tokens(const hr_token *tokens, uint32_t count) {
    token_counts counts = {0};
    for (uint32_t i = 0; i < count; i++) {
        counts.nodes += i == 0 || tokens[i].node != tokens[i - 1].node;
        counts.racks += i == 0 || tokens[i].rack != tokens[i - 1].rack;
        counts.new_tokens += tokens[i].is_new;
    }
    return counts;
}

static bool choose_together(hr_token *tokens, uint32_t count, uint32_t copies, uint64_t seed) {
    token_counts counts = count_tokens(tokens, count);
    if (counts.new_tokens == 0) {
        return true;
    }
    hr_arena arena = {0};
    bool has_racks = counts.racks > 1;
    annealing state = {
        .ring = {.tokens = HR_ARENA_NEW(&arena, hr_linked_token, count + 1),
                 .lists = HR_ARENA_NEW(&arena, hr_holder, (size_t)(count + 1) * copies),
                 .loads = HR_ARENA_NEW(&arena, double, counts.nodes + 1),
                 .count = count,
                 .copies = copies,
                 .repeats = has_racks && copies > counts.racks ? copies - counts.racks : 0},
        .movable = HR_ARENA_NEW(&arena, uint32_t, counts.new_tokens),
        .nodes = counts.nodes,
        .origins = HR_ARENA_NEW(&arena, uint32_t, count + 1),
        .takings = HR_ARENA_NEW(&arena, hr_taking, count),
        .circumference = (double)counts.nodes / copies,
        .random = seed + count};
    unsorted_token *order = HR_ARENA_NEW(&arena, unsorted_token, count);
    bool allocated = !arena.failed;
    if (allocated) {
        link_tokens(&state, tokens, order, has_racks);
    }
    if (allocated && count > 1) {
        hr_list_holders(&state.ring);
        anneal(&state);
        write_positions(&state, tokens);
    }
    hr_arena_free(&arena);
    return allocated;
}

bool hr_choose_tokens(hr_token *tokens, uint32_t count, uint32_t copies, uint64_t seed) {
    token_counts counts = count_tokens(tokens, count);
    copies = HR_MIN(copies, counts.nodes);
    if (counts.racks != copies) {
        return choose_together(tokens, count, copies, seed);
    }
    // Each rack holds one copy of everything, whatever the others' tokens are.
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tokens[end].rack == tokens[first].rack) {
            end++;
        }
        if (!choose_together(tokens + first, end - first, 1, seed + ((uint64_t)first << 32))) {
            return false;
        }
    }
    return true;
}
