// The HTML report: what its parts share.
#ifndef HR_PAGE_H
#define HR_PAGE_H

#include "base/text.h"
#include "members/member.h"

// Above this many nodes, or zones, the page summarises.
enum { HR_FEW_NODES = 40 };

// A node, or the sum of several. Shares are of its datacenter's copies, if that has its own.
typedef struct {
    const hashring_node *node;     // of several, the first
    const hashring_node *old_node; // the same in the old ring, or NULL
    const char *change;            // or ""
    double before, share, fair;
    double share_of_all;
    size_t count; // of nodes
    size_t order; // in the ring file
} hr_share_row;

typedef struct {
    hr_text html;
    const hashring *before, *after; // `after` is NULL on a page about one ring
    const char *names[2];           // of each, or NULL
    const hashring_stats *stats[2];
    const hashring_plan *plan;

    hr_share_row *nodes; // zone by zone; a node that changes datacenter has a row in each
    size_t node_count;
    const hr_member **by_name;        // the node of each of those rows
    hr_share_row zones[HR_FEW_NODES]; // none if there are more
    size_t zone_count;
} hr_page;

// Fills in the page's nodes and zones. False when memory runs out.
bool hr_list_rows(hr_page *page);
int hr_by_zone(const void *left, const void *right); // of rows, for qsort
double hr_load_of_row(const hr_share_row *row);
void hr_add_to_row(hr_share_row *sum, const hr_share_row *row);

// Escaped, so that it stays text in an element or a quoted attribute.
void hr_put_text(hr_page *page, const char *text);
// A node's name in at most that many bytes, with the part that tells it from the others.
void hr_put_short_name(hr_page *page, const char *name, size_t most);
// Whole, except on a page of many nodes.
void hr_put_name(hr_page *page, const char *name);
// "datacenter/zone", or whichever the node has.
void hr_put_zone(hr_page *page, const hashring_node *node, size_t most);
// A CSS colour, which is the same for a name in both rings. NULL is nobody's.
void hr_put_colour(hr_page *page, const char *name);
// A table cell with the node's swatch and name.
void hr_put_node_cell(hr_page *page, const char *name);
// A table cell with a bar, left open for a mark.
void hr_put_bar_cell(hr_page *page, const char *name, double fraction);
void hr_put_share_cell(hr_page *page, double share);
void hr_put_percent(hr_page *page, double fraction);
// Parts of an SVG path. Angles are in turns, clockwise from the top.
void hr_put_point(hr_page *page, const char *command, double radius, double turns);
void hr_put_arc(hr_page *page, double radius, double from, double to); // once at `from`
// The figure in the middle of a circle.
void hr_put_centre(hr_page *page);

// Draws nothing, and clears `*drawn`, unless the rings have arcs that are few enough to see.
hashring_status hr_draw_arcs(hr_page *page, bool *drawn, hashring_error *error);
hashring_status hr_draw_segments(hr_page *page, hashring_error *error);
void hr_put_shares(hr_page *page); // may reorder the page's nodes
void hr_put_transfers(hr_page *page);

#endif
