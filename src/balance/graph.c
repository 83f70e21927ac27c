#include "balance/graph.h"

#include "balance/order.h"

#include <string.h>

// Visits a list of copies in a scattered order. Taking them in order would give each new node the
// same partitions, and so the same few peers.
typedef struct {
    const uint32_t *copies;
    uint32_t count, left, at, stride;
} scan;

// How far the search for one node's edges has come.
typedef struct hr_cursor {
    scan primaries, others;
    hr_span rounded_up;
    hr_span any_zone[2], own_zone[2]; // the takers of a copy, by its is_moved
} cursor;

static uint32_t list_count(const hr_graph *graph) {
    return 2 * (graph->goal->problem->node_count + 1);
}

bool hr_graph_init(hr_graph *graph, hr_arena *scratch) {
    const hr_balance_problem *problem = graph->goal->problem;
    uint32_t nodes = problem->node_count + 1;
    graph->vertices = hr_arena_alloc(scratch, nodes, sizeof *graph->vertices);
    graph->is_moved = hr_arena_alloc(scratch, hr_total_copies(problem), sizeof(bool));
    graph->has_choices = hr_arena_alloc(scratch, problem->partitions, sizeof(bool));
    graph->holdings = hr_arena_alloc(scratch, hr_total_copies(problem), sizeof(uint32_t));
    graph->holdings_start = hr_arena_alloc(scratch, list_count(graph) + 2, sizeof(uint32_t));
    graph->cursors = hr_arena_alloc(scratch, nodes, sizeof *graph->cursors);
    graph->has_cursor = hr_arena_alloc(scratch, nodes, sizeof(bool));
    hr_node_index_init(&graph->takers, nodes, scratch);
    hr_node_index_init(&graph->rounded_up, nodes, scratch);
    return !scratch->failed;
}

// A counting sort. List n is counted in start[n + 2], so that after the prefix sums start[n + 1] is
// where to fill it. Filling advances that to its end, which is where list n + 1 starts.
static void list_holdings(hr_graph *graph) {
    uint32_t copies = graph->goal->problem->copies;
    uint32_t total = hr_total_copies(graph->goal->problem);
    uint32_t *start = graph->holdings_start;
    memset(start, 0, (list_count(graph) + 2) * sizeof *start);
    for (uint32_t first = 0; first < total; first += copies) {
        for (uint32_t copy = first; copy < first + copies; copy++) {
            start[2 * graph->owners[copy] + (copy > first) + 2]++;
        }
    }
    for (uint32_t list = 0; list < list_count(graph); list++) {
        start[list + 2] += start[list + 1];
    }
    for (uint32_t first = 0; first < total; first += copies) {
        for (uint32_t copy = first; copy < first + copies; copy++) {
            graph->holdings[start[2 * graph->owners[copy] + (copy > first) + 1]++] = copy;
        }
    }
}

void hr_graph_start_search(hr_graph *graph) {
    const hr_balance_problem *problem = graph->goal->problem;
    if (!graph->holdings_are_current) {
        list_holdings(graph);
        graph->holdings_are_current = true;
    }
    graph->takers.count = graph->rounded_up.count = 0;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        const hr_vertex *vertex = &graph->vertices[node];
        const hr_share *share = &graph->goal->shares[node];
        graph->has_cursor[node] = false;
        if (vertex->depth == HR_SOURCE || vertex->depth == HR_CLOSED) {
            continue;
        }
        if (!graph->options.choices) {
            graph->takers.keys[graph->takers.count++] =
                hr_node_key(vertex->depth, vertex->price, problem->zones[node], (uint16_t)node);
        }
        if (vertex->quota > share->floor) {
            graph->rounded_up.keys[graph->rounded_up.count++] =
                hr_node_key(vertex->depth, vertex->price, share->pool, (uint16_t)node);
        }
    }
    hr_node_index_sort(&graph->takers);
    hr_node_index_sort(&graph->rounded_up);
}

static bool are_coprime(uint32_t a, uint32_t b) {
    while (b) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

static scan start_scan(hr_graph *graph, uint32_t list) {
    uint32_t count = graph->holdings_start[list + 1] - graph->holdings_start[list];
    // The golden ratio spreads the visits evenly, and a coprime stride reaches every copy.
    uint32_t stride = (uint32_t)(count * UINT64_C(618034) / 1000000);
    while (count && !are_coprime(count, stride)) {
        stride++;
    }
    return (scan){.copies = graph->holdings + graph->holdings_start[list],
                  .count = count,
                  .left = count,
                  .at = hr_random_below(&graph->random, count),
                  .stride = stride};
}

static void advance(scan *s) {
    s->left--;
    s->at += s->stride;
    s->at -= s->at >= s->count ? s->count : 0;
}

static hr_span span_of_groups(const hr_node_index *index, uint16_t depth, uint16_t price,
                              uint16_t first, uint16_t last) {
    return hr_node_index_span(index, hr_node_key(depth, price, first, 0),
                              hr_node_key(depth, price, last, UINT16_MAX));
}

static cursor start_cursor(hr_graph *graph, uint16_t node, uint16_t depth) {
    const hr_vertex *vertex = &graph->vertices[node];
    const hr_share *share = &graph->goal->shares[node];
    uint16_t zone = graph->goal->problem->zones[node];
    cursor c = {0};
    c.primaries = start_scan(graph, 2U * node);
    c.others = start_scan(graph, 2U * node + 1);
    if (vertex->quota < share->ceiling) {
        c.rounded_up =
            span_of_groups(&graph->rounded_up, depth, vertex->price, share->pool, share->pool);
    }
    // Moving a given copy costs 1, so its taker must be that much cheaper.
    for (int moved = 0; moved <= 1; moved++) {
        int price = moved ? vertex->price : vertex->price - 1;
        if (price >= 0) {
            c.any_zone[moved] =
                span_of_groups(&graph->takers, depth, (uint16_t)price, 0, UINT16_MAX);
            c.own_zone[moved] = span_of_groups(&graph->takers, depth, (uint16_t)price, zone, zone);
        }
    }
    return c;
}

static uint16_t find_rounded_up(hr_graph *graph, hr_span span, uint16_t depth) {
    hr_node_index *index = &graph->rounded_up;
    for (uint32_t at = span.begin; (at = hr_node_index_next(index, at)) < span.end;) {
        uint16_t node = (uint16_t)index->keys[at];
        const hr_vertex *vertex = &graph->vertices[node];
        if (vertex->depth == depth && vertex->quota > graph->goal->shares[node].floor) {
            return node;
        }
        hr_node_index_remove(index, at);
    }
    return 0;
}

// The first node of the span that fits the current row.
static uint16_t first_taker(hr_graph *graph, hr_span span, uint16_t depth) {
    hr_node_index *index = &graph->takers;
    const hr_row *row = &graph->goal->row;
    for (uint32_t at = span.begin; (at = hr_node_index_next(index, at)) < span.end;) {
        uint16_t node = (uint16_t)index->keys[at];
        if (graph->vertices[node].depth != depth) {
            hr_node_index_remove(index, at);
        } else if (hr_row_fits(row, node)) {
            return node;
        } else {
            at = hr_row_has_room(row, row->zone_of[node]) ? at + 1 : index->group_end[at];
        }
    }
    return 0;
}

static void load_row_without(hr_graph *graph, uint32_t copy) {
    uint32_t copies = graph->goal->problem->copies;
    hr_row_load(&graph->goal->row, graph->owners + (copy - copy % copies), copies,
                graph->owners[copy]);
}

// A taker that was not given the partition, chosen at random.
static uint16_t find_newcomer(hr_graph *graph, const cursor *c, uint32_t copy, uint16_t depth) {
    hr_span span = c->any_zone[graph->is_moved[copy]];
    if (hr_node_index_next(&graph->takers, span.begin) >= span.end) {
        return 0;
    }
    load_row_without(graph, copy);
    if (graph->goal->row.optional_held == graph->goal->row.optional) {
        span = c->own_zone[graph->is_moved[copy]]; // no other zone has room
    }
    uint32_t middle = span.begin + hr_random_below(&graph->random, span.end - span.begin);
    uint16_t node = first_taker(graph, (hr_span){middle, span.end}, depth);
    return node ? node : first_taker(graph, (hr_span){span.begin, middle}, depth);
}

// A taker among the partition's choices, which without a list are its given owners.
static uint16_t find_choice(hr_graph *graph, uint32_t copy, uint16_t depth) {
    const hr_balance_problem *problem = graph->goal->problem;
    uint32_t partition = copy / problem->copies;
    if (!graph->has_choices[partition]) {
        return 0;
    }
    const uint16_t *given = hr_given_row(problem, partition);
    const uint16_t *listed = graph->options.choices;
    uint32_t count = listed ? graph->options.choice_count : problem->given_copies;
    const uint16_t *choices = listed ? listed + (size_t)partition * count : given;
    int cost = graph->vertices[graph->owners[copy]].price + graph->is_moved[copy];
    bool loaded = false;
    for (uint32_t i = 0; i < count; i++) {
        const hr_vertex *vertex = &graph->vertices[choices[i]];
        if (vertex->depth != depth || vertex->price + (listed && choices[i] != *given) != cost) {
            continue;
        }
        if (!loaded) {
            load_row_without(graph, copy);
            loaded = true;
        }
        if (hr_row_fits(&graph->goal->row, choices[i])) {
            return choices[i];
        }
    }
    return 0;
}

static bool find_move(hr_graph *graph, scan *s, uint16_t depth, hr_edge *found) {
    for (; s->left; advance(s)) {
        found->copy = s->copies[s->at];
        if (graph->owners[found->copy] != found->from) {
            continue;
        }
        found->to = find_choice(graph, found->copy, depth);
        if (!found->to) {
            found->to = find_newcomer(graph, &graph->cursors[found->from], found->copy, depth);
        }
        if (found->to) {
            return true;
        }
    }
    return false;
}

bool hr_graph_find_edge(hr_graph *graph, uint16_t from, uint16_t depth, hr_edge *found) {
    cursor *c = &graph->cursors[from];
    if (!graph->has_cursor[from]) {
        *c = start_cursor(graph, from, depth);
        graph->has_cursor[from] = true;
    }
    *found = (hr_edge){.from = from, .copy = HR_NO_COPY};
    if (graph->vertices[from].quota < graph->goal->shares[from].ceiling) {
        found->to = find_rounded_up(graph, c->rounded_up, depth);
    }
    // A node with too many primaries gives those away first, which spares ranks.c some changes.
    bool sheds_primaries = graph->vertices[from].primary_surplus > 0;
    scan *first = sheds_primaries ? &c->primaries : &c->others;
    scan *second = sheds_primaries ? &c->others : &c->primaries;
    return found->to || find_move(graph, first, depth, found) ||
           find_move(graph, second, depth, found);
}
