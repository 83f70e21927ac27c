// The limits that `plan` and `stats` check, so that a script can stop a bad change.
#ifndef CLI_CHECK_LIMITS_H
#define CLI_CHECK_LIMITS_H

#include "cli.h"

enum { EXIT_PAST_LIMIT = 3 };

// Each is infinite unless its option was given.
typedef struct {
    double moved, load;
} cli_limits;

cli_limits cli_read_limits(const cli_arguments *arguments);
// Says on stderr which limits are passed, and returns the exit status.
int cli_check_limits(cli_limits limits, double moved, double peak_to_mean);

#endif
