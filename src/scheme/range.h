// What range.c needs from range_split.c.
#ifndef HR_RANGE_H
#define HR_RANGE_H

#include "scheme/scheme.h"

hashring_status hr_split_ranges(const hr_placement *placement, const hashring_key_source *source,
                                hashring_change *change, hr_arena *arena, hashring_error *error);

#endif
