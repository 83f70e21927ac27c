#include "base/error.h"

void hr_format_line(char *line, size_t size, const char *format, va_list list) {
    vsnprintf(line, size, format, list);
    for (char *at = line; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7F) {
            *at = '?';
        }
    }
}

void hr_set_error(hashring_error *error, hashring_status status, hr_place place, const char *format,
                  ...) {
    if (!error) {
        return;
    }
    // Formatted aside, because an argument may be the error's previous message.
    hashring_error result = {
        .status = status, .line = place.line, .node = place.node, .field = place.field};
    va_list list;
    va_start(list, format);
    hr_format_line(result.message, sizeof result.message, format, list);
    va_end(list);
    *error = result;
}

hashring_status hr_check_reserved(const void *reserved, size_t size, hashring_error *error) {
    const uint8_t *bytes = reserved;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i]) {
            return hr_fail(error, HASHRING_INVALID,
                           "`reserved` is not zero; zero each struct before filling it in");
        }
    }
    return HASHRING_OK;
}

void hr_warn(const hr_warner *warner, const char *format, ...) {
    if (!warner->warn) {
        return;
    }
    char message[2048];
    va_list list;
    va_start(list, format);
    hr_format_line(message, sizeof message, format, list);
    va_end(list);
    warner->warn(warner->context, message);
}
