// Building text in memory, and checking and reading the text of names and numbers.
#ifndef HR_TEXT_H
#define HR_TEXT_H

#include "base/error.h"

// Zero-initialise to use. After a failure `failed` stays set, so a run of writes needs one check.
typedef struct {
    char *bytes; // NUL-terminated
    size_t length, capacity;
    bool failed;
} hr_text;

void hr_text_append(hr_text *text, const void *bytes, size_t length);
void hr_text_puts(hr_text *text, const char *string);
void hr_text_printf(hr_text *text, const char *format, ...) HR_PRINTF(2, 3);
// The string, for the caller to free; or NULL if any write failed.
char *hr_text_finish(hr_text *text, hashring_error *error);

// "a, b, c" for a message; it ends in "..." when full. Zero-initialise to use.
typedef struct {
    char text[600];
    size_t count;
} hr_name_list;

void hr_list_name(hr_name_list *list, const char *name);

#define HR_DECIMAL_SIZE 40
// Writes at the end of `digits`, and returns where the number starts.
char *hr_decimal(hr_u128 value, char digits[HR_DECIMAL_SIZE]);

// Decodes one character and returns its length; 0 if the bytes are not UTF-8.
size_t hr_utf8_decode(const void *bytes, size_t length, uint32_t *code);
bool hr_is_utf8(hashring_key text);
bool hr_is_control(uint32_t code);
// UTF-8 with no control characters.
bool hr_is_text(const void *bytes, size_t length);
// Names, zones and addresses all obey the limits on names. `field` must be a literal.
hashring_status hr_check_name(const char *name, const char *field, hashring_error *error);

// Decimal digits and nothing else, with a value of at most `most`.
bool hr_parse_number(const char *text, size_t length, hr_u128 most, hr_u128 *value);
bool hr_parse_u32(const char *text, uint32_t *value);

// By its characters alone, as in 10.0.0.1:80 or [::1]:80.
bool hr_is_ip_and_port(const char *text);
// Returns the address's length in bytes, 4 or 16; or 0 if the text is not an IP address.
size_t hr_parse_ip(hashring_key text, uint8_t address[16]);

// NULL equals only NULL.
HR_INLINE bool hr_equal(const char *a, const char *b) {
    return a && b ? *a == *b && strcmp(a, b) == 0 : a == b;
}

bool hr_starts_with(const char *text, const char *prefix);
bool hr_ends_with(const char *text, const char *suffix);
// Byte order, a prefix first.
int hr_compare_keys(hashring_key a, hashring_key b);
// In double quotes, with \xNN for what is not printable ASCII.
void hr_print_quoted(FILE *out, hashring_key key);

// A short text to use within one expression, as in printf("%s", hr_bytes_text(x).text).
typedef struct {
    char text[32];
} hr_figure;

// To three figures or more, so that a share that is not 0 never shows as 0%.
hr_figure hr_percent_text(double fraction);
hr_figure hr_bytes_text(double bytes); // 1.5 MiB

#endif
