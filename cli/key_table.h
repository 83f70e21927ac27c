// Key lists that are not one key to a line: telling them from their first lines, and reading rows.
#ifndef CLI_KEY_TABLE_H
#define CLI_KEY_TABLE_H

#include "keys.h"

typedef struct {
    char separator; // 0 while each line is a key
    bool has_quotes, names_key;
    bool is_padded;                 // with a space after each separator
    size_t key_column, load_column; // SIZE_MAX for no load
    size_t column_count;

    size_t lines_seen;
    bool has_begun, may_be_header, is_settled;
    struct row_shape {
        size_t commas, semicolons, tabs;
        bool is_quoted;
        const char *wrapping; // for a message; NULL for none
    } shape;                  // what all the lines so far have in common
} cli_key_table;

typedef struct {
    const char *name;
    cli_key_format format;
    bool measured;
    bool is_unended; // it has ended, without a line feed
} cli_key_file;

// Call with each batch of lines until `is_settled`. It exits if they may not be what they seem, and
// returns how many to pass over for a header.
size_t cli_inspect_lines(cli_key_table *table, cli_key_file file, const hashring_key *lines,
                         size_t count);
hashring_key cli_without_spaces(hashring_key field);
// Takes quotes off in place. Returns what is wrong with the row, or NULL.
const char *cli_split_row(const cli_key_table *table, hashring_key row, hashring_key *key,
                          hashring_key *load);

#endif
