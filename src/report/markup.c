// Names, colours and figures as HTML.
#include "report/page.h"

static void put_escaped(hr_text *html, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (strchr("<>&\"'", text[i])) {
            hr_text_printf(html, "&#%d;", text[i]);
        } else {
            hr_text_append(html, text + i, 1);
        }
    }
}

void hr_put_text(hr_page *page, const char *text) {
    put_escaped(&page->html, text, strlen(text));
}

static size_t character_start(const char *text, size_t at) {
    while ((text[at] & 0xC0) == 0x80) {
        at--;
    }
    return at;
}

void hr_put_name(hr_page *page, const char *name) {
    enum { KEPT_AT_EACH_END = 30 };
    size_t length = strlen(name);
    size_t nodes = page->plan ? page->plan->node_count : page->stats[0]->node_count;
    if (nodes > HR_FEW_NODES && length > 2 * KEPT_AT_EACH_END + 4) {
        put_escaped(&page->html, name, character_start(name, KEPT_AT_EACH_END));
        hr_text_puts(&page->html, "…");
        name += character_start(name, length - KEPT_AT_EACH_END);
    }
    hr_put_text(page, name);
}

void hr_put_colour(hr_page *page, const char *name) {
    if (!name) {
        hr_text_puts(&page->html, "#ddd");
        return;
    }
    const hashring_node *old = hashring_find_node(page->before, name);
    // Added nodes are usually the last, so counted from the end they carry on the old ones'
    // sequence.
    size_t index =
        old ? hashring_node_index(page->before, old)
            : hashring_node_count(page->before) + hashring_node_count(page->after) - 1 -
                  hashring_node_index(page->after, hashring_find_node(page->after, name));
    // Steps of the golden angle keep any run of neighbours apart.
    hr_text_printf(&page->html, "hsl(%zu,65%%,%zu%%)", (210 + index * 137508 / 1000) % 360,
                   42 + index % 3 * 9);
}

void hr_put_node_cell(hr_page *page, const char *name) {
    hr_text_puts(&page->html, "<td class=name><i style=\"background:");
    hr_put_colour(page, name);
    hr_text_puts(&page->html, "\"></i><bdi>");
    hr_put_name(page, name ? name : "(unassigned)");
    hr_text_puts(&page->html, "</bdi>");
}

void hr_put_percent(hr_page *page, double fraction) {
    hr_text_printf(&page->html, fraction == 0 || fraction > 0.9995 ? "%.0f%%" : "%#.3g%%",
                   100 * fraction);
}
