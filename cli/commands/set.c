#include "editing.h"

static const char *first_given(const cli_arguments *arguments, const cli_option *group) {
    while (group->name && !cli_flag(arguments, group->name)) {
        group++;
    }
    return group->name;
}

static int run(const cli_arguments *arguments) {
    arguments = cli_read_listed_nodes(arguments, 1);
    const char *ring_option = first_given(arguments, cli_ring_options);
    const char *node_option = first_given(arguments, cli_node_options);
    size_t node_count = arguments->operand_count - 1;
    if (node_option && node_count == 0) {
        cli_fail_usage("--%s is a node's field; name the node", node_option);
    }
    if (ring_option && node_count) {
        cli_fail_usage("--%s is a field of the whole ring; name no node", ring_option);
    }
    bool any_field = ring_option || node_option;
    for (size_t i = 1; i <= node_count; i++) {
        any_field = any_field || strchr(arguments->operands[i], '=');
    }
    if (!any_field) {
        cli_fail_usage("there is nothing to set; give an option such as --weight or --replicas");
    }
    hashring *ring = cli_read_input_ring(arguments, NULL);
    hashring_config config = *hashring_get_config(ring);
    cli_read_settings(arguments, &config);
    cli_apply(ring, &(hashring_change){.update = cli_changed_nodes(arguments, 1, ring),
                                       .update_count = node_count,
                                       .config = &config,
                                       .max_move = cli_read_max_move(arguments)});
    return cli_write_ring(arguments, ring);
}

const cli_command cli_set = {
    .name = "set",
    .summary = "change nodes' fields, or the ring's",
    .operands = "RING [NODE...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .details =
        "Prints the ring with the nodes' fields changed or, with no NODE, its own.\n" CLI_NODE_HELP
        "An empty value clears a field.\n",
    .examples = "  hashring set ring.yaml cache-2 --weight 0 -o drained.yaml\n"
                "  hashring set ring.yaml a,zone=east b,zone=east c,zone=west\n"
                "  hashring set ring.yaml --replicas 3\n"
                "  hashring set balanced.yaml --option partitions=32768\n",
    .options = {cli_node_options, cli_ring_options, cli_move_options, cli_output_options},
    .run = run,
};
