// Reading the list of members that DNS, Kubernetes or a script has discovered.
#include "base/text.h"
#include "editing.h"

typedef struct {
    hashring_node node;
    size_t line;
} listed;

typedef struct {
    const hashring *ring;
    const char *file;
    char place[CLI_PLACE_SIZE];          // of the current line
    size_t line, dns_name_line, ip_line; // 0 until there is one
    const char *priority;                // of the SRV records
} list_reader;

// "PRIORITY WEIGHT PORT HOST." becomes "HOST:PORT". The weight is dropped, because some servers
// work it out from the number of records.
static char *from_srv_record(list_reader *reader, const char *line) {
    char *rest = cli_keep_string(line, strlen(line));
    char *words[4];
    size_t count = 0;
    for (char *word; (word = strsep(&rest, " \t")) != NULL;) {
        uint32_t number;
        if (*word && (count == COUNT(words) || (count < 3 && !hr_parse_u32(word, &number)))) {
            return NULL;
        }
        if (*word) {
            words[count++] = word;
        }
    }
    if (count < COUNT(words)) {
        return NULL;
    }
    if (hr_equal(words[3], ".")) {
        cli_fail("%sthis SRV record says that there is no such service", reader->place);
    }
    if (reader->priority && !hr_equal(reader->priority, words[0])) {
        cli_fail("%sthe SRV records have priorities %s and %s, but a ring has no standbys; list "
                 "those of one priority",
                 reader->place, reader->priority, words[0]);
    }
    reader->priority = words[0];
    char *server = cli_keep(strlen(line), 1);
    sprintf(server, "%.*s:%s", (int)strlen(words[3]) - hr_ends_with(words[3], "."), words[3],
            words[2]);
    return server;
}

// DNS ends a host's name with a dot, which stays only if a member has it too.
static void drop_final_dot(list_reader *reader, char *text) {
    size_t name = strcspn(text, ",");
    size_t host = strcspn(text, ",:");
    if (host > 1 && text[host - 1] == '.' &&
        !hashring_find_node(reader->ring, cli_keep_string(text, name))) {
        memmove(text + host - 1, text + host, strlen(text + host) + 1);
        reader->dns_name_line = reader->line;
    } else if (strspn(text, "0123456789abcdef.:[]") == name && strcspn(text, ".:") < name) {
        reader->ip_line = reader->line;
    }
}

// A failed lookup or a table would otherwise replace every member.
static void check_newcomer(const list_reader *reader, const hashring_node *node) {
    const hashring *ring = reader->ring;
    const hashring_scheme *scheme = hashring_find_scheme(hashring_get_config(ring)->scheme);
    hashring_error error;
    if (strpbrk(node->name, " \t,;<\"'")) {
        cli_fail("%s\"%.100s\" does not look like one node; list one to a line, with no header, "
                 "quotes or other columns. If it is a name, use `hashring add`",
                 reader->place, node->name);
    }
    if (hr_check_name(node->name, "name", &error) != HASHRING_OK) {
        cli_fail("%s%s", reader->place, error.message);
    }
    if (!node->drained && !node->start_count && hashring_can(ring, HASHRING_SPLITTING)) {
        cli_fail("%snew node \"%s\" needs a range: write %s,start=KEY", reader->place, node->name,
                 node->name);
    }
    if (scheme->listed_ownership && !node->token_count &&
        !hashring_can(ring, HASHRING_REBALANCING)) {
        cli_fail("%snew node \"%s\" would own nothing; only the cluster knows who owns what in a "
                 "%s ring",
                 reader->place, node->name, scheme->name);
    }
}

static listed read_member(list_reader *reader, cli_node_line line) {
    reader->line = line.number;
    snprintf(reader->place, sizeof reader->place, "%.400s, line %zu: ", reader->file, line.number);
    char *server = from_srv_record(reader, line.text);
    if (!server) {
        drop_final_dot(reader, line.text);
    }
    hashring_node node = cli_listed_node(reader->ring, server ? server : line.text, reader->place);
    if (!hashring_find_node(reader->ring, node.name)) {
        check_newcomer(reader, &node);
    }
    const char *address = hashring_node_address(&node);
    if (address[0] == ':' && address[1] != ':') {
        cli_fail("%sthe address \"%s\" has no host, as when a pod has yet to start", reader->place,
                 address);
    }
    return (listed){node, line.number};
}

// Shorter names go first, so that cache-9 comes before cache-10.
static int by_name_then_line(const void *left, const void *right) {
    const listed *a = left;
    const listed *b = right;
    int order = (int)strlen(a->node.name) - (int)strlen(b->node.name);
    order = order ? order : strcmp(a->node.name, b->node.name);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static double weight_of(const hashring_node *node) {
    return node->drained || node->weight != 0 ? node->weight : 1;
}

static bool agree(const hashring_node *a, const hashring_node *b) {
    bool same = weight_of(a) == weight_of(b) && hr_equal(a->address, b->address) &&
                hr_equal(a->zone, b->zone) && hr_equal(a->datacenter, b->datacenter) &&
                a->id == b->id && a->token_count == b->token_count &&
                a->start_count == b->start_count;
    for (size_t i = 0; same && i < a->token_count; i++) {
        same = hr_equal(a->tokens[i], b->tokens[i]);
    }
    for (size_t i = 0; same && i < a->start_count; i++) {
        same = hr_compare_keys(a->starts[i], b->starts[i]) == 0;
    }
    return same;
}

hashring_node *cli_read_members(const char *path, const hashring *ring, size_t *count) {
    list_reader reader = {.ring = ring, .file = cli_file_name(path)};
    size_t line_count;
    const cli_node_line *lines = cli_read_node_lines(path, &line_count);
    listed *all = cli_keep(line_count, sizeof *all);
    for (size_t i = 0; i < line_count; i++) {
        all[i] = read_member(&reader, lines[i]);
    }
    if (reader.dns_name_line && reader.ip_line) {
        cli_fail("%s, line %zu: a name that ends in a dot, among addresses, may be an alias that "
                 "`dig` followed; remove the line, or the dot if it is a member",
                 reader.file, reader.dns_name_line);
    }
    qsort(all, line_count, sizeof *all, by_name_then_line);
    hashring_node *nodes = cli_keep(line_count, sizeof *nodes);
    *count = 0;
    for (size_t i = 0; i < line_count; i++) {
        if (i == 0 || !hr_equal(all[i - 1].node.name, all[i].node.name)) {
            nodes[(*count)++] = all[i].node;
        } else if (!agree(&all[i - 1].node, &all[i].node)) {
            cli_fail("%s, lines %zu and %zu: node \"%s\" is listed twice, with different fields",
                     reader.file, all[i - 1].line, all[i].line, all[i].node.name);
        }
    }
    return nodes;
}
