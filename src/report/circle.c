// The ring as a circle: a band of arcs for each ring, and outside them the arcs that move.
#include "analysis/matching.h"
#include "analysis/overlay.h"
#include "report/page.h"

#include <math.h>

enum { MOST_ARCS = 4096, MOST_MOVING_ARCS = 400, SAMPLES = 1080, DENSITY_STEPS = 180 };

typedef struct {
    double from, to; // in turns, clockwise from the top
    uint16_t owner;
} span;

// The first MOST_ARCS arcs exactly; and, in case there are more, a fixed-size summary of them all.
typedef struct {
    span arcs[MOST_ARCS];
    size_t count;
    uint16_t sampled[SAMPLES];
    size_t sample_count;
    double moving[DENSITY_STEPS];
    span last;
} band;

static void add_span(band *into, span next) {
    for (; into->sample_count < SAMPLES && ((double)into->sample_count + 0.5) / SAMPLES < next.to;
         into->sample_count++) {
        into->sampled[into->sample_count] = next.owner;
    }
    if (into->count && into->last.owner == next.owner && into->last.to == next.from) {
        into->last.to = next.to;
    } else {
        into->last = next;
        into->count++;
    }
    if (into->count <= MOST_ARCS) {
        into->arcs[into->count - 1] = into->last;
    }
}

static void add_density(band *into, span moved) {
    double from = moved.from * DENSITY_STEPS;
    double to = moved.to * DENSITY_STEPS;
    for (size_t step = (size_t)from; step < DENSITY_STEPS && (double)step < to; step++) {
        into->moving[step] += fmin(to, (double)step + 1) - fmax(from, (double)step);
    }
}

// A ring that has no arcs gets one for each node's share.
static hashring_status collect_primaries(const hashring *ring, const hashring_stats *stats,
                                         band *into, hashring_error *error) {
    if (stats->method == HASHRING_SAMPLED) {
        for (const hashring_node_stats *each = stats->nodes;
             each < stats->nodes + stats->node_count; each++) {
            add_span(into, (span){into->last.to, into->last.to + each->primary_share,
                                  hr_id_of(each->node)});
        }
        return HASHRING_OK;
    }
    hr_pieces pieces = {.placement = &ring->placement};
    hashring_status status = hr_pieces_init(&pieces, 1, error);
    for (double from = 0; status == HASHRING_OK && hr_pieces_next(&pieces);
         from = pieces.bound.upto) {
        add_span(into, (span){from, pieces.bound.upto, pieces.owners[0]});
    }
    hr_pieces_free(&pieces);
    return status;
}

static hashring_status collect_moves(const hr_page *page, band *into, hashring_error *error) {
    hr_overlay overlay;
    hr_matching matching = {0};
    hashring_status status = hr_overlay_init(&overlay, page->before, page->after, error);
    if (status == HASHRING_OK && !hr_matching_init(&matching, page->before, page->after)) {
        status = hr_no_memory(error);
    }
    for (double from = 0; status == HASHRING_OK && hr_overlay_next(&overlay);
         from = overlay.bound.upto) {
        if (hr_match_moves(&matching, (hr_list){overlay.before.owners, overlay.before.width},
                           (hr_list){overlay.after.owners, overlay.after.width})) {
            span moved = {from, overlay.bound.upto, matching.receivers[0]};
            add_span(into, moved);
            add_density(into, moved);
        }
    }
    hr_matching_free(&matching);
    hr_overlay_free(&overlay);
    return status;
}

static void put_point(hr_text *html, double radius, double turns) {
    hr_text_printf(html, "%.2f %.2f", radius * sin(2 * M_PI * turns),
                   -radius * cos(2 * M_PI * turns));
}

// Leaves the element open for more attributes.
static void begin_arc(hr_text *html, double radius, double from, double to) {
    hr_text_puts(html, "<path d=\"M");
    put_point(html, radius, from);
    int halves = to - from > 0.25 ? 2 : 1; // SVG cannot draw a whole circle as one arc
    for (int half = 1; half <= halves; half++) {
        hr_text_printf(html, "A%.0f %.0f 0 0 1 ", radius, radius);
        put_point(html, radius, from + (to - from) * half / halves);
    }
    hr_text_puts(html, "\"");
}

static void draw_arc(hr_page *page, const hashring *ring, double radius, span arc) {
    const double thinnest = 0.0003; // so that a moving arc is never too thin to see
    const hashring_node *node = hr_owner(ring, arc.owner);
    begin_arc(&page->html, radius, arc.from, fmax(arc.to, arc.from + thinnest));
    hr_text_puts(&page->html, " stroke=\"");
    hr_put_colour(page, node ? node->name : NULL);
    if (node && arc.to - arc.from > 0.002) { // wide enough to point at
        hr_text_puts(&page->html, "\"><title>");
        hr_put_name(page, node->name);
        hr_text_puts(&page->html, "</title></path>\n");
    } else {
        hr_text_puts(&page->html, "\"/>\n");
    }
}

static void draw_exactly(hr_page *page, const hashring *ring, const band *drawn, double radius) {
    for (size_t i = 0; i < drawn->count; i++) {
        draw_arc(page, ring, radius, drawn->arcs[i]);
    }
}

static void draw_owners(hr_page *page, const hashring *ring, const band *drawn, double radius) {
    if (drawn->count <= MOST_ARCS) {
        draw_exactly(page, ring, drawn, radius);
        return;
    }
    for (size_t i = 0; i < SAMPLES; i++) { // overlapping a little, so that no seams show
        draw_arc(page, ring, radius,
                 (span){(double)i / SAMPLES, ((double)i + 1.2) / SAMPLES, drawn->sampled[i]});
    }
}

// Thousands of hairlines would look like far more than moves, so those become shading.
static void draw_moves(hr_page *page, const band *drawn, double radius) {
    if (drawn->count <= MOST_MOVING_ARCS) {
        draw_exactly(page, page->after, drawn, radius);
        return;
    }
    for (size_t i = 0; i < DENSITY_STEPS; i++) {
        if (drawn->moving[i] > 0) {
            begin_arc(&page->html, radius, (double)i / DENSITY_STEPS,
                      (double)(i + 1) / DENSITY_STEPS);
            hr_text_printf(&page->html, " stroke=\"#c2410c\" opacity=\"%.2f\"/>\n",
                           0.08 + 0.92 * drawn->moving[i]);
        }
    }
}

static void put_centre(hr_page *page) {
    hr_text *html = &page->html;
    hr_text_puts(html, "<text y=\"4\" class=big>");
    if (page->plan) {
        hr_put_percent(page, page->plan->moved);
    } else {
        hr_text_printf(html, "%.3f", page->stats[0]->peak_to_mean);
    }
    hr_text_printf(html, "</text><text y=\"30\">%s</text>",
                   page->plan ? "of the copies move" : "peak-to-mean");
}

static void put_caption(hr_page *page, const band *bands, const char *obstacle) {
    hr_text *html = &page->html;
    bool has_arcs = page->stats[0]->method == HASHRING_EXACT &&
                    (!page->after || page->stats[1]->method == HASHRING_EXACT);
    hr_text_puts(
        html,
        has_arcs
            ? "<figcaption>Keys run clockwise from the top, coloured by primary node. "
            : "<figcaption>A ring that has no arcs is drawn as its nodes' shares, side by side. ");
    if (page->after) {
        hr_text_puts(html, "The inner band is the old ring and the next is the new. ");
        if (obstacle) {
            hr_text_printf(html, "No moving arcs are drawn, because %s. ", obstacle);
        } else {
            hr_text_printf(html, "The outer band has the arcs in which a copy moves, %s. ",
                           bands[2].count > MOST_MOVING_ARCS ? "darker where more moves"
                                                             : "coloured by receiver");
        }
    }
    size_t most = HR_MAX(bands[0].count, bands[1].count);
    if (most > MOST_ARCS) {
        hr_text_printf(html,
                       "There are too many arcs to draw (%zu), so this shows the owner at %d "
                       "evenly spaced positions.",
                       most, SAMPLES);
    }
    hr_text_puts(html, "</figcaption>");
}

static hashring_status draw(hr_page *page, band *bands, hashring_error *error) {
    hr_text *html = &page->html;
    const char *obstacle = page->after ? hr_why_incomparable(page->before, page->after) : NULL;
    HR_TRY(collect_primaries(page->before, page->stats[0], &bands[0], error));
    HR_TRY(page->after ? collect_primaries(page->after, page->stats[1], &bands[1], error)
                       : HASHRING_OK);
    HR_TRY(page->after && !obstacle ? collect_moves(page, &bands[2], error) : HASHRING_OK);
    hr_text_printf(
        html,
        "<figure><svg id=circle viewBox=\"-240 -240 480 480\" role=img aria-label=\"The ring\">\n"
        "<g id=owners fill=none stroke-width=%d>\n",
        page->after ? 34 : 70);
    draw_owners(page, page->before, &bands[0], page->after ? 138 : 200);
    if (page->after) {
        draw_owners(page, page->after, &bands[1], 177);
        hr_text_puts(html, "</g><g id=moves fill=none stroke-width=34>\n");
        hr_text_puts(html, obstacle ? "" : "<circle r=220 stroke=\"#f3f4f6\"/>\n");
        draw_moves(page, &bands[2], 220);
    }
    hr_text_puts(html, "</g>");
    put_centre(page);
    hr_text_puts(html, "</svg>\n");
    put_caption(page, bands, obstacle);
    hr_text_puts(html, "</figure>\n");
    return HASHRING_OK;
}

hashring_status hr_draw_circle(hr_page *page, hashring_error *error) {
    band *bands = HR_NEW(band, 3);
    hashring_status status = bands ? draw(page, bands, error) : hr_no_memory(error);
    free(bands);
    return status;
}
