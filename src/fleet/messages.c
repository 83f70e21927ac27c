// The parts of etcd's requests and replies.
#include "fleet/etcd.h"
#include "format/document.h"

static json_t *encode(const char *bytes, size_t length) {
    hr_text text = {0};
    hr_base64_append(&text, (hashring_key){bytes, length});
    json_t *encoded =
        text.failed ? NULL : json_stringn_nocheck(length ? text.bytes : "", text.length);
    free(text.bytes);
    return encoded;
}

json_t *hr_etcd_text(const char *text) {
    return encode(text, strlen(text));
}

json_t *hr_etcd_range(const char *key) {
    if (!hr_ends_with(key, "/")) {
        return json_pack("{so}", "key", hr_etcd_text(key));
    }
    char end[1024];
    snprintf(end, sizeof end, "%.*s%c", (int)strlen(key) - 1, key, '/' + 1);
    return json_pack("{so so}", "key", hr_etcd_text(key), "range_end", hr_etcd_text(end));
}

json_t *hr_etcd_get(const char *key) {
    return json_pack("{so}", "request_range", hr_etcd_range(key));
}

json_t *hr_etcd_put(const char *key, const char *bytes, size_t length) {
    return json_pack("{s{so so}}", "request_put", "key", hr_etcd_text(key), "value",
                     encode(bytes, length));
}

json_t *hr_etcd_delete(const char *key) {
    return json_pack("{so}", "request_delete_range", hr_etcd_range(key));
}

json_t *hr_etcd_compare(const char *key, const char *target, const char *field, json_t *operand) {
    json_t *comparison = hr_etcd_range(key);
    if (json_object_set_new(comparison, field, operand) != 0 ||
        json_object_set_new(comparison, "target", json_string(target)) != 0) {
        json_decref(comparison);
        return NULL;
    }
    return comparison;
}

json_t *hr_etcd_is_absent(const char *key) {
    return hr_etcd_compare(key, "CREATE", "create_revision", json_integer(0));
}

json_t *hr_etcd_found(const json_t *reply, size_t index) {
    const json_t *response = json_array_get(json_object_get(reply, "responses"), index);
    return json_object_get(json_object_get(response, "response_range"), "kvs");
}

void hr_etcd_decode(const json_t *found, const char *field, hr_text *text) {
    const json_t *encoded = json_object_get(found, field);
    size_t start = text->length;
    hr_text_puts(text, json_is_string(encoded) ? json_string_value(encoded) : "");
    if (!text->failed) { // in place, since the bytes are shorter than their encoding
        size_t length =
            hr_base64_decode(text->bytes + start, text->length - start, text->bytes + start);
        text->length = start + (length == SIZE_MAX ? 0 : length);
        text->bytes[text->length] = '\0';
    }
}
