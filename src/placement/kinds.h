// The kinds of placement, for schemes to choose from. A scheme sets `ops` and fills in the lists.
#ifndef HR_KINDS_H
#define HR_KINDS_H

#include "placement/placement.h"

// A key belongs to the first point at or after its position. Fill in points.table; lists are
// optional, have one row for each of the table's cells, and begin with the cell's owner.
extern const hr_placement_ops hr_point_ops;
// Equal arcs, chosen by the top bits of the position. Their number is a power of two.
extern const hr_placement_ops hr_partition_ops;
// The hash modulo the number of cells.
extern const hr_placement_ops hr_residue_ops;
// The keys from one start up to the next. Call hr_set_starts too.
extern const hr_placement_ops hr_range_ops;
// The scheme's own function chooses the cell, so there are no arcs. Fill in `computed`.
extern const hr_placement_ops hr_computed_ops;

// Adds or removes some of one member's points. False when memory runs out, and then nothing has
// changed.
bool hr_edit_points(hr_placement *placement, hr_member *member, const hr_points *points, bool adds,
                    hr_member_order *precedence);

// One for each cell, sorted, the first being empty. False when memory runs out.
bool hr_set_starts(hr_placement *placement, const hashring_key *starts);

#endif
