// Names, colours, figures and shapes as HTML.
#include "report/page.h"

#include <math.h>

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

// Cut in the middle if it has more than `most` bytes.
static void put_shortened(hr_page *page, const char *text, size_t length, size_t most) {
    size_t tail = 0;
    if (length > most) {
        put_escaped(&page->html, text, character_start(text, (most - 1) / 2));
        hr_text_puts(&page->html, "…");
        tail = character_start(text, length - most / 2);
    }
    put_escaped(&page->html, text + tail, length - tail);
}

// The most bytes that the name has in common with the start of another, which is one of its
// neighbours in byte order.
static size_t shared_length(const hr_page *page, const char *name) {
    size_t at = 0;
    for (size_t end = page->node_count; at < end;) {
        size_t middle = (at + end) / 2;
        if (strcmp(page->by_name[middle]->name, name) < 0) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    size_t longest = 0;
    // The name itself can have two rows.
    for (size_t i = at ? at - 1 : 0; i < HR_MIN(at + 3, page->node_count); i++) {
        const char *other = page->by_name[i]->name;
        size_t same = 0;
        while (name[same] && name[same] == other[same]) {
            same++;
        }
        longest = name[same] != other[same] ? HR_MAX(longest, same) : longest;
    }
    return longest;
}

// Where names differ only in the middle, as host names do, their ends are dropped first.
void hr_put_short_name(hr_page *page, const char *name, size_t most) {
    enum { CONTEXT = 4 };
    size_t length = strlen(name);
    size_t shared = length > most ? shared_length(page, name) : 0;
    if (length > most && shared + CONTEXT > (most - 1) / 2 && shared < length - most / 2) {
        put_shortened(page, name, character_start(name, HR_MAX(shared + CONTEXT, most - 1)),
                      most - 1);
        hr_text_puts(&page->html, "…");
    } else {
        put_shortened(page, name, length, most);
    }
}

void hr_put_name(hr_page *page, const char *name) {
    hr_put_short_name(page, name, page->node_count > HR_FEW_NODES ? 62 : SIZE_MAX);
}

void hr_put_zone(hr_page *page, const hashring_node *node, size_t most) {
    char both[2 * HASHRING_MAX_NAME_BYTES + 2];
    snprintf(both, sizeof both, "%s%s%s", node->datacenter ? node->datacenter : "",
             node->datacenter && node->zone ? "/" : "", node->zone ? node->zone : "");
    put_shortened(page, both, strlen(both), most);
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

void hr_put_bar_cell(hr_page *page, const char *name, double fraction) {
    hr_text_printf(&page->html,
                   "<td class=bar><b style=\"width:%.1f%%;background:", 100 * fraction);
    hr_put_colour(page, name);
    hr_text_puts(&page->html, "\"></b>");
}

void hr_put_share_cell(hr_page *page, double share) {
    hr_text_puts(&page->html, "<td>");
    hr_put_percent(page, share);
}

void hr_put_percent(hr_page *page, double fraction) {
    hr_text_puts(&page->html, hr_percent_text(fraction).text);
}

void hr_put_point(hr_page *page, const char *command, double radius, double turns) {
    hr_text_printf(&page->html, "%s%.2f %.2f", command, radius * sin(2 * M_PI * turns),
                   -radius * cos(2 * M_PI * turns));
}

void hr_put_arc(hr_page *page, double radius, double from, double to) {
    int halves = to - from > 0.25 ? 2 : 1; // SVG cannot draw a whole circle as one arc
    for (int half = 1; half <= halves; half++) {
        hr_text_printf(&page->html, "A%.0f %.0f 0 0 1", radius, radius);
        hr_put_point(page, " ", radius, from + (to - from) * half / halves);
    }
}

void hr_put_centre(hr_page *page) {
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
