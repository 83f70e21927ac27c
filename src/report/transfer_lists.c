// The report's lists of transfers and streams.
#include "report/page.h"

enum { MOST_TRANSFERS = 12, MOST_FOLDED_TRANSFERS = 300 };

static void put_transfer_rows(hr_page *page, size_t first, size_t end) {
    const hashring_transfer *transfers = page->plan->transfers;
    hr_text_puts(&page->html,
                 "<table class=transfers><tr><th class=name>from<th class=name>to<th>share<th>\n");
    for (const hashring_transfer *each = transfers + first; each < transfers + end; each++) {
        hr_text_puts(&page->html, "<tr>");
        hr_put_node_cell(page, each->from ? each->from->name : NULL);
        hr_put_node_cell(page, each->to->name);
        hr_text_puts(&page->html, each->between_unchanged ? " <em>both unchanged</em>" : "");
        hr_put_share_cell(page, each->share);
        hr_put_bar_cell(page, each->to->name,
                        transfers->share > 0 ? each->share / transfers->share : 0);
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
