// Drawing the circle of segments, and the ribbons across it.
#include "base/memory.h"
#include "report/segments.h"

#include <math.h>

enum { INNER = 150, THICKNESS = 22, OUTER = INNER + THICKNESS, ZONE_BAND = 16, LONGEST_LABEL = 21 };

// What it holds in the end, and before that what it sends.
static double size_of(const hr_segment *segment) {
    return segment->sent + segment->sum.share_of_all;
}

// Each gets room for its label at least. Returns the turns for a share of 1.
static double place_segments(hr_segments *segments) {
    const double gap = segments->count > 1 ? 0.004 : 0;
    const double least_room = 0.013;
    double all = 0;
    for (size_t i = 0; i < segments->count; i++) {
        all += fmax(size_of(&segments->at[i]), least_room) + gap;
    }
    double start = 0;
    for (hr_segment *each = segments->at; each < segments->at + segments->count; each++) {
        double room = fmax(size_of(each), least_room) + gap;
        each->from = (start + (room - size_of(each)) / 2) / all;
        each->to = each->from + size_of(each) / all;
        start += room;
    }
    return 1 / all;
}

static bool is_one_node(const hr_page *page, const hr_segment *segment) {
    return !segment->label && segment->sum.count == 1 &&
           (page->node_count <= HR_FEW_NODES || *segment->sum.change);
}

static void put_segment_colour(hr_page *page, const hr_segments *segments, size_t index) {
    const hr_segment *segment = &segments->at[index];
    if (segment->colour) {
        hr_text_puts(&page->html, segment->colour);
    } else if (is_one_node(page, segment)) {
        hr_put_colour(page, segment->sum.node->name);
    } else {
        // A zone, in a blue that leaves brighter colours to what changed.
        hr_text_printf(&page->html, "hsl(%zu,35%%,%zu%%)", 195 + index * 23 % 60,
                       38 + index % 3 * 15);
    }
}

static void put_segment_name(hr_page *page, const hr_segment *segment, size_t most) {
    if (is_one_node(page, segment)) {
        hr_put_short_name(page, segment->sum.node->name, most);
        return;
    }
    if (segment->label) {
        hr_text_puts(&page->html, segment->label);
    } else {
        hr_put_zone(page, segment->sum.node, most - 5);
    }
    if (segment->sum.count) {
        hr_text_printf(&page->html, " (%zu)", segment->sum.count);
    }
}

// Leaves the element open for more attributes.
static void begin_arc(hr_page *page, double radius, double from, double to) {
    const double thinnest = 0.002;
    double widening = fmax(thinnest - (to - from), 0) / 2;
    hr_put_point(page, "<path d=\"M", radius, from - widening);
    hr_put_arc(page, radius, from - widening, to + widening);
    hr_text_puts(&page->html, "\"");
}

static void draw_segment(hr_page *page, const hr_segments *segments, size_t index, double scale) {
    const hr_segment *segment = &segments->at[index];
    double kept_from = segment->from + segment->sent * scale;
    hr_text_puts(&page->html, "<g stroke=\"");
    put_segment_colour(page, segments, index);
    hr_text_puts(&page->html, "\"><title>");
    put_segment_name(page, segment, 64);
    hr_text_puts(&page->html, ": ");
    hr_put_percent(page, segment->sum.share_of_all);
    hr_text_puts(&page->html, " of all copies</title>");
    if (segment->sent > 0) {
        begin_arc(page, INNER + THICKNESS / 2.0, segment->from, kept_from);
        hr_text_puts(&page->html, " opacity=.4 />");
    }
    if (segment->sum.share_of_all > 0) {
        begin_arc(page, INNER + THICKNESS / 2.0, kept_from, segment->to);
        hr_text_puts(&page->html, "/>");
    }
    hr_text_puts(&page->html, "</g>\n");
}

// Outwards from the centre, and never upside down.
static void draw_label(hr_page *page, const hr_segment *segment, int radius) {
    double degrees = 180 * (segment->from + segment->to) - 90;
    bool is_left = degrees > 90;
    hr_text_printf(&page->html, "<text class=%s x=%d transform=\"rotate(%.1f)\">",
                   is_left ? "left" : "right", is_left ? -radius : radius, degrees - 180 * is_left);
    put_segment_name(page, segment, LONGEST_LABEL);
    hr_text_puts(&page->html, "</text>\n");
}

// Around segments that are one node each.
static void draw_zones(hr_page *page, const hr_segment *first) {
    const int radius = OUTER + 2 + ZONE_BAND / 2;
    for (const hr_share_row *zone = page->zones; zone < page->zones + page->zone_count;
         first += zone++->count) {
        double from = first->from;
        double to = first[zone->count - 1].to;
        size_t letters = (size_t)fmin((to - from) * 2 * M_PI * radius / 9, 16);
        double degrees = 180 * (from + to);
        bool is_low = degrees > 90 && degrees < 270;
        begin_arc(page, radius, from, to);
        hr_text_printf(&page->html, " fill=none stroke=#e5e7eb stroke-width=%d />", ZONE_BAND);
        if (letters >= 3) {
            hr_text_printf(&page->html, "<text y=%d transform=\"rotate(%.1f)\">",
                           is_low ? radius : -radius, degrees - 180 * is_low);
            hr_put_zone(page, zone->node, letters);
            hr_text_puts(&page->html, "</text>\n");
        }
    }
}

// The ribbons that meet a segment before the one to or from `other`. Those of the segments just
// behind it come first, so that none cross near it.
static double offset_of(const hr_segments *segments, size_t own, size_t other, bool sends) {
    double offset = 0;
    for (size_t at = (own + segments->count - 1) % segments->count; at != other;
         at = (at + segments->count - 1) % segments->count) {
        offset += sends ? segments->transfers[own][at] : segments->transfers[at][own];
    }
    return offset;
}

// The further it goes, the nearer the centre it passes.
static void put_curve(hr_page *page, double from, double to, double radius) {
    double way = remainder(to - from, 1);
    hr_put_point(page, "Q", INNER * fmax(0.7 - 2.5 * fabs(way), 0), from + way / 2);
    hr_put_point(page, " ", radius, to);
}

static void draw_ribbon(hr_page *page, const hr_segments *segments, size_t sender, size_t receiver,
                        double scale) {
    const hr_segment *to = &segments->at[receiver];
    double share = segments->transfers[sender][receiver];
    double width = share * scale;
    double start = segments->at[sender].from + offset_of(segments, sender, receiver, true) * scale;
    double end = to->to + (offset_of(segments, receiver, sender, false) - to->received) * scale;
    hr_put_point(page, "<path d=\"M", INNER, start);
    hr_put_arc(page, INNER, start, start + width);
    put_curve(page, start + width, end, INNER - 12);
    hr_put_point(page, "L", INNER - 2, end + width / 2);
    hr_put_point(page, "L", INNER - 12, end + width);
    put_curve(page, end + width, start, INNER);
    hr_text_puts(&page->html, "\" color=\"");
    put_segment_colour(page, segments, sender);
    hr_text_puts(&page->html, "\"><title>");
    put_segment_name(page, &segments->at[sender], LONGEST_LABEL);
    hr_text_puts(&page->html, " to ");
    put_segment_name(page, to, LONGEST_LABEL);
    hr_text_puts(&page->html, ": ");
    hr_put_percent(page, share);
    hr_text_puts(&page->html, "</title></path>\n");
}

static void put_caption(hr_page *page) {
    hr_text *html = &page->html;
    hr_text_puts(html, "<figcaption>");
    hr_text_puts(
        html, page->node_count <= HR_FEW_NODES ? "Each segment is one node's share of all copies. "
              : page->zone_count ? "Nodes are grouped by zone, and counted in brackets. "
              : page->plan ? "Nodes are grouped by how they changed, and counted in brackets. "
                           : "Nodes are grouped by load, and counted in brackets. ");
    hr_text_puts(
        html,
        page->plan
            ? "The pale part of a segment is what it sends, and each ribbon points to a receiver."
            : "");
    hr_text_puts(html, "</figcaption>");
}

// From the centre to the end of the longest label, in the drawing's units.
static int reach_of_labels(const hr_page *page, const hr_segments *segments) {
    size_t longest = 0;
    for (const hr_segment *each = segments->at; each < segments->at + segments->count; each++) {
        size_t length = is_one_node(page, each) ? strlen(each->sum.node->name)
                        : each->label           ? strlen(each->label) + strlen(" (65535)")
                                                : SIZE_MAX;
        longest = HR_MAX(longest, length);
    }
    return OUTER + ZONE_BAND + 10 + 8 * (int)HR_MIN(longest, LONGEST_LABEL);
}

static void draw(hr_page *page, hr_segments *segments) {
    hr_text *html = &page->html;
    double scale = place_segments(segments);
    int reach = reach_of_labels(page, segments);
    bool has_zones = page->node_count <= HR_FEW_NODES && page->zone_count;
    hr_text_printf(html,
                   "<figure class=wide><svg id=circle viewBox=\"%d %d %d %d\" role=img "
                   "aria-label=\"Shares\">\n<g id=owners fill=none stroke-width=%d>\n",
                   -reach, -reach, 2 * reach, 2 * reach, THICKNESS);
    for (size_t i = 0; i < segments->count; i++) {
        draw_segment(page, segments, i, scale);
    }
    hr_text_puts(html, "</g><g id=moves class=ribbons>\n");
    for (size_t sender = 0; sender < segments->count; sender++) {
        for (size_t receiver = 0; receiver < segments->count; receiver++) {
            if (segments->transfers[sender][receiver] > 0) {
                draw_ribbon(page, segments, sender, receiver, scale);
            }
        }
    }
    hr_text_puts(html, "</g><g id=labels>\n");
    if (has_zones) {
        draw_zones(page, segments->at);
    }
    for (const hr_segment *each = segments->at; each < segments->at + segments->count; each++) {
        if (each->sum.count || each->sent > 0) {
            draw_label(page, each, OUTER + 6 + (has_zones ? ZONE_BAND : 0));
        }
    }
    hr_text_puts(html, "</g>");
    if (!page->plan || !page->plan->transfer_count) {
        hr_put_centre(page);
    }
    hr_text_puts(html, "</svg>\n");
    put_caption(page);
    hr_text_puts(html, "</figure>\n");
}

hashring_status hr_draw_segments(hr_page *page, hashring_error *error) {
    hr_segments *segments = HR_NEW(hr_segments, 1);
    bool made = segments && hr_make_segments(page, segments);
    if (made) {
        draw(page, segments);
    }
    free(segments);
    return made ? HASHRING_OK : hr_no_memory(error);
}
