// A plan as tables or as JSON.
#ifndef CLI_PLAN_OUTPUT_H
#define CLI_PLAN_OUTPUT_H

#include "output.h"

typedef enum {
    CLI_VERDICT_ASIDE, // on stderr, with no tables, because stdout has a list
    CLI_SUMMARY,
    CLI_EVERY_ROW
} cli_plan_detail;

void cli_print_plan(const hashring_plan *plan, cli_plan_detail detail);
json_t *cli_plan_json(const hashring_plan *plan);
// Adds "from" and "to", and returns the object.
json_t *cli_with_ends(json_t *object, const hashring_node *from, const hashring_node *to);
json_t *cli_key_move_json(hashring_key key, const hashring_node *from, const hashring_node *to);

#endif
