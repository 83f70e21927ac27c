// The ring as a circle: a band of arcs for each ring, and outside them the arcs that move.
#include "analysis/matching.h"
#include "analysis/overlay.h"
#include "report/page.h"

#include <math.h>

enum { MOST_ARCS = 200 }; // in a band, where they are then about five pixels each

typedef struct {
    double from, to; // in turns, clockwise from the top
    uint16_t owner;
} span;

typedef struct {
    span arcs[MOST_ARCS + 1];
    size_t count;
} band;

static bool is_readable(const band *arcs) {
    return arcs->count <= MOST_ARCS;
}

static void add_span(band *into, span next) {
    span *last = into->count ? &into->arcs[into->count - 1] : NULL;
    if (last && last->owner == next.owner && last->to == next.from) {
        last->to = next.to;
    } else {
        into->arcs[into->count++] = next;
    }
}

static hashring_status collect_primaries(const hashring *ring, band *into, hashring_error *error) {
    hr_pieces pieces = {.placement = &ring->placement};
    hashring_status status = hr_pieces_init(&pieces, 1, error);
    for (double from = 0; status == HASHRING_OK && is_readable(into) && hr_pieces_next(&pieces);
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
    for (double from = 0; status == HASHRING_OK && is_readable(into) && hr_overlay_next(&overlay);
         from = overlay.bound.upto) {
        if (hr_match_moves(&matching, (hr_list){overlay.before.owners, overlay.before.width},
                           (hr_list){overlay.after.owners, overlay.after.width})) {
            add_span(into, (span){from, overlay.bound.upto, matching.receivers[0]});
        }
    }
    hr_matching_free(&matching);
    hr_overlay_free(&overlay);
    return status;
}

static void draw_band(hr_page *page, const hashring *ring, const band *drawn, double radius) {
    const double thinnest = 0.0003; // so that a moving arc is never too thin to see
    for (const span *arc = drawn->arcs; arc < drawn->arcs + drawn->count; arc++) {
        const hashring_node *node = hr_owner(ring, arc->owner);
        hr_put_point(page, "<path d=\"M", radius, arc->from);
        hr_put_arc(page, radius, arc->from, fmax(arc->to, arc->from + thinnest));
        hr_text_puts(&page->html, "\" stroke=\"");
        hr_put_colour(page, node ? node->name : NULL);
        hr_text_puts(&page->html, "\"><title>");
        hr_put_name(page, node ? node->name : "(unassigned)");
        hr_text_puts(&page->html, "</title></path>\n");
    }
}

static void draw_bands(hr_page *page, const band *bands) {
    hr_text *html = &page->html;
    hr_text_printf(
        html,
        "<figure><svg id=circle viewBox=\"-240 -240 480 480\" role=img aria-label=\"The ring\">\n"
        "<g id=owners fill=none stroke-width=%d>\n",
        page->after ? 34 : 70);
    draw_band(page, page->before, &bands[0], page->after ? 138 : 200);
    if (page->after) {
        draw_band(page, page->after, &bands[1], 177);
        hr_text_puts(html, "</g><g id=moves fill=none stroke-width=34>\n"
                           "<circle r=220 stroke=\"#f3f4f6\"/>\n");
        draw_band(page, page->after, &bands[2], 220);
    }
    hr_text_puts(html, "</g>");
    hr_put_centre(page);
    hr_text_printf(html,
                   "</svg>\n<figcaption>Keys run clockwise from the top, coloured by primary node. "
                   "%s</figcaption></figure>\n",
                   page->after
                       ? "The inner band is the old ring and the next is the new. The outer "
                         "band has the arcs in which a copy moves, coloured by receiver."
                       : "");
}

hashring_status hr_draw_arcs(hr_page *page, bool *drawn, hashring_error *error) {
    band bands[3] = {0};
    *drawn = page->after ? !hr_why_incomparable(page->before, page->after)
                         : page->stats[0]->method == HASHRING_EXACT;
    for (size_t i = 0; *drawn && i < (page->after ? 3 : 1); i++) {
        HR_TRY(i < 2 ? collect_primaries(i ? page->after : page->before, &bands[i], error)
                     : collect_moves(page, &bands[i], error));
        *drawn = is_readable(&bands[i]);
    }
    if (*drawn) {
        draw_bands(page, bands);
    }
    return HASHRING_OK;
}
