// What the files of the points kind share.
#ifndef HR_OPERATIONS_H
#define HR_OPERATIONS_H

#include "placement/kinds.h"

// Each owner's zone, or NULL if the table keeps none.
HR_INLINE const uint16_t *hr_zones_in(const hr_table *table, const hr_roster *roster) {
    return table->zones ? roster->zone_of : NULL;
}

// find.c
hr_find_fn hr_find_point;
hr_find_many_fn hr_find_points;
void hr_speed_up_points(const hr_placement *placement, hr_lookups *lookups);

// lists.c
size_t hr_list_points(const hr_placement *placement, const hr_location *locations, size_t count,
                      const hashring_node *nodes[], size_t width);
size_t hr_get_xxh3_replicas(const hr_placement *placement, const void *key, size_t length,
                            const hashring_node *nodes[], size_t count);

// bounds.c
void hr_bound_of_point(const hr_placement *placement, size_t cell, hr_bound *end);
size_t hr_neighbouring_point(const hr_placement *placement, size_t cell, bool forward);
hashring_status hr_prepare_point_pieces(hr_pieces *pieces, size_t width, hashring_error *error);
void hr_next_point_piece(hr_pieces *pieces);

#endif
