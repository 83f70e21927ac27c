#include "check_limits.h"
#include "keys.h"
#include "output.h"

#include <math.h>

static const cli_option options[] = {
    CLI_MEASURED_KEYS_OPTION,
    {.name = "all", .help = "list every node and zone, however many there are"},
    {.name = "max-load", .value = "LOAD", .help = "exit with 3 if peak-to-mean is higher"},
    CLI_JSON_OPTION,
    {0},
};

enum { MOST_ROWS = 24, ROWS_AT_EACH_END = 6 };

static double load_of(const hashring_node_stats *each) {
    return each->fair_share > 0 ? each->share / each->fair_share : 0;
}

static int by_load(const void *left, const void *right) {
    const hashring_node_stats *a = *(const hashring_node_stats *const *)left;
    const hashring_node_stats *b = *(const hashring_node_stats *const *)right;
    return load_of(a) != load_of(b) ? (load_of(a) < load_of(b)) - (load_of(a) > load_of(b))
                                    : (a > b) - (a < b);
}

static void add_load_cells(cli_table *table, double share, double fair_share, double peak) {
    cli_cell(table, "%s", cli_percent(share).text);
    cli_cell(table, "%s", cli_percent(fair_share).text);
    cli_cell(table, fair_share > 0 ? "%.3f" : "-", share / fair_share);
    cli_bar_cell(table, fair_share > 0 ? share / fair_share / peak : 0);
}

static void add_node_row(cli_table *table, const hashring_node_stats *each, double peak,
                         bool replicated) {
    cli_cell(table, "%s", each->node->name);
    cli_cell(table, "%s", each->node->zone ? each->node->zone : "");
    cli_cell(table, "%.10g", each->node->weight);
    cli_cell(table, "%s", replicated ? cli_percent(each->primary_share).text : "");
    add_load_cells(table, each->share, each->fair_share, peak);
    const hashring_heir *successor = each->heirs;
    if (each->heir_count) {
        cli_cell(table, each->heir_count > 1 ? "%s %s, %zu more" : "%s %s", successor->node->name,
                 cli_percent(successor->fraction).text, each->heir_count - 1);
    } else {
        cli_cell(table, "%s", each->primary_share > 0 ? "nobody" : "");
    }
}

static const hashring_node_stats **rank_nodes(const hashring_stats *stats) {
    const hashring_node_stats **by_rank =
        cli_keep(stats->node_count, sizeof(const hashring_node_stats *));
    for (size_t i = 0; i < stats->node_count; i++) {
        by_rank[i] = &stats->nodes[i];
    }
    qsort(by_rank, stats->node_count, sizeof(const hashring_node_stats *), by_load);
    return by_rank;
}

static void print_nodes(const hashring_stats *stats, bool replicated, bool all) {
    const hashring_node_stats **by_rank = rank_nodes(stats);
    cli_table table = {.alignment = "llrrrrrll"};
    cli_cells(&table, stats->zone_count ? "node|zone|weight" : "node||weight");
    cli_cells(&table, replicated ? "primary" : "");
    cli_cells(&table, "share|fair|load||if it fails");
    size_t count = stats->node_count;
    bool cut = !all && count > MOST_ROWS;
    for (size_t i = 0; i < count; i++) {
        if (cut && i == ROWS_AT_EACH_END) {
            cli_cell(&table, "(%zu more)", count - 2 * i);
            cli_cells(&table, "|||||||");
            i = count - ROWS_AT_EACH_END;
        }
        add_node_row(&table, cut ? by_rank[i] : &stats->nodes[i], stats->peak_to_mean, replicated);
    }
    cli_print_table(&table);
    if (cut) {
        puts("These are the most and least loaded; --all lists every node.");
    }
}

static void print_zones(const hashring_stats *stats, bool all) {
    cli_table table = {.alignment = "lrrrrl"};
    cli_cells(&table, "zone|nodes|share|fair|load|");
    size_t shown = all || stats->zone_count <= MOST_ROWS ? stats->zone_count : ROWS_AT_EACH_END;
    for (const hashring_zone_stats *zone = stats->zones; zone < stats->zones + shown; zone++) {
        cli_cell(&table, "%s%s%s", zone->datacenter ? zone->datacenter : "",
                 zone->datacenter && zone->zone ? "/" : "", zone->zone ? zone->zone : "");
        cli_cell(&table, "%zu", zone->node_count);
        add_load_cells(&table, zone->share, zone->fair_share, stats->peak_to_mean);
    }
    if (shown < stats->zone_count) {
        cli_cell(&table, "(%zu more)", stats->zone_count - shown);
    }
    cli_print_table(&table);
}

static void print_verdict(const hashring_stats *stats, const hashring_node_stats *busiest) {
    for (const hashring_node_stats *each = stats->nodes; each < stats->nodes + stats->node_count;
         each++) {
        if (each->share > 0 && each->fair_share == 0) {
            printf("Not balanced: %s holds %s of the copies and should hold none; the others' "
                   "peak-to-mean is %.3f.\n",
                   each->node->name, cli_percent(each->share).text, stats->peak_to_mean);
            return;
        }
    }
    if (busiest->share == 0) {
        puts("No node holds anything: none of these keys has both an owner and a size.");
        return;
    }
    printf("Peak-to-mean %.3f: the busiest node, %s, is %.1f%% over its fair share.\n",
           stats->peak_to_mean, busiest->node->name, 100 * fmax(stats->peak_to_mean - 1, 0));
}

static void print_datacenter(const hashring_datacenter_stats *each, bool all) {
    printf("\nDatacenter %s: %s node%s, %zu cop%s of each key", each->name,
           cli_count(each->node_count).text, each->node_count == 1 ? "" : "s", each->copies,
           each->copies == 1 ? "y" : "ies");
    if (each->copies == 0) {
        puts(".");
        return;
    }
    printf("; peak-to-mean %.3f, lowest load %.3f, spread %.1f%%.\n", each->peak_to_mean,
           each->low_to_mean, 100 * each->spread);
    hashring_stats alone = {.peak_to_mean = each->peak_to_mean,
                            .nodes = each->nodes,
                            .node_count = each->node_count,
                            .zones = each->zones,
                            .zone_count = each->zone_count};
    print_nodes(&alone, false, all);
    print_zones(&alone, all);
}

static void print_text(const hashring *ring, const hashring_stats *stats, bool all) {
    size_t copies = hashring_copies(ring);
    print_verdict(stats, rank_nodes(stats)[0]);
    printf("Lowest load %.3f, spread %.1f%%. %s node%s, %zu cop%s of each key, scheme %s; ",
           stats->low_to_mean, 100 * stats->spread, cli_count(stats->node_count).text,
           stats->node_count == 1 ? "" : "s", copies, copies == 1 ? "y" : "ies",
           hashring_get_config(ring)->scheme);
    printf(stats->method == HASHRING_EXACT     ? "exact.\n"
           : stats->method == HASHRING_SAMPLED ? "sampled on %s keys.\n"
                                               : "measured on %s keys.\n",
           cli_count(stats->key_count).text);
    if (stats->datacenter_count > 1) {
        for (size_t i = 0; i < stats->datacenter_count; i++) {
            print_datacenter(&stats->datacenters[i], all);
        }
    } else {
        print_nodes(stats, copies > 1, all);
        if (stats->zone_count) {
            print_zones(stats, all);
        }
    }
    for (size_t i = 0; i < stats->warning_count; i++) {
        cli_warn(NULL, stats->warnings[i]);
    }
}

static int run(const cli_arguments *arguments) {
    cli_limits limits = cli_read_limits(arguments);
    hashring *ring = cli_read_ring(arguments->operands[0], NULL);
    cli_keys *keys = cli_measured_keys(arguments);
    hashring_error error;
    hashring_stats *stats = hashring_stats_new(ring, cli_keys_source(keys), &error);
    cli_require(stats, &error);
    cli_keys_close(keys);
    if (cli_flag(arguments, "json")) {
        cli_json_print(hr_json_of_stats(cli_json_build, ring, stats));
    } else {
        print_text(ring, stats, cli_flag(arguments, "all"));
    }
    int status = cli_check_stats(limits, ring, stats);
    hashring_stats_free(stats);
    hashring_free(ring);
    return status;
}

const cli_command cli_stats = {
    .name = "stats",
    .summary = "show how evenly a ring spreads its keys",
    .operands = "RING",
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "Shows each node's share of all copies, and the fair share that its weight calls for.\n"
        "A node's load is its share divided by its fair share. The last column names the node\n"
        "that would take most of its keys if it failed.\n",
    .examples = "  hashring stats ring.yaml\n"
                "  hashring stats ring.yaml --keys keys-and-sizes.tsv\n"
                "  hashring stats ring.yaml --json\n",
    .options = {options, cli_key_options},
    .run = run,
};
