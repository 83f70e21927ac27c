#include "format/nginx_syntax.h"

static bool is_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static char take(hr_nginx_cursor *cursor) {
    cursor->line += *cursor->at == '\n';
    return *cursor->at++;
}

static bool is_at(const hr_nginx_cursor *cursor, const char *text) {
    return (size_t)(cursor->end - cursor->at) >= strlen(text) &&
           memcmp(cursor->at, text, strlen(text)) == 0;
}

static void skip_blanks(hr_nginx_cursor *cursor, bool between_directives) {
    while (cursor->at < cursor->end) {
        // `nginx -T` prints its verdict ahead of the configuration.
        if (*cursor->at == '#' || (between_directives && is_at(cursor, "nginx: "))) {
            const char *line_end = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at));
            cursor->at = line_end ? line_end : cursor->end;
        } else if (is_space(*cursor->at)) {
            take(cursor);
        } else {
            return;
        }
    }
}

static void copy_character(hr_nginx_cursor *cursor, hr_text *words) {
    static const char escapes[] = "\"'\\trn";
    static const char meanings[] = "\"'\\\t\r\n";
    char byte = take(cursor);
    if (byte == '\\' && cursor->at < cursor->end) {
        byte = take(cursor);
        const char *escape = strchr(escapes, byte);
        if (escape) {
            byte = meanings[escape - escapes];
        } else {
            hr_text_puts(words, "\\");
        }
    }
    hr_text_append(words, &byte, 1);
}

static hashring_status read_quoted(hr_nginx_cursor *cursor, hr_nginx_directive *directive,
                                   hashring_error *error) {
    size_t line = cursor->line;
    char quote = take(cursor);
    while (cursor->at < cursor->end && *cursor->at != quote) {
        copy_character(cursor, &directive->words);
    }
    if (cursor->at == cursor->end) {
        return hr_fail_line(error, HASHRING_INVALID, line, "the quote is never closed");
    }
    if (++cursor->at < cursor->end && !is_space(*cursor->at) && !strchr(";{)", *cursor->at)) {
        directive->bad_quote_line = cursor->line;
    }
    return HASHRING_OK;
}

static void read_bare(hr_nginx_cursor *cursor, hr_text *words) {
    bool after_dollar = false; // ${name} is one word
    while (cursor->at < cursor->end && !is_space(*cursor->at) && *cursor->at != ';' &&
           (*cursor->at != '{' || after_dollar)) {
        after_dollar = *cursor->at == '$';
        copy_character(cursor, words);
    }
}

static void skip_past(hr_nginx_cursor *cursor, const char *text) {
    while (cursor->at < cursor->end && !is_at(cursor, text)) {
        take(cursor);
    }
    cursor->at += cursor->at < cursor->end ? strlen(text) - 1 : 0;
}

// [[...]] or [==[...]==]. It stops on the last bracket.
static bool skip_long_bracket(hr_nginx_cursor *cursor) {
    char closing[64] = "]";
    size_t length = 1;
    size_t left = (size_t)(cursor->end - cursor->at);
    while (length < HR_MIN(left, sizeof closing - 2) && cursor->at[length] == '=') {
        closing[length++] = '=';
    }
    if (length >= left || cursor->at[0] != '[' || cursor->at[length] != '[') {
        return false;
    }
    closing[length] = ']';
    skip_past(cursor, closing);
    return true;
}

// A quote that its line does not close opens no string, as in OpenResty's own scanner.
static void skip_lua_string(hr_nginx_cursor *cursor) {
    const char *at = cursor->at + 1;
    while (at < cursor->end && *at != *cursor->at && *at != '\n') {
        at += *at == '\\' && at + 1 < cursor->end ? 2 : 1;
    }
    while (at < cursor->end && *at != '\n' && cursor->at < at) {
        take(cursor);
    }
}

// Up to the brace that closes the block. Lua has its own strings and comments, and # is a length.
static void skip_lua(hr_nginx_cursor *cursor) {
    for (size_t depth = 0; cursor->at < cursor->end && (depth || *cursor->at != '}');) {
        if (is_at(cursor, "--")) {
            cursor->at += 2;
            if (!skip_long_bracket(cursor)) {
                skip_past(cursor, "\n");
            }
        } else if (*cursor->at == '"' || *cursor->at == '\'') {
            skip_lua_string(cursor);
        } else if (!skip_long_bracket(cursor)) {
            depth += *cursor->at == '{';
            depth -= *cursor->at == '}';
        }
        if (cursor->at < cursor->end) {
            take(cursor);
        }
    }
}

hashring_status hr_nginx_next(hr_nginx_cursor *cursor, hr_nginx_directive *directive,
                              hashring_error *error) {
    static const char endings[] = {
        [HR_NGINX_SIMPLE] = ';', [HR_NGINX_OPEN] = '{', [HR_NGINX_CLOSE] = '}'};
    directive->words.length = directive->count = directive->bad_quote_line = 0;
    for (;; directive->count++) {
        skip_blanks(cursor, directive->count == 0);
        directive->line = directive->count ? directive->line : cursor->line;
        if (cursor->at == cursor->end) {
            directive->ending = HR_NGINX_END;
            break;
        }
        const char *ending = memchr(endings, *cursor->at, sizeof endings);
        if (ending) {
            directive->ending = (hr_nginx_ending)(ending - endings);
            cursor->at++;
            break;
        }
        if (*cursor->at == '"' || *cursor->at == '\'') {
            HR_TRY(read_quoted(cursor, directive, error));
        } else {
            read_bare(cursor, &directive->words);
        }
        hr_text_append(&directive->words, "", 1);
    }
    if (directive->words.failed) {
        return hr_no_memory(error);
    }
    if (directive->ending == HR_NGINX_OPEN &&
        hr_ends_with(hr_nginx_word(directive, 0), "_by_lua_block")) {
        skip_lua(cursor);
    }
    return HASHRING_OK;
}

const char *hr_nginx_word(const hr_nginx_directive *directive, size_t index) {
    if (index >= directive->count) {
        return "";
    }
    const char *word = directive->words.bytes;
    while (index-- > 0) {
        word += strlen(word) + 1;
    }
    return word;
}
