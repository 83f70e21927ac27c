// For peers whose keys do not go to the next token, but to the one before or the nearer. The table
// is given the last position of each point's arc in place of its token, so lookups are as usual.
//
//     tokens       a         b               c
//     before       aaaaaaaaaAbbbbbbbbbbbbbbbBccccc      capitals are what the table holds
//     nearer     aaaaaaaAbbbbbbbbbbbbBcccccccccccc
#ifndef HR_ARC_ENDS_H
#define HR_ARC_ENDS_H

#include "scheme/points.h"

typedef struct {
    uint32_t token;
    uint16_t owner;
} hr_peer_point;

// The peer's own points, by token. Equal tokens are in file order.
typedef struct {
    const hr_peer_point *at;
    size_t count;
} hr_peer_points;

// Adds a member's own points. `context` is the one given to hr_build_arc_ends.
typedef void hr_add_peer_points_fn(const hr_point_run *run, const void *context, hr_points *points);
// The last position that the point holds. `above` is the next greater token, wrapping.
typedef uint32_t hr_arc_end_fn(hr_peer_points points, size_t index, uint32_t above);

// As hr_build_points, for tokens of 32 bits. Of arcs that end together, the settings' `precedence`
// picks the one that counts.
hashring_status hr_build_arc_ends(const hr_build *build, hr_add_peer_points_fn *add,
                                  const void *context, hr_arc_end_fn *arc_end,
                                  hashring_error *error);

hr_peer_points hr_peer_points_of(const hr_placement *placement);
// How many have a token less than `limit`.
size_t hr_points_below(hr_peer_points points, uint64_t limit);

#endif
