// A circle on which each node's share is one segment, and the transfers are ribbons between them.
// Where the nodes are too many for that, a segment stands for several.
#ifndef HR_SEGMENTS_H
#define HR_SEGMENTS_H

#include "report/page.h"

enum { HR_MOST_SEGMENTS = 64 };

typedef struct {
    hr_share_row sum;
    const char *label;  // of a group that is not a zone, such as "added"; or NULL
    const char *colour; // of such a group
    double sent, received;
    double from, to; // in turns
} hr_segment;

typedef struct {
    hr_segment at[HR_MOST_SEGMENTS];
    size_t count;
    double transfers[HR_MOST_SEGMENTS][HR_MOST_SEGMENTS]; // by sender and receiver
} hr_segments;

// Into zeroed segments; sets all but their places. False when memory runs out.
bool hr_make_segments(const hr_page *page, hr_segments *segments);

#endif
