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
// These say on stderr which limits are passed or cannot be judged, and return the exit status.
int cli_check_stats(cli_limits limits, const hashring *ring, const hashring_stats *stats);
int cli_check_plan(cli_limits limits, const hashring *before, const hashring *after,
                   const hashring_plan *plan);

#endif
