// A YAML document as a tree of untyped text, each value with its line.
#ifndef HR_DOCUMENT_H
#define HR_DOCUMENT_H

#include "base/memory.h"
#include "base/text.h"

typedef enum { HR_SCALAR, HR_SEQUENCE, HR_MAPPING } hr_yaml_kind;

typedef enum { HR_OTHER_STYLE, HR_PLAIN, HR_LITERAL, HR_TAGGED } hr_yaml_style;

typedef struct hr_yaml {
    union {
        const char *text;            // NUL-terminated; already decoded if it was !!binary
        const struct hr_yaml *items; // a mapping's keys and values alternate
    };
    uint32_t count; // of bytes or items
    uint32_t line;
    hr_yaml_kind kind;
    uint8_t style;   // HR_PLAIN only if it has no tag either
    bool absent;     // nothing was written after the key
    bool is_ignored; // by Envoy's !ignore tag
} hr_yaml;

// Everything lives in the arena. A list under `nodes_key`, which may be NULL, is refused as soon as
// it has too many nodes.
hashring_status hr_yaml_parse(const char *text, size_t length, size_t most_levels,
                              const char *nodes_key, hr_arena *arena, const hr_yaml **root,
                              hashring_error *error);

// For peers' files: a list of all the documents that are not empty.
hashring_status hr_yaml_parse_all(const char *text, size_t length, const char *nodes_key,
                                  hr_arena *arena, const hr_yaml **documents,
                                  hashring_error *error);

// Whether it is that text; false for NULL.
bool hr_yaml_is(const hr_yaml *value, const char *text);
// Nothing, or null or ~ without quotes.
bool hr_yaml_is_null(const hr_yaml *value);
// Whether two values have the same content, in the same order.
bool hr_yaml_equal(const hr_yaml *a, const hr_yaml *b);
size_t hr_yaml_last_line(const hr_yaml *value);

// In all of these, `what` names the value in messages.
// An absent value passes for an empty collection.
hashring_status hr_yaml_expect(const hr_yaml *value, hr_yaml_kind kind, const char *what,
                               hashring_error *error);
hashring_status hr_yaml_text(const hr_yaml *value, const char *what, const char **text,
                             hashring_error *error);
hashring_status hr_yaml_number(const hr_yaml *value, const char *what, uint32_t least,
                               uint32_t *number, hashring_error *error);
// A mapping whose keys are text, and none repeated.
hashring_status hr_yaml_expect_fields(const hr_yaml *mapping, const char *what,
                                      hashring_error *error);
// The value of a key; NULL if there is none, or if `mapping` is NULL or no mapping.
const hr_yaml *hr_yaml_get(const hr_yaml *mapping, const char *key);

// A decimal such as 1.5 or 2e3, whatever the locale.
bool hr_parse_decimal(const char *text, double *value);

// A longer key gets a `?` before it. libyaml looks only 1024 characters ahead for a key's colon,
// and escapes lengthen a key.
enum { HR_LONGEST_PLAIN_KEY = 150 };

// Whether a quoted YAML string cannot hold the character as it is.
bool hr_yaml_must_escape(uint32_t code);
// Whether the text is JSON that needs respelling for libyaml. If so `yaml` has the result, with the
// same lines. The caller frees its bytes either way.
bool hr_respell_json(const char *text, size_t length, hr_text *yaml);

// Two digits to a byte. `bytes` may be `text`.
bool hr_hex_decode(const char *text, size_t length, uint8_t *bytes);
void hr_hex_append(hr_text *text, hashring_key bytes);

// Returns the decoded length, or SIZE_MAX for bad input. `bytes` may be `text`.
size_t hr_base64_decode(const char *text, size_t length, char *bytes);
void hr_base64_append(hr_text *text, hashring_key bytes);

#endif
