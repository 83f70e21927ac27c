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
    return directive->words.failed ? hr_no_memory(error) : HASHRING_OK;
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
