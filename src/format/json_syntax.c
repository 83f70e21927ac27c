// JSON is nearly YAML. This respells the parts of it that libyaml would refuse or misread.
#include "format/document.h"

enum { ESCAPE_SIZE = sizeof "\\u0000" - 1 };

typedef struct {
    const char *copied, *end; // the JSON before `copied` is in `yaml`
    hr_text *yaml;
} respelling;

static void replace(respelling *it, const char *at, size_t length, const char *text) {
    hr_text_append(it->yaml, it->copied, (size_t)(at - it->copied));
    hr_text_puts(it->yaml, text);
    it->copied = at + length;
}

static const char *skip(const char *at, const char *end, const char *bytes) {
    while (at < end && *at && strchr(bytes, *at)) {
        at++;
    }
    return at;
}

// NULL if the string does not end on its line.
static const char *closing_quote(const char *at, const char *end) {
    for (bool is_escaped = false; ++at < end && *at != '\n' && *at != '\r';) {
        if (*at == '"' && !is_escaped) {
            return at;
        }
        is_escaped = !is_escaped && *at == '\\';
    }
    return NULL;
}

// The ten bits of a \u escape, if it is among the 1024 surrogates from `first`.
static bool read_surrogate(const char *at, const char *end, uint32_t first, uint32_t *bits) {
    uint8_t unit[2];
    if (end - at < ESCAPE_SIZE || memcmp(at, "\\u", 2) != 0 || !hr_hex_decode(at + 2, 4, unit)) {
        return false;
    }
    *bits = (uint32_t)(unit[0] << 8 | unit[1]) - first;
    return *bits < 1024;
}

static void respell_string(respelling *it, const char *at, const char *end) {
    for (size_t size; at < end; at += size) {
        uint32_t code = 0;
        uint32_t high;
        uint32_t low;
        bool needs_escape = false;
        size = *at == '\\' ? 2 : 1;
        if (read_surrogate(at, end, 0xD800, &high) &&
            read_surrogate(at + ESCAPE_SIZE, end, 0xDC00, &low)) {
            code = 0x10000 + (high << 10 | low);
            size = 2 * (size_t)ESCAPE_SIZE;
            needs_escape = true;
        } else if ((uint8_t)*at > '~') {
            size = hr_utf8_decode(at, (size_t)(end - at), &code);
            needs_escape = size && hr_yaml_must_escape(code);
            size = HR_MAX(size, 1); // libyaml reports bad UTF-8
        }
        if (needs_escape) {
            char escape[16];
            snprintf(escape, sizeof escape, "\\U%08X", (unsigned)code);
            replace(it, at, size, escape);
        }
    }
}

bool hr_yaml_must_escape(uint32_t code) {
    return hr_is_control(code) || code == 0x2028 || code == 0x2029 || code == 0xFEFF ||
           code == 0xFFFE || code == 0xFFFF;
}

bool hr_respell_json(const char *text, size_t length, hr_text *yaml) {
    static const char spaces[] = " \t\r\n";
    static const char unquoted[] = " \t\r\n{}[]:,0123456789+-.Etruefalsn";
    respelling it = {text, text + length, yaml};
    const char *at = skip(text, it.end, spaces);
    if (at == it.end || *at != '{') {
        return false;
    }
    while ((at = skip(at, it.end, unquoted)) < it.end) {
        const char *close = *at == '"' ? closing_quote(at, it.end) : NULL;
        if (!close) { // YAML, then, in which a backslash may be just text
            return false;
        }
        const char *next = skip(close + 1, it.end, spaces);
        if (next < it.end && *next == ':' &&
            (next - at > HR_LONGEST_PLAIN_KEY || memchr(close, '\n', (size_t)(next - close)))) {
            replace(&it, at, 0, "? ");
        }
        respell_string(&it, at + 1, close);
        at = next;
    }
    if (it.copied == text) {
        return false;
    }
    replace(&it, it.end, 0, "");
    return true;
}
