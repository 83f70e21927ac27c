// An upstream block of nginx.conf. One pass finds the blocks, and a second reads the chosen one.
#include "format/nginx_syntax.h"
#include "format/unwrap.h"

#include <strings.h>

// The `check` ones are Tengine's, and a module's, for probing servers.
static const char harmless_directives[] =
    "server hash ip_hash least_conn least_time random zone keepalive keepalive_requests "
    "keepalive_time keepalive_timeout ntlm queue resolver resolver_timeout check check_http_send "
    "check_http_expect_alive check_keepalive_requests check_fastcgi_param";
static const char harmless_parameters[] =
    "weight down drain backup resolve max_conns max_fails fail_timeout route slow_start";

typedef struct {
    hr_nginx_cursor body;
    size_t line, last_line;
    size_t method_line; // of the last balancing directive, which is the one that counts
    bool consistent;
    bool refuses_backup;
    bool has_host_name;
} upstream;

static bool is_directive(const hr_nginx_directive *directive, const char *name) {
    return hr_equal(hr_nginx_word(directive, 0), name);
}

// Prose has no `;`, so a line of it runs on into the block that follows.
static bool ends_in(const hr_nginx_directive *directive, const char *name, size_t arguments) {
    return directive->count > arguments &&
           hr_equal(hr_nginx_word(directive, directive->count - 1 - arguments), name);
}

static void note_method(const hr_nginx_directive *directive, upstream *block) {
    bool hashes = is_directive(directive, "hash");
    bool stateless =
        hashes || is_directive(directive, "ip_hash") || is_directive(directive, "random");
    if (stateless || is_directive(directive, "least_conn") ||
        is_directive(directive, "least_time")) {
        block->method_line = directive->line;
        block->refuses_backup = stateless;
        block->consistent =
            hashes && directive->count == 3 && hr_equal(hr_nginx_word(directive, 2), "consistent");
    }
}

// Reads on to the end of a block whose opening has been read.
static hashring_status pass_block(hr_nginx_cursor *cursor, hr_nginx_directive *directive,
                                  upstream *block, hashring_error *error) {
    for (size_t depth = 1; depth > 0;) {
        HR_TRY(hr_nginx_next(cursor, directive, error));
        if (directive->ending == HR_NGINX_END) {
            return hr_fail_line(error, HASHRING_INVALID, block->line, "the block is never closed");
        }
        if (depth == 1) {
            note_method(directive, block);
        }
        depth += directive->ending == HR_NGINX_OPEN;
        depth -= directive->ending == HR_NGINX_CLOSE;
    }
    block->last_line = cursor->line;
    return HASHRING_OK;
}

// One name can be used in both `http` and `stream`, so the pool may be given as stream/NAME.
static const char *name_of_upstream(hr_draft *draft, const hr_nginx_directive *directive,
                                    const char *section) {
    const char *pool = draft->options->pool;
    const char *name = hr_nginx_word(directive, directive->count - 1);
    bool qualified =
        pool && hr_starts_with(pool, section) && hr_equal(pool + strlen(section), name);
    return qualified ? pool : hr_arena_string(&draft->arena, name);
}

static hashring_status find_upstream(hr_draft *draft, hr_nginx_directive *directive,
                                     upstream *chosen, hashring_error *error) {
    hr_nginx_cursor cursor = {draft->text, draft->text + draft->length, 1};
    hr_pool_choice choice = {0};
    size_t section_line = 0; // of the `http` or `stream` block that we are in
    const char *section = "";
    for (;;) {
        HR_TRY(hr_nginx_next(&cursor, directive, error));
        if (directive->ending == HR_NGINX_END) {
            break;
        }
        if (directive->ending == HR_NGINX_CLOSE) {
            if (!section_line) {
                return hr_fail_line(error, HASHRING_INVALID, cursor.line,
                                    "this `}` closes no block");
            }
            section_line = 0;
        } else if (directive->ending != HR_NGINX_OPEN) {
            continue;
        } else if (!section_line &&
                   (ends_in(directive, "http", 0) || ends_in(directive, "stream", 0))) {
            section_line = directive->line;
            section = ends_in(directive, "http", 0) ? "http/" : "stream/";
        } else {
            bool is_upstream = ends_in(directive, "upstream", 1);
            const char *name = is_upstream
                                   ? name_of_upstream(draft, directive, section_line ? section : "")
                                   : NULL;
            upstream block = {.body = cursor, .line = directive->line};
            hashring_status status = pass_block(&cursor, directive, &block, error);
            if (status != HASHRING_OK &&
                (name || directive->ending != HR_NGINX_END || !draft->elision_count)) {
                return status;
            }
            if (name && hr_offer_pool(draft, &choice, name, block.consistent, block.line)) {
                *chosen = block;
            }
        }
    }
    if (draft->arena.failed) {
        return hr_no_memory(error);
    }
    if (!draft->elision_count &&
        (section_line || directive->count)) { // a paste may leave off with "..."
        return hr_fail_line(error, HASHRING_INVALID, section_line ? section_line : directive->line,
                            section_line ? "the block is never closed"
                                         : "the directive has no `;`");
    }
    if (draft->options->pool && choice.matches > 1) {
        return hr_fail_line(error, HASHRING_INVALID, choice.line,
                            "a second upstream has that name; choose with the option `pool "
                            "http/NAME` or stream/NAME, or keep only one");
    }
    return hr_pool_chosen(draft, &choice, "upstream", " with `hash KEY consistent`", error);
}

typedef struct {
    uint32_t weight;
    bool down, backup;
} parameters;

static hashring_status read_parameters(const hr_draft *draft, const hr_nginx_directive *directive,
                                       parameters *given, hashring_error *error) {
    const char *word = hr_nginx_word(directive, 1);
    bool is_socket = strncasecmp(word, "unix:", strlen("unix:")) == 0;
    if (!*word || *word == '.' || strpbrk(word, is_socket ? "$" : "$<>%/@*")) {
        return hr_fail_line(
            error, HASHRING_INVALID, directive->line,
            "`server` needs an address, with no URL, variable or unfilled template in it");
    }
    *given = (parameters){.weight = 1};
    for (size_t i = 2; i < directive->count; i++) {
        word += strlen(word) + 1;
        given->down |= hr_equal(word, "down") || hr_equal(word, "drain");
        given->backup |= hr_equal(word, "backup");
        if (hr_equal(word, "weight") || (!given->down && strcasecmp(word, "down") == 0) ||
            (!given->backup && strcasecmp(word, "backup") == 0)) {
            return hr_fail_line(error, HASHRING_INVALID, directive->line,
                                "nginx refuses `%s`; write weight=N, down or backup", word);
        }
        if (hr_starts_with(word, "service=")) {
            return hr_fail_line(
                error, HASHRING_UNSUPPORTED, directive->line,
                "with `service=` the servers come from DNS, so they cannot be known");
        }
        if (hr_starts_with(word, "weight=") &&
            (!hr_parse_u32(word + strlen("weight="), &given->weight) || given->weight == 0)) {
            return hr_fail_line(error, HASHRING_INVALID, directive->line,
                                "in `%.64s` the weight must be a whole number from 1", word);
        }
        char name[65];
        snprintf(name, sizeof name, "%.*s", (int)HR_MIN(strcspn(word, "="), sizeof name), word);
        if (!hr_is_listed(harmless_parameters, name)) {
            HR_TRY(hr_refuse_unknown(draft, name, directive->line, error));
        }
    }
    return HASHRING_OK;
}

static hashring_status read_server(hr_draft *draft, const hr_nginx_directive *directive,
                                   upstream *so_far, hashring_error *error) {
    parameters given;
    HR_TRY(read_parameters(draft, directive, &given, error));
    if (given.backup) { // it has no points
        return so_far->refuses_backup ? hr_fail_line(error, HASHRING_INVALID, directive->line,
                                                     "nginx refuses `backup` after the `hash` line")
                                      : HASHRING_OK;
    }
    hashring_node named = {0};
    hashring_node *node;
    bool is_new;
    HR_TRY(
        hr_draft_name_server(draft, hr_nginx_word(directive, 1), directive->line, &named, error));
    HR_TRY(hr_draft_node_named(draft, named.name, directive->line, &node, &is_new, error));
    const char *host = named.name;
    bool is_ip = host[0] == '[' || !host[strspn(host, "0123456789.:")];
    if (!is_ip && strncasecmp(host, "unix:", strlen("unix:")) != 0 && !so_far->has_host_name) {
        so_far->has_host_name = true;
        hr_draft_warn(
            draft, directive->line,
            "the ring places keys on a name such as %.255s; if that has several addresses, "
            "nginx rotates among them, so a key has no one machine",
            host);
    }
    // A repeated address repeats the same chain of points, so only its longest matters.
    node->address = named.address;
    node->weight = HR_MAX(node->weight, given.weight);
    node->down = given.down && (is_new || node->down);
    return HASHRING_OK;
}

// Whether it lacks its `;`, and so has swallowed a directive that matters.
static bool runs_on(const hr_nginx_directive *directive) {
    size_t first =
        is_directive(directive, "zone") || is_directive(directive, "server") ? 2 : 1; // past a name
    const char *word = hr_nginx_word(directive, first);
    for (size_t i = first; i < directive->count; i++, word += strlen(word) + 1) {
        if (hr_equal(word, "server") || hr_equal(word, "hash") || hr_equal(word, "least_conn")) {
            return true;
        }
    }
    return directive->ending != HR_NGINX_SIMPLE && directive->count;
}

static hashring_status check_directive(const hr_draft *draft, const hr_nginx_directive *directive,
                                       hashring_error *error) {
    const char *name = hr_nginx_word(directive, 0);
    const char *problem = NULL;
    if (directive->bad_quote_line) {
        problem = "a word goes on after its closing quote";
    } else if (directive->ending == HR_NGINX_OPEN) {
        problem = "a block inside the upstream may change its placement";
    } else if (hr_is_listed("include state", name) && !hr_is_ignored(draft, name)) {
        problem = "`include` and `state` are not followed; paste the servers into the block";
    } else if (!is_directive(directive, "sticky") && runs_on(directive)) {
        problem = "the directive has no `;`";
    }
    if (problem) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED, directive->line, "%s", problem);
    }
    return !directive->count || hr_is_listed(harmless_directives, name)
               ? HASHRING_OK
               : hr_refuse_unknown(draft, name, directive->line, error);
}

static hashring_status read_upstream(hr_draft *draft, hr_nginx_directive *directive,
                                     hashring_error *error) {
    upstream chosen = {0};
    HR_TRY(find_upstream(draft, directive, &chosen, error));
    draft->line = chosen.line;
    HR_TRY(hr_check_not_elided(draft, chosen.line,
                               chosen.last_line - (chosen.last_line > chosen.line), error));
    upstream so_far = {0};
    do {
        HR_TRY(hr_nginx_next(&chosen.body, directive, error));
        HR_TRY(check_directive(draft, directive, error));
        note_method(directive, &so_far);
        if (is_directive(directive, "hash")) {
            hr_draft_keep_key(draft, hr_nginx_word(directive, 1));
        }
        if (is_directive(directive, "server")) {
            HR_TRY(read_server(draft, directive, &so_far, error));
        }
    } while (directive->ending == HR_NGINX_SIMPLE);
    if (!chosen.consistent) {
        return hr_fail_line(error, HASHRING_UNSUPPORTED,
                            chosen.method_line ? chosen.method_line : chosen.line,
                            "the upstream's balancing method is not `hash KEY consistent`");
    }
    return HASHRING_OK;
}

static hashring_status import(hr_draft *draft, hashring_error *error) {
    hr_nginx_directive directive = {0};
    hashring_status status = read_upstream(draft, &directive, error);
    free(directive.words.bytes);
    return status;
}

const hr_importer hr_importer_nginx = {
    .name = "nginx",
    .read = import,
    .outline = {.syntax = HR_BLOCKS, .signs = {"upstream ", "upstream\t"}},
};
