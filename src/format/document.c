// Reading typed values from a YAML tree.
#include "format/document.h"

#include "base/map.h"

bool hr_yaml_is(const hr_yaml *value, const char *text) {
    return value && value->kind == HR_SCALAR && hr_equal(value->text, text);
}

bool hr_yaml_is_null(const hr_yaml *value) {
    return value->absent ||
           (value->style == HR_PLAIN && (hr_yaml_is(value, "null") || hr_yaml_is(value, "~") ||
                                         hr_yaml_is(value, "Null") || hr_yaml_is(value, "NULL")));
}

bool hr_yaml_equal(const hr_yaml *a, const hr_yaml *b) {
    if (a->kind != b->kind || a->count != b->count) {
        return false;
    }
    if (a->kind == HR_SCALAR) {
        return a->style == b->style && memcmp(a->text, b->text, a->count) == 0;
    }
    size_t matched = 0;
    while (matched < a->count && hr_yaml_equal(&a->items[matched], &b->items[matched])) {
        matched++;
    }
    return matched == a->count;
}

size_t hr_yaml_last_line(const hr_yaml *value) {
    size_t line = value->line;
    while (value->kind != HR_SCALAR && value->count) {
        value = &value->items[value->count - 1];
        line = HR_MAX(line, value->line); // an alias leads back to earlier lines
    }
    return line;
}

hashring_status hr_yaml_expect(const hr_yaml *value, hr_yaml_kind kind, const char *what,
                               hashring_error *error) {
    static const char *const names[] = {"a single value", "a list", "a mapping (key: value)"};
    if (value->kind == kind || value->absent) {
        return HASHRING_OK;
    }
    bool bracketed = kind == HR_SCALAR && value->count < 3;
    return hr_fail_line(error, HASHRING_INVALID, value->line, "%s must be %s%s", what, names[kind],
                        bracketed ? "; quote it if it has brackets or a colon" : "");
}

hashring_status hr_yaml_text(const hr_yaml *value, const char *what, const char **text,
                             hashring_error *error) {
    HR_TRY(hr_yaml_expect(value, HR_SCALAR, what, error));
    if (strlen(value->text) != value->count) {
        return hr_fail_line(error, HASHRING_INVALID, value->line,
                            "%s must have no control characters, but has a NUL", what);
    }
    *text = value->text;
    return HASHRING_OK;
}

hashring_status hr_yaml_number(const hr_yaml *value, const char *what, uint32_t least,
                               uint32_t *number, hashring_error *error) {
    const char *text;
    HR_TRY(hr_yaml_text(value, what, &text, error));
    if (!hr_parse_u32(text, number) || *number < least) {
        return hr_fail_line(
            error, HASHRING_INVALID, value->line,
            "%s is \"%.64s\"; it must be a whole number from %u up to the limit of %u", what, text,
            least, UINT32_MAX);
    }
    return HASHRING_OK;
}

// Short mappings, which are nearly all, are searched without the map.
static hashring_status check_key(const hr_yaml *mapping, size_t index, hr_map *seen,
                                 hashring_error *error) {
    enum { SHORT_MAPPING = 32 };
    const char *key;
    HR_TRY(hr_yaml_text(&mapping->items[index], "a key", &key, error));
    bool repeated = mapping->count <= SHORT_MAPPING
                        ? hr_yaml_get(mapping, key) != &mapping->items[index + 1]
                        : hr_map_get_name(seen, key) != 0;
    if (repeated) {
        return hr_fail_line(error, HASHRING_INVALID, mapping->items[index].line,
                            "key `%.64s` is repeated", key);
    }
    return mapping->count <= SHORT_MAPPING || hr_map_put_name(seen, key, 1) ? HASHRING_OK
                                                                            : hr_no_memory(error);
}

hashring_status hr_yaml_expect_fields(const hr_yaml *mapping, const char *what,
                                      hashring_error *error) {
    hashring_status status = hr_yaml_expect(mapping, HR_MAPPING, what, error);
    hr_map seen = {0};
    for (size_t i = 0; status == HASHRING_OK && i < mapping->count; i += 2) {
        status = check_key(mapping, i, &seen, error);
    }
    hr_map_free(&seen);
    return status;
}

const hr_yaml *hr_yaml_get(const hr_yaml *mapping, const char *key) {
    for (size_t i = 0; mapping && mapping->kind == HR_MAPPING && i < mapping->count; i += 2) {
        if (hr_yaml_is(&mapping->items[i], key)) {
            return &mapping->items[i + 1];
        }
    }
    return NULL;
}
