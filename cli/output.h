// Results on stdout: aligned tables for people, and JSON for programs.
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/text.h"
#include "cli.h"
#include "report/json.h"

#include <jansson.h>

#define CLI_JSON_OPTION                                                                            \
    { .name = "json", .help = "print the whole result as JSON" }

// Start one as {.alignment = "lrr"}, with an l or r for each column, and add cells row by row.
typedef struct {
    const char *alignment;
    char **cells;
    size_t count, capacity;
} cli_table;

void cli_cell(cli_table *table, const char *format, ...) CLI_PRINTF(2);
// One cell for each part of `titles`, which are separated by |.
void cli_cells(cli_table *table, const char *titles);
// A bar that is full at 1.
void cli_bar_cell(cli_table *table, double fraction);
// Prints a blank line and the table, and frees it.
void cli_print_table(cli_table *table);

// A message of the library's in the command's terms: "the option `pool a`" becomes "--pool a". It
// lasts until the next call.
const char *cli_reword(const char *message);

typedef hr_figure cli_figure;

cli_figure cli_percent(double fraction);
cli_figure cli_count(uint64_t number); // 1,234,567
cli_figure cli_bytes(double bytes);    // 1.5 MiB

// These exit if jansson runs out of memory, and take over the values that they are given.
json_t *cli_json(const char *format, ...); // as json_pack
void cli_json_append(json_t *array, json_t *value);
void cli_json_set(json_t *object, const char *name, json_t *value);
// Sets "key", or "key_hex" for a key that is not UTF-8, with `name` in place of "key".
void cli_json_set_key(json_t *object, const char *name, hashring_key key);
hr_json_builder cli_json_build; // makes a json_t
void cli_json_print(json_t *document);
char *cli_json_text(json_t *value); // for the caller to free

// For a document with a list too long to hold: its items are printed as they come, ahead of the
// other fields. Start one as {.name = "ranges"}.
typedef struct {
    const char *name;
    bool begun;
} cli_json_list;

void cli_json_list_item(cli_json_list *list, json_t *item);
void cli_json_print_after_list(cli_json_list *list, json_t *document);

#endif
