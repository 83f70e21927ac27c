// What every command shares: its description, its arguments, and how it fails.
#ifndef CLI_H
#define CLI_H

#include "platform/clock.h"
#include "platform/libc.h"

#include <hashring.h>

#include <string.h>

#define CLI_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_USAGE = 2, CLI_MOST_OPTIONS = 48 };

typedef struct {
    const char *name;
    const char *value; // what help calls it; NULL for a flag
    const char *help;
    char letter;
    bool repeats;
} cli_option;

typedef struct cli_command cli_command;

typedef struct {
    const cli_command *command;
    char **operands;
    size_t operand_count;
    hashring_option *given; // a flag's value is ""
    size_t given_count;
} cli_arguments;

struct cli_command {
    const char *name, *summary;
    const char *operands; // as the usage line shows them
    size_t least_operands, most_operands;
    const char *details, *examples;
    const cli_option *options[5]; // groups, each ended by a NULL name
    void (*more_help)(void);
    int (*run)(const cli_arguments *arguments); // returns the exit status
};

extern const cli_command cli_new, cli_import, cli_add, cli_set, cli_remove, cli_pin, cli_unpin,
    cli_rebalance, cli_lookup, cli_stats, cli_plan, cli_compare, cli_report, cli_migrate,
    cli_publish, cli_follow, cli_fleet;

// Answers --help and bad usage itself, by exiting. argv[0] is the command's name.
cli_arguments cli_parse(const cli_command *command, int argc, char **argv);
void cli_print_help(const cli_command *command);
size_t cli_list_options(const cli_command *command, const cli_option *all[CLI_MOST_OPTIONS]);
// Prints what could stand at the cursor, given the line's text before and after it. `replaced` is
// the text that bash will put a choice in place of, or NULL for zsh.
void cli_complete(const cli_command *const *commands, size_t count, const char *before,
                  const char *after, const char *replaced);
// NULL if the option was not given.
const char *cli_value(const cli_arguments *arguments, const char *name);
// Every value of an option that repeats, and then NULL. `count` may be NULL.
const char **cli_values(const cli_arguments *arguments, const char *name, size_t *count);
bool cli_flag(const cli_arguments *arguments, const char *name);
// These exit on a bad value. `what` names it in the message.
uint32_t cli_whole_number(const char *what, const char *text, uint32_t least, uint32_t most);
double cli_decimal(const char *what, const char *text);
// The value of an option, such as "--timeout", or `otherwise` if it was not given.
double cli_positive(const cli_arguments *arguments, const char *option, double otherwise);
// A decimal number, 0 or more, and nothing else.
bool cli_parse_decimal(const char *text, double *number);

_Noreturn void cli_fail(const char *format, ...) CLI_PRINTF(1);
_Noreturn void cli_fail_usage(const char *format, ...) CLI_PRINTF(1);
// Exits with the error's message unless `succeeded`.
void cli_require(bool succeeded, const hashring_error *error);
// A hashring_warn_fn.
void cli_warn(void *context, const char *message);
// Exits if anything written to stdout has been lost.
void cli_flush(void);

// These exit when memory runs out.
void *cli_allocate(size_t count, size_t size); // zeroed
void *cli_resize(void *memory, size_t count, size_t size);
// Zeroed, and freed as the command ends: for what is parsed from arguments.
void *cli_keep(size_t count, size_t size);
char *cli_keep_string(const char *text, size_t length);
void cli_free_kept(void);

// "-" is stdin, which only one argument may name.
FILE *cli_open(const char *path);
// Returns NULL, with the cause in errno, where that would exit.
FILE *cli_try_open(const char *path);
// Accepts NULL, and leaves stdin open.
void cli_close(FILE *stream);
const char *cli_file_name(const char *path);
// What --output names; NULL for stdout.
const char *cli_output_path(const cli_arguments *arguments);
// Exits if `output` (NULL for stdout) is the file at `input`.
void cli_protect_input(const char *input, const char *output);

// From a file or a pool's URL. `options` may be NULL.
hashring *cli_read_ring(const char *path, const hashring_read_options *options);
// Returns NULL where that would exit.
hashring *cli_try_read_ring(const char *path, const hashring_read_options *options,
                            hashring_error *error);
// If the ring last read was made from a ring of this pool, the digests of its forerunners; or NULL.
const char *cli_origins(const char *pool);
// Call it before changing that ring, so that cli_dump_ring can say what the result was made from.
void cli_add_origin(const hashring *ring);
// For the caller to free.
char *cli_dump_ring(const hashring *ring, bool as_json);

// One line on stderr that rewrites itself. Shows only on a terminal, once the run has taken a
// while, and at most ten times a second.
void cli_progress(const char *format, ...) CLI_PRINTF(1);
void cli_end_progress(void);

#endif
