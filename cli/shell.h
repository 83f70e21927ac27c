// Signals, and the operator's commands. Their text is never printed, as it may hold a password.
#ifndef CLI_SHELL_H
#define CLI_SHELL_H

#include "cli.h"

// The first SIGINT, SIGTERM or SIGHUP is then only noted, and a second ends the command.
void cli_catch_signals(void);
bool cli_is_interrupted(void *context);

enum { CLI_MOST_VARIABLES = 4 };

typedef struct {
    const char *name; // for messages
    const char *text;
    double timeout;
    // One that brings the service up is never killed, nor kept from running by an earlier signal.
    bool starts_service;
    bool cleans_up;                                // it runs because of a signal
    const char *input;                             // a file for its stdin, or NULL for ours
    hashring_option variables[CLI_MOST_VARIABLES]; // for its environment
} cli_shell_command;

typedef struct {
    char text[160];
} cli_problem;

// The option's command, or NULL. An empty one, as from an unset variable, would always succeed, so
// it is refused.
const char *cli_command_text(const cli_arguments *arguments, const char *name);
// Whether it exited with 0. What it prints goes to stderr.
bool cli_run_shell(const cli_shell_command *command, cli_problem *problem);

#endif
