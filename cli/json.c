// JSON through jansson.
#include "format/document.h"
#include "output.h"

#include <stdarg.h>

static void require_memory(bool allocated) {
    if (!allocated) {
        cli_fail("out of memory");
    }
}

json_t *cli_json(const char *format, ...) {
    json_error_t error;
    va_list list;
    va_start(list, format);
    json_t *value = json_vpack_ex(&error, 0, format, list);
    va_end(list);
    if (!value) {
        cli_fail("cannot write JSON: %s", error.text);
    }
    return value;
}

void cli_json_append(json_t *array, json_t *value) {
    require_memory(json_array_append_new(array, value) == 0);
}

void cli_json_set(json_t *object, const char *name, json_t *value) {
    require_memory(json_object_set_new(object, name, value) == 0);
}

static json_t *hex_of(hashring_key key) {
    hr_text hex = {0};
    hr_hex_append(&hex, key);
    require_memory(!hex.failed);
    json_t *text = json_string_nocheck(hex.bytes);
    free(hex.bytes);
    return text;
}

static json_t *object_of(const hr_json *fields, size_t count) {
    json_t *object = json_object();
    for (const hr_json *field = fields; field < fields + count; field++) {
        if (field->type != HR_JSON_ABSENT) {
            require_memory(
                json_object_set_new_nocheck(object, field->name, cli_json_build(field)) == 0);
        }
    }
    return object;
}

static json_t *list_of(const hr_json *value) {
    json_t *array = json_array();
    for (size_t i = 0; i < value->list.count; i++) {
        const void *item = (const char *)value->list.items + i * value->list.size;
        if (!value->list.is_listed || value->list.is_listed(item)) {
            cli_json_append(array, value->list.describe(cli_json_build, item));
        }
    }
    return array;
}

void *cli_json_build(const hr_json *value) {
    char digits[HASHRING_POSITION_TEXT_SIZE];
    switch (value->type) {
    case HR_JSON_FLAG:
        return json_boolean(value->count);
    case HR_JSON_COUNT:
        return json_integer((json_int_t)value->count);
    case HR_JSON_NUMBER:
        return json_real(value->number);
    case HR_JSON_POSITION:
        return json_string_nocheck(hashring_position_text(value->position, digits));
    case HR_JSON_TEXT:
        return json_stringn(value->text.data, value->text.length);
    case HR_JSON_MESSAGE:
        return json_string(cli_reword(value->text.data));
    case HR_JSON_HEX:
        return hex_of(value->text);
    case HR_JSON_NODE:
        return json_string_nocheck(value->node->name);
    case HR_JSON_OBJECT:
        return object_of(value->list.items, value->list.count);
    case HR_JSON_LIST:
        return list_of(value);
    default:
        return json_null();
    }
}

void cli_json_set_key(json_t *object, const char *name, hashring_key key) {
    char hex_name[64];
    snprintf(hex_name, sizeof hex_name, "%s_hex", name);
    hr_json field = hr_json_key(name, hex_name, key);
    cli_json_set(object, field.name, cli_json_build(&field));
}

static int write_out(const char *text, size_t length, void *context) {
    (void)context;
    fwrite_unlocked(text, 1, length, stdout); // cli_flush finds any failure
    return 0;
}

static void dump(json_t *value, size_t flags) {
    cli_end_progress();
    require_memory(json_dump_callback(value, write_out, NULL, flags) == 0);
    json_decref(value);
}

void cli_json_print(json_t *document) {
    dump(document, 0);
    putchar('\n');
}

char *cli_json_text(json_t *value) {
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    require_memory(text);
    json_decref(value);
    return text;
}

void cli_json_list_item(cli_json_list *list, json_t *item) {
    if (list->begun) {
        fputs(",\n", stdout);
    } else {
        printf("{\"%s\": [\n", list->name);
    }
    list->begun = true;
    dump(item, 0);
}

void cli_json_print_after_list(cli_json_list *list, json_t *document) {
    if (!list->begun) {
        printf("{\"%s\": [", list->name);
    }
    fputs("],\n", stdout);
    dump(document, JSON_EMBED);
    puts("}");
}
