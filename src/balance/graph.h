// The graph that the flow searches. Its vertices are nodes. Along an edge, the giver passes a unit
// of surplus to the taker in one of two ways: it moves a copy there, or it rounds its own share up
// while the taker rounds down.
//
// Every node has a price (its potential), and a copy there costs that price, plus 1 if the node was
// not given that partition. Each row is always the cheapest that the zone rule allows, so no move
// lowers the cost. Only the moves that do not raise it are edges, and so rows stay the cheapest.
#ifndef HR_BALANCE_GRAPH_H
#define HR_BALANCE_GRAPH_H

#include "balance/node_index.h"
#include "balance/stages.h"

// Depths with a special meaning. Nodes with a surplus are at HR_SOURCE, and others count from it.
enum { HR_UNREACHED = 0, HR_SOURCE = 1, HR_CLOSED = UINT16_MAX };

#define HR_NO_COPY UINT32_MAX

typedef struct {
    uint16_t from, to;
    uint32_t copy; // or HR_NO_COPY, if only the quotas change
} hr_edge;

typedef struct {
    int64_t surplus;         // copies held beyond the quota
    int64_t primary_surplus; // primaries held beyond its share of them
    uint32_t quota;          // the floor or the ceiling of its share
    uint16_t price;
    uint16_t depth;
} hr_vertex;

typedef struct {
    hr_goal *goal;
    hr_flow_options options;
    uint16_t *owners;
    hr_vertex *vertices; // by node

    bool *is_moved;    // by copy: the owner was not given this partition
    bool *has_choices; // by partition: some given or listed node may be missing from the row
    // Two lists of copies for each node: its primaries are list 2 * node, and the rest the next.
    uint32_t *holdings, *holdings_start;
    bool holdings_are_current;

    hr_node_index takers;      // nodes that could take a copy, by zone
    hr_node_index rounded_up;  // nodes whose quota could drop to their floor, by pool
    struct hr_cursor *cursors; // by node
    bool *has_cursor;          // by node
    uint64_t random;
} hr_graph;

// Expects goal, options and owners. False when memory runs out.
bool hr_graph_init(hr_graph *graph, hr_arena *scratch);

// Starts a search of the nodes at their present depths. Until the next one, a depth may change only
// to take its node out of the search.
void hr_graph_start_search(hr_graph *graph);

// Finds an edge from `from` to a node at `depth`, which must be the same throughout a search.
// Resumes where it last stopped, so a whole search looks at each copy about once.
bool hr_graph_find_edge(hr_graph *graph, uint16_t from, uint16_t depth, hr_edge *found);

#endif
