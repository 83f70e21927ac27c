// Files inside YAML values, as in a ConfigMap, a Secret or a Helm chart's values. They are laid end
// to end, and the draft's excerpts lead from their lines back to the manifest's.
#include "format/unwrap.h"

typedef struct {
    hr_draft *draft;
    const hr_outline *outline;
    hr_text text;
    size_t lines; // in `text`
} gathering;

static void append(gathering *files, hr_word text) {
    hr_text_append(&files->text, text.text, text.length);
    for (size_t i = 0; i < text.length; i++) {
        files->lines += text.text[i] == '\n';
    }
}

static void add_if_configuration(gathering *files, const hr_yaml *value, bool is_base64) {
    hr_draft *draft = files->draft;
    hr_word file = {value->text, value->count};
    if (is_base64) {
        char *decoded = hr_arena_bytes(&draft->arena, file.text, file.length);
        file = (hr_word){decoded, decoded ? hr_base64_decode(decoded, file.length, decoded) : 0};
    }
    if (!file.text || file.length == SIZE_MAX || !hr_has_sign(files->outline, file) ||
        !(memchr(file.text, '\n', file.length) || memchr(file.text, '{', file.length))) {
        return;
    }
    if (!HR_RESERVE(draft->excerpts, draft->excerpt_capacity, draft->excerpt_count + 1)) {
        files->text.failed = true;
        return;
    }
    if (files->text.length) {
        const char *between = files->outline->syntax == HR_YAML ? "\n---\n" : "\n";
        append(files, (hr_word){between, strlen(between)});
    }
    bool has_own_lines = value->style == HR_LITERAL && !is_base64;
    draft->excerpts[draft->excerpt_count++] =
        (hr_excerpt){files->lines + 1, value->line + has_own_lines, has_own_lines};
    append(files, file);
}

// kubectl keeps a second copy of each object among its annotations.
static void gather(gathering *files, const hr_yaml *value, bool is_base64) {
    if (value->kind == HR_SCALAR) {
        add_if_configuration(files, value, is_base64);
        return;
    }
    const hr_yaml *kind = hr_yaml_get(value, "kind");
    bool is_secret = kind && hr_yaml_is(kind, "Secret");
    bool has_keys = value->kind == HR_MAPPING;
    for (size_t i = has_keys; i < value->count; i += 1 + has_keys) {
        const hr_yaml *key = has_keys ? &value->items[i - 1] : NULL;
        if (!hr_yaml_is(key, "annotations")) {
            gather(files, &value->items[i],
                   is_base64 || hr_yaml_is(key, "binaryData") ||
                       (is_secret && hr_yaml_is(key, "data")));
        }
    }
}

static bool contains(const hr_draft *draft, const char *text) {
    return memmem(draft->text, draft->length, text, strlen(text));
}

static bool is_manifest(const hr_draft *draft) {
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        hr_word rest = {line.text, line.length};
        hr_word first;
        hr_next_word(&rest, HR_WHITE_SPACE "{:", &first);
        if (hr_word_is(first, "apiVersion") || hr_word_is(first, "\"apiVersion\"") ||
            hr_word_is(first, "kind") || hr_word_is(first, "\"kind\"")) {
            return rest.length && *rest.text == ':';
        }
    }
    return false;
}

hashring_status hr_unwrap_manifest(hr_draft *draft, const hr_outline *outline,
                                   hashring_error *error) {
    bool is_certain = contains(draft, "kind") && is_manifest(draft);
    if (!is_certain && !contains(draft, ": |")) {
        return HASHRING_OK;
    }
    const hr_yaml *documents;
    hashring_error fault;
    if (hr_yaml_parse_all(draft->text, draft->length, outline->nodes_key, &draft->arena, &documents,
                          &fault) != HASHRING_OK) {
        if (is_certain || fault.status == HASHRING_NO_MEMORY) {
            *error = fault;
            return fault.status;
        }
        return HASHRING_OK;
    }
    gathering files = {.draft = draft, .outline = outline};
    if (outline->syntax == HR_YAML) { // the configuration may be in the manifest itself
        append(&files, (hr_word){draft->text, draft->length});
    }
    gather(&files, documents, false);
    if (!draft->excerpt_count && !files.text.failed) {
        free(files.text.bytes);
        return is_certain && outline->syntax != HR_YAML
                   ? hr_fail(error, HASHRING_NOT_FOUND, "the manifest holds no %s configuration",
                             draft->options->format)
                   : HASHRING_OK;
    }
    HR_TRY(hr_draft_take_text(draft, files.text, error));
    return outline->syntax == HR_LISTING && draft->excerpt_count > 1
               ? hr_refuse_second_listing(draft->excerpts[1].first, error)
               : HASHRING_OK;
}
