// nutcracker.yml. Messages never quote a server entry, because some forks put a password there.
#include "format/draft.h"

enum { MOST_LEVELS = 16 };

static bool is_known_setting(const char *key) {
    static const char *const known[] = {"hash",
                                        "hash_tag",
                                        "distribution",
                                        "servers",
                                        "listen",
                                        "timeout",
                                        "backlog",
                                        "client_connections",
                                        "redis",
                                        "redis_auth",
                                        "redis_db",
                                        "tcpkeepalive",
                                        "preconnect",
                                        "auto_eject_hosts",
                                        "server_connections",
                                        "server_retry_timeout",
                                        "server_failure_limit"};
    for (size_t i = 0; i < HR_COUNT(known); i++) {
        if (hr_equal(key, known[i])) {
            return true;
        }
    }
    return false;
}

// Splits the entry in place, from the right as twemproxy does, and says what is wrong with it.
static const char *split_server(char *entry, const char **name, uint32_t *weight) {
    char *space = strrchr(entry, ' ');
    *name = space ? space + 1 : NULL;
    if (space) {
        *space = '\0';
    }
    if (strpbrk(entry, " \t") || (space && (!space[1] || strchr(space + 1, '\t')))) {
        return "it has more than one space, or a third field";
    }
    char *colon = strrchr(entry, ':');
    if (!colon || !hr_parse_u32(colon + 1, weight) || *weight == 0 || *weight > INT32_MAX) {
        return "the weight must be a whole number from 1 to 2147483647";
    }
    *colon = '\0';
    colon = strrchr(entry, ':');
    uint32_t port;
    if (entry[0] != '/' && (!colon || colon == entry || !hr_parse_u32(colon + 1, &port) ||
                            port == 0 || port > UINT16_MAX)) {
        return "the host, the port or the weight is missing or wrong";
    }
    return NULL;
}

static hashring_status read_server(hr_draft *draft, const hr_yaml *item, hashring_error *error) {
    const char *text;
    HR_TRY(hr_yaml_text(item, "a server", &text, error));
    char *address = hr_arena_string(&draft->arena, text);
    if (!address) {
        return hr_no_memory(error);
    }
    const char *name;
    uint32_t weight = 0;
    const char *problem = split_server(address, &name, &weight);
    if (problem) {
        return hr_fail_line(error, HASHRING_INVALID, item->line,
                            "a server is host:port:weight or /path:weight, then perhaps one space "
                            "and a name; here %s",
                            problem);
    }
    hashring_node *node;
    HR_TRY(hr_draft_add_node(draft, (hr_origin){.line = item->line}, &node, error));
    *node = (hashring_node){
        .name = name, .address = hr_equal(name, address) ? NULL : address, .weight = weight};
    return name ? HASHRING_OK : hr_draft_name_server(draft, address, item->line, node, error);
}

static hashring_status read_source(hr_draft *draft, const hr_yaml *pool, hashring_error *error) {
    static const char *const keys[] = {"redis_db", "auto_eject_hosts"};
    hashring_option *source = HR_ARENA_NEW(&draft->arena, hashring_option, HR_COUNT(keys));
    draft->config.source = source;
    for (size_t i = 0; source && i < HR_COUNT(keys); i++) {
        const hr_yaml *value = hr_yaml_get(pool, keys[i]);
        if (value) {
            hashring_option *kept = &source[draft->config.source_count++];
            kept->name = keys[i];
            HR_TRY(hr_yaml_text(value, keys[i], &kept->value, error));
        }
    }
    return HASHRING_OK;
}

static hashring_status read_distribution(hr_draft *draft, const hr_yaml *value,
                                         hashring_error *error) {
    const char *text;
    HR_TRY(hr_yaml_text(value, "distribution", &text, error));
    if (hr_equal(text, "random")) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, value->line,
                            "distribution random gives keys no fixed place");
    }
    return hr_draft_add_option(draft, "distribution", text, error);
}

static hashring_status read_pool(hr_draft *draft, const hr_yaml *pool, hashring_error *error) {
    HR_TRY(hr_yaml_expect_fields(pool, "a pool", error));
    for (size_t i = 0; i < pool->count; i += 2) {
        if (!is_known_setting(pool->items[i].text)) {
            if (hr_equal(pool->items[i].text, "<<")) {
                return hr_fail_line(error, HASHRING_UNSUPPORTED, pool->items[i].line,
                                    "twemproxy does not read YAML merge keys");
            }
            hr_warn(&draft->warner,
                    "line %u: twemproxy 0.5.0 has no setting `%.64s`; it is ignored",
                    pool->items[i].line, pool->items[i].text);
        }
    }
    const hr_yaml *hash = hr_yaml_get(pool, "hash");
    const hr_yaml *tag = hr_yaml_get(pool, "hash_tag");
    const hr_yaml *distribution = hr_yaml_get(pool, "distribution");
    const hr_yaml *servers = hr_yaml_get(pool, "servers");
    HR_TRY(hash ? hr_yaml_text(hash, "hash", &draft->config.hash, error) : HASHRING_OK);
    HR_TRY(tag ? hr_yaml_text(tag, "hash_tag", &draft->config.hash_tag, error) : HASHRING_OK);
    HR_TRY(distribution ? read_distribution(draft, distribution, error) : HASHRING_OK);
    HR_TRY(read_source(draft, pool, error));
    if (!servers || servers->count == 0) {
        return hr_fail_line(error, HASHRING_INVALID, draft->line, "the pool has no `servers`");
    }
    HR_TRY(hr_yaml_expect(servers, HR_SEQUENCE, "`servers`", error));
    for (size_t i = 0; i < servers->count; i++) {
        HR_TRY(read_server(draft, &servers->items[i], error));
    }
    return HASHRING_OK;
}

hashring_status hr_import_twemproxy(hr_draft *draft, hashring_error *error) {
    const hr_yaml *root;
    HR_TRY(hr_yaml_parse(draft->text, draft->length, MOST_LEVELS, &draft->arena, &root, error));
    HR_TRY(hr_yaml_expect_fields(root, "nutcracker.yml", error));
    hr_pool_choice choice = {0};
    for (size_t i = 0; i < root->count; i += 2) {
        if (hr_offer_pool(draft, &choice, root->items[i].text, true, root->items[i].line)) {
            draft->settings[0] = &root->items[i + 1];
        }
    }
    HR_TRY(hr_pool_chosen(draft, &choice, "pool", "", error));
    draft->line = choice.line;
    return read_pool(draft, draft->settings[0], error);
}
