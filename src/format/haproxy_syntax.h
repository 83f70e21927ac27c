// HAProxy's configuration syntax: a line is a directive, and its words may be quoted.
#ifndef HR_HAPROXY_SYNTAX_H
#define HR_HAPROXY_SYNTAX_H

#include "base/text.h"
#include "format/draft.h"

enum { HR_HAPROXY_MOST_WORDS = 64 }; // HAProxy's own limit

// Zero-initialise, reuse, and at last free text.bytes.
typedef struct {
    hr_text text; // the words, each followed by a NUL
    size_t count;
    size_t starts[HR_HAPROXY_MOST_WORDS];
    bool has_variable[HR_HAPROXY_MOST_WORDS];
    size_t line;
    const char *fault; // why HAProxy would refuse the line, or NULL
} hr_haproxy_directive;

hashring_status hr_haproxy_split(const hr_line *line, hr_haproxy_directive *directive,
                                 hashring_error *error);
// "" past the last.
const char *hr_haproxy_word(const hr_haproxy_directive *directive, size_t index);

#endif
