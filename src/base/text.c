#include "base/text.h"

#include "base/memory.h"
#include "platform/addresses.h"

#include <stdarg.h>

static bool make_room(hr_text *text, size_t length) {
    if (!text->failed && !HR_RESERVE(text->bytes, text->capacity, text->length + length + 1)) {
        text->failed = true;
    }
    return !text->failed;
}

void hr_text_append(hr_text *text, const void *bytes, size_t length) {
    if (make_room(text, length)) {
        if (length) {
            memcpy(text->bytes + text->length, bytes, length);
        }
        text->length += length;
        text->bytes[text->length] = '\0';
    }
}

void hr_text_puts(hr_text *text, const char *string) {
    hr_text_append(text, string, strlen(string));
}

void hr_text_printf(hr_text *text, const char *format, ...) {
    for (size_t length = 128; make_room(text, length);) {
        size_t room = text->capacity - text->length;
        va_list list;
        va_start(list, format);
        length = (size_t)vsnprintf(text->bytes + text->length, room, format, list);
        va_end(list);
        if (length < room) {
            text->length += length;
            return;
        }
    }
}

char *hr_text_finish(hr_text *text, hashring_error *error) {
    hr_text_append(text, "", 0);
    if (text->failed) {
        hr_free(text->bytes);
        (void)hr_no_memory(error);
        return NULL;
    }
    return text->bytes;
}

void hr_list_name(hr_name_list *list, const char *name) {
    size_t used = strlen(list->text);
    size_t room = sizeof list->text - used;
    if (!hr_ends_with(list->text, ", ...")) {
        bool fits = strlen(name) + sizeof ", , ..." <= room;
        snprintf(list->text + used, room, "%s%s", used ? ", " : "", fits ? name : "...");
    }
    list->count++;
}

char *hr_decimal(hr_u128 value, char digits[HR_DECIMAL_SIZE]) {
    char *at = digits + HR_DECIMAL_SIZE - 1;
    *at = '\0';
    for (; hr_high(value); value /= 10) {
        *--at = (char)('0' + (int)(value % 10));
    }
    uint64_t rest = (uint64_t)value;
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    return at;
}

char *hashring_position_text(hashring_position position, char text[HASHRING_POSITION_TEXT_SIZE]) {
    char digits[HR_DECIMAL_SIZE];
    hr_u128 value = hr_join(position.high, position.low);
    bool negative = position.is_signed && position.high >> 63;
    const char *number = hr_decimal(negative ? -value : value, digits);
    text[0] = '-';
    memcpy(text + negative, number, strlen(number) + 1);
    return text;
}

size_t hr_utf8_decode(const void *bytes, size_t length, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *at = bytes;
    *code = at[0];
    if (at[0] < 0x80) {
        return 1;
    }
    size_t size = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    if (at[0] < 0xC0 || at[0] > 0xF4 || size > length) {
        return 0;
    }
    *code &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xC0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (at[i] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[size] || *code > 0x10FFFF || surrogate ? 0 : size;
}

bool hr_is_utf8(hashring_key text) {
    uint32_t code;
    const uint8_t *bytes = text.data;
    for (size_t at = 0, size; at < text.length; at += size) {
        bool is_ascii = at + 8 <= text.length && !(hr_le64(bytes + at) & 0x8080808080808080);
        size = is_ascii ? 8 : hr_utf8_decode(bytes + at, text.length - at, &code);
        if (size == 0) {
            return false;
        }
    }
    return true;
}

bool hr_is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F);
}

bool hr_is_text(const void *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t size = hr_utf8_decode((const char *)bytes + at, length - at, &code);
        if (size == 0 || hr_is_control(code)) {
            return false;
        }
        at += size;
    }
    return true;
}

hashring_status hr_check_name(const char *name, const char *field, hashring_error *error) {
    size_t length = name ? strlen(name) : 0;
    if (length == 0) {
        return hr_fail_field(error, HASHRING_INVALID, field, "the %s is empty", field);
    }
    if (length > HASHRING_MAX_NAME_BYTES) {
        return hr_fail_field(error, HASHRING_LIMIT, field,
                             "the %s \"%.32s...\" has %zu bytes; the limit is %d", field, name,
                             length, HASHRING_MAX_NAME_BYTES);
    }
    if (!hr_is_text(name, length)) {
        return hr_fail_field(error, HASHRING_INVALID, field,
                             "the %s \"%s\" must be UTF-8 with no control characters", field, name);
    }
    return HASHRING_OK;
}

bool hr_parse_number(const char *text, size_t length, hr_u128 most, hr_u128 *value) {
    enum { DIGITS_IN_64_BITS = 19 };
    hr_u128 number = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned digit = (unsigned char)text[i] - (unsigned)'0';
        if (digit > 9) {
            return false;
        }
        if (i < DIGITS_IN_64_BITS) {
            number = (uint64_t)number * 10 + digit;
        } else if (number > HR_U128_MAX / 10 ||
                   __builtin_add_overflow(number * 10, digit, &number)) {
            return false;
        }
    }
    *value = number;
    return length > 0 && number <= most;
}

bool hr_parse_u32(const char *text, uint32_t *value) {
    hr_u128 number = 0;
    bool parsed = hr_parse_number(text, strlen(text), UINT32_MAX, &number);
    *value = (uint32_t)number;
    return parsed;
}

bool hr_is_ip_and_port(const char *text) {
    return text[0] == '[' ? strstr(text, "]:") != NULL : text[strspn(text, "0123456789.")] == ':';
}

size_t hr_parse_ip(hashring_key text, uint8_t address[16]) {
    char terminated[INET6_ADDRSTRLEN] = "";
    if (!text.length || text.length >= sizeof terminated || memchr(text.data, '\0', text.length)) {
        return 0;
    }
    memcpy(terminated, text.data, text.length);
    bool is_v6 = strchr(terminated, ':');
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, terminated, address) != 1) {
        return 0;
    }
    return is_v6 ? 16 : 4;
}

bool hr_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool hr_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

int hr_compare_keys(hashring_key a, hashring_key b) {
    size_t shared = HR_MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : HR_ORDER(a.length, b.length);
}

void hr_print_quoted(FILE *out, hashring_key key) {
    fputc('"', out);
    for (size_t i = 0; i < key.length; i++) {
        int byte = ((const unsigned char *)key.data)[i];
        fprintf(out,
                byte == '"' || byte == '\\'  ? "\\%c"
                : byte >= ' ' && byte <= '~' ? "%c"
                                             : "\\x%02x",
                byte);
    }
    fputc('"', out);
}

hr_figure hr_percent_text(double fraction) {
    hr_figure figure;
    double percent = 100 * fraction;
    snprintf(figure.text, sizeof figure.text,
             percent == 0       ? "%.0f%%"
             : percent >= 9.995 ? "%.1f%%"
                                : "%#.3g%%",
             percent);
    return figure;
}

hr_figure hr_bytes_text(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < HR_COUNT(units); unit++) {
        bytes /= 1024;
    }
    hr_figure figure;
    snprintf(figure.text, sizeof figure.text, unit ? "%.1f %s" : "%.0f %s", bytes, units[unit]);
    return figure;
}
