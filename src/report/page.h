// The HTML report: what its parts share.
#ifndef HR_PAGE_H
#define HR_PAGE_H

#include "base/text.h"

// Above this many nodes, the page summarises.
enum { HR_FEW_NODES = 40 };

typedef struct {
    hr_text html;
    const hashring *before, *after; // `after` is NULL on a page about one ring
    const hashring_stats *stats[2]; // of each
    const hashring_plan *plan;
} hr_page;

// Escaped, so that it stays text in an element or a quoted attribute.
void hr_put_text(hr_page *page, const char *text);
// The same, but shortened in the middle on a page of many nodes.
void hr_put_name(hr_page *page, const char *name);
// A CSS colour, which is the same for a name in both rings. NULL is nobody's.
void hr_put_colour(hr_page *page, const char *name);
// A table cell with the node's swatch and name.
void hr_put_node_cell(hr_page *page, const char *name);
void hr_put_percent(hr_page *page, double fraction);

hashring_status hr_draw_circle(hr_page *page, hashring_error *error);
hashring_status hr_put_shares(hr_page *page, hashring_error *error);
void hr_put_transfers(hr_page *page);

#endif
