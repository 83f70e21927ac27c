#include "editing.h"
#include "keys.h"

static const cli_option options[] = {CLI_HEX_OPTION, {0}};

// With a NODE it pins, and without one it unpins.
static int run(const cli_arguments *arguments) {
    hashring *ring = cli_read_input_ring(arguments, NULL);
    cli_keys *keys = cli_keys_of(&arguments->operands[1], 1, cli_read_key_format(arguments));
    hashring_key key = cli_keys_next(keys).keys[0];
    hashring_error error;
    hashring_status status =
        arguments->operand_count == 3
            ? hashring_pin(ring, key.data, key.length, arguments->operands[2], &error)
            : hashring_unpin(ring, key.data, key.length, &error);
    cli_require(status == HASHRING_OK, &error);
    cli_keys_close(keys);
    return cli_write_ring(arguments, ring);
}

const cli_command cli_pin = {
    .name = "pin",
    .summary = "send one key to a chosen node",
    .operands = "RING KEY NODE",
    .least_operands = 3,
    .most_operands = 3,
    .details =
        "Prints the ring with the key pinned. A pin matches the whole key, not its hash tag.\n",
    .examples = "  hashring pin ring.yaml user:42 cache-2 -o next.yaml\n",
    .options = {options, cli_output_options},
    .run = run,
};

const cli_command cli_unpin = {
    .name = "unpin",
    .summary = "return a pinned key to its usual node",
    .operands = "RING KEY",
    .least_operands = 2,
    .most_operands = 2,
    .details = "Prints the ring without the key's pin.\n",
    .examples = "  hashring unpin ring.yaml user:42 -o next.yaml\n",
    .options = {options, cli_output_options},
    .run = run,
};
