// The report's tables of shares.
#include "report/page.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_AT_EACH_END = 5, MOST_ROWS = 1100, CHART_STEPS = 250, LONGEST_ZONE = 64 };

// Nodes that are drained or removed have no load, and come last.
static int by_load(const void *left, const void *right) {
    const hr_share_row *a = left;
    const hr_share_row *b = right;
    int order = (a->fair > 0) != (b->fair > 0) ? HR_ORDER(b->fair, a->fair)
                                               : HR_ORDER(hr_load_of_row(b), hr_load_of_row(a));
    return order ? order : HR_ORDER(a->order, b->order);
}

static void begin_table(hr_page *page, const char *id, const char *headings) {
    hr_text_printf(&page->html, "<table id=%s><tr><th class=name>%s%s<th>load<th>\n", id, headings,
                   page->plan ? "<th>before<th>after" : "<th>share");
}

static void put_figures(hr_page *page, const hr_share_row *row) {
    if (page->plan) {
        hr_put_share_cell(page, row->before);
    }
    hr_put_share_cell(page, row->share);
    hr_text_printf(&page->html, row->fair > 0 ? "<td>%.3f" : "<td>-", hr_load_of_row(row));
}

static void put_zone_row(hr_page *page, const hr_share_row *zone) {
    hr_text_puts(&page->html, "<tr class=zone><td class=name>");
    hr_put_zone(page, zone->node, LONGEST_ZONE);
    hr_text_printf(&page->html, " <small>%zu node%s</small>", zone->count,
                   zone->count == 1 ? "" : "s");
    put_figures(page, zone);
    hr_text_puts(&page->html, "<td>\n");
}

static void put_node_row(hr_page *page, const hr_share_row *row, double largest, bool names_zone) {
    hr_text *html = &page->html;
    hr_text_puts(html, "<tr>");
    hr_put_node_cell(page, row->node->name);
    hr_text_printf(html, *row->change ? " <em>%s</em>" : "%s", row->change);
    if (names_zone) {
        hr_text_puts(html, " <small>");
        hr_put_zone(page, row->node, LONGEST_ZONE);
        hr_text_puts(html, "</small>");
    }
    put_figures(page, row);
    hr_put_bar_cell(page, row->node->name, row->share / largest);
    hr_text_printf(html, "<u style=\"left:%.1f%%\"></u>\n", 100 * row->fair / largest);
}

// The first `count`, under a heading for each zone if `by_zone`.
static void put_nodes(hr_page *page, size_t count, double largest, bool by_zone) {
    begin_table(page, "shares", "node");
    const hr_share_row *zone = page->zones;
    for (size_t i = 0, zone_end = 0; i < count; i++) {
        if (by_zone && i == zone_end) {
            zone_end += zone->count;
            put_zone_row(page, zone++);
        }
        put_node_row(page, &page->nodes[i], largest, !by_zone);
    }
    hr_text_puts(&page->html, "</table>\n");
}

// Every node's load, from the highest down, against a line at 1.
static void draw_loads(hr_page *page, const hr_share_row *rows, size_t count) {
    double top = fmax(hr_load_of_row(&rows[0]), 1);
    size_t steps = HR_MIN(count, CHART_STEPS);
    hr_text_printf(&page->html,
                   "<svg id=loads viewBox=\"0 0 %zu 100\" preserveAspectRatio=none role=img "
                   "aria-label=\"Loads\"><path fill=\"#93b4e0\" d=\"M0 100",
                   steps);
    for (size_t i = 0; i < steps; i++) {
        hr_text_printf(&page->html, "V%.1fh1",
                       100 - 96 * hr_load_of_row(&rows[i * (count - 1) / HR_MAX(steps - 1, 1)]) /
                                 top);
    }
    hr_text_printf(&page->html,
                   "V100\"/><path stroke=\"#111\" stroke-width=\".8\" d=\"M0 %.1fH%zu\"/></svg>\n"
                   "<p class=note>The loads of all nodes with a weight, %zu here, from %.3f down "
                   "to %.3f; the line is the "
                   "fair share.</p>\n",
                   100 - 96 / top, steps, count, hr_load_of_row(&rows[0]),
                   hr_load_of_row(&rows[count - 1]));
}

// The page's nodes must be in order of load.
static void put_summary(hr_page *page, double largest) {
    size_t count = page->node_count;
    while (count > 1 && page->nodes[count - 1].fair == 0) {
        count--;
    }
    draw_loads(page, page->nodes, count);
    begin_table(page, "extremes", "node");
    for (size_t i = 0, changed = 0; i < page->node_count; i++) {
        bool extreme = i < count && (i < ROWS_AT_EACH_END || i + ROWS_AT_EACH_END >= count);
        if (extreme || (*page->nodes[i].change && changed++ < ROWS_AT_EACH_END)) {
            put_node_row(page, &page->nodes[i], largest, true);
        }
    }
    hr_text_puts(&page->html, "</table>\n");
}

static void put_many_nodes(hr_page *page, double largest) {
    size_t count = page->node_count;
    if (page->zone_count) {
        begin_table(page, "zones", "zone");
        for (size_t i = 0; i < page->zone_count; i++) {
            put_zone_row(page, &page->zones[i]);
        }
        hr_text_puts(&page->html, "</table>\n");
    }
    qsort(page->nodes, count, sizeof *page->nodes, by_load);
    put_summary(page, largest);
    hr_text_printf(&page->html, "<details><summary>%s %zu nodes</summary>",
                   count > MOST_ROWS ? "The most loaded" : "All", HR_MIN(count, MOST_ROWS));
    bool by_zone = page->zone_count && count <= MOST_ROWS;
    if (by_zone) {
        qsort(page->nodes, count, sizeof *page->nodes, hr_by_zone);
    }
    put_nodes(page, HR_MIN(count, MOST_ROWS), largest, by_zone);
    hr_text_puts(&page->html, "</details>\n");
}

void hr_put_shares(hr_page *page) {
    double largest = 0;
    for (size_t i = 0; i < page->node_count; i++) {
        largest = fmax(largest, fmax(page->nodes[i].share, page->nodes[i].fair));
    }
    hr_text_puts(&page->html, "<h2>Shares</h2>\n");
    if (page->node_count > HR_FEW_NODES) {
        put_many_nodes(page, largest);
    } else {
        put_nodes(page, page->node_count, largest, page->zone_count);
    }
    size_t datacenters =
        page->plan ? page->plan->datacenter_count : page->stats[0]->datacenter_count;
    hr_text_printf(&page->html,
                   "<p class=note>A bar is the node's share of %s copies, and the tick "
                   "its fair share by weight. Load is their ratio.</p>\n",
                   datacenters > 1 ? "its datacenter's" : "all");
}
