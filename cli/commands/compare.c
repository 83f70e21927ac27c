#include "compare_trial.h"
#include "keys.h"
#include "output.h"

static const cli_option options[] = {
    {.name = "nodes", .value = "N", .help = "how many nodes to start with (default: 10)"},
    CLI_MEASURED_KEYS_OPTION,
    CLI_JSON_OPTION,
    {0},
};

static hashring_option enough_partitions(size_t node_count) {
    size_t count = 16384;
    while (count < 64 * node_count) {
        count *= 2;
    }
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%zu", count);
    return (hashring_option){"partitions", cli_keep_string(digits, length)};
}

// A prime, of 100 slots a node as far as Envoy allows.
static hashring_option enough_slots(size_t node_count) {
    return (hashring_option){"table_size", node_count <= 655    ? "65537"
                                           : node_count <= 6553 ? "655373"
                                                                : "5000011"};
}

static hashring_option go_redis(size_t node_count) {
    (void)node_count;
    return (hashring_option){"variant", "go-redis"};
}

static const cli_contender contenders[] = {
    {.name = "modulo", .scheme = "modulo"},
    {.name = "range", .scheme = "range", .splits = true},
    {.name = "directory", .scheme = "modulo", .pins = true},
    {.name = "ring, 1 vnode", .scheme = "ring", .vnodes = 1},
    {.name = "ring, 16 vnodes", .scheme = "ring", .vnodes = 16},
    {.name = "ring, 160 vnodes", .scheme = "ring", .vnodes = 160},
    {.name = "ring, 1024 vnodes", .scheme = "ring", .vnodes = 1024},
    {.name = "balanced", .scheme = "balanced", .option = enough_partitions},
    {.name = "maglev", .scheme = "maglev", .option = enough_slots},
    {.name = "jump", .scheme = "jump"},
    {.name = "rendezvous", .scheme = "rendezvous", .option = go_redis, .scores = true},
};

enum { GENERATED_BYTES = 24 };

static cli_key_list generate(size_t count, bool sequential) {
    cli_key_list list = {.keys = cli_keep(count, sizeof(hashring_key)), .count = count};
    char *text = cli_keep(count, GENERATED_BYTES);
    for (unsigned long long i = 0; i < count; i++, text += GENERATED_BYTES) {
        int length = sequential ? snprintf(text, GENERATED_BYTES, "order:%012llu", 1000000 + i)
                                : snprintf(text, GENERATED_BYTES, "user:%016llx",
                                           (i + 1) * 0x9E3779B97F4A7C15);
        list.keys[i] = (hashring_key){text, (size_t)length};
    }
    return list;
}

// The caller frees `keys` and `loads`.
static cli_key_list read_all(cli_keys *file) {
    const hashring_key_source *source = cli_keys_source(file);
    cli_key_list list = {0};
    size_t capacity = 0;
    const hashring_key *keys;
    const double *loads;
    for (size_t count; (count = source->next(source->context, &keys, &loads)) > 0;) {
        if (list.count + count > capacity) {
            capacity = 2 * (list.count + count);
            list.keys = cli_resize(list.keys, capacity, sizeof *list.keys);
            list.loads = cli_resize(list.loads, capacity, sizeof *list.loads);
        }
        size_t bytes = 0;
        for (size_t i = 0; i < count; i++) {
            bytes += keys[i].length;
        }
        char *text = cli_keep(bytes, 1);
        for (size_t i = 0; i < count; text += keys[i++].length) {
            list.keys[list.count] =
                (hashring_key){memcpy(text, keys[i].data, keys[i].length), keys[i].length};
            list.loads[list.count++] = loads ? loads[i] : 1;
        }
    }
    cli_keys_close(file);
    return list;
}

static void print_json(const cli_trial *trials, size_t nodes, size_t key_count) {
    json_t *rows = cli_json("[]");
    for (size_t i = 0; i < COUNT(contenders); i++) {
        const cli_trial *trial = &trials[i];
        cli_json_append(rows, cli_json("{ss sf sf sf sI sf sf}", "name", contenders[i].name,
                                       "moved_on_add", trial->moved_on_add, "moved_on_remove",
                                       trial->moved_on_remove, "peak_to_mean", trial->peak_to_mean,
                                       "state_bytes", (json_int_t)trial->state_bytes, "hot_spot",
                                       trial->hot_spot, "lookup_ns", trial->lookup_ns));
    }
    cli_json_print(cli_json("{sI sI so}", "nodes", (json_int_t)nodes, "keys", (json_int_t)key_count,
                            "schemes", rows));
}

static void print_text(const cli_trial *trials, size_t nodes, size_t key_count) {
    cli_end_progress();
    printf("At best, adding a node to %s moves %s of the keys, and removing one %s. Measured on %s "
           "keys:\n",
           cli_count(nodes).text, cli_percent(1 / (double)(nodes + 1)).text,
           cli_percent(1 / (double)nodes).text, cli_count(key_count).text);
    cli_table table = {.alignment = "lrlrrrrr"};
    cli_cells(&table, "|add||remove|peak/mean|state|hot spot|lookup");
    for (size_t i = 0; i < COUNT(contenders); i++) {
        const cli_trial *trial = &trials[i];
        cli_cell(&table, "%s", contenders[i].name);
        cli_cell(&table, "%s", cli_percent(trial->moved_on_add).text);
        cli_bar_cell(&table, trial->moved_on_add / 2);
        cli_cell(&table, "%s", cli_percent(trial->moved_on_remove).text);
        cli_cell(&table, "%.3f", trial->peak_to_mean);
        cli_cell(&table, "%s", cli_bytes((double)trial->state_bytes).text);
        cli_cell(&table, "%s", cli_percent(trial->hot_spot).text);
        cli_cell(&table, "%.1f ns", trial->lookup_ns);
    }
    cli_print_table(&table);
    puts("\nadd, remove: keys that move, when a node joins at the end or the middle one leaves.\n"
         "hot spot: the busiest node's share of new, sequential keys.");
}

static int run(const cli_arguments *arguments) {
    const char *wanted = cli_value(arguments, "nodes");
    size_t nodes = wanted ? cli_whole_number("--nodes", wanted, 2, HASHRING_MAX_NODES - 1) : 10;
    cli_keys *file = cli_measured_keys(arguments);
    cli_key_list keys =
        file ? read_all(file) : generate(nodes > 2000 ? 100 * nodes : 200000, false);
    cli_key_list sequential = generate(nodes > 500 ? 100 * nodes : 50000, true);
    cli_trial trials[COUNT(contenders)];
    for (size_t i = 0; i < COUNT(contenders); i++) {
        cli_progress("measuring %s (%zu of %zu)", contenders[i].name, i + 1, COUNT(contenders));
        trials[i] = cli_run_trial(&contenders[i], nodes, keys, sequential);
    }
    if (cli_flag(arguments, "json")) {
        print_json(trials, nodes, keys.count);
    } else {
        print_text(trials, nodes, keys.count);
    }
    if (file) {
        free(keys.keys);
        free(keys.loads);
    }
    return EXIT_SUCCESS;
}

const cli_command cli_compare = {
    .name = "compare",
    .summary = "measure the ways to partition side by side",
    .operands = "",
    .details =
        "Builds modulo, range, directory, ring, balanced, maglev, jump and rendezvous\n"
        "placements, and measures each: keys moved by adding and by removing a node, balance,\n"
        "routing state, the hot spot under sequential keys, and lookup time. The keys are\n"
        "generated unless you give yours.\n",
    .examples = "  hashring compare --nodes 50\n"
                "  hashring compare --keys /usr/share/dict/words --json\n",
    .options = {options, cli_key_options},
    .run = run,
};
