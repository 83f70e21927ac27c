// The primal-dual method for minimum-cost flow, on the edges of graph.h. Each round measures how
// many edges each node is from a surplus, then sends all it can along the shortest paths
// (Dinic). When no path reaches a node that lacks copies, the prices of those reached go up.
//
// A shortest path may pass through one partition twice: if its two moves clashed, the first
// giver could have moved its copy straight to the second taker, for a shorter path.
#include "balance/graph.h"
#include "platform/compiler.h"

typedef struct {
    hr_graph graph;
    uint32_t node_count;
    uint16_t *queue; // nodes in order of depth
    uint32_t sources, reached;
    uint32_t lacking; // nodes that were reached and are below their quota
    hr_edge *path;
} flow;

static void mark_moved_copies(hr_graph *graph, uint32_t partition) {
    const hr_balance_problem *problem = graph->goal->problem;
    hr_row *given = &graph->goal->row;
    hr_row_load(given, hr_given_row(problem, partition), problem->given_copies, 0);
    uint32_t first = partition * problem->copies;
    uint32_t kept = 0;
    for (uint32_t copy = first; copy < first + problem->copies; copy++) {
        graph->is_moved[copy] = !given->holds[graph->owners[copy]];
        graph->vertices[graph->owners[copy]].surplus++;
        kept += !graph->is_moved[copy];
    }
    graph->vertices[graph->owners[first]].primary_surplus++;
    graph->has_choices[partition] = graph->options.choices || kept < given->size;
}

static void init_vertices(hr_graph *graph) {
    const hr_balance_problem *problem = graph->goal->problem;
    for (uint32_t partition = 0; partition < problem->partitions; partition++) {
        mark_moved_copies(graph, partition);
    }
    graph->vertices[0].depth = HR_CLOSED;
    for (uint32_t node = 1; node <= problem->node_count; node++) {
        hr_vertex *vertex = &graph->vertices[node];
        vertex->quota = graph->goal->shares[node].rounded;
        vertex->surplus -= vertex->quota;
        if (graph->options.primary_shares) {
            vertex->primary_surplus -= graph->options.primary_shares[node].rounded;
        }
        // Seeding from the state keeps successive changes from repeating each other's choices.
        graph->random = graph->random * 31 + (uint64_t)vertex->surplus;
    }
}

static void move_copy(hr_graph *graph, hr_edge edge) {
    const hr_balance_problem *problem = graph->goal->problem;
    hr_vertex *from = &graph->vertices[edge.from];
    hr_vertex *to = &graph->vertices[edge.to];
    graph->owners[edge.copy] = edge.to;
    // An edge keeps the cost the same, so the prices tell whether the taker was given the
    // partition.
    graph->is_moved[edge.copy] = from->price + graph->is_moved[edge.copy] > to->price;
    graph->has_choices[edge.copy / problem->copies] = true;
    graph->holdings_are_current = false;
    if (edge.copy % problem->copies == 0) {
        from->primary_surplus--;
        to->primary_surplus++;
    }
}

static void push_unit(hr_graph *graph, hr_edge edge) {
    graph->vertices[edge.from].surplus--;
    graph->vertices[edge.to].surplus++;
    if (edge.copy == HR_NO_COPY) {
        graph->vertices[edge.from].quota++;
        graph->vertices[edge.to].quota--;
    } else {
        move_copy(graph, edge);
    }
}

// Queues the nodes with a surplus, and returns the number that lack copies.
static uint32_t find_sources(flow *f) {
    uint32_t lacking = 0;
    f->sources = 0;
    for (uint32_t node = 1; node <= f->node_count; node++) {
        hr_vertex *vertex = &f->graph.vertices[node];
        vertex->depth = f->graph.goal->shares[node].ceiling ? HR_UNREACHED : HR_CLOSED;
        lacking += vertex->surplus < 0;
        if (vertex->surplus > 0) {
            vertex->depth = HR_SOURCE;
            f->queue[f->sources++] = (uint16_t)node;
        }
    }
    return lacking;
}

// Breadth first, until all `lacking` nodes are reached or nothing more can be.
static void measure_depths(flow *f, uint32_t lacking) {
    hr_vertex *vertices = f->graph.vertices;
    hr_graph_start_search(&f->graph);
    f->reached = f->sources;
    f->lacking = 0;
    for (uint32_t next = 0; next < f->reached; next++) {
        uint16_t from = f->queue[next];
        hr_edge edge;
        while (f->lacking < lacking && vertices[from].depth + 1 < HR_CLOSED &&
               hr_graph_find_edge(&f->graph, from, HR_UNREACHED, &edge)) {
            vertices[edge.to].depth = (uint16_t)(vertices[from].depth + 1);
            f->lacking += vertices[edge.to].surplus < 0;
            f->queue[f->reached++] = edge.to;
        }
    }
}

// Sends one unit, depth first, closing dead ends. False if the source itself is a dead end.
static bool send_one(flow *f, uint16_t source, uint16_t deepest) {
    uint32_t length = 0;
    uint16_t node = source;
    while (f->graph.vertices[node].surplus >= 0) {
        hr_vertex *vertex = &f->graph.vertices[node];
        uint16_t deeper = (uint16_t)(vertex->depth + 1);
        if (deeper <= deepest && hr_graph_find_edge(&f->graph, node, deeper, &f->path[length])) {
            node = f->path[length++].to;
        } else if (length) {
            vertex->depth = HR_CLOSED;
            node = f->path[--length].from;
        } else {
            return false;
        }
    }
    while (length) {
        push_unit(&f->graph, f->path[--length]);
    }
    f->lacking -= f->graph.vertices[node].surplus == 0;
    return true;
}

// Sources take turns, so that each taker is served by many.
static void send_all(flow *f) {
    const hr_vertex *vertices = f->graph.vertices;
    uint32_t last = f->reached - 1;
    while (vertices[f->queue[last]].surplus >= 0) {
        last--;
    }
    uint16_t deepest = vertices[f->queue[last]].depth;
    hr_graph_start_search(&f->graph);
    while (f->sources && f->lacking) {
        uint32_t remaining = 0;
        for (uint32_t i = 0; i < f->sources && f->lacking; i++) {
            uint16_t source = f->queue[i];
            if (send_one(f, source, deepest) && vertices[source].surplus > 0) {
                f->queue[remaining++] = source;
            }
        }
        f->sources = remaining;
    }
}

// False if no price could open an edge: a move costs at most 1, so none leads from a node to
// one that is cheaper by more.
static bool raise_prices(flow *f) {
    int lowest_reached = UINT16_MAX;
    int highest_unreached = 0;
    for (uint32_t node = 1; node <= f->node_count; node++) {
        hr_vertex *vertex = &f->graph.vertices[node];
        if (vertex->depth == HR_UNREACHED) {
            highest_unreached = HR_MAX(highest_unreached, vertex->price);
        } else if (vertex->depth != HR_CLOSED) {
            if (++vertex->price == UINT16_MAX) {
                return false;
            }
            lowest_reached = HR_MIN(lowest_reached, vertex->price);
        }
    }
    return lowest_reached <= highest_unreached + 1;
}

static void run(flow *f) {
    init_vertices(&f->graph);
    for (uint32_t lacking = find_sources(f); lacking; lacking = find_sources(f)) {
        measure_depths(f, lacking);
        if (f->lacking) {
            send_all(f);
        } else if (!raise_prices(f)) {
            return;
        }
    }
}

bool hr_flow_to_shares(hr_goal *goal, const hr_flow_options *options, uint16_t *owners) {
    hr_arena scratch = {0};
    flow f = {.graph = {.goal = goal, .options = *options, .owners = owners},
              .node_count = goal->problem->node_count};
    f.queue = hr_arena_alloc(&scratch, f.node_count, sizeof *f.queue);
    f.path = hr_arena_alloc(&scratch, f.node_count, sizeof *f.path);
    if (hr_graph_init(&f.graph, &scratch)) {
        run(&f);
    }
    bool done = !scratch.failed;
    hr_arena_free(&scratch);
    return done;
}
