// The report's share bars and its list of transfers.
#include "base/memory.h"
#include "report/json.h"
#include "report/page.h"

#include <math.h>

enum {
    ROWS_AT_EACH_END = 5,
    MOST_ROWS = 1100,
    MOST_TRANSFERS = 12,
    MOST_FOLDED_TRANSFERS = 300,
    CHART_STEPS = 250
};

typedef struct {
    const hashring_node *node;
    const char *change; // or ""
    double before, share, fair;
} row;

static double load_of(const row *each) {
    return each->fair > 0 ? each->share / each->fair : 0;
}

static int by_load(const void *left, const void *right) {
    const row *a = left;
    const row *b = right;
    return load_of(a) != load_of(b) ? HR_ORDER(load_of(b), load_of(a))
                                    : strcmp(a->node->name, b->node->name);
}

static row row_of_stats(const hashring_node_stats *each) {
    return (row){each->node, "", 0, each->share, each->fair_share};
}

// `whole` is the part of all copies that the node's shares are fractions of.
static row row_of_plan(const hr_page *page, const hashring_node_plan *each, double whole) {
    const char *change = hr_change_of(each);
    if (!each->after) {
        return (row){each->before, change, each->share_before, 0, 0};
    }
    change = change ? change : each->readdressed ? "new address" : "";
    double fair = page->stats[1]->nodes[hashring_node_index(page->after, each->after)].fair_share;
    return (row){each->after, change, each->share_before, each->share_after,
                 whole > 0 ? fair / whole : 0};
}

// Datacenter by datacenter, if each has copies of its own. Returns how many.
static size_t list_rows(const hr_page *page, row *rows) {
    const hashring_plan *plan = page->plan;
    const hashring_stats *stats = page->stats[0];
    size_t count = 0;
    for (size_t i = 0; plan && i < HR_MAX(plan->datacenter_count, 1); i++) {
        hashring_datacenter_plan all = {
            .share_after = 1, .nodes = plan->nodes, .node_count = plan->node_count};
        const hashring_datacenter_plan *part =
            plan->datacenter_count ? &plan->datacenters[i] : &all;
        for (size_t n = 0; n < part->node_count; n++) {
            rows[count++] = row_of_plan(page, &part->nodes[n], part->share_after);
        }
    }
    for (size_t i = 0; !plan && i < HR_MAX(stats->datacenter_count, 1); i++) {
        hashring_datacenter_stats all = {.nodes = stats->nodes, .node_count = stats->node_count};
        const hashring_datacenter_stats *part =
            stats->datacenter_count ? &stats->datacenters[i] : &all;
        for (size_t n = 0; n < part->node_count; n++) {
            rows[count++] = row_of_stats(&part->nodes[n]);
        }
    }
    return count;
}

static bool has_datacenters(const hr_page *page) {
    return (page->plan ? page->plan->datacenter_count : page->stats[0]->datacenter_count) > 1;
}

static void put_share_cell(hr_page *page, double share) {
    hr_text_puts(&page->html, "<td>");
    hr_put_percent(page, share);
}

// Leaves the cell open for a mark.
static void put_bar(hr_page *page, const char *name, double fraction) {
    hr_text_printf(&page->html,
                   "<td class=bar><b style=\"width:%.1f%%;background:", 100 * fraction);
    hr_put_colour(page, name);
    hr_text_puts(&page->html, "\"></b>");
}

static void put_row(hr_page *page, const row *each, double largest) {
    hr_text *html = &page->html;
    hr_text_puts(html, "<tr>");
    hr_put_node_cell(page, each->node->name);
    hr_text_printf(html, *each->change ? " <em>%s</em><td class=name>" : "%s<td class=name>",
                   each->change);
    if (has_datacenters(page)) {
        hr_put_name(page, each->node->datacenter);
        hr_text_puts(html, each->node->zone ? "/" : "");
    }
    hr_put_name(page, each->node->zone ? each->node->zone : "");
    if (page->plan) {
        put_share_cell(page, each->before);
    }
    put_share_cell(page, each->share);
    hr_text_printf(html, each->fair > 0 ? "<td>%.3f" : "<td>-", load_of(each));
    put_bar(page, each->node->name, each->share / largest);
    hr_text_printf(html, "<u style=\"left:%.1f%%\"></u>\n", 100 * each->fair / largest);
}

static void begin_table(hr_page *page, const char *id) {
    hr_text_printf(&page->html,
                   "<table id=%s><tr><th class=name>node<th class=name>%s%s<th>load<th>\n", id,
                   page->stats[page->plan != NULL]->zone_count ? "zone" : "",
                   page->plan ? "<th>before<th>after" : "<th>share");
}

// Every node's load, from the highest down, against a line at 1.
static void draw_loads(hr_page *page, const row *rows, size_t count) {
    double top = fmax(load_of(&rows[0]), 1);
    size_t steps = HR_MIN(count, CHART_STEPS);
    hr_text_printf(&page->html,
                   "<svg id=loads viewBox=\"0 0 %zu 100\" preserveAspectRatio=none role=img "
                   "aria-label=\"Loads\"><path fill=\"#93b4e0\" d=\"M0 100",
                   steps);
    for (size_t i = 0; i < steps; i++) {
        hr_text_printf(&page->html, "V%.1fh1",
                       100 - 96 * load_of(&rows[i * (count - 1) / (steps - 1)]) / top);
    }
    hr_text_printf(&page->html,
                   "V100\"/><path stroke=\"#111\" stroke-width=\".8\" d=\"M0 %.1fH%zu\"/></svg>\n"
                   "<p class=note>All %zu nodes by load, from %.3f down to %.3f; the line is the "
                   "fair share.</p>\n",
                   100 - 96 / top, steps, count, load_of(&rows[0]), load_of(&rows[count - 1]));
}

static void put_summary(hr_page *page, const row *rows, size_t count, double largest) {
    draw_loads(page, rows, count);
    begin_table(page, "extremes");
    for (size_t i = 0, changed = 0; i < count; i++) {
        bool extreme = i < ROWS_AT_EACH_END || i >= count - ROWS_AT_EACH_END;
        if (extreme || (*rows[i].change && changed++ < ROWS_AT_EACH_END)) {
            put_row(page, &rows[i], largest);
        }
    }
    hr_text_printf(&page->html, "</table>\n<details><summary>%s %zu nodes</summary>",
                   count > MOST_ROWS ? "The most loaded" : "All", HR_MIN(count, MOST_ROWS));
}

hashring_status hr_put_shares(hr_page *page, hashring_error *error) {
    // A node that changes datacenter has a row in each.
    row *rows = HR_NEW(row, page->plan ? 2 * page->plan->node_count : page->stats[0]->node_count);
    if (!rows) {
        return hr_no_memory(error);
    }
    size_t count = list_rows(page, rows);
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, fmax(rows[i].share, rows[i].fair));
    }
    hr_text_puts(&page->html, "<h2>Shares</h2>\n");
    if (count > HR_FEW_NODES) {
        qsort(rows, count, sizeof *rows, by_load);
        put_summary(page, rows, count, largest);
    }
    begin_table(page, "shares");
    for (size_t i = 0; i < HR_MIN(count, MOST_ROWS); i++) {
        put_row(page, &rows[i], largest);
    }
    hr_text_printf(&page->html,
                   "</table>%s\n<p class=note>A bar is the node's share of %s copies, and the tick "
                   "its fair share by weight. Load is their ratio.</p>\n",
                   count > HR_FEW_NODES ? "</details>" : "",
                   has_datacenters(page) ? "its datacenter's" : "all");
    free(rows);
    return HASHRING_OK;
}

static void put_transfer_rows(hr_page *page, size_t first, size_t end) {
    const hashring_transfer *transfers = page->plan->transfers;
    hr_text_puts(&page->html,
                 "<table class=transfers><tr><th class=name>from<th class=name>to<th>share<th>\n");
    for (const hashring_transfer *each = transfers + first; each < transfers + end; each++) {
        hr_text_puts(&page->html, "<tr>");
        hr_put_node_cell(page, each->from ? each->from->name : NULL);
        hr_put_node_cell(page, each->to->name);
        hr_text_puts(&page->html, each->between_unchanged ? " <em>both unchanged</em>" : "");
        put_share_cell(page, each->share);
        put_bar(page, each->to->name, transfers->share > 0 ? each->share / transfers->share : 0);
        hr_text_puts(&page->html, "\n");
    }
    hr_text_puts(&page->html, "</table>\n");
}

static void put_streams(hr_page *page) {
    const hashring_plan *plan = page->plan;
    hr_text_puts(&page->html, "<h2>Streams</h2>\n<table id=streams><tr><th class=name>node"
                              "<th>receives<th>sends\n");
    for (size_t i = 0; i < HR_MIN(plan->stream_count, HR_FEW_NODES); i++) {
        const hashring_stream *each = &plan->streams[i];
        hr_text_puts(&page->html, "<tr>");
        hr_put_node_cell(page, each->name);
        hr_text_printf(&page->html, "<td>%s<td>%s\n", hr_bytes_text(each->received).text,
                       hr_bytes_text(each->sent).text);
    }
    hr_text_puts(&page->html, "</table>\n");
    if (plan->stream_count > HR_FEW_NODES) {
        hr_text_printf(&page->html, "<p class=note>These are the largest of %zu.</p>\n",
                       plan->stream_count);
    }
}

void hr_put_transfers(hr_page *page) {
    size_t count = page->plan->transfer_count;
    size_t folded_end = HR_MIN(count, MOST_FOLDED_TRANSFERS);
    if (page->plan->stream_count) {
        put_streams(page);
    }
    if (count) {
        hr_text_puts(&page->html, "<h2>Transfers</h2>\n");
        put_transfer_rows(page, 0, HR_MIN(count, MOST_TRANSFERS));
    }
    if (count > MOST_TRANSFERS) {
        hr_text_printf(&page->html, "<details><summary>The next %zu, of %zu in all</summary>",
                       folded_end - MOST_TRANSFERS, count);
        put_transfer_rows(page, MOST_TRANSFERS, folded_end);
        hr_text_puts(&page->html, "</details>\n");
    }
    if (page->plan->pin_move_count) {
        hr_text_printf(&page->html, "<p>%zu copies of pinned keys move too.</p>\n",
                       page->plan->pin_move_count);
    }
}
