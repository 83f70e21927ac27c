// A backend or listen section of haproxy.cfg. One pass finds the sections, and a second reads the
// chosen one, after the `defaults` that it starts from.
#include "format/haproxy_syntax.h"
#include "format/unwrap.h"

static const char section_words[] =
    "backend listen defaults global frontend peers resolvers ring userlist cache mailers program "
    "http-errors fcgi-app log-forward log-profile crt-store traces healthcheck acme";

// The ones that begin with `req` or `rsp` left in version 2.1.
static const char known_directives[] =
    "option timeout mode balance log acl bind http-request http-response http-after-response "
    "http-check tcp-check tcp-request tcp-response retries maxconn backlog bind-process block "
    "capture clitcpka-cnt clitcpka-idle clitcpka-intvl clitimeout compression contimeout cookie "
    "crt declare default default_backend description disabled dynamic-cookie-key email-alert "
    "enabled error-log-format errorfile errorfiles errorloc errorloc302 errorloc303 external-check "
    "filter filter-sequence force-be-switch force-persist fullconn grace guid http-error "
    "http-reuse http-send-name-header id ignore-persist load-server-state-from-file log-format "
    "log-format-sd log-steps log-tag max-keep-alive-queue max-session-srv-conns monitor "
    "monitor-net monitor-uri no persist quic-initial rate-limit redirect redisp redispatch "
    "retry-on server-state-file-name source srvtcpka-cnt srvtcpka-idle srvtcpka-intvl srvtimeout "
    "ssl-f-use stats stick stick-table unique-id-format unique-id-header use-fcgi-app use-server "
    "use_backend .diag .notice .warning reqadd reqallow reqdel reqdeny reqiallow reqidel reqideny "
    "reqipass reqirep reqitarpit reqpass reqrep reqtarpit rspadd rspdel rspdeny rspidel rspideny "
    "rspirep rsprep";

// A server's other words, without and with a value. Most of the first kind also come after `no-`.
static const char known_flags[] =
    "check ssl agent-check allow-0rtt check-reuse-pool check-send-proxy check-sni-auto check-ssl "
    "check-via-socks4 force-sslv3 force-tlsv10 force-tlsv11 force-tlsv12 force-tlsv13 non-stick "
    "renegotiate send-proxy send-proxy-v2 send-proxy-v2-ssl send-proxy-v2-ssl-cn sni-auto "
    "ssl-reuse sslv3 stick strict-maxconn tfo tls-tickets tlsv10 tlsv11 tlsv12 tlsv13";
static const char known_parameters[] =
    "inter rise fall maxconn port addr agent-addr agent-inter agent-port agent-send alpn ca-file "
    "cc check-alpn check-pool-conn-name check-proto check-sni ciphers ciphersuites client-sigalgs "
    "cookie crl-file crt curves downinter error-limit fastinter guid healthcheck idle-ping "
    "init-addr init-state interface ktls log-bufsize log-proto max-reuse maxqueue minconn "
    "namespace npn observe on-error on-marked-down on-marked-up pool-conn-name pool-low-conn "
    "pool-max-conn pool-purge-delay proto proxy-v2-options quic-cc-algo redir resolve-net "
    "resolve-opts resolve-prefer resolvers shard sigalgs slowstart sni socks4 source ssl-max-ver "
    "ssl-min-ver tcp-md5sig tcp-ut track usesrc verify verifyhost ws";

static const struct {
    const char *word, *effect;
} overrides[] = {
    {"use-server", "sends some requests to a server of its own choice"},
    {"stick", "keeps a client on the server that it had before"},
    {"cookie", "keeps a client on the server that its cookie names"},
    {"persist", "keeps a client on the server that its cookie names"},
    {"resolvers", "lets DNS change the servers' addresses, states and weights"},
    {"init-addr", "with `none` lets a server stay down if its name has no address"},
    {"agent-check", "lets an agent change the servers' states and weights"},
    {"load-server-state-from-file", "restores states and weights that were set at run time"},
};

// ---- Finding the pool

typedef enum { NOT_A_HASH, HASH, HASH_OF_HTTP, HASH_OF_SOURCE } balance_kind;

typedef struct {
    hr_line heading;
    size_t last_line;
    const char *pool_name; // NULL for `defaults`
    uint32_t parent;       // the section that it starts from, plus one
    balance_kind balance;
    size_t balance_line;
    bool is_http, has_servers;
} proxy;

typedef struct {
    hr_draft *draft;
    hr_haproxy_directive directive;
    proxy *proxies;
    size_t count, capacity;
    hr_map named_defaults; // as `parent` counts them
    uint32_t latest_defaults;
    size_t if_depth, if_line; // of the open `.if` blocks, and of the outermost
} config_file;

static const char *word(const config_file *file, size_t index) {
    return hr_haproxy_word(&file->directive, index);
}

#define fail_here(file, error, status, ...)                                                        \
    hr_fail_line(error, status, (file)->directive.line, __VA_ARGS__)

// For the words that we read, from `first` up to `end`.
static hashring_status check_literal(const config_file *file, size_t first, size_t end,
                                     hashring_error *error) {
    for (size_t i = first; i < HR_MIN(end, file->directive.count); i++) {
        if (file->directive.has_variable[i]) {
            return fail_here(file, error, HASHRING_UNSUPPORTED,
                             "`%.64s` has a variable, whose value only haproxy knows; write the "
                             "value in its place",
                             word(file, i));
        }
    }
    return HASHRING_OK;
}

static balance_kind kind_of_balance(const char *method) {
    if (hr_is_listed("uri url_param", method) || hr_starts_with(method, "hdr(")) {
        return HASH_OF_HTTP;
    }
    if (hr_is_listed("hash rdp-cookie", method) || hr_starts_with(method, "rdp-cookie(")) {
        return HASH;
    }
    return hr_equal(method, "source") ? HASH_OF_SOURCE : NOT_A_HASH;
}

static bool hashes_keys(const proxy *pool) {
    return pool->balance != NOT_A_HASH && (pool->is_http || pool->balance != HASH_OF_HTTP);
}

static hashring_status open_proxy(config_file *file, const hr_line *heading,
                                  hashring_error *error) {
    bool is_defaults = hr_equal(word(file, 0), "defaults");
    bool has_name = !is_defaults || file->directive.count != 3 || !hr_equal(word(file, 1), "from");
    const char *name = has_name ? word(file, 1) : "";
    uint32_t parent = is_defaults ? 0 : file->latest_defaults;
    if (hr_equal(word(file, 1 + has_name), "from")) {
        HR_TRY(check_literal(file, 2 + has_name, 3 + has_name, error));
        parent = hr_map_get_name(&file->named_defaults, word(file, 2 + has_name));
        if (!parent) {
            return fail_here(file, error, HASHRING_NOT_FOUND,
                             "no `defaults` above this line is named \"%.255s\"",
                             word(file, 2 + has_name));
        }
    }
    if (!HR_RESERVE(file->proxies, file->capacity, file->count + 1)) {
        return hr_no_memory(error);
    }
    proxy *opened = &file->proxies[file->count++];
    *opened = parent ? file->proxies[parent - 1] : (proxy){0};
    opened->heading = *heading;
    opened->parent = parent;
    if (!is_defaults) {
        opened->pool_name = hr_arena_string(&file->draft->arena, name);
        return opened->pool_name ? HASHRING_OK : hr_no_memory(error);
    }
    file->latest_defaults = (uint32_t)file->count;
    return !*name || hr_map_put_name(&file->named_defaults, name, file->latest_defaults)
               ? HASHRING_OK
               : hr_no_memory(error);
}

static void note_directive(const config_file *file, proxy *section) {
    if (hr_equal(word(file, 0), "mode")) {
        section->is_http = hr_equal(word(file, 1), "http");
    } else if (hr_equal(word(file, 0), "balance")) {
        section->balance = kind_of_balance(word(file, 1));
        section->balance_line = file->directive.line;
    } else if (hr_is_listed("server server-template", word(file, 0))) {
        section->has_servers = true;
    }
    section->last_line = file->directive.line;
}

// A block that lies wholly within a section such as `global` or `frontend` cannot affect a pool.
static hashring_status check_conditionals(config_file *file, bool in_proxy, bool is_heading,
                                          hashring_error *error) {
    const char *first = word(file, 0);
    bool is_conditional = *first == '.' && hr_is_listed(".if .elif .else .endif", first);
    file->if_line = file->if_depth ? file->if_line : file->directive.line;
    file->if_depth += hr_equal(first, ".if");
    if (is_conditional ? in_proxy || !file->if_depth : is_heading && file->if_depth) {
        return hr_fail_line(
            error, HASHRING_UNSUPPORTED, file->if_line,
            "only haproxy can decide an `.if` block; keep just the lines that apply");
    }
    file->if_depth -= hr_equal(first, ".endif");
    return HASHRING_OK;
}

static hashring_status find_proxies(config_file *file, hashring_error *error) {
    const hr_draft *draft = file->draft;
    bool in_proxy = false;
    size_t excerpt = 0;
    for (hr_line line = {0}; hr_next_line(draft, &line);) {
        HR_TRY(hr_haproxy_split(&line, &file->directive, error));
        const char *first = word(file, 0);
        if (excerpt < draft->excerpt_count && draft->excerpts[excerpt].first == line.number) {
            excerpt++;
            in_proxy = false; // a section ends with its file
        }
        bool is_heading = *first && hr_is_listed(section_words, first);
        HR_TRY(check_conditionals(file, in_proxy, is_heading, error));
        if (is_heading) {
            in_proxy = hr_is_listed("backend listen defaults", first);
            HR_TRY(in_proxy ? open_proxy(file, &line, error) : HASHRING_OK);
        }
        if (in_proxy) {
            note_directive(file, &file->proxies[file->count - 1]);
        }
    }
    return HASHRING_OK;
}

static hashring_status choose_pool(const config_file *file, const proxy **chosen,
                                   hashring_error *error) {
    hr_pool_choice choice = {0};
    const proxy *nearly = NULL; // one that would hash in `mode http`, or else the only pool
    for (size_t i = 0; i < file->count; i++) {
        const proxy *pool = &file->proxies[i];
        if (pool->pool_name) {
            // A statistics page has no servers, but may take a `balance` from `defaults`.
            bool fits = hashes_keys(pool) && pool->has_servers;
            if (hr_offer_pool(file->draft, &choice, pool->pool_name, fits, pool->heading.number)) {
                *chosen = pool;
            }
            nearly = !nearly || (pool->balance != NOT_A_HASH && pool->has_servers) ? pool : nearly;
        }
    }
    if (!choice.matches && !file->draft->options->pool && nearly &&
        (nearly->balance != NOT_A_HASH || choice.all.count == 1)) {
        *chosen = nearly; // reading it tells the cause
        return HASHRING_OK;
    }
    return hr_pool_chosen(file->draft, &choice, "backend", " whose `balance` is a hash", error);
}

// ---- Reading it

typedef struct {
    uint32_t weight, id;
    bool disabled, backup;
    const char *hash_key;
} server_settings;

typedef struct {
    server_settings default_server;
    const char *hash_key; // of the servers so far
    const char *function, *key;
    bool is_consistent, avalanche;
    size_t balance_factor_line, affinity_line; // if these are such that keys leave their servers
    bool warned[HR_COUNT(overrides)];
} pool_settings;

static void warn_of_override(const config_file *file, const char *name, pool_settings *pool) {
    for (size_t i = 0; i < HR_COUNT(overrides); i++) {
        if (!pool->warned[i] && name && strcmp(name, overrides[i].word) == 0) {
            pool->warned[i] = true;
            hr_draft_warn(file->draft, file->directive.line, "`%s` %s, which the ring cannot show",
                          name, overrides[i].effect);
        }
    }
}

// The string, as a literal that outlasts the directive; or NULL if it is not among them.
static const char *find_word(const char *const *known, const char *given) {
    while (*known && !hr_equal(*known, given)) {
        known++;
    }
    return *known;
}

static hashring_status read_server_value(const config_file *file, size_t at,
                                         server_settings *server, hashring_error *error) {
    static const char *const hash_keys[] = {"id", "addr", "addr-port", NULL};
    HR_TRY(check_literal(file, at + 1, at + 2, error));
    const char *name = word(file, at);
    const char *value = word(file, at + 1);
    const char *wanted = NULL;
    if (hr_equal(name, "weight")) {
        bool is_valid = hr_parse_u32(value, &server->weight) && server->weight <= 256;
        wanted = is_valid ? NULL : "a whole number from 0 to 256";
    } else if (hr_equal(name, "hash-key")) {
        server->hash_key = find_word(hash_keys, value);
        wanted = server->hash_key ? NULL : "id, addr or addr-port";
    } else if (hr_equal(word(file, 0), "default-server")) {
        return HASHRING_OK; // HAProxy complains of an `id` here, and goes on without it
    } else if (hr_equal(word(file, 0), "server-template")) {
        return fail_here(file, error, HASHRING_INVALID,
                         "`id` is for one `server`, and cannot stand in a template");
    } else if (!hr_parse_u32(value, &server->id) || !server->id || server->id > INT32_MAX) {
        wanted = "a whole number from 1 to 2147483647";
    }
    return wanted ? fail_here(file, error, HASHRING_INVALID, "`%s` is \"%.64s\"; it must be %s",
                              name, value, wanted)
                  : HASHRING_OK;
}

static hashring_status read_server_words(const config_file *file, size_t first, pool_settings *pool,
                                         server_settings *server, hashring_error *error) {
    bool follows_unknown = false;
    for (size_t at = first; at < file->directive.count; at++) {
        HR_TRY(check_literal(file, at, at + 1, error));
        const char *name = word(file, at);
        bool is_unknown = false;
        if (hr_is_listed("weight id hash-key", name)) {
            HR_TRY(read_server_value(file, at++, server, error));
        } else if (hr_is_listed("disabled enabled", name)) {
            server->disabled = hr_equal(name, "disabled");
        } else if (hr_is_listed("backup no-backup", name)) {
            server->backup = hr_equal(name, "backup");
        } else if (hr_is_listed(known_flags, name + (hr_starts_with(name, "no-") ? 3 : 0))) {
            warn_of_override(file, hr_equal(name, "stick") ? "" : name, pool); // a mere permission
        } else if (hr_is_listed(known_parameters, name) ||
                   hr_starts_with(name, "set-proxy-v2-tlv-fmt(")) {
            bool is_harmless = hr_equal(name, "init-addr") && !strstr(word(file, at + 1), "none");
            warn_of_override(file, is_harmless ? "" : name, pool);
            at++;
        } else if (!follows_unknown || hr_is_ignored(file->draft, name)) { // or else its value
            HR_TRY(hr_refuse_unknown(file->draft, name, file->directive.line, error));
            is_unknown = true;
        }
        follows_unknown = is_unknown;
    }
    return HASHRING_OK;
}

// In our form. For HAProxy a family may come first, and the last colon always begins the port.
static const char *usual_address(hr_arena *arena, const char *address) {
    if (hr_starts_with(address, "ipv4@") || hr_starts_with(address, "ipv6@") ||
        hr_starts_with(address, "unix@/")) {
        address = strchr(address, '@') + 1;
    }
    const char *colon = strrchr(address, ':');
    size_t host_length = colon ? (size_t)(colon - address) : 0;
    uint8_t bytes[16];
    if (hr_parse_ip((hashring_key){address, host_length}, bytes) != 16) {
        return hr_arena_string(arena, address);
    }
    size_t size = strlen(address) + sizeof "[]";
    char *bracketed = HR_ARENA_NEW(arena, char, size);
    if (bracketed) {
        snprintf(bracketed, size, "[%.*s]%s", (int)host_length, address, colon);
    }
    return bracketed;
}

static hashring_status read_template_range(const config_file *file, hashring_partitions *range,
                                           hashring_error *error) {
    const char *text = word(file, 2);
    const char *end = text + strlen(text);
    bool parsed = hr_scan_partitions(text, end, 0, range) == end;
    range->first = strchr(text, '-') ? range->first : 1;
    if (!parsed || range->first > range->last || range->last > INT32_MAX) {
        return fail_here(file, error, HASHRING_INVALID,
                         "\"%.64s\" is not a number of servers, or a range such as 3-5", text);
    }
    if (range->last - range->first >= HASHRING_MAX_NODES - file->draft->node_count) {
        return fail_here(file, error, HASHRING_LIMIT,
                         "the template makes too many nodes: the limit is %d", HASHRING_MAX_NODES);
    }
    return HASHRING_OK;
}

static hashring_status read_servers(const config_file *file, pool_settings *pool,
                                    hashring_error *error) {
    hr_draft *draft = file->draft;
    bool is_template = hr_equal(word(file, 0), "server-template");
    size_t address_at = 2 + is_template;
    HR_TRY(check_literal(file, 1, address_at + 1, error));
    if (!*word(file, 1) || !*word(file, address_at)) {
        return fail_here(file, error, HASHRING_INVALID, "`%s` needs %s and an address",
                         word(file, 0), is_template ? "a prefix, a number" : "a name");
    }
    hashring_partitions range = {0};
    HR_TRY(is_template ? read_template_range(file, &range, error) : HASHRING_OK);
    server_settings server = pool->default_server;
    HR_TRY(read_server_words(file, address_at + 1, pool, &server, error));
    if (pool->hash_key && !hr_equal(pool->hash_key, server.hash_key)) {
        return fail_here(file, error, HASHRING_UNSUPPORTED,
                         "this server has `hash-key %s` and earlier ones `hash-key %s`, but a ring "
                         "has one for all",
                         server.hash_key, pool->hash_key);
    }
    pool->hash_key = server.hash_key;
    const char *address = usual_address(&draft->arena, word(file, address_at));
    for (uint32_t number = range.first; number <= range.last; number++) {
        char name[300]; // so one that is cut is still too long
        char digits[HR_DECIMAL_SIZE];
        snprintf(name, sizeof name, "%.256s%s", word(file, 1),
                 is_template ? hr_decimal(number, digits) : "");
        hashring_node *node;
        HR_TRY(hr_draft_add_node(draft, (hr_origin){.line = file->directive.line}, &node, error));
        *node = (hashring_node){.name = hr_arena_string(&draft->arena, name),
                                .address = address,
                                .down = server.disabled || server.backup,
                                .id = server.id};
        hashring_node_set_weight(node, server.weight);
    }
    return HASHRING_OK;
}

static hashring_status read_hash_type(const config_file *file, pool_settings *pool,
                                      hashring_error *error) {
    static const char *const functions[] = {"sdbm", "djb2", "wt6", "crc32", "none", NULL};
    size_t count = file->directive.count;
    pool->is_consistent = hr_equal(word(file, 1), "consistent");
    pool->function = count > 2 ? find_word(functions, word(file, 2)) : "sdbm";
    pool->avalanche = count > 3 || (count == 2 && pool->is_consistent);
    if (!hr_is_listed("consistent map-based", word(file, 1)) || !pool->function ||
        (count > 3 && !hr_equal(word(file, 3), "avalanche"))) {
        return fail_here(file, error, HASHRING_INVALID,
                         "`hash-type` takes consistent or map-based, which sdbm, djb2, wt6, crc32 "
                         "or none may follow, and then avalanche");
    }
    return HASHRING_OK;
}

// What `balance` hashes, in its own words.
static const char *key_expression(const config_file *file) {
    const hr_haproxy_directive *directive = &file->directive;
    size_t first = hr_equal(word(file, 1), "hash") ? 2 : 1;
    if (directive->count <= first) {
        return NULL;
    }
    size_t length = directive->text.length - 1 - directive->starts[first];
    char *joined = hr_arena_bytes(&file->draft->arena, word(file, first), length);
    for (size_t i = first + 1; joined && i < directive->count; i++) {
        joined[directive->starts[i] - directive->starts[first] - 1] = ' ';
    }
    return joined;
}

static hashring_status read_directive(const config_file *file, pool_settings *pool,
                                      hashring_error *error) {
    const char *name = word(file, 0);
    size_t line = file->directive.line;
    if (file->directive.fault) {
        return fail_here(file, error, HASHRING_INVALID, "%s", file->directive.fault);
    }
    if (hr_is_listed("server server-template", name)) {
        return read_servers(file, pool, error);
    }
    if (hr_equal(name, "default-server")) {
        return read_server_words(file, 1, pool, &pool->default_server, error);
    }
    bool is_read = hr_is_listed("mode balance", name) || hr_starts_with(name, "hash-");
    HR_TRY(check_literal(file, 0, is_read ? SIZE_MAX : 1, error));
    if (hr_equal(name, "hash-type")) {
        return read_hash_type(file, pool, error);
    }
    uint32_t factor = 1;
    if (hr_equal(name, "balance")) {
        pool->key = key_expression(file);
    } else if (hr_equal(name, "hash-balance-factor")) {
        pool->balance_factor_line = hr_parse_u32(word(file, 1), &factor) && !factor ? 0 : line;
    } else if (hr_equal(name, "hash-preserve-affinity")) {
        pool->affinity_line = hr_equal(word(file, 1), "always") ? 0 : line;
    } else if (!hr_is_listed(known_directives, name)) {
        return hr_refuse_unknown(file->draft, name, line, error);
    }
    warn_of_override(file, hr_equal(word(file, 1), "none") ? "" : name, pool);
    return HASHRING_OK;
}

static hashring_status read_proxy(config_file *file, const proxy *section, pool_settings *pool,
                                  hashring_error *error) {
    hr_line line = section->heading;
    HR_TRY(hr_check_not_elided(file->draft, line.number, section->last_line, error));
    while (line.number < section->last_line && hr_next_line(file->draft, &line)) {
        HR_TRY(hr_haproxy_split(&line, &file->directive, error));
        HR_TRY(file->directive.count ? read_directive(file, pool, error) : HASHRING_OK);
        if (!section->pool_name && file->draft->node_count) {
            return fail_here(file, error, HASHRING_INVALID, "a server cannot stand in `defaults`");
        }
    }
    return HASHRING_OK;
}

// A section starts only from one above it, so reading in file order puts each after its parent.
static hashring_status read_with_defaults(config_file *file, const proxy *chosen,
                                          pool_settings *pool, hashring_error *error) {
    bool *applies = HR_ARENA_NEW(&file->draft->arena, bool, file->count);
    if (!applies) {
        return hr_no_memory(error);
    }
    for (uint32_t above = chosen->parent; above; above = file->proxies[above - 1].parent) {
        applies[above - 1] = true;
    }
    for (size_t i = 0; i < file->count; i++) {
        HR_TRY(applies[i] ? read_proxy(file, &file->proxies[i], pool, error) : HASHRING_OK);
    }
    return read_proxy(file, chosen, pool, error);
}

static hashring_status check_keys_stay(const proxy *chosen, const pool_settings *pool,
                                       hashring_error *error) {
    size_t line = chosen->balance_line ? chosen->balance_line : chosen->heading.number;
    const char *problem = NULL;
    if (chosen->balance == NOT_A_HASH) {
        problem = "the backend does not hash; its `balance` must be uri, url_param, hdr(NAME), "
                  "hash, rdp-cookie or source";
    } else if (!hashes_keys(chosen)) {
        problem = "this `balance` needs `mode http`, without which haproxy turns to round robin";
    } else if (pool->balance_factor_line) {
        line = pool->balance_factor_line;
        problem = "with `hash-balance-factor`, a key's server depends on the load";
    } else if (pool->affinity_line) {
        line = pool->affinity_line;
        problem = "unless `hash-preserve-affinity` is always, a key's server depends on the load";
    }
    return problem ? hr_fail_line(error, HASHRING_UNSUPPORTED, line, "%s", problem) : HASHRING_OK;
}

static hashring_status read_pool(config_file *file, hashring_error *error) {
    hr_draft *draft = file->draft;
    const proxy *chosen = &(proxy){0};
    HR_TRY(find_proxies(file, error));
    HR_TRY(choose_pool(file, &chosen, error));
    draft->line = chosen->heading.number;
    pool_settings pool = {.default_server = {.weight = 1, .hash_key = "id"}, .function = "sdbm"};
    HR_TRY(read_with_defaults(file, chosen, &pool, error));
    HR_TRY(check_keys_stay(chosen, &pool, error));
    if (!pool.hash_key) {
        return hr_fail_line(error, HASHRING_INVALID, draft->line, "the backend has no servers");
    }
    if (pool.is_consistent && hr_equal(pool.hash_key, "id")) {
        hr_draft_warn(
            draft, draft->line,
            "the file does not tell haproxy's version; for 3.0 to 3.2 as released before "
            "October 2025, such as Debian 13's 3.0.11, change the ring's hash_key to id-3.0");
    }
    draft->config.hash = chosen->balance == HASH_OF_SOURCE ? "source" : pool.function;
    hr_draft_keep_key(draft, pool.key);
    HR_TRY(hr_draft_add_option(draft, "distribution",
                               pool.is_consistent ? "consistent" : "map-based", error));
    HR_TRY(hr_draft_add_option(draft, "avalanche", pool.avalanche ? "true" : "false", error));
    return hr_draft_add_option(draft, "hash_key", pool.hash_key, error);
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    config_file file = {.draft = draft};
    hashring_status status = read_pool(&file, error);
    free(file.directive.text.bytes);
    free(file.proxies);
    hr_map_free(&file.named_defaults);
    return status;
}

const hr_importer hr_importer_haproxy = {
    .name = "haproxy",
    .read = import,
    .outline = {.syntax = HR_DIRECTIVES,
                .signs = {"backend", "listen", "default", "server", "balance", "hash-", "mode"}},
};
