#include "editing.h"

static const cli_option options[] = {
    {.name = "members",
     .value = "FILE",
     .help = "make the members those listed, one NODE to a line"},
    {0},
};

static const char *first_given(const cli_arguments *arguments, const cli_option *group) {
    while (group->name && !cli_flag(arguments, group->name)) {
        group++;
    }
    return group->name;
}

static void check_fields(const cli_arguments *arguments) {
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
}

static int run(const cli_arguments *arguments) {
    const char *members = cli_value(arguments, "members");
    if (cli_flag(arguments, "json") && arguments->operand_count == 1 &&
        arguments->given_count == 1 + (size_t)cli_flag(arguments, "output")) { // only converts
        return cli_write_ring(arguments, cli_read_input_ring(arguments, NULL));
    }
    if (!members) {
        arguments = cli_read_listed_nodes(arguments, 1);
        check_fields(arguments);
    } else if (arguments->operand_count > 1 || first_given(arguments, cli_node_options)) {
        cli_fail_usage("with --members, nodes and their fields go in the list: a,weight=2");
    } else {
        cli_protect_input(members, cli_output_path(arguments));
    }
    hashring *ring = cli_read_input_ring(arguments, NULL);
    hashring_config config = *hashring_get_config(ring);
    cli_read_settings(arguments, &config);
    hashring_change change =
        members ? cli_change_members(members, ring)
                : (hashring_change){.update = cli_changed_nodes(arguments, 1, ring),
                                    .update_count = arguments->operand_count - 1};
    change.config = &config;
    change.max_move = cli_read_max_move(arguments);
    cli_apply(ring, &change);
    return cli_write_ring(arguments, ring);
}

const cli_command cli_set = {
    .name = "set",
    .summary = "change nodes' fields, the ring's settings, or its members",
    .operands = "RING [NODE...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .details =
        "Prints the ring with the fields of the given nodes changed. Without NODE, it changes the\n"
        "ring's own settings. An empty value clears a field. --json alone converts the "
        "ring.\n" CLI_NODE_HELP
        "With --members, nodes that the list lacks are removed, and new ones are added. The list\n"
        "may be in any order, and may be the output of `dig +short`.\n",
    .examples = "  hashring set ring.yaml cache-2 --weight 0 -o drained.yaml\n"
                "  hashring set ring.yaml a,zone=east b,zone=east c,zone=west\n"
                "  hashring set ring.yaml --replicas 3\n"
                "  hashring set ring.yaml --json -o ring.json\n"
                "  dig +short SRV _redis._tcp.example.com | hashring set ring.yaml --members -\n"
                "  hashring set balanced.yaml --option partitions=32768\n",
    .options = {options, cli_node_options, cli_ring_options, cli_move_options, cli_output_options},
    .run = run,
};
