// --num-tokens, for the commands that make new nodes.
#ifndef CLI_TOKENS_H
#define CLI_TOKENS_H

#include "cli.h"

extern const cli_option cli_token_options[];

// Asks for tokens for the nodes that bring none. Exits if they need some and none are asked for.
void cli_ask_for_tokens(const cli_arguments *arguments, const char *scheme, hashring_node *nodes,
                        size_t count);
// cli_write_ring; and, if tokens were chosen, the settings of the nodes from `first_added` on.
int cli_write_ring_and_tokens(const cli_arguments *arguments, hashring *ring, size_t first_added);

#endif
