// A plan as tables.
#ifndef CLI_PLAN_OUTPUT_H
#define CLI_PLAN_OUTPUT_H

#include "output.h"

typedef enum {
    CLI_VERDICT_ASIDE, // on stderr, with no tables, because stdout has a list
    CLI_SUMMARY,
    CLI_EVERY_ROW
} cli_plan_detail;

void cli_print_plan(const hashring_plan *plan, cli_plan_detail detail);
// plan.c: what `plan --ranges --json` prints, without the ranges if the rings have none in common.
void cli_print_moves(const hashring *before, const hashring *after);

#endif
