// Reading text such as "a=1 b=2" or "a:1\nb:2", as in markers and in servers' statistics.
#ifndef MIGRATE_FIELDS_H
#define MIGRATE_FIELDS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What follows `name` at the start of a line or word, or NULL.
static inline const char *find_field(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++) {
        if (at == text || at[-1] == ' ' || at[-1] == '\n') {
            return at + strlen(name);
        }
    }
    return NULL;
}

// 0 if there is no such field.
static inline uint64_t number_field(const char *text, const char *name) {
    const char *value = find_field(text, name);
    return value ? strtoull(value, NULL, 10) : 0;
}

static inline size_t field_length(const char *value) {
    return strcspn(value, " \r\n");
}

// "" if there is no such field.
static inline void copy_field(const char *text, const char *name, char *value, size_t size) {
    const char *found = find_field(text, name);
    snprintf(value, size, "%.*s", found ? (int)field_length(found) : 0, found ? found : "");
}

static inline bool field_is(const char *text, const char *name, const char *value) {
    const char *found = find_field(text, name);
    return found && field_length(found) == strlen(value) &&
           memcmp(found, value, strlen(value)) == 0;
}

#endif
