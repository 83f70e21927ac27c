// The ring file's schema. Values are typed here, never by YAML: `007` and `no` are names.
#include "format/draft.h"
#include "scheme/scheme.h"

enum { MOST_LEVELS = 16 };

static hashring_status check_keys(const hr_yaml *mapping, const char *what,
                                  const char *const *known, hashring_error *error) {
    HR_TRY(hr_yaml_expect_fields(mapping, what, error));
    for (size_t i = 0; i < mapping->count; i += 2) {
        const char *const *key = known;
        while (*key && !hr_equal(*key, mapping->items[i].text)) {
            key++;
        }
        if (!*key) {
            hr_name_list list = {0};
            for (key = known; *key; key++) {
                hr_list_name(&list, *key);
            }
            return hr_fail_line(error, HASHRING_INVALID, mapping->items[i].line,
                                "unknown key `%.64s` in %s; the keys are %s",
                                mapping->items[i].text, what, list.text);
        }
    }
    return HASHRING_OK;
}

// Programs write null for a field that has no value.
static const hr_yaml *field_of(const hr_yaml *mapping, const char *key) {
    const hr_yaml *value = hr_yaml_get(mapping, key);
    return value && !value->absent && hr_yaml_is_null(value) && !hr_equal(key, "name") ? NULL
                                                                                       : value;
}

static hashring_status read_text(const hr_yaml *mapping, const char *key, const char **text,
                                 hashring_error *error) {
    const hr_yaml *value = field_of(mapping, key);
    return value ? hr_yaml_text(value, key, text, error) : HASHRING_OK;
}

static hashring_status read_weight(const hr_yaml *value, hashring_node *node,
                                   hashring_error *error) {
    const char *text;
    HR_TRY(hr_yaml_text(value, "weight", &text, error));
    double weight;
    if (!hr_parse_decimal(text, &weight) || weight < 0) {
        return hr_fail_line(error, HASHRING_INVALID, value->line,
                            "the weight \"%.64s\" must be a number, 0 or more, such as 2 or 1.5",
                            text);
    }
    hashring_node_set_weight(node, weight);
    return HASHRING_OK;
}

static hashring_status read_bytes(const hr_yaml *value, hashring_node *node,
                                  hashring_error *error) {
    const char *text;
    HR_TRY(hr_yaml_text(value, "bytes", &text, error));
    hr_u128 bytes;
    if (!hr_parse_number(text, strlen(text), UINT64_MAX, &bytes)) {
        return hr_fail_line(error, HASHRING_INVALID, value->line,
                            "`bytes` must be a whole number below 2^64, not \"%.64s\"", text);
    }
    node->bytes = (uint64_t)bytes;
    return HASHRING_OK;
}

static hashring_status read_tokens(hr_draft *draft, const hr_yaml *list, hashring_node *node,
                                   hashring_error *error) {
    HR_TRY(hr_yaml_expect(list, HR_SEQUENCE, "`tokens`", error));
    const char **tokens = HR_ARENA_NEW(&draft->arena, const char *, list->count);
    for (size_t i = 0; tokens && i < list->count; i++) {
        HR_TRY(hr_yaml_text(&list->items[i], "a token", &tokens[i], error));
    }
    node->tokens = tokens;
    node->token_count = list->count;
    return HASHRING_OK;
}

// JSON has no binary strings, so there a key is {"key": TEXT} or {"key_hex": DIGITS}.
static hashring_status read_key_object(hr_draft *draft, const hr_yaml *object, hr_yaml *key,
                                       hashring_error *error) {
    const hr_yaml *text = field_of(object, "key");
    const hr_yaml *hex = field_of(object, "key_hex");
    if (!text == !hex) {
        return hr_fail_line(error, HASHRING_INVALID, object->line,
                            "give either `key` or `key_hex`");
    }
    *key = text ? *text : *hex;
    HR_TRY(hr_yaml_expect(key, HR_SCALAR, text ? "`key`" : "`key_hex`", error));
    if (text) {
        return HASHRING_OK;
    }
    key->count /= 2;
    char *bytes = hr_arena_bytes(&draft->arena, hex->text, key->count);
    key->text = bytes;
    if (bytes && !hr_hex_decode(hex->text, hex->count, (uint8_t *)bytes)) {
        return hr_fail_line(error, HASHRING_INVALID, hex->line,
                            "`key_hex` must be pairs of hexadecimal digits, not \"%.64s\"",
                            hex->text);
    }
    return bytes ? HASHRING_OK : hr_no_memory(error);
}

// Turns JSON's list of pins into YAML's mapping from keys to nodes.
static hashring_status read_pin_list(hr_draft *draft, const hr_yaml *list, hashring_error *error) {
    static const char *const keys[] = {"key", "key_hex", "node", NULL};
    hr_yaml *pins = HR_ARENA_NEW(&draft->arena, hr_yaml, 1 + 2 * (size_t)list->count);
    if (!pins) {
        return hr_no_memory(error);
    }
    *pins = (hr_yaml){.items = pins + 1, .line = list->line, .kind = HR_MAPPING};
    for (const hr_yaml *pin = list->items; pin < list->items + list->count; pin++) {
        HR_TRY(check_keys(pin, "a pin", keys, error));
        HR_TRY(read_key_object(draft, pin, &pins[++pins->count], error));
        const hr_yaml *node = field_of(pin, "node");
        if (!node) {
            return hr_fail_line(error, HASHRING_INVALID, pin->line, "the pin has no `node`");
        }
        pins[++pins->count] = *node;
    }
    draft->pins = pins;
    return HASHRING_OK;
}

static hashring_status read_starts(hr_draft *draft, const hr_yaml *list, hashring_node *node,
                                   hashring_error *error) {
    HR_TRY(hr_yaml_expect(list, HR_SEQUENCE, "`starts`", error));
    hashring_key *starts = HR_ARENA_NEW(&draft->arena, hashring_key, list->count);
    for (size_t i = 0; starts && i < list->count; i++) {
        static const char *const keys[] = {"key", "key_hex", NULL};
        hr_yaml start = list->items[i];
        if (start.kind == HR_MAPPING) {
            HR_TRY(check_keys(&start, "a start", keys, error));
            HR_TRY(read_key_object(draft, &list->items[i], &start, error));
        }
        HR_TRY(hr_yaml_expect(&start, HR_SCALAR, "a start", error));
        starts[i] = (hashring_key){start.text, start.count};
    }
    node->starts = starts;
    node->start_count = list->count;
    return HASHRING_OK;
}

static bool is_separator(char byte) {
    return (byte == ' ') | (byte == '\n'); // with no branch, so that count_ranges is vectorised
}

static size_t count_ranges(const hr_yaml *value) {
    uint32_t count = 0;
    for (size_t i = 1; i < value->count; i++) {
        count += is_separator(value->text[i - 1]) > is_separator(value->text[i]);
    }
    return count + (value->count && !is_separator(value->text[0]));
}

// Appends the ranges in a text such as "0-9 12". With `ranges` NULL it only counts them.
static hashring_status scan_ranges(const hr_yaml *value, uint32_t rank, hashring_partitions *ranges,
                                   size_t *count, hashring_error *error) {
    HR_TRY(hr_yaml_expect(value, HR_SCALAR, "a range of partitions", error));
    if (!ranges) {
        *count += count_ranges(value);
        return HASHRING_OK;
    }
    const char *end = value->text + value->count;
    for (const char *at = value->text; at < end; at++) {
        const char *start = at;
        at = is_separator(*at) ? at : hr_scan_partitions(at, end, rank, &ranges[(*count)++]);
        if (!at || (at < end && !is_separator(*at))) {
            return hr_fail_line(error, HASHRING_INVALID, value->line,
                                "\"%.*s\" is not a partition or a range such as 0-5460",
                                (int)HR_MIN(strcspn(start, " \n"), 64), start);
        }
    }
    return HASHRING_OK;
}

// A list of ranges, or a mapping to them from ranks, which files count from 1.
static hashring_status scan_partitions(const hr_yaml *value, hashring_partitions *ranges,
                                       size_t *count, hashring_error *error) {
    bool ranked = value->kind == HR_MAPPING;
    HR_TRY(ranked ? hr_yaml_expect_fields(value, "`partitions`", error)
                  : hr_yaml_expect(value, HR_SEQUENCE, "`partitions`", error));
    *count = 0;
    for (size_t i = 0; i < value->count; i++) {
        uint32_t rank = 1;
        if (ranked) {
            HR_TRY(hr_yaml_number(&value->items[i++], "a rank", 1, &rank, error));
        }
        HR_TRY(scan_ranges(&value->items[i], rank - 1, ranges, count, error));
    }
    if (*count > HASHRING_MAX_PARTITION_COPIES) {
        return hr_fail_line(error, HASHRING_LIMIT, value->line,
                            "the list is past the limit of 2^24 partition copies");
    }
    return HASHRING_OK;
}

static hashring_status read_partitions(hr_draft *draft, const hr_yaml *value, hashring_node *node,
                                       hashring_error *error) {
    HR_TRY(scan_partitions(value, NULL, &node->partition_count, error));
    hashring_partitions *ranges =
        HR_ARENA_NEW(&draft->arena, hashring_partitions, node->partition_count);
    node->partitions = ranges;
    return scan_partitions(value, ranges, &node->partition_count, error);
}

static void warn_of_fields_in_name(const hr_draft *draft, const hr_yaml *name) {
    hr_word rest = {name->text, name->count};
    for (hr_word word; hr_next_word(&rest, ", =", &word) && rest.length;) {
        char field[16];
        snprintf(field, sizeof field, "%.*s", (int)HR_MIN(word.length, sizeof field), word.text);
        if (*rest.text == '=' &&
            hr_is_listed("weight zone address datacenter tokens start id", field)) {
            hr_draft_warn(draft, name->line,
                          "\"%.255s\" is all one name; FIELD=VALUE is the command's syntax, and a "
                          "ring file has {name: a, weight: 2}",
                          name->text);
            return;
        }
    }
}

static hashring_status read_node(hr_draft *draft, const hr_yaml *item, hashring_error *error) {
    static const char *const keys[] = {"name",       "address", "weight", "zone",
                                       "datacenter", "bytes",   "tokens", "partitions",
                                       "starts",     "id",      NULL};
    hashring_node *node;
    HR_TRY(hr_draft_add_node(draft, (hr_origin){item->line, item}, &node, error));
    if (item->kind != HR_MAPPING) {
        HR_TRY(hr_yaml_text(item, "a node's name", &node->name, error));
        warn_of_fields_in_name(draft, item);
        return HASHRING_OK;
    }
    HR_TRY(check_keys(item, "a node", keys, error));
    HR_TRY(read_text(item, "name", &node->name, error));
    HR_TRY(read_text(item, "address", &node->address, error));
    HR_TRY(read_text(item, "zone", &node->zone, error));
    HR_TRY(read_text(item, "datacenter", &node->datacenter, error));
    if (!node->name) {
        return hr_fail_line(error, HASHRING_INVALID, item->line, "the node has no `name`");
    }
    const hr_yaml *weight = field_of(item, "weight");
    const hr_yaml *bytes = field_of(item, "bytes");
    const hr_yaml *tokens = field_of(item, "tokens");
    const hr_yaml *starts = field_of(item, "starts");
    const hr_yaml *partitions = field_of(item, "partitions");
    const hr_yaml *id = field_of(item, "id");
    uint32_t number = 0;
    HR_TRY(id ? hr_yaml_number(id, "`id`", 1, &number, error) : HASHRING_OK);
    node->id = number;
    HR_TRY(weight ? read_weight(weight, node, error) : HASHRING_OK);
    HR_TRY(bytes ? read_bytes(bytes, node, error) : HASHRING_OK);
    HR_TRY(tokens ? read_tokens(draft, tokens, node, error) : HASHRING_OK);
    HR_TRY(starts ? read_starts(draft, starts, node, error) : HASHRING_OK);
    return partitions ? read_partitions(draft, partitions, node, error) : HASHRING_OK;
}

static hashring_status read_replicas(hr_draft *draft, const hr_yaml *value, hashring_error *error) {
    if (value->kind != HR_MAPPING || value->count == 0) {
        return hr_yaml_number(value, "`replicas`", 1, &draft->config.replicas, error);
    }
    hashring_datacenter *all = HR_ARENA_NEW(&draft->arena, hashring_datacenter, value->count / 2);
    for (size_t i = 0; all && i < value->count / 2; i++) {
        HR_TRY(hr_yaml_text(&value->items[2 * i], "a datacenter", &all[i].name, error));
        HR_TRY(hr_yaml_number(&value->items[2 * i + 1], "`replicas`", 0, &all[i].replicas, error));
    }
    draft->config.datacenters = all;
    draft->config.datacenter_count = value->count / 2;
    return HASHRING_OK;
}

static hashring_status read_option(hr_draft *draft, const hr_yaml *key, const hr_scheme *scheme,
                                   hashring_error *error) {
    const hr_yaml *value = key + 1;
    hashring_status status = hr_check_option_name(scheme, key->text, error);
    if (status != HASHRING_OK) {
        error->line = key->line;
        return status;
    }
    bool is_list = hr_equal(key->text, HR_DOWN_OPTION);
    HR_TRY(hr_yaml_expect(value, is_list ? HR_SEQUENCE : HR_SCALAR, key->text, error));
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        const char *text;
        HR_TRY(hr_yaml_text(is_list ? &value->items[i] : value, key->text, &text, error));
        HR_TRY(hr_draft_add_option(draft, key->text, text, error));
    }
    return HASHRING_OK;
}

static hashring_status read_options(hr_draft *draft, const hr_yaml *options,
                                    hashring_error *error) {
    const hr_scheme *scheme;
    draft->settings[1] = options;
    HR_TRY(hr_find_scheme(draft->config.scheme, &scheme, error));
    HR_TRY(hr_yaml_expect_fields(options, "`options`", error));
    for (size_t i = 0; i < options->count; i += 2) {
        HR_TRY(read_option(draft, &options->items[i], scheme, error));
    }
    return HASHRING_OK;
}

static hashring_status read_source(hr_draft *draft, const hr_yaml *source, hashring_error *error) {
    static const char *const keys[] = {"redis_db", "auto_eject_hosts", "key", NULL};
    HR_TRY(check_keys(source, "`source`", keys, error));
    hashring_option *all = HR_ARENA_NEW(&draft->arena, hashring_option, source->count / 2);
    for (size_t i = 0; all && i < source->count / 2; i++) {
        all[i].name = source->items[2 * i].text;
        HR_TRY(hr_yaml_text(&source->items[2 * i + 1], all[i].name, &all[i].value, error));
    }
    draft->config.source = all;
    draft->config.source_count = source->count / 2;
    return HASHRING_OK;
}

hashring_status hr_read_ring_file(hr_draft *draft, hashring_error *error) {
    static const char *const keys[] = {"scheme", "vnodes",  "replicas", "hash_tag", "hash",
                                       "label",  "tie",     "options",  "source",   "pins",
                                       "nodes",  "comment", NULL};
    hashring_config *config = &draft->config;
    const hr_yaml *root;
    HR_TRY(hr_yaml_parse(draft->text, draft->length, MOST_LEVELS, "nodes", &draft->arena, &root,
                         error));
    HR_TRY(check_keys(root, "a ring file", keys, error));
    draft->settings[0] = root;
    draft->line = root->line;
    draft->pins = field_of(root, "pins");
    if (draft->pins && draft->pins->kind == HR_SEQUENCE) {
        HR_TRY(read_pin_list(draft, draft->pins, error));
    }
    HR_TRY(read_text(root, "scheme", &config->scheme, error));
    HR_TRY(read_text(root, "hash_tag", &config->hash_tag, error));
    HR_TRY(read_text(root, "hash", &config->hash, error));
    HR_TRY(read_text(root, "label", &config->label, error));
    HR_TRY(read_text(root, "tie", &config->tie, error));
    const hr_yaml *vnodes = field_of(root, "vnodes");
    const hr_yaml *replicas = field_of(root, "replicas");
    const hr_yaml *options = field_of(root, "options");
    const hr_yaml *source = field_of(root, "source");
    const hr_yaml *nodes = field_of(root, "nodes");
    HR_TRY(vnodes ? hr_yaml_number(vnodes, "`vnodes`", 1, &config->vnodes, error) : HASHRING_OK);
    HR_TRY(replicas ? read_replicas(draft, replicas, error) : HASHRING_OK);
    HR_TRY(options ? read_options(draft, options, error) : HASHRING_OK);
    HR_TRY(source ? read_source(draft, source, error) : HASHRING_OK);
    if (!nodes) {
        return hr_fail(error, HASHRING_INVALID, "`nodes` is missing, so the ring has no nodes");
    }
    HR_TRY(hr_yaml_expect(nodes, HR_SEQUENCE, "`nodes`", error));
    for (size_t i = 0; i < nodes->count; i++) {
        HR_TRY(read_node(draft, &nodes->items[i], error));
    }
    return HASHRING_OK;
}
