// This reads only lists and mappings in brackets, bare words, and quoted ASCII. It gives up on
// anything else, so libyaml still decides what is valid and words every error.
#include "format/saved_nodes.h"

enum { NODE_LEVELS = 3 }; // the list, a node, and its tokens or partitions

typedef struct {
    const char *at, *end; // the last byte is a newline, which ends every word and string
    uint32_t line;
    hr_arena *arena;
    hr_yaml *stack; // the items of the collections that are open
    size_t height, capacity;
} scanner;

static bool take(scanner *in, char byte) {
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

static void skip_space(scanner *in) {
    for (; in->at < in->end && (*in->at == ' ' || *in->at == '\n'); in->at++) {
        in->line += *in->at == '\n';
    }
}

static bool is_alphanumeric(char byte) {
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z');
}

static bool scan_word(scanner *in, hr_yaml *value) {
    enum { LONGEST = 64 }; // YAML limits the length of a key
    const char *start = in->at;
    if (start == in->end || !is_alphanumeric(start[*start == '-'])) {
        return false;
    }
    do {
        in->at++;
    } while (is_alphanumeric(*in->at) || *in->at == '.');
    size_t length = (size_t)(in->at - start);
    *value = (hr_yaml){.text = hr_arena_bytes(in->arena, start, length),
                       .count = (uint32_t)length,
                       .line = in->line,
                       .style = HR_PLAIN};
    return length <= LONGEST && value->text;
}

static bool needs_no_escapes(const char *text, size_t length) {
    uint8_t faults = 0; // gathered without a branch, so that the loop is vectorised
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)text[i];
        faults |= (uint8_t)(((byte < ' ') & (byte != '\n')) | (byte > '~') | (byte == '\\'));
    }
    return !faults;
}

// A line break and the indentation after it fold into one space.
static bool scan_string(scanner *in, hr_yaml *value) {
    const char *close = memchr(in->at, '"', (size_t)(in->end - in->at));
    size_t most = close ? (size_t)(close - in->at) : 0;
    char *text =
        close && needs_no_escapes(in->at, most) ? HR_ARENA_NEW(in->arena, char, most + 1) : NULL;
    if (!text) {
        return false;
    }
    *value = (hr_yaml){.text = text, .line = in->line};
    for (const char *end; (end = memchr(in->at, '\n', (size_t)(close - in->at))) != NULL;) {
        uint32_t line = in->line;
        memcpy(text, in->at, (size_t)(end - in->at));
        text += end - in->at;
        *text++ = ' ';
        in->at = end;
        skip_space(in);
        if (end[-1] == ' ' || end[1] != ' ' || in->line != line + 1) {
            return false;
        }
    }
    memcpy(text, in->at, (size_t)(close - in->at));
    value->count = (uint32_t)(text - value->text + (close - in->at));
    in->at = close + 1;
    return true;
}

static bool push(scanner *in, hr_yaml value) {
    if (in->height == in->capacity && !HR_RESERVE(in->stack, in->capacity, in->height + 1)) {
        in->arena->failed = true;
        return false;
    }
    in->stack[in->height++] = value;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): `level` bounds it.
static bool scan_value(scanner *in, size_t level, hr_yaml *value) {
    bool is_mapping = take(in, '{');
    if (!is_mapping && !take(in, '[')) {
        return take(in, '"') ? scan_string(in, value) : scan_word(in, value);
    }
    *value = (hr_yaml){.kind = is_mapping ? HR_MAPPING : HR_SEQUENCE, .line = in->line};
    size_t first = in->height;
    char closing = is_mapping ? '}' : ']';
    for (skip_space(in); !take(in, closing); skip_space(in)) {
        hr_yaml item;
        if (level == NODE_LEVELS || (level == 0 && in->height == HASHRING_MAX_NODES) ||
            (is_mapping &&
             !(scan_word(in, &item) && push(in, item) && take(in, ':') && take(in, ' '))) ||
            !scan_value(in, level + 1, &item) || !push(in, item) ||
            !(take(in, ',') || *in->at == closing)) {
            return false;
        }
    }
    value->count = (uint32_t)(in->height - first);
    hr_yaml *items = HR_ARENA_NEW(in->arena, hr_yaml, value->count);
    if (items && value->count) {
        memcpy(items, in->stack + first, value->count * sizeof *items);
    }
    value->items = items;
    in->height = first;
    return items != NULL;
}

const hr_yaml *hr_parse_as_saved(const char *text, size_t length, size_t most_levels,
                                 hr_arena *arena) {
    static const char opening[] = "\nnodes: [\n  {name: \"";
    const char *found = memmem(text, length, opening, strlen(opening));
    if (!found || text[length - 1] != '\n') {
        return NULL;
    }
    // libyaml reads what comes before the list, to which it is a last key with no value.
    const char *list = strchr(found, '[');
    const hr_yaml *root;
    hashring_error ignored;
    if (hr_yaml_parse(text, (size_t)(list - text), most_levels, "nodes", arena, &root, &ignored) !=
            HASHRING_OK ||
        root->kind != HR_MAPPING || root->count == 0) {
        return NULL;
    }
    hr_yaml *nodes = (hr_yaml *)&root->items[root->count - 1];
    scanner in = {.at = list, .end = text + length, .line = nodes[-1].line, .arena = arena};
    bool is_read = nodes->absent && hr_yaml_is(&nodes[-1], "nodes") && scan_value(&in, 0, nodes);
    free(in.stack);
    skip_space(&in);
    return is_read && in.at == in.end ? root : NULL;
}
