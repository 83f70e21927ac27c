// Nodes as the command line describes them: NAME,field=value... and the options that apply to all.
#include "editing.h"
#include "key_table.h"

const cli_option cli_node_options[] = {
    {.name = "weight", .value = "W", .help = "such as 2 or 1.5 (default: 1); 0 drains the node"},
    {.name = "zone", .value = "NAME", .help = "failure domain; cassandra: the rack"},
    {.name = "address", .value = "HOST:PORT", .help = "where to connect, if not to the name"},
    {.name = "datacenter", .value = "NAME", .help = "cassandra: the datacenter"},
    {.name = "tokens",
     .value = "T1,T2,...",
     .help = "cassandra: the tokens; may be repeated",
     .repeats = true},
    {.name = "start",
     .value = "KEY",
     .help = "range: where one of its ranges starts; may be repeated",
     .repeats = true},
    {.name = "id",
     .value = "N",
     .help = "haproxy: the server's id (default: counted in file order)"},
    {.name = "down", .help = "nginx, haproxy: mark the server down"},
    {.name = "up", .help = "nginx, haproxy: clear that mark"},
    {0},
};

// NULL for a blank line or a comment.
static char *node_on_line(const char *file, hashring_key line) {
    line = cli_without_spaces(line);
    const char *text = line.data;
    if (memchr(text, '\0', line.length) || memchr(text, '\r', line.length)) {
        cli_fail("%s has a NUL byte, or CR alone; save the list of nodes as UTF-8, with LF or CRLF",
                 file);
    }
    return line.length && *text != '#' ? cli_keep_string(text, line.length) : NULL;
}

cli_node_line *cli_read_node_lines(const char *path, size_t *count) {
    const char *file = cli_file_name(path);
    cli_node_line *nodes = cli_keep(HASHRING_MAX_NODES, sizeof *nodes);
    cli_keys *lines = cli_keys_open(path, (cli_key_format){.layout = CLI_LINES}, false);
    size_t number = 0;
    *count = 0;
    for (cli_batch batch; (batch = cli_keys_next(lines)).count;) {
        for (size_t i = 0; i < batch.count; i++) {
            cli_node_line line = {node_on_line(file, batch.texts[i]), ++number};
            if (line.text && *count == HASHRING_MAX_NODES) {
                cli_fail("%s has too many nodes: the limit is %d", file, HASHRING_MAX_NODES);
            }
            if (line.text) {
                nodes[(*count)++] = line;
            }
        }
    }
    cli_keys_close(lines);
    if (*count == 0) {
        cli_fail("%s lists no node", file);
    }
    return nodes;
}

const cli_arguments *cli_read_listed_nodes(const cli_arguments *arguments, size_t first) {
    cli_arguments *all = cli_keep(1, sizeof *all);
    *all = *arguments;
    all->operands = cli_keep(arguments->operand_count + HASHRING_MAX_NODES + 1, sizeof(char *));
    all->operand_count = 0;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (i >= first && strcmp(arguments->operands[i], "-") == 0) {
            size_t count;
            const cli_node_line *lines = cli_read_node_lines("-", &count);
            for (size_t line = 0; line < count; line++) {
                all->operands[all->operand_count++] = lines[line].text;
            }
        } else {
            all->operands[all->operand_count++] = arguments->operands[i];
        }
    }
    return all;
}

// Lists given here replace the node's own, and grow with each repeat.
typedef struct {
    hashring_node node;
    const char **tokens;
    hashring_key *starts;
    const char *place; // begins each message
} described;

static void add_tokens(described *it, const char *list) {
    size_t count = it->tokens ? it->node.token_count : 0;
    const char **tokens = cli_keep(count + strlen(list) + 1, sizeof *tokens);
    for (size_t i = 0; i < count; i++) {
        tokens[i] = it->tokens[i];
    }
    char *rest = cli_keep_string(list, strlen(list));
    for (char *token; (token = strsep(&rest, ", \r\n")) != NULL;) {
        tokens[count] = token;
        count += *token != '\0';
    }
    it->node.tokens = it->tokens = tokens;
    it->node.token_count = count;
}

static void add_start(described *it, const char *key) {
    size_t count = it->starts ? it->node.start_count : 0;
    hashring_key *starts = cli_keep(count + 1, sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        starts[i] = it->starts[i];
    }
    starts[count] = (hashring_key){key, strlen(key)};
    it->node.starts = it->starts = starts;
    it->node.start_count = count + 1;
}

static void set_field(described *it, const char *name, const char *value) {
    hashring_node *node = &it->node;
    const char *text = *value ? value : NULL; // an empty value clears the field
    if (strcmp(name, "weight") == 0) {
        char what[CLI_PLACE_SIZE + sizeof "the weight"];
        snprintf(what, sizeof what, "%sthe weight", it->place);
        hashring_node_set_weight(node, cli_decimal(what, value));
    } else if (strcmp(name, "id") == 0) {
        char what[CLI_PLACE_SIZE + sizeof "the id"];
        snprintf(what, sizeof what, "%sthe id", it->place);
        node->id = text ? cli_whole_number(what, text, 1, INT32_MAX) : 0;
    } else if (strcmp(name, "zone") == 0) {
        node->zone = text;
    } else if (strcmp(name, "address") == 0) {
        node->address = text;
    } else if (strcmp(name, "datacenter") == 0) {
        node->datacenter = text;
    } else if (strcmp(name, "tokens") == 0) {
        add_tokens(it, value);
    } else if (strcmp(name, "start") == 0) {
        add_start(it, value);
    } else if (strcmp(name, "down") == 0 || strcmp(name, "up") == 0) {
        node->down = name[0] == 'd';
    }
}

// The comma before the next "field=" in `text`, or its end. Any other comma is just text.
static char *next_field(char *text) {
    for (char *comma = text; (comma = strchr(comma, ',')) != NULL; comma++) {
        for (const cli_option *field = cli_node_options; field->name; field++) {
            size_t length = strlen(field->name);
            if (field->value && strncmp(comma + 1, field->name, length) == 0 &&
                comma[length + 1] == '=') {
                return comma;
            }
        }
    }
    return text + strlen(text);
}

// `ring` is NULL for a new node.
static hashring_node describe(const cli_arguments *arguments, const char *operand,
                              const hashring *ring, const char *place) {
    char *name = cli_keep_string(operand, strlen(operand));
    char *end = ring && hashring_find_node(ring, name) ? name + strlen(name) : next_field(name);
    bool more = *end;
    *end = '\0';
    described it = {.node = ring ? *cli_find_node(ring, name) : (hashring_node){.name = name},
                    .place = place};
    if (!ring && strchr(name, ',') && strchr(strchr(name, ','), '=')) {
        cli_fail_usage(
            "%s\"%s\" has an unknown field; a node takes weight, zone, address, datacenter, "
            "tokens, start and id",
            place, operand);
    }
    for (size_t i = 0; i < arguments->given_count; i++) {
        set_field(&it, arguments->given[i].name, arguments->given[i].value);
    }
    while (more) {
        char *field = end + 1;
        char *value = field + strcspn(field, "=") + 1;
        end = next_field(value);
        more = *end;
        value[-1] = *end = '\0';
        set_field(&it, field, value);
    }
    return it.node;
}

static hashring_node *describe_all(const cli_arguments *arguments, size_t first,
                                   const hashring *ring) {
    size_t count = arguments->operand_count - first;
    if (count > 1 && cli_flag(arguments, "address")) {
        cli_fail_usage("--address is for one node; for several, write NODE,address=HOST:PORT");
    }
    hashring_node *nodes = cli_keep(count, sizeof *nodes);
    for (size_t i = 0; i < count; i++) {
        nodes[i] = describe(arguments, arguments->operands[first + i], ring, "");
    }
    return nodes;
}

static void derive_name(hashring_node *node, const char *scheme, const char *place) {
    if (node->address) { // with an address beside it, the name is the user's own choice
        return;
    }
    hashring_server_name derived;
    hashring_error error;
    if (hashring_name_server(scheme, node->name, &derived, &error) != HASHRING_OK) {
        cli_require(*place, &error); // for an argument, it may be the scheme that is wrong
        cli_fail("%s%s", place, error.message);
    }
    node->name = cli_keep_string(derived.name, strlen(derived.name));
    node->address =
        *derived.address ? cli_keep_string(derived.address, strlen(derived.address)) : NULL;
}

hashring_node *cli_new_nodes(const cli_arguments *arguments, size_t first, const char *scheme) {
    hashring_node *nodes = describe_all(arguments, first, NULL);
    for (size_t i = 0; i < arguments->operand_count - first; i++) {
        derive_name(&nodes[i], scheme, "");
    }
    return nodes;
}

hashring_node cli_listed_node(const hashring *ring, const char *text, const char *place) {
    const cli_arguments none = {0};
    if (!hashring_find_node(ring, text)) {
        hashring_node node = describe(&none, text, NULL, place);
        if (!hashring_find_node(ring, node.name)) {
            derive_name(&node, hashring_get_config(ring)->scheme, place);
        }
        if (!hashring_find_node(ring, node.name)) {
            return node;
        }
    }
    return describe(&none, text, ring, place);
}

hashring_node *cli_changed_nodes(const cli_arguments *arguments, size_t first,
                                 const hashring *ring) {
    return describe_all(arguments, first, ring);
}

const hashring_node *cli_find_node(const hashring *ring, const char *name) {
    const hashring_node *node = hashring_find_node(ring, name);
    hashring_server_name derived;
    if (!node && hashring_name_server(hashring_get_config(ring)->scheme, name, &derived, NULL) ==
                     HASHRING_OK) {
        node = hashring_find_node(ring, derived.name);
    }
    if (!node) {
        cli_fail("there is no node named \"%s\"", name);
    }
    return node;
}
