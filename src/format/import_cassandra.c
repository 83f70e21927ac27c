// The output of `nodetool ring`.
#include "format/unwrap.h"

#include <math.h>

enum { MOST_WORDS = 24 };

typedef struct {
    hr_word address, place; // `place` is the rack, after the datacenter in old dumps
    hr_word state, load, load_unit, owns, token;
} row;

typedef struct {
    const char *text;
    size_t node;
} listed_token;

typedef struct {
    hr_draft *draft;
    const char *datacenter; // of the current section
    bool has_column_titles, has_datacenter_column;
    hr_word last_token; // which the section's heading promises, and its rows have yet to reach
    size_t last_token_line;
    size_t heading_line, row_line, unknown_line; // the section's latest of each, or 0
    double owned;   // the sum of the nodes' percentages; NAN if any is unknown
    hr_map joining; // nodes that we have warned of
    listed_token *tokens;
    size_t token_count, token_capacity;
} listing;

// Tokens from -2^127 to 2^127 - 1 as numbers in the same order; a larger one counts as the largest.
static bool parse_token(hr_word word, hr_u128 *order) {
    const hr_u128 zero = (hr_u128)1 << 127;
    bool negative = word.length && word.text[0] == '-';
    hr_u128 value = 0;
    bool parsed =
        hr_parse_number(word.text + negative, word.length - negative, HR_U128_MAX, &value);
    value = HR_MIN(value, zero - 1);
    *order = negative ? zero - value : zero + value;
    return parsed;
}

static size_t status_length(hr_word word) {
    static const char *const statuses[] = {"Up", "Down", "?"};
    for (size_t i = 0; i < HR_COUNT(statuses); i++) {
        size_t length = strlen(statuses[i]);
        if (word.length >= length &&
            memcmp(word.text + word.length - length, statuses[i], length) == 0) {
            return length;
        }
    }
    return 0;
}

static bool is_state(hr_word word) {
    return hr_word_is(word, "Normal") || hr_word_is(word, "Leaving") ||
           hr_word_is(word, "Moving") || hr_word_is(word, "Joining");
}

// Columns have no separator, so a long rack runs into the status: "us-central1-aUp".
static bool parse_row(const hr_word *words, size_t count, row *found) {
    for (size_t state = count; state-- > 2;) {
        hr_word before = words[state - 1];
        if (is_state(words[state]) && status_length(before)) {
            const char *place = words[0].text + words[0].length;
            size_t length = (size_t)(before.text + before.length - place) - status_length(before);
            *found = (row){.address = words[0],
                           .place = hr_trim((hr_word){place, length}),
                           .state = words[state],
                           .load = words[HR_MIN(state + 1, count - 1)],
                           .load_unit = words[HR_MIN(state + 2, count - 1)],
                           .owns = words[count - 2],
                           .token = words[count - 1]};
            return true;
        }
    }
    return false;
}

// Skipping one would quietly change the ring.
static bool is_damaged_row(const hr_word *words, size_t count) {
    hr_u128 token;
    bool like_row =
        count > 4 && words[count - 1].length > 8 && parse_token(words[count - 1], &token);
    for (size_t i = 2; i < count; i++) {
        like_row = like_row || status_length(words[i]) > 1 || is_state(words[i]);
    }
    return like_row && !hr_word_is(words[0], "Note:") && !hr_word_is(words[0], "Warning:");
}

static const char *keep(hr_draft *draft, hr_word word) {
    return word.length ? hr_arena_bytes(&draft->arena, word.text, word.length) : NULL;
}

// Some locales write 33,33. NAN if it is no number.
static double parse_figure(hr_word word) {
    char text[32];
    double value;
    snprintf(text, sizeof text, "%.*s", (int)HR_MIN(word.length, sizeof text), word.text);
    for (char *comma; (comma = strchr(text, ','));) {
        *comma = '.';
    }
    return word.length < sizeof text && hr_parse_decimal(text, &value) ? value : NAN;
}

// nodetool writes two decimals. Any other figure is not its own.
static double parse_percentage(hr_word word) {
    const char *end = word.text + word.length;
    return word.length > 3 && end[-1] == '%' && (end[-4] == '.' || end[-4] == ',')
               ? parse_figure((hr_word){word.text, word.length - 1})
               : NAN;
}

// Older releases write KB for KiB, and so on. 0 for `?` or anything else.
static uint64_t parse_load(hr_word figure, hr_word unit) {
    static const char *const units[][2] = {{"bytes", "B"}, {"KiB", "KB"}, {"MiB", "MB"},
                                           {"GiB", "GB"},  {"TiB", "TB"}, {"PiB", "PB"}};
    double bytes = parse_figure(figure);
    for (size_t i = 0; i < HR_COUNT(units) && bytes >= 0 && bytes < 0x1p63; i++) {
        if (hr_word_is(unit, units[i][0]) || hr_word_is(unit, units[i][1])) {
            return (uint64_t)llround(bytes);
        }
        bytes *= 1024;
    }
    return 0;
}

static hashring_status find_node(listing *list, row found, size_t line, hashring_node **node,
                                 hashring_error *error) {
    hr_draft *draft = list->draft;
    const char *datacenter = list->datacenter;
    if (list->has_datacenter_column) {
        hr_word first;
        hr_next_word(&found.place, HR_WHITE_SPACE, &first);
        datacenter = keep(draft, first);
        found.place = hr_trim(found.place);
        if (!found.place.length) {
            return hr_fail_line(error, HASHRING_UNSUPPORTED, line,
                                "the DC column runs into the rack; put a space between them");
        }
    }
    const char *rack = keep(draft, found.place);
    bool is_new;
    HR_TRY(hr_draft_node_named(draft, keep(draft, found.address), line, node, &is_new, error));
    if (draft->arena.failed) {
        return hr_no_memory(error);
    }
    if (is_new) {
        (*node)->datacenter = datacenter;
        (*node)->zone = rack;
        (*node)->bytes = parse_load(found.load, found.load_unit);
        if (!(*node)->bytes && !hr_word_is(found.load, "?") && !hr_word_is(found.load, "0")) {
            hr_draft_warn(draft, line, "the Load of node %.255s is not a size; it is left out",
                          (*node)->name);
        }
        list->owned += hr_word_is(found.state, "Normal") ? parse_percentage(found.owns) : NAN;
        if (!hr_word_is(found.state, "Normal")) {
            hr_draft_warn(draft, line, "node %.255s is %.*s, so the ring is about to change",
                          (*node)->name, (int)found.state.length, found.state.text);
        }
    } else if (!hr_equal((*node)->datacenter, datacenter) || !hr_equal((*node)->zone, rack)) {
        return hr_fail_line(
            error, HASHRING_INVALID, line,
            "node %.255s was in another datacenter or rack above; if two nodes share "
            "the address, use `nodetool --print-port ring`",
            (*node)->name);
    }
    return HASHRING_OK;
}

static hashring_status read_row(listing *list, row found, size_t line, hashring_error *error) {
    hr_draft *draft = list->draft;
    hr_u128 token;
    hr_u128 last;
    if (!parse_token(found.token, &token)) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, line,
                            "the row does not end in a decimal token; it is cut short, or the "
                            "partitioner is neither Murmur3 nor Random");
    }
    if (list->unknown_line) {
        return hr_fail_line(
            error, HASHRING_INVALID, list->unknown_line,
            "this line is among the rows and is not one, so rows may be missing or damaged");
    }
    if (!list->has_column_titles && !list->heading_line && !list->row_line) {
        (void)hr_fail_line(&draft->damage, HASHRING_INVALID, line,
                           "the listing's start is cut off: no heading comes before this row");
    }
    list->row_line = line;
    if (list->last_token.length && parse_token(list->last_token, &last) && token == last) {
        list->last_token.length = 0;
    }
    if (token > ((hr_u128)1 << 127) + INT64_MAX) {
        draft->config.hash = "md5";
    }
    if (hr_word_is(found.state, "Joining")) {
        const char *name = keep(draft, found.address);
        if (name && !hr_map_get_name(&list->joining, name)) {
            hr_draft_warn(draft, line,
                          "node %.255s is Joining and serves no reads yet; it is left out", name);
        }
        return name && hr_map_put_name(&list->joining, name, 1) ? HASHRING_OK : hr_no_memory(error);
    }
    hashring_node *node;
    HR_TRY(find_node(list, found, line, &node, error));
    if (!HR_RESERVE(list->tokens, list->token_capacity, list->token_count + 1)) {
        return hr_no_memory(error);
    }
    list->tokens[list->token_count++] =
        (listed_token){keep(draft, found.token), (size_t)(node - draft->nodes)};
    node->token_count++;
    return HASHRING_OK;
}

static hashring_status end_section(const listing *list, hashring_error *error) {
    if (list->last_token.length) {
        return hr_fail_line(error, HASHRING_INVALID, list->last_token_line,
                            "the listing is cut short: no row reaches this last token of the "
                            "datacenter (if rows were removed on purpose, remove this line too)");
    }
    if (list->heading_line && !list->row_line) {
        return hr_fail_line(error, HASHRING_INVALID, list->heading_line,
                            "the listing is cut short: this datacenter has no rows");
    }
    return HASHRING_OK;
}

static hashring_status begin_section(listing *list, hr_word name, size_t line,
                                     hashring_error *error) {
    if (list->row_line && !list->heading_line) {
        return hr_fail_line(error, HASHRING_INVALID, list->row_line,
                            "the listing's start is cut off: this row is in no datacenter");
    }
    HR_TRY(end_section(list, error));
    list->datacenter = keep(list->draft, hr_trim(name));
    list->heading_line = line;
    list->row_line = list->unknown_line = 0;
    return HASHRING_OK;
}

// Every key has a whole number of copies, so a missing node shows in the sum.
static hashring_status check_ownership(const listing *list, hashring_error *error) {
    const hr_draft *draft = list->draft;
    double rounding = 0.051 * (double)draft->node_count;
    if (list->heading_line && list->token_count > 1 &&
        fabs(remainder(list->owned, 100)) > rounding && !hr_is_ignored(draft, "Owns")) {
        return hr_fail_line(
            error, HASHRING_INVALID, list->row_line,
            "rows are missing or damaged: the nodes own %.2f%% in all, which is no "
            "multiple of 100. If they were changed on purpose, add the option `ignore Owns`",
            list->owned);
    }
    return HASHRING_OK;
}

static hashring_status read_line(listing *list, const hr_line *line, hashring_error *error) {
    hr_word rest = {line->text, line->length};
    hr_word words[MOST_WORDS];
    size_t count = 0;
    for (hr_word word; hr_next_word(&rest, HR_WHITE_SPACE, &word);) {
        count += count < MOST_WORDS;
        words[count - 1] = word;
    }
    row found;
    hr_u128 token;
    if (count == 0) {
        return HASHRING_OK;
    }
    if (hr_word_is(words[0], "Datacenter:")) {
        const char *name = words[0].text + words[0].length;
        return begin_section(list, (hr_word){name, (size_t)(rest.text - name)}, line->number,
                             error);
    }
    if (hr_word_is(words[0], "Status=Up/Down")) {
        return hr_fail_line(
            error, HASHRING_INVALID, line->number,
            "this is `nodetool status`, which lists no tokens; use `nodetool ring`");
    }
    if (count > 1 && hr_word_is(words[0], "Address")) {
        list->has_column_titles = true;
        list->has_datacenter_column = hr_word_is(words[1], "DC");
    } else if (count == 1 && parse_token(words[0], &token)) {
        list->last_token = words[0];
        list->last_token_line = line->number;
    } else if (parse_row(words, count, &found)) {
        return read_row(list, found, line->number, error);
    } else if (is_damaged_row(words, count)) {
        return hr_fail_line(
            error, HASHRING_INVALID, line->number,
            "the row is cut short, or has no known status and state, such as Up Normal");
    } else if ((list->row_line || list->last_token.length) && !list->unknown_line) {
        list->unknown_line = line->number;
    }
    return HASHRING_OK;
}

static hashring_status read_listing(listing *list, hashring_error *error) {
    hr_draft *draft = list->draft;
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        HR_TRY(read_line(list, &line, error));
    }
    HR_TRY(end_section(list, error));
    HR_TRY(check_ownership(list, error));
    if (list->token_count == 0) {
        return hr_fail(
            error, HASHRING_INVALID,
            "no tokens are listed; import the output of `nodetool ring`, not `nodetool status`");
    }
    const char **all = HR_ARENA_NEW(&draft->arena, const char *, list->token_count);
    if (!all) {
        return hr_no_memory(error);
    }
    for (size_t i = 0, first = 0; i < draft->node_count; i++) {
        draft->nodes[i].tokens = all + first;
        first += draft->nodes[i].token_count;
        draft->nodes[i].token_count = 0;
    }
    for (size_t i = 0; i < list->token_count; i++) {
        hashring_node *node = &draft->nodes[list->tokens[i].node];
        all[(size_t)(node->tokens - all) + node->token_count++] = list->tokens[i].text;
    }
    return HASHRING_OK;
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    if (!draft->options->replicas && !draft->options->datacenter_count) {
        return hr_fail_field(error, HASHRING_INVALID, "format",
                             "`nodetool ring` does not show the replication: give it with the "
                             "option `replicas 3`, or the option `replicas dc1=3,dc2=2`");
    }
    draft->config.replicas = draft->options->replicas;
    draft->config.datacenters = draft->options->datacenters;
    draft->config.datacenter_count = draft->options->datacenter_count;
    listing list = {.draft = draft};
    hashring_status status = read_listing(&list, error);
    free(list.tokens);
    hr_map_free(&list.joining);
    return status;
}

const hr_importer hr_importer_cassandra = {
    .name = "cassandra",
    .read = import,
    .outline = {.syntax = HR_LISTING, .signs = {"Up ", "Down ", " Normal ", "Status State"}},
    .takes_replicas = true,
};
