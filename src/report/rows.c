// The report's nodes, grouped by datacenter and zone.
#include "base/memory.h"
#include "report/json.h"
#include "report/page.h"

double hr_load_of_row(const hr_share_row *row) {
    return row->fair > 0 ? row->share / row->fair : 0;
}

void hr_add_to_row(hr_share_row *sum, const hr_share_row *row) {
    sum->node = sum->count ? sum->node : row->node;
    sum->before += row->before;
    sum->share += row->share;
    sum->fair += row->fair;
    sum->share_of_all += row->share_of_all;
    sum->count += row->count;
}

// `whole` is the part of all copies that the row's shares are fractions of.
static void add_row(hr_page *page, hr_share_row row, double whole) {
    row.share_of_all = row.share * whole;
    row.count = 1;
    row.order = page->node_count;
    page->by_name[page->node_count] = hr_member_of(row.node);
    page->nodes[page->node_count++] = row;
}

static void add_rows_of_plan(hr_page *page, const hashring_datacenter_plan *part) {
    for (const hashring_node_plan *each = part->nodes; each < part->nodes + part->node_count;
         each++) {
        const char *change = hr_change_of(each);
        hr_share_row row = {each->after ? each->after : each->before, each->before,
                            change              ? change
                            : each->readdressed ? "new address"
                                                : "",
                            each->share_before, .share = each->share_after};
        if (each->after && part->share_after > 0) {
            size_t index = hashring_node_index(page->after, each->after);
            row.fair = page->stats[1]->nodes[index].fair_share / part->share_after;
        }
        add_row(page, row, part->share_after);
    }
}

static void add_rows_of_stats(hr_page *page, const hashring_datacenter_stats *part) {
    for (const hashring_node_stats *each = part->nodes; each < part->nodes + part->node_count;
         each++) {
        hr_share_row row = {each->node, .change = "", .share = each->share,
                            .fair = each->fair_share};
        add_row(page, row, part->share);
    }
}

static void add_rows(hr_page *page) {
    const hashring_plan *plan = page->plan;
    const hashring_stats *stats = page->stats[0];
    for (size_t i = 0; plan && i < HR_MAX(plan->datacenter_count, 1); i++) {
        hashring_datacenter_plan all = {
            .share_after = 1, .nodes = plan->nodes, .node_count = plan->node_count};
        add_rows_of_plan(page, plan->datacenter_count ? &plan->datacenters[i] : &all);
    }
    for (size_t i = 0; !plan && i < HR_MAX(stats->datacenter_count, 1); i++) {
        hashring_datacenter_stats all = {
            .share = 1, .nodes = stats->nodes, .node_count = stats->node_count};
        add_rows_of_stats(page, stats->datacenter_count ? &stats->datacenters[i] : &all);
    }
}

// Shorter names first, so that rack2 comes before rack10.
static int compare_names(const char *a, const char *b) {
    a = a ? a : "";
    b = b ? b : "";
    return strlen(a) != strlen(b) ? HR_ORDER(strlen(a), strlen(b)) : strcmp(a, b);
}

static int compare_zones(const hashring_node *a, const hashring_node *b) {
    int order = compare_names(a->datacenter, b->datacenter);
    return order ? order : compare_names(a->zone, b->zone);
}

int hr_by_zone(const void *left, const void *right) {
    const hr_share_row *a = left;
    const hr_share_row *b = right;
    int order = compare_zones(a->node, b->node);
    return order ? order : HR_ORDER(a->order, b->order);
}

static size_t add_up_zones(hr_page *page) {
    size_t count = 0;
    for (const hr_share_row *row = page->nodes; row < page->nodes + page->node_count; row++) {
        count += row == page->nodes || compare_zones(row[-1].node, row->node) != 0;
        if (count > HR_FEW_NODES) {
            return 0;
        }
        hr_add_to_row(&page->zones[count - 1], row);
    }
    return count > 1 || page->nodes->node->zone || page->nodes->node->datacenter ? count : 0;
}

bool hr_list_rows(hr_page *page) {
    size_t most = page->plan ? 2 * page->plan->node_count : page->stats[0]->node_count;
    page->nodes = HR_NEW(hr_share_row, most);
    page->by_name = HR_NEW(const hr_member *, most);
    if (!page->nodes || !page->by_name) {
        return false;
    }
    add_rows(page);
    qsort(page->nodes, page->node_count, sizeof *page->nodes, hr_by_zone);
    qsort(page->by_name, page->node_count, sizeof(const hr_member *), hr_by_name);
    page->zone_count = add_up_zones(page);
    return true;
}
