#include "format/haproxy_syntax.h"

static bool begins_variable(const char *at, const char *end) {
    return *at == '$' && at + 1 < end &&
           (at[1] == '{' || at[1] == '_' || ((at[1] | 0x20) >= 'a' && (at[1] | 0x20) <= 'z'));
}

// Returns where the word ends.
static const char *read_word(const char *at, const char *end, hr_haproxy_directive *directive) {
    size_t index = directive->count++;
    directive->starts[index] = directive->text.length;
    directive->has_variable[index] = false;
    char quote = '\0';
    for (; at < end && (quote || !strchr(HR_WHITE_SPACE "#", *at)); at++) {
        if (*at == quote) {
            quote = '\0';
        } else if (!quote && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else {
            if (quote != '\'') {
                directive->has_variable[index] |= begins_variable(at, end);
                at += *at == '\\' && at + 1 < end;
            }
            hr_text_append(&directive->text, at, 1);
        }
    }
    hr_text_append(&directive->text, "", 1);
    directive->fault = quote ? "a quote is never closed" : NULL;
    return at;
}

hashring_status hr_haproxy_split(const hr_line *line, hr_haproxy_directive *directive,
                                 hashring_error *error) {
    directive->text.length = directive->count = 0;
    directive->line = line->number;
    directive->fault = NULL;
    hr_word rest = hr_trim((hr_word){line->text, line->length});
    const char *end = rest.text + rest.length;
    while (rest.length && *rest.text != '#') {
        if (directive->count == HR_HAPROXY_MOST_WORDS) {
            directive->fault = "the line has more words than haproxy's limit of 64";
            break;
        }
        const char *after = read_word(rest.text, end, directive);
        rest = hr_trim((hr_word){after, (size_t)(end - after)});
    }
    return directive->text.failed ? hr_no_memory(error) : HASHRING_OK;
}

const char *hr_haproxy_word(const hr_haproxy_directive *directive, size_t index) {
    return index < directive->count ? directive->text.bytes + directive->starts[index] : "";
}
