#include "editing.h"
#include "keys.h"
#include "tokens.h"

static void list_schemes(void) {
    puts("\nSchemes:");
    const hashring_scheme *scheme;
    for (size_t i = 0; (scheme = hashring_scheme_at(i)) != NULL; i++) {
        printf("  %-14s %s\n", scheme->name, scheme->summary);
    }
}

static int run(const cli_arguments *arguments) {
    arguments = cli_read_listed_nodes(arguments, 0);
    hashring_config config = {0};
    cli_read_settings(arguments, &config);
    hashring_node *nodes = cli_new_nodes(arguments, 0, config.scheme);
    cli_ask_for_tokens(arguments, config.scheme, nodes, arguments->operand_count);
    config.nodes = nodes;
    config.node_count = arguments->operand_count;
    const hashring_scheme *scheme = hashring_find_scheme(config.scheme);
    if (scheme && scheme->listed_ownership && !hashring_scheme_takes(scheme, "tokens")) {
        cli_fail("only the cluster knows who owns what in a %s ring. Import its listing, if\n"
                 "`hashring import --help` names it, or write what each node owns in a ring file:\n"
                 "    scheme: %s\n"
                 "    nodes: [{name: a, partitions: [0, 2, 4-7]}, ...]",
                 scheme->name, scheme->name);
    }
    hashring_error error;
    hashring *ring = hashring_new(&config, &error);
    cli_require(ring, &error);
    cli_split_ranges(arguments, ring);
    if (hashring_can(ring, HASHRING_SPLITTING) && hashring_copies(ring) == 0 &&
        !config.nodes[0].drained) {
        cli_fail("no node owns a key; a %s ring needs --keys SAMPLE, or starts: a,start= b,start=m",
                 hashring_get_config(ring)->scheme);
    }
    return cli_write_ring_and_tokens(arguments, ring, 0);
}

const cli_command cli_new = {
    .name = "new",
    .summary = "make a ring file",
    .operands = "NODE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .details = "Prints a ring file for the nodes.\n" CLI_NODE_HELP
               "An option such as --weight or --zone applies to every node.\n",
    .examples =
        "  hashring new cache-1 cache-2 cache-3 -o ring.yaml\n"
        "  hashring new --replicas 2 a,zone=east b,zone=east c,zone=west,weight=2\n"
        "  hashring new --scheme balanced --option partitions=4096 a b c\n"
        "  hashring new --scheme libmemcached 10.0.0.1:11211 10.0.0.2:11211\n"
        "  hashring new --scheme cassandra --replicas 3 --num-tokens 16 a b c d -o ring.yaml\n"
        "  hashring new --scheme range --keys sample.txt a b c\n",
    .options = {cli_ring_options, cli_node_options, cli_token_options, cli_sample_options,
                cli_output_options},
    .more_help = list_schemes,
    .run = run,
};
