#include "migrate/names.h"

#include "base/text.h"

#define RENAMED "__hashring__:"

const char *const migrate_kind_names[] = {"", "old", "early", "late"};

static bool equals(hashring_key bytes, const char *text) {
    return bytes.length == strlen(text) && memcmp(bytes.data, text, bytes.length) == 0;
}

bool is_marker(hashring_key name) {
    return equals(name, MARKER_KEY);
}

// Takes what comes before the first `end` off the front of `rest`. Its data is NULL if there is
// none.
static hashring_key take_part(hashring_key *rest, char end) {
    const char *start = rest->data;
    const char *found = rest->length ? memchr(start, end, rest->length) : NULL;
    if (!found) {
        return (hashring_key){0};
    }
    size_t length = (size_t)(found - start);
    *rest = (hashring_key){found + 1, rest->length - length - 1};
    return (hashring_key){start, length};
}

static bool read_number(hashring_key text, uint64_t *number) {
    hr_u128 value = 0;
    bool ok = text.data && hr_parse_number(text.data, text.length, UINT64_MAX, &value);
    *number = (uint64_t)value;
    return ok;
}

parsed_name parse_name(hashring_key name) {
    size_t skipped = strlen(RENAMED);
    if (name.length > skipped && memcmp(name.data, RENAMED, skipped) == 0) {
        parsed_name parsed = {.key = {(const char *)name.data + skipped, name.length - skipped}};
        hashring_key attempt = parsed.attempt = take_part(&parsed.key, ':');
        hashring_key kind = take_part(&parsed.key, ':');
        bool has_numbers = read_number(take_part(&parsed.key, ':'), &parsed.number) &&
                           read_number(take_part(&attempt, '-'), &parsed.serial);
        for (parsed.kind = KIND_OLD; has_numbers && parsed.kind < KIND_COUNT; parsed.kind++) {
            if (equals(kind, migrate_kind_names[parsed.kind])) {
                return parsed;
            }
        }
    }
    return (parsed_name){.key = name};
}

hashring_key write_prefix(char text[PREFIX_SIZE], const char *attempt, migrate_kind kind,
                          uint64_t number) {
    // Not snprintf, which would be a third of our work in sealing.
    char digits[HR_DECIMAL_SIZE];
    char *end = stpcpy(stpcpy(text, RENAMED), attempt);
    end = stpcpy(stpcpy(end, ":"), migrate_kind_names[kind]);
    end = stpcpy(stpcpy(stpcpy(end, ":"), hr_decimal(number, digits)), ":");
    return (hashring_key){text, (size_t)(end - text)};
}
