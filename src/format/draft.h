// What a file's reader fills in: a config, and where each part of it came from, so that an error
// from building the ring can name the line.
#ifndef HR_DRAFT_H
#define HR_DRAFT_H

#include "base/map.h"
#include "format/document.h"

typedef struct {
    size_t line;
    const hr_yaml *fields; // NULL unless the node was a YAML mapping
} hr_origin;

// A file that was taken out of a manifest.
typedef struct {
    size_t first, first_in_file; // its first line, in the draft's text and in the manifest
    bool has_own_lines;          // unlike one that is quoted or encoded
} hr_excerpt;

// A line of the file, such as "...", that stands for others.
typedef struct {
    size_t line, belongs_to;
    bool is_run_on; // instead, the line has a prompt or a fence stuck to its end
} hr_elision;

typedef struct {
    const char *text; // not terminated, and without a byte-order mark
    size_t length;
    char *unwrapped; // which an importer's `text` points to
    hr_excerpt *excerpts;
    hr_elision *elisions;
    size_t excerpt_count, excerpt_capacity, elision_count, elision_capacity;
    bool had_mark;
    bool failed_at_elision; // so the error's line counts in the file, not in `text`
    const hashring_read_options *options;

    hashring_config config; // but for the nodes and options, which grow below
    hashring_node *nodes;
    hr_origin *origins;
    size_t node_count, node_capacity, origin_capacity;
    hashring_option *ring_options;
    size_t option_count, option_capacity;

    const hr_yaml *settings[2]; // mappings in which to find the line of a faulty setting
    size_t line;                // to blame when there is no better
    const hr_yaml *pins;
    hashring_error damage; // if its status is set, the error for a ring that has no other
    hr_map node_numbers;   // for importers that merge nodes: the place in `nodes`, plus one
    hr_arena arena;
} hr_draft;

typedef hashring_status hr_reader(hr_draft *draft, hashring_error *error);
hr_reader hr_read_ring_file;

// `*node` lasts until the next is added.
hashring_status hr_draft_add_node(hr_draft *draft, hr_origin origin, hashring_node **node,
                                  hashring_error *error);
// The node of that name, added if it is new.
hashring_status hr_draft_node_named(hr_draft *draft, const char *name, size_t line,
                                    hashring_node **node, bool *is_new, hashring_error *error);
// Sets the node's name and address as the draft's scheme derives them.
hashring_status hr_draft_name_server(hr_draft *draft, const char *server, size_t line,
                                     hashring_node *node, hashring_error *error);
hashring_status hr_draft_add_option(hr_draft *draft, const char *name, const char *value,
                                    hashring_error *error);
// What the proxy hashes, or NULL. Only users know its value, which is the key to look up.
void hr_draft_keep_key(hr_draft *draft, const char *expression);
// Reads "7" or "0-5460", and returns where that ends, or NULL.
const char *hr_scan_partitions(const char *text, const char *end, uint32_t rank,
                               hashring_partitions *range);
void hr_draft_free(hr_draft *draft);

// Readers count lines in the draft's text. This gives the number that the user sees.
size_t hr_line_in_file(const hr_draft *draft, size_t line);
// Fails if lines were left out from `first` to `last`, which may be SIZE_MAX.
hashring_status hr_check_not_elided(hr_draft *draft, size_t first, size_t last,
                                    hashring_error *error);
const char *hr_file_name(const hashring_read_options *options);
void hr_draft_warn(const hr_draft *draft, size_t line, const char *format, ...) HR_PRINTF(3, 4);

// Whether the user has said that this word of the peer's file does not affect placement.
bool hr_is_ignored(const hr_draft *draft, const char *word);
// For a word that the importer does not know to be harmless. Fails unless the user does.
hashring_status hr_refuse_unknown(const hr_draft *draft, const char *word, size_t line,
                                  hashring_error *error);
// `list` has spaces between its words.
bool hr_is_listed(const char *list, const char *word);

// Picks one of a file's pools: the one that the options name, or else the only one that fits.
// Zero-initialise, offer each in turn, then call hr_pool_chosen.
typedef struct {
    size_t matches;
    size_t line; // of the last match
    hr_name_list all, fitting;
} hr_pool_choice;

// True if this one is a match.
bool hr_offer_pool(const hr_draft *draft, hr_pool_choice *choice, const char *name, bool fits,
                   size_t line);
// `noun` is the peer's word for a pool, and `condition` what makes one fit, such as " that uses X".
hashring_status hr_pool_chosen(const hr_draft *draft, const hr_pool_choice *choice,
                               const char *noun, const char *condition, hashring_error *error);

// The lines of a draft's text. Zero-initialise.
typedef struct {
    size_t offset, number;
    const char *text; // not terminated
    size_t length;    // with its line ending
} hr_line;

bool hr_next_line(const hr_draft *draft, hr_line *line);

typedef struct {
    const char *text;
    size_t length;
} hr_word;

// Takes the next run of bytes that are not among `separators` from the front of `rest`.
bool hr_next_word(hr_word *rest, const char *separators, hr_word *word);
bool hr_word_is(hr_word word, const char *text);
hr_word hr_trim(hr_word text);
#define HR_WHITE_SPACE " \t\r\n"

#endif
