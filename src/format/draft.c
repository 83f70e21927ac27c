#include "format/draft.h"

#include "members/roster.h"

static hashring_status at_line(hashring_status status, size_t line, hashring_error *error) {
    if (status != HASHRING_OK) {
        error->line = line;
    }
    return status;
}

hashring_status hr_draft_add_node(hr_draft *draft, hr_origin origin, hashring_node **node,
                                  hashring_error *error) {
    size_t count = draft->node_count + 1;
    HR_TRY(at_line(hr_check_node_count(count, error), origin.line, error));
    if (!HR_RESERVE(draft->nodes, draft->node_capacity, count) ||
        !HR_RESERVE(draft->origins, draft->origin_capacity, count)) {
        return hr_no_memory(error);
    }
    draft->origins[draft->node_count] = origin;
    *node = &draft->nodes[draft->node_count++];
    **node = (hashring_node){0};
    return HASHRING_OK;
}

hashring_status hr_draft_node_named(hr_draft *draft, const char *name, size_t line,
                                    hashring_node **node, bool *is_new, hashring_error *error) {
    if (!name) {
        return hr_no_memory(error);
    }
    uint32_t number = hr_map_get_name(&draft->node_numbers, name);
    *is_new = number == 0;
    if (number) {
        *node = &draft->nodes[number - 1];
        return HASHRING_OK;
    }
    HR_TRY(hr_draft_add_node(draft, (hr_origin){.line = line}, node, error));
    (*node)->name = name;
    return hr_map_put_name(&draft->node_numbers, name, (uint32_t)draft->node_count)
               ? HASHRING_OK
               : hr_no_memory(error);
}

hashring_status hr_draft_name_server(hr_draft *draft, const char *server, size_t line,
                                     hashring_node *node, hashring_error *error) {
    hashring_server_name derived;
    HR_TRY(
        at_line(hashring_name_server(draft->config.scheme, server, &derived, error), line, error));
    node->name = hr_arena_string(&draft->arena, derived.name);
    node->address = hr_arena_string(&draft->arena, derived.address[0] ? derived.address : NULL);
    return draft->arena.failed ? hr_no_memory(error) : HASHRING_OK;
}

hashring_status hr_draft_add_option(hr_draft *draft, const char *name, const char *value,
                                    hashring_error *error) {
    if (!HR_RESERVE(draft->ring_options, draft->option_capacity, draft->option_count + 1)) {
        return hr_no_memory(error);
    }
    draft->ring_options[draft->option_count++] = (hashring_option){name, value};
    return HASHRING_OK;
}

void hr_draft_keep_key(hr_draft *draft, const char *expression) {
    hashring_option *source = HR_ARENA_NEW(&draft->arena, hashring_option, 1);
    if (source && expression) {
        *source = (hashring_option){"key", hr_arena_string(&draft->arena, expression)};
        draft->config.source = source;
        draft->config.source_count = 1;
    }
}

// Returns where the digits end, or NULL if there are none or they pass 32 bits.
HR_INLINE const char *scan_partition(const char *at, const char *end, uint32_t *partition) {
    const char *start = at;
    uint64_t number = 0;
    for (; at < end && *at >= '0' && *at <= '9' && number <= UINT32_MAX; at++) {
        number = number * 10 + (uint64_t)(*at - '0');
    }
    *partition = (uint32_t)number;
    return at > start && number <= UINT32_MAX ? at : NULL;
}

const char *hr_scan_partitions(const char *text, const char *end, uint32_t rank,
                               hashring_partitions *range) {
    const char *at = scan_partition(text, end, &range->first);
    range->last = range->first;
    range->rank = rank;
    return at && at < end && *at == '-' ? scan_partition(at + 1, end, &range->last) : at;
}

void hr_draft_free(hr_draft *draft) {
    free(draft->unwrapped);
    free(draft->excerpts);
    free(draft->elisions);
    free(draft->nodes);
    free(draft->origins);
    free(draft->ring_options);
    hr_map_free(&draft->node_numbers);
    hr_arena_free(&draft->arena);
}

const char *hr_file_name(const hashring_read_options *options) {
    return options && options->name ? options->name : "<input>";
}

void hr_draft_warn(const hr_draft *draft, size_t line, const char *format, ...) {
    const hashring_read_options *options = draft->options;
    char message[sizeof draft->damage.message];
    va_list list;
    va_start(list, format);
    hr_format_line(message, sizeof message, format, list);
    va_end(list);
    hr_warn(&(hr_warner){options->warn, options->context}, "%s, line %zu: %s",
            hr_file_name(options), hr_line_in_file(draft, line), message);
}

bool hr_is_ignored(const hr_draft *draft, const char *word) {
    for (size_t i = 0; i < draft->options->ignore_count; i++) {
        if (hr_equal(draft->options->ignore[i], word)) {
            return true;
        }
    }
    return false;
}

hashring_status hr_refuse_unknown(const hr_draft *draft, const char *word, size_t line,
                                  hashring_error *error) {
    return hr_is_ignored(draft, word)
               ? HASHRING_OK
               : hr_fail_line(error, HASHRING_UNSUPPORTED, line,
                              "`%.64s` may change where keys go, or which servers there are; if "
                              "you know that it does not, add the option `ignore %.64s`",
                              word, word);
}

bool hr_is_listed(const char *list, const char *word) {
    hr_word rest = {list, strlen(list)};
    for (hr_word listed; hr_next_word(&rest, " ", &listed);) {
        if (hr_word_is(listed, word)) {
            return true;
        }
    }
    return false;
}

bool hr_offer_pool(const hr_draft *draft, hr_pool_choice *choice, const char *name, bool fits,
                   size_t line) {
    hr_list_name(&choice->all, name);
    if (fits) {
        hr_list_name(&choice->fitting, name);
    }
    bool matches = draft->options->pool ? hr_equal(draft->options->pool, name) : fits;
    choice->matches += matches;
    choice->line = matches || !choice->line ? line : choice->line;
    return matches;
}

hashring_status hr_pool_chosen(const hr_draft *draft, const hr_pool_choice *choice,
                               const char *noun, const char *condition, hashring_error *error) {
    const char *pool = draft->options->pool;
    const char *all = choice->all.count ? choice->all.text : "none at all";
    if (choice->matches == 1) {
        return HASHRING_OK;
    }
    if (pool && choice->matches) {
        return hr_fail_line(error, HASHRING_INVALID, choice->line,
                            "a second %s is named \"%.255s\"; keep only one of them", noun, pool);
    }
    if (pool) {
        return hr_fail(error, HASHRING_NOT_FOUND, "no %s is named \"%.255s\"; the file has: %s",
                       noun, pool, all);
    }
    if (choice->matches) {
        return hr_fail(error, HASHRING_INVALID,
                       "there is more than one %s%s; choose with the option `pool`: %s", noun,
                       condition, choice->fitting.text);
    }
    return hr_fail_line(error, HASHRING_NOT_FOUND, choice->line,
                        "there is no %s%s; the file has: %s", noun, condition, all);
}

bool hr_next_line(const hr_draft *draft, hr_line *line) {
    size_t left = draft->length - line->offset;
    line->text = draft->text + line->offset;
    const char *end = memchr(line->text, '\n', left);
    line->length = end ? (size_t)(end - line->text) + 1 : left;
    line->offset += line->length;
    line->number++;
    return left > 0;
}

static bool is_among(const char *separators, char byte) {
    while (*separators && *separators != byte) {
        separators++;
    }
    return *separators;
}

bool hr_next_word(hr_word *rest, const char *separators, hr_word *word) {
    const char *end = rest->text + rest->length;
    const char *at = rest->text;
    while (at < end && is_among(separators, *at)) {
        at++;
    }
    word->text = at;
    while (at < end && !is_among(separators, *at)) {
        at++;
    }
    word->length = (size_t)(at - word->text);
    *rest = (hr_word){at, (size_t)(end - at)};
    return word->length > 0;
}

bool hr_word_is(hr_word word, const char *text) {
    return word.length == strlen(text) && memcmp(word.text, text, word.length) == 0;
}

hr_word hr_trim(hr_word text) {
    while (text.length && is_among(HR_WHITE_SPACE, text.text[text.length - 1])) {
        text.length--;
    }
    while (text.length && is_among(HR_WHITE_SPACE, *text.text)) {
        text = (hr_word){text.text + 1, text.length - 1};
    }
    return text;
}
