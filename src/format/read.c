// The steps common to every format: read, build the ring, and say where a fault lies.
#include "format/file.h"
#include "format/unwrap.h"
#include "ring/ring.h"

extern const hr_importer hr_importer_twemproxy, hr_importer_ketama, hr_importer_nginx,
    hr_importer_haproxy, hr_importer_envoy, hr_importer_cassandra, hr_importer_redis_cluster;

static const hr_importer ring_file = {.read = hr_read_ring_file};
static const hr_importer *const importers[] = {
    &hr_importer_twemproxy, &hr_importer_ketama,    &hr_importer_nginx,        &hr_importer_haproxy,
    &hr_importer_envoy,     &hr_importer_cassandra, &hr_importer_redis_cluster};

static hashring_status find_format(const hashring_read_options *options, const hr_importer **found,
                                   hashring_error *error) {
    hr_name_list known = {0};
    *found = options->format ? NULL : &ring_file;
    for (size_t i = 0; i < HR_COUNT(importers); i++) {
        hr_list_name(&known, importers[i]->name);
        *found = hr_equal(options->format, importers[i]->name) ? importers[i] : *found;
    }
    if (!*found) {
        return hr_fail_field(error, HASHRING_INVALID, "format",
                             "there is no importer for \"%.64s\"; choose from %s", options->format,
                             known.text);
    }
    if (options->pool && (!options->format || (*found)->outline.syntax == HR_LISTING)) {
        return hr_fail_field(error, HASHRING_INVALID, "format",
                             "this format has no pools to choose from");
    }
    if (options->ignore_count && !options->ignore) {
        return hr_fail(error, HASHRING_INVALID, "`ignore` has a count but is NULL");
    }
    if ((options->replicas || options->datacenter_count) && !(*found)->takes_replicas) {
        return hr_fail_field(error, HASHRING_INVALID, "format",
                             "this format does not take the option `replicas`");
    }
    if (options->weights_from &&
        (!(*found)->takes_weights ||
         !hr_equal(hashring_get_config(options->weights_from)->scheme, options->format))) {
        return hr_fail_field(error, HASHRING_INVALID, "format",
                             "only redis-cluster takes weights, and from a redis-cluster ring");
    }
    return HR_CHECK_RESERVED(options, error);
}

static bool has_template(const char *text, size_t length) {
    static const char *const openings[] = {"{{", "{%", "<%"};
    for (size_t i = 0; i < HR_COUNT(openings); i++) {
        if (memmem(text, length, openings[i], 2)) {
            return true;
        }
    }
    return false;
}

static hashring_status refuse_template(size_t line, hashring_error *error) {
    return hr_fail_line(error, HASHRING_INVALID, line,
                        "this looks like an unfilled template; import the rendered file");
}

static hashring_status check_no_templates(const hr_draft *draft, hashring_error *error) {
    for (size_t i = 0; i < draft->node_count; i++) {
        const char *texts[] = {draft->nodes[i].name, draft->nodes[i].address};
        for (size_t n = 0; n < HR_COUNT(texts); n++) {
            if (texts[n] && (has_template(texts[n], strlen(texts[n])) || strstr(texts[n], "${"))) {
                return refuse_template(draft->origins[i].line, error);
            }
        }
    }
    return HASHRING_OK;
}

static hashring_status check_lines(const hr_draft *draft, hr_syntax syntax, hashring_error *error) {
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        hr_word text = hr_trim((hr_word){line.text, line.length});
        if (memchr(text.text, '\0', text.length)) {
            return hr_fail_line(error, HASHRING_INVALID, line.number,
                                "there is a NUL byte; save the file as UTF-8 text");
        }
        if (syntax != HR_BLOCKS && memchr(text.text, '\r', text.length)) {
            return hr_fail_line(error, HASHRING_INVALID, line.number,
                                "a line ends in CR alone; save the file with LF or CRLF");
        }
    }
    return HASHRING_OK;
}

static hashring_status unwrap(hr_draft *draft, const hr_outline *outline, hashring_error *error) {
    if (outline->syntax != HR_YAML) {
        HR_TRY(check_lines(draft, outline->syntax, error));
    } else if (memchr(draft->text, '\0', draft->length)) { // UTF-16, which libyaml reads
        return HASHRING_OK;
    }
    HR_TRY(hr_unwrap_paste(draft, outline, error));
    HR_TRY(hr_unwrap_manifest(draft, outline, error));
    if (outline->syntax != HR_YAML && draft->excerpt_count) {
        HR_TRY(check_lines(draft, outline->syntax, error));
    }
    return outline->syntax == HR_LISTING ? hr_check_not_elided(draft, 0, SIZE_MAX, error)
                                         : HASHRING_OK;
}

static hashring_status add_pins(const hr_yaml *pins, hashring *ring, hashring_error *error) {
    HR_TRY(hr_yaml_expect(pins, HR_MAPPING, "`pins`", error));
    if (!hr_takes(ring->settings.scheme, "pins")) {
        return hr_fail_field(error, HASHRING_INVALID, "pins",
                             "`pins` does not apply to the %s scheme",
                             ring->settings.config.scheme);
    }
    for (size_t i = 0; i < pins->count; i += 2) {
        const hr_yaml *key = &pins->items[i];
        const char *name;
        HR_TRY(hr_yaml_expect(key, HR_SCALAR, "a pinned key", error));
        HR_TRY(hr_yaml_text(key + 1, "a pin's node", &name, error));
        hashring_status status = hashring_pin(ring, key->text, key->count, name, error);
        if (status != HASHRING_OK) {
            return hr_fail_line(error, status, key->line, "pin \"%.64s\": %s", key->text,
                                error->message);
        }
        if (hashring_pin_count(ring) <= i / 2) {
            return hr_fail_line(error, HASHRING_INVALID, key->line, "pin \"%.64s\" is repeated",
                                key->text);
        }
    }
    return HASHRING_OK;
}

static hashring_status build(hr_draft *draft, const hr_importer *chosen, hashring **ring,
                             hashring_error *error) {
    if (chosen->name) {
        HR_TRY(unwrap(draft, &chosen->outline, error));
    }
    draft->config.scheme = chosen->name; // unless the importer chooses another
    HR_TRY(chosen->read(draft, error));
    if (draft->arena.failed) {
        return hr_no_memory(error);
    }
    if (chosen->name) {
        HR_TRY(check_no_templates(draft, error));
    }
    draft->config.nodes = draft->nodes;
    draft->config.node_count = draft->node_count;
    draft->config.options = draft->ring_options;
    draft->config.option_count = draft->option_count;
    hashring_change how = {.rebalance = true, .max_move = draft->options->max_move};
    HR_TRY(hr_ring_new(&draft->config, draft->options->rebalance ? &how : NULL, NULL, ring, error));
    HR_TRY(hr_check_owned(*ring, error));
    if (draft->damage.status) {
        *error = draft->damage;
        return error->status;
    }
    return draft->pins ? add_pins(draft->pins, *ring, error) : HASHRING_OK;
}

// The line of the key, since a list's first item can be on the next.
static size_t line_of_field(const hr_yaml *mapping, const char *field, size_t otherwise) {
    const hr_yaml *value = field ? hr_yaml_get(mapping, field) : NULL;
    return value ? value[-1].line : otherwise;
}

static size_t line_at_fault(const hr_draft *draft, const hashring_error *error) {
    if (error->line || error->status == HASHRING_NO_MEMORY) {
        return error->line;
    }
    if (error->node && error->node <= draft->node_count) {
        hr_origin origin = draft->origins[error->node - 1];
        return line_of_field(origin.fields, error->field, origin.line);
    }
    size_t line = error->field ? draft->line : 0;
    for (size_t i = 0; i < HR_COUNT(draft->settings); i++) {
        line = line_of_field(draft->settings[i], error->field, line);
    }
    return line;
}

static void locate_error(const hr_draft *draft, hashring_error *error) {
    size_t number = line_at_fault(draft, error);
    if (!draft->failed_at_elision) {
        for (hr_line line = {0}; draft->options->format && hr_next_line(draft, &line);) {
            if (line.number == number && has_template(line.text, line.length)) {
                (void)refuse_template(number, error);
            }
        }
        number = hr_line_in_file(draft, number);
    }
    bool carriage_returns_only = !strstr(error->message, "CR alone") &&
                                 memchr(draft->text, '\r', draft->length) &&
                                 !memchr(draft->text, '\n', draft->length);
    char at_line[32] = "";
    if (number) {
        snprintf(at_line, sizeof at_line, ", line %zu", number);
    }
    hr_set_error(error, error->status, (hr_place){number, error->node, error->field}, "%s%s: %s%s",
                 hr_file_name(draft->options), at_line, error->message,
                 carriage_returns_only ? " (its lines end in CR alone; save it with LF or CRLF)"
                                       : "");
}

hashring *hashring_parse(const char *text, size_t length, const hashring_read_options *options,
                         hashring_error *error) {
    hashring_read_options given = options ? *options : (hashring_read_options){0};
    const hr_importer *chosen;
    if (hr_check_file_size(length, hr_file_name(&given), error) != HASHRING_OK ||
        find_format(&given, &chosen, error) != HASHRING_OK) {
        return NULL;
    }
    size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    hr_draft draft = {.text = length ? text + mark : "",
                      .length = length - mark,
                      .had_mark = mark > 0,
                      .options = &given};
    hashring_error fault = {0};
    hashring *ring = NULL;
    if (build(&draft, chosen, &ring, &fault) != HASHRING_OK) {
        locate_error(&draft, &fault);
        hashring_free(ring);
        ring = NULL;
        if (error) {
            *error = fault;
        }
    }
    hr_draft_free(&draft);
    return ring;
}

hashring *hashring_read(FILE *stream, const hashring_read_options *options, hashring_error *error) {
    hr_text text = {0};
    hashring *ring = hr_read_stream(stream, hr_file_name(options), &text, error) == HASHRING_OK
                         ? hashring_parse(text.bytes, text.length, options, error)
                         : NULL;
    free(text.bytes);
    return ring;
}

hashring *hashring_load(const char *path, hashring_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        hr_fail_io("read", path, error);
        return NULL;
    }
    hashring *ring = hashring_read(stream, &(hashring_read_options){.name = path}, error);
    fclose(stream);
    return ring;
}
