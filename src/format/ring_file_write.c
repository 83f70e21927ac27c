// Writing a ring file, as YAML or JSON. It ends with a bracket, so that no truncated copy loads,
// and has one node or pin to a line, so that a diff is readable. libyaml's emitter can do neither.
#include "base/keys.h"
#include "format/document.h"
#include "format/file.h"
#include "ring/ring.h"

enum { TOKENS_PER_LINE = 4, RANGES_PER_LINE = 12 };

typedef struct {
    hr_text text;
    bool is_json;
} writer;

static void put(writer *out, const char *text) {
    hr_text_puts(&out->text, text);
}

// Always quoted, so that other YAML readers also take `007` and `no` for text. JSON has the same
// escapes. A byte that is not UTF-8 becomes the replacement character.
static void put_quoted(hr_text *out, hashring_key bytes) {
    const char *text = bytes.length ? bytes.data : "";
    size_t written = 0;
    hr_text_puts(out, "\"");
    for (size_t at = 0, size; at < bytes.length; at += size) {
        uint32_t code;
        size = hr_utf8_decode(text + at, bytes.length - at, &code);
        bool unprintable = size == 0 || hr_yaml_must_escape(code);
        if (size == 0) {
            code = 0xFFFD;
            size = 1;
        }
        if (unprintable || code == '"' || code == '\\') {
            hr_text_append(out, text + written, at - written);
            hr_text_printf(out, unprintable ? "\\u%04X" : "\\%c", (int)code);
            written = at + size;
        }
    }
    hr_text_append(out, text + written, bytes.length - written);
    hr_text_puts(out, "\"");
}

static void put_string(writer *out, const char *string) {
    put_quoted(&out->text, (hashring_key){string, strlen(string)});
}

// Text of our own, which only JSON needs quoted.
static void put_word(writer *out, const char *word) {
    const char *quote = out->is_json ? "\"" : "";
    put(out, quote);
    put(out, word);
    put(out, quote);
}

static void begin_field(writer *out, const char *before, const char *name) {
    put(out, before);
    put_word(out, name);
    put(out, ": ");
}

static void begin_setting(writer *out, const char *name) {
    begin_field(out, out->is_json ? ",\n" : "\n", name);
}

// A pinned key or a start. In JSON it begins an object, which the caller ends.
static void put_key(writer *out, hashring_key key) {
    bool is_text = hr_is_utf8(key);
    if (out->is_json) {
        begin_field(out, "{", is_text ? "key" : "key_hex");
    }
    if (is_text) {
        put_quoted(&out->text, key);
    } else if (out->is_json) {
        put(out, "\"");
        hr_hex_append(&out->text, key);
        put(out, "\"");
    } else {
        put(out, "!!binary \"");
        hr_base64_append(&out->text, key);
        put(out, "\"");
    }
}

static void put_setting(writer *out, const char *name, const char *value,
                        void (*put_value)(writer *, const char *)) {
    if (value) {
        begin_setting(out, name);
        put_value(out, value);
    }
}

static void put_count(writer *out, const char *name, uint32_t count) {
    if (count) {
        begin_setting(out, name);
        hr_text_printf(&out->text, "%u", count);
    }
}

// Begins a field of a mapping, and before the first field the setting that the mapping is.
static void begin_item(writer *out, const char *setting, const char *name, size_t *count) {
    if (*count == 0) {
        begin_setting(out, setting);
    }
    begin_field(out, (*count)++ ? ", " : "{", name);
}

static bool is_json_literal(const char *value) {
    uint32_t number;
    return hr_equal(value, "true") || hr_equal(value, "false") || hr_equal(value, "0") ||
           (*value != '0' && hr_parse_u32(value, &number));
}

static void put_options(writer *out, const char *setting, const hashring_option *options,
                        size_t count, hr_members members) {
    size_t items = 0;
    for (size_t i = 0; i < count; i++) {
        begin_item(out, setting, options[i].name, &items);
        // The only one that is free text. It places no key, so JSON need not keep its odd bytes.
        bool is_free = hr_equal(options[i].name, "key");
        if (is_free && out->is_json) {
            put_string(out, options[i].value);
        } else if (is_free) {
            put_key(out, (hashring_key){options[i].value, strlen(options[i].value)});
        } else if (is_json_literal(options[i].value)) {
            put(out, options[i].value);
        } else {
            put_word(out, options[i].value);
        }
    }
    size_t down = 0;
    for (size_t i = 0; i < members.count; i++) {
        if (members.at[i]->node.down) {
            if (down == 0) {
                begin_item(out, setting, HR_DOWN_OPTION, &items);
            }
            put(out, down++ ? ", " : "[");
            put_string(out, members.at[i]->name);
        }
    }
    put(out, down ? "]}" : items ? "}" : "");
}

static void put_settings(writer *out, const hashring *ring) {
    const hashring_config *config = &ring->settings.config;
    begin_field(out, out->is_json ? "{\n" : "", "scheme");
    put_word(out, config->scheme);
    put_setting(out, "hash", config->hash, put_word);
    put_count(out, "vnodes", config->vnodes);
    put_setting(out, "label", config->label, put_string);
    put_setting(out, "tie", config->tie, put_word);
    if (config->datacenter_count) {
        begin_setting(out, "replicas");
        for (size_t i = 0; i < config->datacenter_count; i++) {
            put(out, i ? ", " : "{");
            put_string(out, config->datacenters[i].name);
            hr_text_printf(&out->text, ": %u", config->datacenters[i].replicas);
        }
        put(out, "}");
    }
    put_count(out, "replicas", hr_takes(ring->settings.scheme, "replicas") ? config->replicas : 0);
    put_setting(out, "hash_tag", config->hash_tag, put_string);
    put_options(out, "options", config->options, config->option_count, ring->roster.members);
    put_options(out, "source", config->source, config->source_count, (hr_members){0});
}

typedef struct {
    hr_sortable_key sortable;
    const char *name;
} pin;

static void collect_pin(void *context, hashring_key key, const hashring_node *node) {
    pin **next = context;
    *(*next)++ = (pin){hr_sortable(key), node->name};
}

static void put_pin(writer *out, const pin *each, bool is_first) {
    if (out->is_json) {
        put(out, is_first ? ",\n\"pins\": [\n  " : ",\n  ");
        put_key(out, each->sortable.key);
        begin_field(out, ", ", "node");
    } else {
        bool is_long = each->sortable.key.length > HR_LONGEST_PLAIN_KEY;
        put(out, is_first ? "\npins:" : "");
        put(out, is_long ? "\n  ? " : "\n  ");
        put_key(out, each->sortable.key);
        put(out, is_long ? "\n  : " : ": ");
    }
    put_string(out, each->name);
    put(out, out->is_json ? "}" : "");
}

static void put_pins(writer *out, const hashring *ring) {
    size_t count = ring->pins.count;
    pin *pins = HR_NEW(pin, count);
    if (!pins) {
        out->text.failed = true;
        return;
    }
    pin *next = pins;
    hashring_each_pin(ring, collect_pin, &next);
    qsort(pins, count, sizeof *pins, hr_by_key);
    for (size_t i = 0; i < count; i++) {
        put_pin(out, &pins[i], i == 0);
    }
    put(out, count && out->is_json ? "\n]" : "");
    free(pins);
}

// JSON has even a weight of 1, since typed readers take a missing number for 0.
static void put_weight(writer *out, const hr_scheme *scheme, const hr_member *member) {
    uint64_t millionths = member->node.drained ? 0 : member->millionths;
    if (millionths != HR_MILLION || (out->is_json && hr_takes(scheme, "weight"))) {
        char text[32];
        int length =
            snprintf(text, sizeof text, "%llu.%06u", (unsigned long long)(millionths / HR_MILLION),
                     (unsigned)(millionths % HR_MILLION));
        while (text[length - 1] == '0') {
            length--;
        }
        begin_field(out, ", ", "weight");
        hr_text_append(&out->text, text, (size_t)(length - (text[length - 1] == '.')));
    }
}

static void put_partition(hr_text *out, char before, uint32_t partition) {
    char digits[HR_DECIMAL_SIZE];
    char *text = hr_decimal(partition, digits) - 1;
    *text = before;
    hr_text_append(out, text, (size_t)(digits + HR_DECIMAL_SIZE - 1 - text));
}

static void put_range(hr_text *out, char before, hashring_partitions range) {
    put_partition(out, before, range.first);
    if (range.last != range.first) {
        put_partition(out, '-', range.last);
    }
}

// Lines break at fixed partition numbers, so that moving one partition changes one short line.
// A JSON string cannot be broken.
static void put_ranked_partitions(writer *out, const hashring_node *node, uint32_t line_span) {
    for (size_t i = 0; i < node->partition_count; i++) {
        const hashring_partitions *range = &node->partitions[i];
        bool starts_rank = i == 0 || range->rank != range[-1].rank;
        if (i == 0) {
            begin_field(out, ", ", "partitions");
        }
        if (starts_rank) {
            char digits[HR_DECIMAL_SIZE];
            begin_field(out, i ? "\",\n    " : "{\n    ", hr_decimal(range->rank + 1, digits));
        } else if (!out->is_json && range->first / line_span != range[-1].first / line_span) {
            put(out, "\n       ");
        }
        put_range(&out->text, starts_rank ? '"' : ' ', *range);
    }
    put(out, node->partition_count ? "\"}" : "");
}

static uint32_t partitions_per_line(const hashring *ring) {
    uint32_t span = 16;
    while (span < RANGES_PER_LINE / 2 * ring->roster.members.count) {
        span *= 2;
    }
    return span;
}

static const char *before_item(size_t index, size_t per_line) {
    return index == 0 ? "" : index % per_line ? ", " : ",\n    ";
}

// The field, if any, in which the scheme's nodes list what they own.
static const char *ownership_field(const hr_scheme *scheme) {
    static const char *const fields[] = {"tokens", "starts", "partitions", NULL};
    const char *const *field = fields;
    while (*field && !hr_takes(scheme, *field)) {
        field++;
    }
    return *field;
}

static void put_ownership(writer *out, const char *field, const hashring_node *node) {
    begin_field(out, ", ", field);
    put(out, "[");
    for (size_t i = 0; i < node->partition_count; i++) {
        put(out, before_item(i, RANGES_PER_LINE));
        put_range(&out->text, '"', node->partitions[i]);
        put(out, "\"");
    }
    for (size_t i = 0; i < node->token_count; i++) {
        put(out, before_item(i, TOKENS_PER_LINE));
        put_word(out, node->tokens[i]); // JavaScript would round it as a number
    }
    for (size_t i = 0; i < node->start_count; i++) {
        put(out, before_item(i, TOKENS_PER_LINE));
        put_key(out, node->starts[i]);
        put(out, out->is_json ? "}" : "");
    }
    put(out, "]");
}

static void put_field(writer *out, const char *before, const char *name, const char *value) {
    if (value) {
        begin_field(out, before, name);
        put_string(out, value);
    }
}

static void put_node(writer *out, const hashring *ring, const hr_member *member) {
    const hr_scheme *scheme = ring->settings.scheme;
    const hashring_node *node = &member->node;
    char digits[HR_DECIMAL_SIZE];
    put_field(out, "  {", "name", node->name);
    put_field(out, ", ", "address", node->address);
    put_field(out, ", ", "datacenter", node->datacenter);
    put_field(out, ", ", "zone", node->zone);
    put_weight(out, scheme, member);
    if (node->id) {
        begin_field(out, ", ", "id");
        put(out, hr_decimal(node->id, digits));
    }
    if (node->bytes) {
        begin_field(out, ", ", "bytes");
        put_word(out, hr_decimal(node->bytes, digits));
    }
    const char *field = ownership_field(scheme);
    if (scheme->ranks_partitions) {
        put_ranked_partitions(out, node, partitions_per_line(ring));
    } else if (field) {
        put_ownership(out, field, node);
    }
    put(out, "}");
}

static char *dump(const hashring *ring, writer out, hashring_error *error) {
    if (hr_check_owned(ring, error) != HASHRING_OK) {
        return NULL;
    }
    put_settings(&out, ring);
    put_pins(&out, ring);
    begin_setting(&out, "nodes");
    for (size_t i = 0; i < ring->roster.members.count; i++) {
        put(&out, i ? ",\n" : "[\n");
        put_node(&out, ring, ring->roster.members.at[i]);
    }
    put(&out, out.is_json ? "\n]\n}\n" : ",\n]\n");
    if (hr_check_file_size(out.text.length, "the ring", error) != HASHRING_OK) {
        free(out.text.bytes);
        return NULL;
    }
    return hr_text_finish(&out.text, error);
}

char *hashring_dump(const hashring *ring, hashring_error *error) {
    return dump(ring, (writer){0}, error);
}

char *hashring_dump_json(const hashring *ring, hashring_error *error) {
    return dump(ring, (writer){.is_json = true}, error);
}

void hashring_string_free(char *string) {
    free(string);
}

hashring_status hashring_save(const hashring *ring, const char *path, hashring_error *error) {
    hashring_error ignored;
    error = error ? error : &ignored;
    return hr_save_string(hashring_dump(ring, error), path, error);
}
