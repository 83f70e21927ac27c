// A line of Redis's CLUSTER NODES, for the importer and for the engine that moves slots.
#ifndef HR_CLUSTER_NODES_H
#define HR_CLUSTER_NODES_H

#include "format/draft.h"

enum { HR_REDIS_SLOTS = 16384 };

typedef struct {
    hr_word id, flags;
    hr_word primary_id; // "-" for none
    hr_word address;    // ip:port
    hr_word hostname;   // may be empty
    hr_word epoch;
    hr_word slots; // the rest of the line
} hr_cluster_line;

// False if the line lacks a field.
bool hr_split_cluster_line(hr_word text, hr_cluster_line *line);
bool hr_cluster_line_has(const hr_cluster_line *line, const char *flag);

#endif
