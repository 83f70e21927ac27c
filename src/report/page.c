// The report's frame: its style, verdict and warnings.
#include "report/page.h"

#include "format/file.h"
#include "ring/ring.h"

#include <locale.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
    "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<title>hashring report</title>\n<style>\n"
    "body{font:15px/1.45 "
    "system-ui,sans-serif;color:#1f2937;background:#fff;max-width:1180px;margin:0 "
    "auto;padding:20px}\n"
    "h1{font-size:23px;margin:0 0 4px}h2{font-size:17px;margin:12px 0 4px}p{margin:4px 0}\n"
    "main{display:flex;flex-wrap:wrap;gap:16px 36px;margin-top:16px;align-items:flex-start}\n"
    "figure{flex:1 1 340px;max-width:480px;margin:0}section{flex:1.3 1 420px;min-width:0}\n"
    "figcaption,.note{font-size:13px;color:#556070;margin-top:8px}\n"
    "text{text-anchor:middle;fill:#556070}.big{font-size:38px;font-weight:600;fill:#1f2937}\n"
    "figure.wide{flex-grow:2;max-width:540px}#labels{font-size:13px;dominant-baseline:central}\n"
    "#labels .left{text-anchor:end}#labels .right{text-anchor:start}\n"
    ".ribbons path{fill:currentColor;stroke:currentColor;stroke-width:.5;opacity:.5}\n"
    ".ribbons path:hover{opacity:1}.zone{background:#f3f4f6;font-weight:600}\n"
    "small{display:inline-block;font-weight:400;color:#556070}header p{overflow-wrap:anywhere}\n"
    "#loads{width:100%;height:110px}\n"
    "table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:2px 10px 2px "
    "0;text-align:right}th{font-weight:500;color:#556070;border-bottom:1px solid #d1d5db}\n"
    ".name{text-align:left;overflow-wrap:anywhere}em{font-size:12px;color:#9a3412}\n"
    "i{display:inline-block;width:10px;height:10px;border-radius:2px;margin-right:6px}\n"
    ".bar{width:22%;position:relative;padding:0}.bar b{display:block;height:11px}\n"
    ".bar u{position:absolute;top:15%;height:70%;border-left:2px solid #111;margin-left:-1px}\n"
    ".warning{background:#fff7ed;border-left:4px solid #ea580c;padding:5px "
    "10px;overflow-wrap:anywhere}\n"
    "summary{cursor:pointer;color:#1d4ed8;margin:6px 0}\n"
    "@media(max-width:520px){body{padding:12px}table{font-size:13px}td,th{padding-right:6px}"
    ".bar{width:10%}.name{min-width:7em}}\n"
    "</style></head><body><header>\n";

// `which` is 1 for the new ring.
static void describe_ring(hr_page *page, const char *title, size_t which) {
    const hashring *ring = which ? page->after : page->before;
    const hashring_stats *stats = page->stats[which];
    size_t copies = hashring_copies(ring);
    hr_text_printf(&page->html, "<p><strong>%s</strong> ", title);
    if (page->names[which]) {
        hr_text_puts(&page->html, "<code><bdi>");
        hr_put_text(page, page->names[which]);
        hr_text_puts(&page->html, "</bdi></code>, ");
    }
    hr_text_printf(
        &page->html,
        "fingerprint <code>%016llx</code>.<br>%zu node%s, %zu cop%s of each key, scheme %s. "
        "Loads run from %.3f to %.3f.</p>\n",
        (unsigned long long)hashring_fingerprint(ring), stats->node_count,
        stats->node_count == 1 ? "" : "s", copies, copies == 1 ? "y" : "ies",
        hashring_get_config(ring)->scheme, stats->low_to_mean, stats->peak_to_mean);
    for (size_t i = 0; stats->datacenter_count > 1 && i < stats->datacenter_count; i++) {
        const hashring_datacenter_stats *each = &stats->datacenters[i];
        if (each->copies && i < HR_FEW_NODES) {
            hr_text_puts(&page->html, "<p class=note>In datacenter ");
            hr_put_text(page, each->name);
            hr_text_printf(&page->html, ", loads run from %.3f to %.3f.</p>\n", each->low_to_mean,
                           each->peak_to_mean);
        }
    }
}

static void put_verdict(hr_page *page) {
    hr_text *html = &page->html;
    if (!page->plan) {
        bool draining = false;
        for (size_t i = 0; i < page->stats[0]->node_count; i++) {
            draining |=
                page->stats[0]->nodes[i].share > 0 && page->stats[0]->nodes[i].fair_share == 0;
        }
        hr_text_printf(html,
                       draining ? "<h1>A node of weight 0 still holds data</h1>\n"
                                : "<h1>The busiest node is %.1f%% over its fair share</h1>\n",
                       100 * HR_MAX(page->stats[0]->peak_to_mean - 1, 0));
        describe_ring(page, "Ring:", 0);
        return;
    }
    hr_text_puts(html, "<h1>");
    if (page->plan->orphaned > 0) {
        hr_put_percent(page, page->plan->orphaned);
        hr_text_puts(html, " of the keys lose their owner. ");
    }
    hr_put_percent(page, page->plan->moved);
    hr_text_puts(html, " of the copies move; the least for these shares is ");
    hr_put_percent(page, page->plan->minimum);
    hr_text_puts(html, "</h1>\n");
    if (page->plan->stream_count) {
        hr_text_printf(html, "<p>About %s will be streamed.</p>\n",
                       hr_bytes_text(page->plan->moved_bytes).text);
    }
    describe_ring(page, "Before:", 0);
    describe_ring(page, "After:", 1);
}

// The plan's and the resulting ring's, which have some in common.
static void put_warnings(hr_page *page) {
    const hashring_stats *stats = page->stats[page->plan != NULL];
    size_t of_plan = page->plan ? page->plan->warning_count : 0;
    for (size_t i = 0; i < of_plan + stats->warning_count; i++) {
        const char *warning = i < of_plan ? page->plan->warnings[i] : stats->warnings[i - of_plan];
        bool repeated = false;
        for (size_t earlier = 0; i >= of_plan && earlier < of_plan; earlier++) {
            repeated = repeated || hr_equal(warning, page->plan->warnings[earlier]);
        }
        if (!repeated) {
            hr_text_puts(&page->html, "<p class=warning>Warning: ");
            hr_put_text(page, warning);
            hr_text_puts(&page->html, "</p>\n");
        }
    }
}

static hashring_status write_page(hr_page *page, hashring_error *error) {
    hr_text_puts(&page->html, head);
    put_verdict(page);
    put_warnings(page);
    hr_text_puts(&page->html, "</header><main>\n");
    bool drawn;
    HR_TRY(hr_list_rows(page) ? hr_draw_arcs(page, &drawn, error) : hr_no_memory(error));
    HR_TRY(drawn ? HASHRING_OK : hr_draw_segments(page, error));
    hr_text_puts(&page->html, "<section>\n");
    hr_put_shares(page);
    if (page->plan) {
        hr_put_transfers(page);
    }
    hr_text_puts(&page->html, "</section></main></body></html>\n");
    return HASHRING_OK;
}

// A decimal comma from the caller's locale would break the drawing.
static hashring_status write_in_c_locale(hr_page *page, hashring_error *error) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return hr_no_memory(error);
    }
    locale_t previous = uselocale(plain);
    hashring_status status = write_page(page, error);
    uselocale(previous);
    freelocale(plain);
    return status;
}

char *hashring_named_report(const hashring *ring, const char *name, const hashring *after,
                            const char *after_name, hashring_error *error) {
    hashring_stats *stats[2] = {NULL, NULL};
    hashring_plan *plan = NULL;
    bool measured = hr_check_owned(ring, error) == HASHRING_OK &&
                    (stats[0] = hashring_stats_new(ring, NULL, error)) != NULL &&
                    (!after || (hr_check_owned(after, error) == HASHRING_OK &&
                                (stats[1] = hashring_stats_new(after, NULL, error)) != NULL &&
                                (plan = hashring_plan_new(ring, after, NULL, error)) != NULL));
    hr_page page = {.before = ring,
                    .after = after,
                    .names = {name, after_name},
                    .stats = {stats[0], stats[1]},
                    .plan = plan};
    bool written = measured && write_in_c_locale(&page, error) == HASHRING_OK;
    hashring_stats_free(stats[0]);
    hashring_stats_free(stats[1]);
    hashring_plan_free(plan);
    free(page.nodes);
    free(page.by_name);
    if (!written) {
        free(page.html.bytes);
        return NULL;
    }
    return hr_text_finish(&page.html, error);
}

char *hashring_report(const hashring *ring, const hashring *after, hashring_error *error) {
    return hashring_named_report(ring, NULL, after, NULL, error);
}

hashring_status hashring_save_report(const hashring *ring, const hashring *after, const char *path,
                                     hashring_error *error) {
    hashring_error ignored;
    error = error ? error : &ignored;
    return hr_save_string(hashring_report(ring, after, error), path, error);
}
