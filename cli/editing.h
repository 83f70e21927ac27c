// What the commands that write a ring file share.
#ifndef CLI_EDITING_H
#define CLI_EDITING_H

#include "cli.h"

extern const cli_option cli_output_options[], cli_ring_options[], cli_node_options[],
    cli_move_options[];

#define CLI_NODE_HELP                                                                              \
    "A NODE is a name, optionally with fields: cache-1,weight=2,zone=eu-1a\n"                      \
    "Give - as a NODE to read nodes from stdin, one to a line.\n"

// Overlays the ring's options. A new --scheme drops the settings that belong to the old one.
void cli_read_settings(const cli_arguments *arguments, hashring_config *config);
// "3" or "dc1=3,dc2=2".
void cli_read_replicas(const char *text, hashring_config *config);
double cli_read_max_move(const cli_arguments *arguments);

typedef struct {
    char *text;
    size_t number;
} cli_node_line;

// A file's lines, less blank ones and comments. Exits if that leaves none.
cli_node_line *cli_read_node_lines(const char *path, size_t *count);
// The arguments, with stdin's lines in place of a "-" among the operands from `first` on.
const cli_arguments *cli_read_listed_nodes(const cli_arguments *arguments, size_t first);
// The nodes that the operands from `first` on describe, named as the scheme's importer would.
hashring_node *cli_new_nodes(const cli_arguments *arguments, size_t first, const char *scheme);
// The same for members of the ring, whose other fields carry over.
hashring_node *cli_changed_nodes(const cli_arguments *arguments, size_t first,
                                 const hashring *ring);
// The member that a NODE names, with the fields that it gives; or else a new node. `place` begins
// each message, and is shorter than CLI_PLACE_SIZE.
enum { CLI_PLACE_SIZE = 512 };
hashring_node cli_listed_node(const hashring *ring, const char *text, const char *place);
// The member of that name, or the one that the scheme's importer would make of it.
const hashring_node *cli_find_node(const hashring *ring, const char *name);

// The nodes that a discovered list names, each once, by length of name and then by name.
hashring_node *cli_read_members(const char *path, const hashring *ring, size_t *count);
// The change that makes them the ring's members.
hashring_change cli_change_members(const char *path, const hashring *ring);

// The first operand, which the output must not be.
hashring *cli_read_input_ring(const cli_arguments *arguments, const hashring_read_options *options);
void cli_apply(hashring *ring, const hashring_change *change);
// Gives starts from --keys, if it was given, to the nodes that have none.
void cli_split_ranges(const cli_arguments *arguments, hashring *ring);
// Prints the ring or saves it, with its warnings; then frees it and returns the exit status.
int cli_write_ring(const cli_arguments *arguments, hashring *ring);

#endif
