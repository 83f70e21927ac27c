#include "analysis/arcs.h"
#include "check_limits.h"
#include "keys.h"
#include "plan_output.h"

static const cli_option options[] = {
    {.name = "ranges", .help = "list each arc that moves, with its sender and receiver"},
    CLI_MEASURED_KEYS_OPTION,
    {.name = "list", .help = "with --keys: list each key that moves, with its sender and receiver"},
    {.name = "all", .help = "list every transfer and node, however many there are"},
    {.name = "max-moved", .value = "FRACTION", .help = "exit with 3 if more of the copies move"},
    {.name = "max-load", .value = "LOAD", .help = "exit with 3 if NEW's peak-to-mean is higher"},
    CLI_JSON_OPTION,
    {0},
};

typedef struct {
    cli_keys *keys;
    bool as_json;
    cli_json_list list;
} lister;

static const char *name_or_dash(const hashring_node *node) {
    return node ? node->name : "-";
}

static void end_line(const hashring_node *from, const hashring_node *to) {
    const char *columns[] = {name_or_dash(from), to->name};
    for (size_t i = 0; i < COUNT(columns); i++) {
        putchar_unlocked('\t');
        fputs_unlocked(columns[i], stdout);
    }
    putchar_unlocked('\n');
    if (ferror_unlocked(stdout)) {
        cli_flush();
    }
}

static void list_key(void *context, hashring_key key, const hashring_node *from,
                     const hashring_node *to) {
    lister *out = context;
    hashring_key text = cli_keys_text_of(out->keys, key);
    if (out->as_json) {
        cli_json_list_item(
            &out->list, hr_json_of_key_move(cli_json_build, &(hashring_pin_move){text, from, to}));
    } else {
        fwrite_unlocked(text.data, 1, text.length, stdout);
        end_line(from, to);
    }
}

static void list_range(lister *out, const hashring_arc *arc) {
    char start[HASHRING_POSITION_TEXT_SIZE];
    char end[HASHRING_POSITION_TEXT_SIZE];
    if (out->as_json) {
        cli_json_list_item(&out->list, hr_json_of_arc(cli_json_build, arc));
        return;
    }
    if (arc->unit_count) { // inclusively, as Redis writes its slots
        unsigned long long first = (arc->start.low + 1) % arc->unit_count;
        printf(first == arc->end.low ? "%llu" : "%llu-%llu", first,
               (unsigned long long)arc->end.low);
    } else if (!arc->start_key.data) {
        printf("(%s, %s]", hashring_position_text(arc->start, start),
               hashring_position_text(arc->end, end));
    } else {
        putchar('[');
        hr_print_quoted(stdout, arc->start_key);
        fputs(arc->end_key.data ? ", " : ", end", stdout);
        if (arc->end_key.data) {
            hr_print_quoted(stdout, arc->end_key);
        }
        putchar(')');
    }
    end_line(arc->from, arc->to);
}

static void list_units(lister *out, hashring_arc arc, uint64_t first, uint64_t last) {
    arc.start.low = (first ? first : arc.unit_count) - 1;
    arc.end.low = last;
    arc.share = (double)(last - first + 1) / arc.unit_count;
    list_range(out, &arc);
}

// One that wraps is listed as two.
static void list_arc_of_units(lister *out, const hashring_arc *arc) {
    uint64_t top = arc->unit_count - 1;
    uint64_t first = arc->start.low == top ? 0 : arc->start.low + 1;
    if (arc->start.low == arc->end.low) {
        list_units(out, *arc, 0, top);
    } else if (first > arc->end.low) {
        list_units(out, *arc, 0, arc->end.low);
        list_units(out, *arc, first, top);
    } else {
        list_units(out, *arc, first, arc->end.low);
    }
}

// And frees them.
static void list_moves(lister *out, hashring_arcs *moves) {
    for (const hashring_arc *arc; (arc = hashring_arcs_next(moves)) != NULL;) {
        if (arc->unit_count) {
            list_arc_of_units(out, arc);
        } else {
            list_range(out, arc);
        }
    }
    hashring_arcs_free(moves);
}

static void list_ranges(lister *out, const hashring *before, const hashring *after) {
    hashring_error error;
    hashring_arcs *moves = out->as_json ? hashring_moves_new(before, after, &error)
                                        : hr_merged_moves_new(before, after, &error);
    if (!moves && error.status == HASHRING_UNSUPPORTED) {
        cli_fail("%s; use --keys FILE --list", error.message);
    }
    cli_require(moves, &error);
    list_moves(out, moves);
}

void cli_print_moves(const hashring *before, const hashring *after) {
    hashring_error error;
    hashring_plan *plan = hashring_plan_new(before, after, NULL, &error);
    cli_require(plan, &error);
    hashring_arcs *moves = hashring_moves_new(before, after, &error);
    cli_require(moves || error.status == HASHRING_UNSUPPORTED, &error);
    if (moves) {
        lister out = {.as_json = true, .list = {.name = "ranges"}};
        list_moves(&out, moves);
        cli_json_print_after_list(&out.list, hr_json_of_plan(cli_json_build, plan));
    } else {
        cli_json_print(hr_json_of_plan(cli_json_build, plan));
    }
    hashring_plan_free(plan);
}

static int run(const cli_arguments *arguments) {
    bool lists_ranges = cli_flag(arguments, "ranges");
    bool lists_keys = cli_flag(arguments, "list");
    if (lists_keys && (lists_ranges || !cli_flag(arguments, "keys"))) {
        cli_fail_usage("--list goes with --keys FILE, and without --ranges");
    }
    cli_limits limits = cli_read_limits(arguments);
    hashring *before = cli_read_ring(arguments->operands[0], NULL);
    hashring *after = cli_read_ring(arguments->operands[1], NULL);
    lister out = {cli_measured_keys(arguments),
                  cli_flag(arguments, "json"),
                  {.name = lists_ranges ? "ranges" : "moving_keys"}};
    hashring_plan_options how = {
        .keys = cli_keys_source(out.keys), .moved = lists_keys ? list_key : NULL, .context = &out};
    hashring_error error;
    hashring_plan *plan = hashring_plan_new(before, after, &how, &error);
    cli_require(plan, &error);
    cli_keys_close(out.keys);
    if (lists_ranges) {
        list_ranges(&out, before, after);
    }
    bool lists = lists_ranges || lists_keys;
    if (out.as_json && lists) {
        cli_json_print_after_list(&out.list, hr_json_of_plan(cli_json_build, plan));
    } else if (out.as_json) {
        cli_json_print(hr_json_of_plan(cli_json_build, plan));
    } else {
        cli_print_plan(plan, lists                        ? CLI_VERDICT_ASIDE
                             : cli_flag(arguments, "all") ? CLI_EVERY_ROW
                                                          : CLI_SUMMARY);
    }
    int status = cli_check_plan(limits, before, after, plan);
    hashring_plan_free(plan);
    hashring_free(before);
    hashring_free(after);
    return status;
}

const cli_command cli_plan = {
    .name = "plan",
    .summary = "show what moves between two rings",
    .operands = "OLD NEW",
    .least_operands = 2,
    .most_operands = 2,
    .details =
        "Shows the share of the copies that move, the least that could, and who sends how much\n"
        "to whom. With --ranges or --list, stdout has only that list, separated by tabs.\n",
    .examples = "  hashring plan ring.yaml next.yaml\n"
                "  hashring plan ring.yaml next.yaml --ranges\n"
                "  hashring plan ring.yaml next.yaml --max-moved 0.25 --max-load 1.1\n"
                "  hashring plan ring.yaml next.yaml --keys keys.txt --list\n",
    .options = {options, cli_key_options},
    .run = run,
};
