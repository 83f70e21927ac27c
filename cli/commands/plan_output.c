#include "plan_output.h"

#include "keys.h"

#include <math.h>

enum { MOST_ROWS = 12 };

static void print_verdict(FILE *out, const hashring_plan *plan) {
    if (plan->orphaned > 0) {
        fprintf(out, "%s of the keys lose their owner, and %s of the copies move",
                cli_percent(plan->orphaned).text, cli_percent(plan->moved).text);
    } else if (plan->transfer_count == 0) {
        fputs(plan->pin_move_count ? "Only pinned keys move" : "No key changes node", out);
    } else {
        fprintf(out,
                "%s of the copies move; the least for these shares is %s, and %s between perfectly "
                "even rings",
                cli_percent(plan->moved).text, cli_percent(plan->minimum).text,
                cli_percent(plan->ideal).text);
    }
    fputs(plan->method == HASHRING_SAMPLED ? " (sampled).\n" : ".\n", out);
    fprintf(out, "Peak-to-mean is %.3f before and %.3f after.\n", plan->peak_to_mean_before,
            plan->peak_to_mean_after);
    if (plan->stream_count) {
        fprintf(out, "About %s will be streamed.\n", cli_bytes(plan->moved_bytes).text);
    }
    if (plan->method == HASHRING_GIVEN_KEYS) {
        fprintf(out, "%s of the %s keys have a copy to move.\n",
                cli_count(plan->moved_key_count).text, cli_count(plan->key_count).text);
    }
    for (size_t i = 0; i < plan->node_count; i++) {
        const hashring_node_plan *node = &plan->nodes[i];
        if (node->readdressed) {
            fprintf(out, "The address of %s changes from %s to %s; its data must be there too.\n",
                    node->name, hashring_node_address(node->before),
                    hashring_node_address(node->after));
        }
    }
}

static void print_pins(FILE *out, const hashring_plan *plan, size_t most) {
    for (size_t i = 0; i < plan->pin_move_count && i < most; i++) {
        const hashring_pin_move *move = &plan->pin_moves[i];
        fputs("Pinned key ", out);
        hr_print_quoted(out, move->key);
        fprintf(out, " moves from %s to %s.\n", move->from ? move->from->name : "nowhere",
                move->to->name);
    }
    if (plan->pin_move_count > most) {
        fprintf(out, "So do %s more copies of pinned keys; --all or --json lists them.\n",
                cli_count(plan->pin_move_count - most).text);
    }
}

static void print_transfers(const hashring_plan *plan, bool between_unchanged, size_t most) {
    cli_table table = {.alignment = "llrl"};
    size_t count = 0;
    double rest = 0;
    for (size_t i = 0; i < plan->transfer_count; i++) {
        const hashring_transfer *each = &plan->transfers[i];
        if (each->between_unchanged != between_unchanged) {
            continue;
        }
        if (count == 0) {
            cli_cells(&table, between_unchanged ? "from (unchanged)|to (unchanged)|share|"
                                                : "from|to|share|");
        }
        if (count++ < most) {
            cli_cell(&table, "%s", each->from ? each->from->name : "(unassigned)");
            cli_cell(&table, "%s", each->to->name);
            cli_cell(&table, "%s", cli_percent(each->share).text);
            cli_bar_cell(&table, each->share / plan->transfers[0].share);
        } else {
            rest += each->share;
        }
    }
    if (count > most) {
        cli_cell(&table, "(%s more)", cli_count(count - most).text);
        cli_cells(&table, "");
        cli_cell(&table, "%s", cli_percent(rest).text);
    }
    if (count) {
        cli_print_table(&table);
    }
}

// Changed nodes first, then those whose share changes most.
static int by_interest(const void *left, const void *right) {
    const hashring_node_plan *a = left;
    const hashring_node_plan *b = right;
    double first = a->changed + fabs(a->share_after - a->share_before);
    double second = b->changed + fabs(b->share_after - b->share_before);
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

static void print_nodes(const hashring_node_plan *listed, size_t count, size_t most) {
    hashring_node_plan *nodes = cli_keep(count, sizeof *nodes);
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = listed[i];
        largest = fmax(largest, nodes[i].share_after);
    }
    if (count > most) {
        qsort(nodes, count, sizeof *nodes, by_interest);
    }
    cli_table table = {.alignment = "lrrll"};
    cli_cells(&table, "node|before|after||");
    for (size_t i = 0; i < count && i < most; i++) {
        const char *change = hr_change_of(&nodes[i]);
        cli_cell(&table, "%s", nodes[i].name);
        cli_cell(&table, "%s", cli_percent(nodes[i].share_before).text);
        cli_cell(&table, "%s", cli_percent(nodes[i].share_after).text);
        cli_bar_cell(&table, nodes[i].share_after / largest);
        cli_cell(&table, "%s", change ? change : "");
    }
    if (count > most) {
        cli_cell(&table, "(%s more)", cli_count(count - most).text);
    }
    cli_print_table(&table);
}

static void print_datacenter(const hashring_datacenter_plan *each, size_t most) {
    if (each->share_before == 0 && each->share_after == 0) {
        return;
    }
    printf("\nDatacenter %s: ", each->name);
    if (each->share_after == 0) {
        puts("it keeps no copies.");
    } else if (each->share_before == 0) {
        printf("all its copies are new; peak-to-mean %.3f.\n", each->peak_to_mean_after);
    } else {
        printf("%s of its copies move; peak-to-mean %.3f before and %.3f after.\n",
               cli_percent(each->moved).text, each->peak_to_mean_before, each->peak_to_mean_after);
    }
    if (each->moved > 0 || fabs(each->share_after - each->share_before) > 1e-9) {
        print_nodes(each->nodes, each->node_count, most);
    }
}

static void print_streams(const hashring_plan *plan, size_t most) {
    cli_table table = {.alignment = "lrr"};
    cli_cells(&table, "node|receives|sends");
    for (size_t i = 0; i < plan->stream_count && i < most; i++) {
        const hashring_stream *each = &plan->streams[i];
        cli_cell(&table, "%s", each->name);
        cli_cell(&table, "%s", each->received > 0 ? cli_bytes(each->received).text : "");
        cli_cell(&table, "%s", each->sent > 0 ? cli_bytes(each->sent).text : "");
    }
    if (plan->stream_count > most) {
        cli_cell(&table, "(%s more)", cli_count(plan->stream_count - most).text);
    }
    cli_print_table(&table);
}

void cli_print_plan(const hashring_plan *plan, cli_plan_detail detail) {
    FILE *out = detail == CLI_VERDICT_ASIDE ? stderr : stdout;
    size_t most = detail == CLI_EVERY_ROW ? SIZE_MAX : MOST_ROWS;
    cli_flush();
    print_verdict(out, plan);
    print_pins(out, plan, most);
    if (detail != CLI_VERDICT_ASIDE && plan->transfer_count) {
        print_transfers(plan, false, most);
        print_transfers(plan, true, most);
        for (size_t i = 0; i < plan->datacenter_count; i++) {
            print_datacenter(&plan->datacenters[i], most);
        }
        if (plan->datacenter_count == 0) {
            print_nodes(plan->nodes, plan->node_count, most);
        }
        if (plan->stream_count) {
            print_streams(plan, most);
        }
    }
    for (size_t i = 0; i < plan->warning_count; i++) {
        cli_warn(NULL, plan->warnings[i]);
    }
}
