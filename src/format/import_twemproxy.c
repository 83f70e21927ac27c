// nutcracker.yml. Messages never quote a server entry, because some forks put a password there.
#include "format/unwrap.h"

static const char settings[] =
    "hash hash_tag distribution servers listen timeout backlog client_connections redis redis_auth "
    "redis_db tcpkeepalive preconnect auto_eject_hosts server_connections server_retry_timeout "
    "server_failure_limit";
// Later versions and forks have these, for connections and threads.
static const char harmless[] =
    "reuseport tcpkeepidle tcpkeepintvl tcpkeepcnt worker_threads worker_processes";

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
        const hr_yaml *key = &pool->items[i];
        if (hr_equal(key->text, "<<")) {
            return hr_fail_line(error, HASHRING_UNSUPPORTED, key->line,
                                "twemproxy does not read YAML merge keys");
        }
        if (hr_is_listed(harmless, key->text)) {
            hr_draft_warn(draft, key->line, "twemproxy 0.5.0 has no setting `%s`; it is ignored",
                          key->text);
        } else if (!hr_is_listed(settings, key->text)) {
            HR_TRY(hr_refuse_unknown(draft, key->text, key->line, error));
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

// Where pools belong, one setting is enough to make one. Elsewhere, as among a Helm chart's values
// or in a fragment, it must be seen to begin and to end.
static bool is_pool(const hr_yaml *value, bool belongs_here) {
    for (size_t i = 0; belongs_here && value->kind == HR_MAPPING && i < value->count; i += 2) {
        if (value->items[i].kind == HR_SCALAR && hr_is_listed(settings, value->items[i].text)) {
            return true;
        }
    }
    return hr_yaml_get(value, "listen") && hr_yaml_get(value, "servers");
}

// Between a pool and the next, a setting or a list is a part of it that has lost its indentation.
static void note_fallen_lines(hr_draft *draft, const hr_yaml *parent, size_t next) {
    for (; next < parent->count && parent->items[next + 1].kind != HR_MAPPING; next += 2) {
        const hr_yaml *key = &parent->items[next];
        if (key->kind == HR_SCALAR && !hr_is_ignored(draft, key->text) &&
            (key[1].kind == HR_SEQUENCE || hr_is_listed(settings, key->text))) {
            (void)hr_fail_line(&draft->damage, HASHRING_INVALID, key->line,
                               "this is outside the pool above it; indent it, or remove it");
            return;
        }
    }
}

static void offer_pools(hr_draft *draft, hr_pool_choice *choice, const hr_yaml *parent,
                        bool holds_pools) {
    for (size_t i = 0; parent->kind == HR_MAPPING && i < parent->count; i += 2) {
        const hr_yaml *key = &parent->items[i];
        if (key->kind != HR_SCALAR) {
            continue;
        }
        bool lists_pools = hr_equal(key->text, "pools");
        bool is_global = hr_equal(key->text, "global") && !hr_yaml_get(key + 1, "servers");
        if (!is_pool(key + 1, holds_pools && !is_global && !lists_pools)) {
            offer_pools(draft, choice, key + 1, lists_pools);
        } else if (hr_offer_pool(draft, choice, key->text, true, key->line)) {
            draft->settings[0] = key + 1;
            note_fallen_lines(draft, parent, holds_pools ? i + 2 : parent->count);
        }
    }
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    const hr_yaml *documents;
    HR_TRY(
        hr_yaml_parse_all(draft->text, draft->length, "servers", &draft->arena, &documents, error));
    hr_pool_choice choice = {0};
    for (const hr_yaml *root = documents->items; root < documents->items + documents->count;
         root++) {
        if (!is_pool(root, false)) {
            // A manifest, or a file that holds the configuration as text, has other things there.
            bool is_wrapper = hr_yaml_get(root, "kind") ||
                              (draft->excerpt_count && root->line < draft->excerpts[0].first);
            offer_pools(draft, &choice, root, !is_wrapper);
        } else if (hr_offer_pool(draft, &choice, "", true, root->line)) {
            draft->settings[0] = root;
        }
    }
    if (!choice.all.count) {
        return hr_fail_line(error, HASHRING_NOT_FOUND, documents->items->line,
                            "there is no pool: a name, with `listen` and `servers` under it");
    }
    HR_TRY(hr_pool_chosen(draft, &choice, "pool", "", error));
    draft->line = choice.line;
    HR_TRY(hr_check_not_elided(draft, choice.line, hr_yaml_last_line(draft->settings[0]), error));
    return read_pool(draft, draft->settings[0], error);
}

const hr_importer hr_importer_twemproxy = {
    .name = "twemproxy",
    .read = import,
    .outline = {.syntax = HR_YAML, .signs = {"servers:", "\"servers\""}, .nodes_key = "servers"},
};
