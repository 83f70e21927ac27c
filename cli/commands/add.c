#include "editing.h"
#include "keys.h"
#include "tokens.h"

// Adding a node that gets nothing is never what was meant.
static void require_ownership(const hashring *ring, size_t first_added) {
    const hashring_scheme *scheme = hashring_find_scheme(hashring_get_config(ring)->scheme);
    for (size_t i = first_added; i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        if (node->drained || node->token_count || node->partition_count || node->start_count) {
            continue;
        }
        if (hashring_can(ring, HASHRING_SPLITTING)) {
            cli_fail("node \"%s\" needs a range: give --keys SAMPLE to split the heaviest, or "
                     "--start KEY",
                     node->name);
        }
        if (scheme->listed_ownership) {
            cli_fail("node \"%s\" would own no partition; %s ownership is edited in the ring file",
                     node->name, scheme->name);
        }
    }
}

static int run(const cli_arguments *arguments) {
    arguments = cli_read_listed_nodes(arguments, 1);
    hashring *ring = cli_read_input_ring(arguments, NULL);
    size_t old_count = hashring_node_count(ring);
    const char *scheme = hashring_get_config(ring)->scheme;
    hashring_node *nodes = cli_new_nodes(arguments, 1, scheme);
    hashring_change change = {.add = nodes,
                              .add_count = arguments->operand_count - 1,
                              .max_move = cli_read_max_move(arguments)};
    cli_ask_for_tokens(arguments, scheme, nodes, change.add_count);
    cli_apply(ring, &change);
    cli_split_ranges(arguments, ring);
    if (change.max_move == 0) {
        require_ownership(ring, old_count);
    }
    return cli_write_ring_and_tokens(arguments, ring, old_count);
}

const cli_command cli_add = {
    .name = "add",
    .summary = "add nodes",
    .operands = "RING NODE...",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .details = "Prints the ring with the nodes added; balanced and redis-cluster rings are "
               "rebalanced.\n"
               "--num-tokens chooses cassandra tokens that even out each datacenter. It prints "
               "each node's\n"
               "lines for cassandra.yaml on stdout if you give -o, and on stderr "
               "otherwise.\n" CLI_NODE_HELP,
    .examples = "  hashring add ring.yaml cache-4 --weight 2 --zone eu-1a -o next.yaml\n"
                "  hashring add cluster.yaml 10.0.0.7 --datacenter dc1 --zone r2 --num-tokens 16 "
                "-o next.yaml\n"
                "  hashring add ranges.yaml d --keys sample.txt\n",
    .options = {cli_node_options, cli_token_options, cli_sample_options, cli_move_options,
                cli_output_options},
    .run = run,
};
