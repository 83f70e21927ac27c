#include "editing.h"

static int run(const cli_arguments *arguments) {
    hashring_read_options how = {.rebalance = true, .max_move = cli_read_max_move(arguments)};
    return cli_write_ring(arguments, cli_read_input_ring(arguments, &how));
}

const cli_command cli_rebalance = {
    .name = "rebalance",
    .summary = "even out a balanced or redis-cluster ring",
    .operands = "RING",
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "Prints the ring with copies spread over zones and every node at its weighted share,\n"
        "having moved as few copies as possible. The file may list partitions for only some\n"
        "of its nodes, or for none. Repeat with --max-move to make a large change in steps.\n",
    .examples = "  hashring rebalance edited.yaml -o next.yaml\n"
                "  hashring rebalance step-1.yaml --max-move 0.05 -o step-2.yaml\n",
    .options = {cli_move_options, cli_output_options},
    .run = run,
};
