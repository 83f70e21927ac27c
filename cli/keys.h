// Keys from arguments or from a file, one to a line, streamed in batches.
#ifndef CLI_KEYS_H
#define CLI_KEYS_H

#include "base/text.h"
#include "cli.h"

// A key's text may be read this far past its end.
enum { CLI_BATCH = 960, CLI_KEY_PADDING = 32 };

#define CLI_HEX_OPTION                                                                             \
    { .name = "hex", .help = "keys are written in hexadecimal" }

// How a list of keys is written.
#define CLI_KEY_LIST_OPTIONS                                                                       \
    CLI_HEX_OPTION,                                                                                \
        {.name = "csv",                                                                            \
         .help = "the list is CSV, with the keys first or under the heading `key`"},               \
        {.name = "tsv", .help = "the list is TSV, laid out as for --csv"},                         \
        {.name = "header", .help = "the list's first line is a header"}, {                         \
        .name = "lines", .help = "each line is a key, even if the list looks like something else"  \
    }

#define CLI_MEASURED_KEYS_OPTION                                                                   \
    {                                                                                              \
        .name = "keys", .value = "FILE",                                                           \
        .help = "measure these keys; each may have a tab and a size or count after it"             \
    }

// Those and --key-type; and those and --keys, for the commands that split ranges.
extern const cli_option cli_key_options[], cli_sample_options[];

typedef struct cli_column_type cli_column_type;

typedef enum { CLI_UNKNOWN_LAYOUT, CLI_LINES, CLI_CSV, CLI_TSV } cli_key_layout;

typedef struct {
    cli_key_layout layout;
    bool has_header;
    // How a key's text becomes its bytes. With no columns they are the same.
    const cli_column_type **columns;
    size_t column_count;
} cli_key_format;

// What nginx hashes for a request, if the ring was imported from it; or NULL.
const char *cli_key_expression(const hashring *ring);

cli_key_format cli_read_key_format(const cli_arguments *arguments);
// The most bytes that a text of this length can become.
size_t cli_decoded_size(cli_key_format format, size_t length);
// Returns what is wrong with the text, or NULL.
const char *cli_decode_key(cli_key_format format, hashring_key text, uint8_t *bytes,
                           size_t *length);

typedef struct {
    const hashring_key *texts; // as written
    const hashring_key *keys;
    const double *loads; // NULL unless a line of the batch gave one
    size_t count;        // 0 at the end
    bool from_lines;     // and so an empty text is no key
    bool is_last_ready;  // the next batch may wait for input, or fail
} cli_batch;

typedef struct cli_keys cli_keys;

cli_keys *cli_keys_of(char **texts, size_t count, cli_key_format format);
// A file to be `measured` may have a load after a tab on each line, must have a key, and yields no
// empty lines.
cli_keys *cli_keys_open(const char *path, cli_key_format format, bool measured);
// The batch lasts until the next call. Exits at a bad line, after the lines before it.
cli_batch cli_keys_next(cli_keys *keys);
// How one of the current batch's keys was written. Ask in the batch's order.
hashring_key cli_keys_text_of(cli_keys *keys, hashring_key key);

// The file that --keys names, to be measured; or NULL, which the calls below accept.
cli_keys *cli_measured_keys(const cli_arguments *arguments);
const hashring_key_source *cli_keys_source(cli_keys *keys);
void cli_keys_close(cli_keys *keys);

#endif
