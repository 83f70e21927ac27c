#include "format/envoy_objects.h"

#include <strings.h>

bool hr_envoy_is_field(const hr_yaml *key, hr_word field) {
    if (key->kind != HR_SCALAR || key->is_ignored) {
        return false;
    }
    const char *at = key->text;
    for (size_t i = 0; i < field.length; i++, at++) {
        bool is_capital = field.text[i] == '_' && *at != '_';
        if (*at != (is_capital ? field.text[++i] - 'a' + 'A' : field.text[i])) {
            return false;
        }
    }
    return *at == '\0';
}

const hr_yaml *hr_envoy_find(const hr_yaml *value, const char *path) {
    hr_word rest = {path, strlen(path)};
    for (hr_word step; value && hr_next_word(&rest, "/", &step);) {
        const hr_yaml *mapping = value;
        value = NULL;
        for (size_t i = 0; mapping->kind == HR_MAPPING && i < mapping->count; i += 2) {
            const hr_yaml *key = &mapping->items[i];
            if (hr_envoy_is_field(key, step)) {
                value = hr_yaml_is_null(key + 1) ? NULL : key + 1;
            }
        }
    }
    return value;
}

const char *hr_envoy_text(const hr_yaml *value, const char *path) {
    value = hr_envoy_find(value, path);
    return !value ? NULL : value->kind == HR_SCALAR ? value->text : "";
}

const hr_yaml *hr_envoy_bare(const hr_yaml *value) {
    const hr_yaml *inner = hr_envoy_find(value, "value");
    return inner ? inner : value;
}

bool hr_envoy_is_enum(const char *text, const char *name, const char *number) {
    return text && (strcasecmp(text, name) == 0 || hr_equal(text, number));
}

void hr_envoy_address(const char *host, uint32_t port, char text[HR_ENVOY_ADDRESS_SIZE]) {
    snprintf(text, HR_ENVOY_ADDRESS_SIZE, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

bool hr_envoy_is_set(const hr_yaml *flag) {
    const char *text = hr_envoy_text(hr_envoy_bare(flag), "");
    return text && !hr_is_listed("false False FALSE no No NO off Off OFF n N", text);
}

static bool has_any(const hr_yaml *value, const char *fields) {
    hr_word rest = {fields, strlen(fields)};
    for (hr_word field; hr_next_word(&rest, " ", &field);) {
        for (size_t i = 0; value->kind == HR_MAPPING && i < value->count; i += 2) {
            if (hr_envoy_is_field(&value->items[i], field)) {
                return true;
            }
        }
    }
    return false;
}

bool hr_envoy_has_type(const hr_yaml *value, const char *ending) {
    const char *type = hr_envoy_text(value, "@type");
    return type && hr_ends_with(type, ending);
}

static hr_envoy_kind kind_of(const hr_yaml *value) {
    const char *name = hr_envoy_text(value, "name");
    if (hr_envoy_has_type(value, ".RedisProxy") || (name && hr_ends_with(name, ".redis_proxy") &&
                                                    !hr_envoy_find(value, "typed_config/@type"))) {
        return HR_REDIS_PROXY;
    }
    if (has_any(value, "load_assignment") ||
        (name && has_any(value, "lb_policy load_balancing_policy connect_timeout "
                                "eds_cluster_config cluster_type"))) {
        return HR_CLUSTER;
    }
    if (has_any(value, "host_statuses")) {
        return HR_CLUSTER_STATUS;
    }
    bool is_assignment = has_any(value, "endpoint_config") ||
                         (has_any(value, "cluster_name") &&
                          (has_any(value, "endpoints") || hr_envoy_has_type(value, "Assignment")));
    return is_assignment ? HR_ASSIGNMENT : HR_OBJECT_KINDS;
}

// A config_dump also shows what is not in service yet, or any more.
static bool is_passed_over(const hr_yaml *key, bool skips_bootstrap) {
    static const char *const fields[] = {"dynamic_warming_clusters", "warming_state",
                                         "draining_state", "error_state", "bootstrap"};
    for (size_t i = 0; i < HR_COUNT(fields) - !skips_bootstrap; i++) {
        if (hr_envoy_is_field(key, (hr_word){fields[i], strlen(fields[i])})) {
            return true;
        }
    }
    return key->is_ignored;
}

static bool collect(const hr_yaml *value, bool skips_bootstrap, hr_envoy_list lists[]) {
    bool has_keys = value->kind == HR_MAPPING;
    hr_envoy_kind kind = has_keys ? kind_of(value) : HR_OBJECT_KINDS;
    if (kind != HR_OBJECT_KINDS) {
        hr_envoy_list *list = &lists[kind];
        if (!hr_reserve(&list->items, &list->capacity, list->count + 1, sizeof(const hr_yaml *))) {
            return false;
        }
        list->items[list->count++] = value;
        return true;
    }
    bool ok = true;
    for (size_t i = has_keys; ok && value->kind != HR_SCALAR && i < value->count;
         i += 1 + has_keys) {
        ok = (has_keys && is_passed_over(&value->items[i - 1], skips_bootstrap)) ||
             collect(&value->items[i], skips_bootstrap, lists);
    }
    return ok;
}

// A whole config_dump repeats its bootstrap section's clusters and listeners in later ones.
bool hr_envoy_collect(const hr_yaml *documents, hr_envoy_list lists[HR_OBJECT_KINDS]) {
    if (!collect(documents, true, lists)) {
        return false;
    }
    if (lists[HR_CLUSTER].count) {
        return true;
    }
    for (size_t i = 0; i < HR_OBJECT_KINDS; i++) {
        lists[i].count = 0;
    }
    return collect(documents, false, lists);
}
