// Writing a ring file. It ends with a bracketed list, so that no truncated copy loads, and has one
// node or pin to a line, so that a diff is readable. libyaml's emitter can do neither.
#include "base/keys.h"
#include "format/document.h"
#include "format/file.h"
#include "ring/ring.h"

enum { LONGEST_PLAIN_KEY = 150, TOKENS_PER_LINE = 4, RANGES_PER_LINE = 12 };

// Always quoted, so that other YAML readers also take `007` and `no` for text.
static void put_bytes(hr_text *out, hashring_key bytes) {
    if (!hr_is_utf8(bytes)) {
        hr_text_puts(out, "!!binary \"");
        hr_base64_append(out, bytes);
        hr_text_puts(out, "\"");
        return;
    }
    const char *text = bytes.length ? bytes.data : "";
    size_t written = 0;
    hr_text_puts(out, "\"");
    for (size_t at = 0, size; at < bytes.length; at += size) {
        uint32_t code;
        size = hr_utf8_decode(text + at, bytes.length - at, &code);
        bool unprintable = hr_is_control(code) || code == 0x2028 || code == 0x2029 ||
                           code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
        if (unprintable || code == '"' || code == '\\') {
            hr_text_append(out, text + written, at - written);
            hr_text_printf(out, unprintable ? "\\u%04X" : "\\%c", (int)code);
            written = at + size;
        }
    }
    hr_text_append(out, text + written, bytes.length - written);
    hr_text_puts(out, "\"");
}

static void put_string(hr_text *out, const char *before, const char *string, const char *after) {
    if (string) {
        hr_text_puts(out, before);
        put_bytes(out, (hashring_key){string, strlen(string)});
        hr_text_puts(out, after);
    }
}

// Writes what comes before an item of a mapping, whose own key comes before the first.
static void begin_item(hr_text *out, const char *key, size_t *count) {
    hr_text_printf(out, (*count)++ ? ", " : "%s: {", key);
}

static void put_options(hr_text *out, const char *key, const hashring_option *options, size_t count,
                        hr_members members) {
    size_t items = 0;
    for (size_t i = 0; i < count; i++) {
        begin_item(out, key, &items);
        hr_text_printf(out, "%s: ", options[i].name);
        if (hr_equal(options[i].name, "key")) { // the only one that is free text
            put_string(out, "", options[i].value, "");
        } else {
            hr_text_puts(out, options[i].value);
        }
    }
    size_t down = 0;
    for (size_t i = 0; i < members.count; i++) {
        if (members.at[i]->node.down && down++ == 0) {
            begin_item(out, key, &items);
        }
        put_string(out, down > 1 ? ", " : HR_DOWN_OPTION ": [",
                   members.at[i]->node.down ? members.at[i]->name : NULL, "");
    }
    hr_text_puts(out, down ? "]}\n" : items ? "}\n" : "");
}

static void put_settings(hr_text *out, const hashring *ring) {
    const hashring_config *config = &ring->settings.config;
    hr_text_printf(out, "scheme: %s\n", config->scheme);
    if (config->hash) {
        hr_text_printf(out, "hash: %s\n", config->hash);
    }
    if (config->vnodes) {
        hr_text_printf(out, "vnodes: %u\n", config->vnodes);
    }
    put_string(out, "label: ", config->label, "\n");
    if (config->tie) {
        hr_text_printf(out, "tie: %s\n", config->tie);
    }
    for (size_t i = 0; i < config->datacenter_count; i++) {
        put_string(out, i ? ", " : "replicas: {", config->datacenters[i].name, ": ");
        hr_text_printf(out, "%u%s", config->datacenters[i].replicas,
                       i + 1 == config->datacenter_count ? "}\n" : "");
    }
    if (config->replicas && hr_takes(ring->settings.scheme, "replicas")) {
        hr_text_printf(out, "replicas: %u\n", config->replicas);
    }
    put_string(out, "hash_tag: ", config->hash_tag, "\n");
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

static void put_pins(hr_text *out, const hashring *ring) {
    size_t count = ring->pins.count;
    pin *pins = HR_NEW(pin, count);
    if (!pins) {
        out->failed = true;
        return;
    }
    pin *next = pins;
    hashring_each_pin(ring, collect_pin, &next);
    qsort(pins, count, sizeof *pins, hr_by_key);
    hr_text_puts(out, count ? "pins:\n" : "");
    for (size_t i = 0; i < count; i++) {
        // YAML wants `?` before a key that takes more than 1024 characters to write.
        bool is_long = pins[i].sortable.key.length > LONGEST_PLAIN_KEY;
        hr_text_puts(out, is_long ? "  ? " : "  ");
        put_bytes(out, pins[i].sortable.key);
        put_string(out, is_long ? "\n  : " : ": ", pins[i].name, "\n");
    }
    free(pins);
}

static void put_weight(hr_text *out, const hr_member *member) {
    uint64_t millionths = member->node.drained ? 0 : member->millionths;
    if (millionths != HR_MILLION) {
        char text[32];
        int length =
            snprintf(text, sizeof text, "%llu.%06u", (unsigned long long)(millionths / HR_MILLION),
                     (unsigned)(millionths % HR_MILLION));
        while (text[length - 1] == '0') {
            length--;
        }
        hr_text_printf(out, ", weight: %.*s", length - (text[length - 1] == '.'), text);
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
static void put_ranked_partitions(hr_text *out, const hashring_node *node, uint32_t line_span) {
    for (size_t i = 0; i < node->partition_count; i++) {
        const hashring_partitions *range = &node->partitions[i];
        bool starts_rank = i == 0 || range->rank != range[-1].rank;
        if (starts_rank) {
            hr_text_printf(out, "%s\n    %u: ", i ? "\"," : ", partitions: {", range->rank + 1);
        } else if (range->first / line_span != range[-1].first / line_span) {
            hr_text_puts(out, "\n       ");
        }
        put_range(out, starts_rank ? '"' : ' ', *range);
    }
    hr_text_puts(out, node->partition_count ? "\"}" : "");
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

static void put_ownership(hr_text *out, const char *field, const hashring_node *node) {
    hr_text_printf(out, ", %s: [", field);
    for (size_t i = 0; i < node->partition_count; i++) {
        hr_text_puts(out, before_item(i, RANGES_PER_LINE));
        put_range(out, '"', node->partitions[i]);
        hr_text_puts(out, "\"");
    }
    for (size_t i = 0; i < node->token_count; i++) {
        hr_text_puts(out, before_item(i, TOKENS_PER_LINE));
        hr_text_puts(out, node->tokens[i]);
    }
    for (size_t i = 0; i < node->start_count; i++) {
        hr_text_puts(out, before_item(i, TOKENS_PER_LINE));
        put_bytes(out, node->starts[i]);
    }
    hr_text_puts(out, "]");
}

char *hashring_dump(const hashring *ring, hashring_error *error) {
    if (hr_check_owned(ring, error) != HASHRING_OK) {
        return NULL;
    }
    const char *field = ownership_field(ring->settings.scheme);
    hr_text out = {0};
    put_settings(&out, ring);
    put_pins(&out, ring);
    hr_text_puts(&out, "nodes: [\n");
    for (size_t i = 0; i < ring->roster.members.count; i++) {
        const hr_member *member = ring->roster.members.at[i];
        put_string(&out, "  {name: ", member->name, "");
        put_string(&out, ", address: ", member->node.address, "");
        put_string(&out, ", datacenter: ", member->node.datacenter, "");
        put_string(&out, ", zone: ", member->node.zone, "");
        put_weight(&out, member);
        if (member->node.id) {
            hr_text_printf(&out, ", id: %llu", (unsigned long long)member->node.id);
        }
        if (member->node.bytes) {
            hr_text_printf(&out, ", bytes: %llu", (unsigned long long)member->node.bytes);
        }
        if (ring->settings.scheme->ranks_partitions) {
            put_ranked_partitions(&out, &member->node, partitions_per_line(ring));
        } else if (field) {
            put_ownership(&out, field, &member->node);
        }
        hr_text_puts(&out, "},\n");
    }
    hr_text_puts(&out, "]\n");
    if (hr_check_file_size(out.length, "the ring", error) != HASHRING_OK) {
        free(out.bytes);
        return NULL;
    }
    return hr_text_finish(&out, error);
}

void hashring_string_free(char *string) {
    free(string);
}

hashring_status hashring_save(const hashring *ring, const char *path, hashring_error *error) {
    hashring_error ignored;
    error = error ? error : &ignored;
    return hr_save_string(hashring_dump(ring, error), path, error);
}
