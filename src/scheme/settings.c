// Checking a hashring_config against its scheme, and filling in the defaults.
#include "base/map.h"
#include "base/text.h"
#include "scheme/scheme.h"

static hashring_status check_fields_apply(const hashring_config *config, const hr_scheme *scheme,
                                          hashring_error *error) {
    const struct {
        const char *name;
        bool given;
    } fields[] = {{"vnodes", config->vnodes},
                  {"hash_tag", config->hash_tag},
                  {"hash", config->hash},
                  {"label", config->label},
                  {"tie", config->tie}};
    HR_TRY(HR_CHECK_RESERVED(config, error));
    const char *name = scheme->about.name;
    if ((config->option_count && !config->options) || (config->source_count && !config->source) ||
        (config->datacenter_count && !config->datacenters)) {
        return hr_fail(error, HASHRING_INVALID, "a list of the config has a count but is NULL");
    }
    for (size_t i = 0; i < HR_COUNT(fields); i++) {
        if (fields[i].given && !hr_takes(scheme, fields[i].name)) {
            return hr_fail_field(error, HASHRING_INVALID, fields[i].name,
                                 "`%s` does not apply to the %s scheme", fields[i].name, name);
        }
    }
    if (config->replicas > 1 && !hr_takes(scheme, "replicas")) {
        return hr_fail_field(error, HASHRING_INVALID, "replicas",
                             "the %s scheme keeps one copy of a key, so `replicas` must be 1%s",
                             name, " (it counts copies, not points per node)");
    }
    if (config->datacenter_count && (config->replicas || !hr_takes(scheme, "datacenter"))) {
        return hr_fail_field(
            error, HASHRING_INVALID, "replicas",
            "`replicas` is one number or, if the scheme has datacenters, a number for each");
    }
    if (config->hash_tag && (strlen(config->hash_tag) != 2 || !hr_is_text(config->hash_tag, 2))) {
        return hr_fail_field(error, HASHRING_INVALID, "hash_tag",
                             "`hash_tag` must be exactly two printable bytes, such as \"{}\"");
    }
    return HASHRING_OK;
}

static hr_name_list choices_of(const hr_option *option) {
    hr_name_list list = {0};
    while (option->choices[list.count]) {
        hr_list_name(&list, option->choices[list.count]);
    }
    return list;
}

static hashring_status parse_option(const hr_option *option, const char *text, uint32_t *value,
                                    hashring_error *error) {
    for (*value = 0; option->choices[*value]; ++*value) {
        if (hr_equal(text, option->choices[*value])) {
            return HASHRING_OK;
        }
    }
    if (option->choices[0]) {
        return hr_fail_field(error, HASHRING_INVALID, option->name,
                             "option `%s` is \"%.64s\"; choose from %s", option->name, text,
                             choices_of(option).text);
    }
    if (!hr_parse_u32(text, value) || *value < option->least || *value > option->most ||
        (option->power_of_two && (*value & (*value - 1)))) {
        return hr_fail_field(
            error, *value > option->most ? HASHRING_LIMIT : HASHRING_INVALID, option->name,
            "option `%s` is \"%.64s\"; it must be %s from %u up to the limit of %u", option->name,
            text, option->power_of_two ? "a power of two" : "a whole number", option->least,
            option->most);
    }
    return HASHRING_OK;
}

static size_t option_count(const hr_scheme *scheme) {
    size_t count = 0;
    while (count < HR_MOST_OPTIONS && scheme->options[count].name) {
        count++;
    }
    return count;
}

hashring_status hr_check_option_name(const hr_scheme *scheme, const char *name,
                                     hashring_error *error) {
    const char *names[HR_MOST_OPTIONS + 1] = {hr_takes(scheme, HR_DOWN_OPTION) ? HR_DOWN_OPTION
                                                                               : NULL};
    for (size_t i = 0; i < HR_MOST_OPTIONS; i++) {
        names[i + 1] = scheme->options[i].name;
    }
    hr_name_list known = {0};
    for (size_t i = 0; i < HR_COUNT(names); i++) {
        if (hr_equal(name, names[i])) {
            return HASHRING_OK;
        }
        if (names[i]) {
            hr_list_name(&known, names[i]);
        }
    }
    return hr_fail_field(error, HASHRING_INVALID, "options",
                         "the %s scheme has no option `%.64s`; it has %s", scheme->about.name, name,
                         known.count ? known.text : "none");
}

static hashring_status read_option(hr_settings *settings, hashring_option given, bool *seen,
                                   hashring_error *error) {
    if (!given.name || !given.value) {
        return hr_fail_field(error, HASHRING_INVALID, "options", "an option lacks a name or value");
    }
    for (size_t i = 0; i < HR_MOST_OPTIONS; i++) {
        const hr_option *option = &settings->scheme->options[i];
        if (hr_equal(given.name, option->name)) {
            if (seen[i]) {
                return hr_fail_field(error, HASHRING_INVALID, option->name,
                                     "option `%s` is repeated", option->name);
            }
            seen[i] = true;
            return parse_option(option, given.value, &settings->options[i], error);
        }
    }
    return hr_check_option_name(settings->scheme, given.name, error);
}

static hashring_status read_options(hr_settings *settings, const hashring_config *config,
                                    hashring_error *error) {
    const hr_option *options = settings->scheme->options;
    size_t count = option_count(settings->scheme);
    bool *seen = settings->given_options;
    for (size_t i = 0; i < count; i++) {
        settings->options[i] = options[i].usual;
    }
    for (size_t i = 0; i < config->option_count; i++) {
        HR_TRY(read_option(settings, config->options[i], seen, error));
    }
    for (size_t i = 0; i < count; i++) {
        if (options[i].is_required && !seen[i]) {
            return hr_fail_field(error, HASHRING_INVALID, "options",
                                 "option `%s` is required in the %s scheme; choose from %s",
                                 options[i].name, settings->config.scheme,
                                 choices_of(&options[i]).text);
        }
    }
    return HASHRING_OK;
}

// After `configure`, since one option's default may depend on others.
static hashring_status list_options(hr_settings *settings, hashring_error *error) {
    const hr_option *options = settings->scheme->options;
    size_t count = option_count(settings->scheme);
    hashring_option *all = HR_ARENA_NEW(&settings->arena, hashring_option, count);
    size_t shown = 0;
    for (size_t i = 0; all && i < count; i++) {
        char digits[HR_DECIMAL_SIZE];
        uint32_t value = settings->options[i];
        if (options[i].hides_default && value == options[i].usual) {
            continue;
        }
        all[shown].name = options[i].name;
        all[shown++].value = options[i].choices[0]
                                 ? options[i].choices[value]
                                 : hr_arena_string(&settings->arena, hr_decimal(value, digits));
    }
    settings->config.options = all;
    settings->config.option_count = shown;
    return settings->arena.failed ? hr_no_memory(error) : HASHRING_OK;
}

static hashring_status read_source(hr_settings *settings, const hashring_config *config,
                                   hashring_error *error) {
    enum { DATABASE, EJECTS, KEY, KNOWN_COUNT };
    static const hr_option known[] = {
        [DATABASE] = {.name = "redis_db", .most = INT32_MAX},
        [EJECTS] = {.name = "auto_eject_hosts", .choices = {"false", "true"}},
        [KEY] = {.name = "key"}};
    bool seen[KNOWN_COUNT] = {0};
    hashring_option *copy = HR_ARENA_NEW(&settings->arena, hashring_option, config->source_count);
    for (size_t i = 0; copy && i < config->source_count; i++) {
        hashring_option given = config->source[i];
        size_t which = 0;
        while (which < KNOWN_COUNT && !hr_equal(given.name, known[which].name)) {
            which++;
        }
        if (which == KNOWN_COUNT || seen[which] || !given.value) {
            return hr_fail_field(error, HASHRING_INVALID, "source",
                                 "`source` takes redis_db, auto_eject_hosts and key, once each");
        }
        uint32_t value;
        HR_TRY(which == KEY ? HASHRING_OK
                            : parse_option(&known[which], given.value, &value, error));
        seen[which] = true;
        copy[i] =
            (hashring_option){known[which].name, hr_arena_string(&settings->arena, given.value)};
    }
    settings->config.source = copy;
    settings->config.source_count = config->source_count;
    return HASHRING_OK;
}

static hashring_status read_datacenters(hr_settings *settings, const hashring_config *config,
                                        hr_map *seen, hashring_error *error) {
    size_t count = config->datacenter_count;
    hashring_datacenter *copy = HR_ARENA_NEW(&settings->arena, hashring_datacenter, count);
    for (size_t i = 0; copy && i < count; i++) {
        hashring_datacenter given = config->datacenters[i];
        HR_TRY(hr_check_name(given.name, "datacenter", error));
        if (hr_map_get_name(seen, given.name)) {
            return hr_fail_field(error, HASHRING_INVALID, "replicas",
                                 "datacenter \"%s\" is repeated in `replicas`", given.name);
        }
        if (!hr_map_put_name(seen, given.name, 1)) {
            return hr_no_memory(error);
        }
        copy[i] =
            (hashring_datacenter){hr_arena_string(&settings->arena, given.name), given.replicas};
    }
    settings->config.datacenters = copy;
    settings->config.datacenter_count = count;
    return HASHRING_OK;
}

hashring_status hr_settings_init(hr_settings *settings, const hashring_config *config,
                                 hashring_error *error) {
    *settings = (hr_settings){.precedence = hr_first_listed,
                              .unit = "position",
                              .reasons = {.primary = "owns the token that the key meets",
                                          .other = "the next node clockwise"}};
    HR_TRY(hr_find_scheme(config->scheme, &settings->scheme, error));
    HR_TRY(check_fields_apply(config, settings->scheme, error));
    hr_arena *arena = &settings->arena;
    settings->config = (hashring_config){.scheme = settings->scheme->about.name,
                                         .vnodes = config->vnodes,
                                         .replicas = config->replicas,
                                         .hash_tag = hr_arena_string(arena, config->hash_tag),
                                         .hash = hr_arena_string(arena, config->hash),
                                         .label = hr_arena_string(arena, config->label),
                                         .tie = hr_arena_string(arena, config->tie)};
    settings->abilities = settings->scheme->about.abilities;
    settings->hash = settings->scheme->hash;
    settings->tag = settings->config.hash_tag;
    HR_TRY(read_options(settings, config, error));
    HR_TRY(read_source(settings, config, error));
    hr_map seen = {0};
    hashring_status status = read_datacenters(settings, config, &seen, error);
    hr_map_free(&seen);
    HR_TRY(status);
    if (arena->failed) {
        return hr_no_memory(error);
    }
    if (settings->scheme->configure) {
        HR_TRY(settings->scheme->configure(settings, error));
    }
    if (!settings->config.replicas && !config->datacenter_count) {
        settings->config.replicas = 1;
    }
    return list_options(settings, error);
}

void hr_settings_free(hr_settings *settings) {
    hr_arena_free(&settings->arena);
}

hashring_status hr_choose_hash(hr_settings *settings, const char *usual, bool unsigned_char,
                               hashring_error *error) {
    const char *name = settings->config.hash ? settings->config.hash : usual;
    hr_name_list known = {0};
    for (const hr_hash_choice *choice = settings->scheme->hashes; choice->name; choice++) {
        if (hr_equal(name, choice->name)) {
            settings->config.hash = choice->name;
            settings->hash =
                unsigned_char && choice->unsigned_char ? choice->unsigned_char : choice->hash;
            return HASHRING_OK;
        }
        hr_list_name(&known, choice->name);
    }
    return hr_fail_field(error, HASHRING_INVALID, "hash",
                         "the %s scheme has no hash \"%.64s\"; choose from %s",
                         settings->config.scheme, name, known.text);
}

hashring_position hr_units(const hr_settings *settings, hr_u128 position) {
    if (settings->scheme->units) {
        return settings->scheme->units(settings, position);
    }
    return hr_unsigned_units(position >> (128 - settings->hash->bits));
}

hr_u128 hr_from_units(const hr_settings *settings, hr_u128 value) {
    if (settings->scheme->from_units) {
        return settings->scheme->from_units(settings, value);
    }
    return value << (128 - settings->hash->bits);
}
