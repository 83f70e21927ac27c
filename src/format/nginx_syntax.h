// nginx's configuration syntax: words, grouped into directives and blocks.
#ifndef HR_NGINX_SYNTAX_H
#define HR_NGINX_SYNTAX_H

#include "base/text.h"

typedef struct {
    const char *at, *end;
    size_t line;
} hr_nginx_cursor;

typedef enum { HR_NGINX_SIMPLE, HR_NGINX_OPEN, HR_NGINX_CLOSE, HR_NGINX_END } hr_nginx_ending;

// Zero-initialise, reuse, and at last free words.bytes.
typedef struct {
    hr_text words; // each followed by a NUL
    size_t count;
    size_t line;
    hr_nginx_ending ending;
    size_t bad_quote_line; // where a quote is followed by more of a word, which nginx refuses
} hr_nginx_directive;

hashring_status hr_nginx_next(hr_nginx_cursor *cursor, hr_nginx_directive *directive,
                              hashring_error *error);
// "" past the last.
const char *hr_nginx_word(const hr_nginx_directive *directive, size_t index);

#endif
