// A shortcut past libyaml for the list of nodes, which is nearly all of a large ring file.
#ifndef HR_SAVED_NODES_H
#define HR_SAVED_NODES_H

#include "format/document.h"

// The tree that hr_yaml_parse would give, if the text ends with `nodes` as hashring_dump writes
// them and they need no escapes. NULL for any other text, valid or not, and when memory runs out.
const hr_yaml *hr_parse_as_saved(const char *text, size_t length, size_t most_levels,
                                 hr_arena *arena);

#endif
