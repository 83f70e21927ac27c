#include "editing.h"

static int run(const cli_arguments *arguments) {
    arguments = cli_read_listed_nodes(arguments, 1);
    hashring *ring = cli_read_input_ring(arguments, NULL);
    size_t count = arguments->operand_count - 1;
    const char **names = cli_keep(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = cli_find_node(ring, arguments->operands[i + 1])->name;
    }
    cli_apply(ring, &(hashring_change){.remove = names,
                                       .remove_count = count,
                                       .max_move = cli_read_max_move(arguments)});
    return cli_write_ring(arguments, ring);
}

const cli_command cli_remove = {
    .name = "remove",
    .summary = "remove nodes",
    .operands = "RING NODE...",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .details =
        "Prints the ring without the nodes; balanced and redis-cluster rings are rebalanced.\n"
        "A removed node's copies all move, whatever --max-move says. To empty it in steps,\n"
        "first give it weight 0 with `set`.\n",
    .examples = "  hashring remove ring.yaml cache-2 -o next.yaml\n",
    .options = {cli_move_options, cli_output_options},
    .run = run,
};
