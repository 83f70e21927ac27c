// What the engine reports while it runs, as text and as parts of the JSON document.
#include "command.h"
#include "keys.h"

#include <hashring-fleet.h>
#include <math.h>

quantity counted(uint64_t number, const char *one, const char *many) {
    quantity result;
    snprintf(result.text, sizeof result.text, "%.30s %s", cli_count(number).text,
             number == 1 ? one : many);
    return result;
}

json_t *printable(char *message) {
    json_t *text = json_string(message);
    for (char *at = message; !text && *at; at++) {
        *at = (char)((unsigned char)*at > '~' ? '?' : *at);
    }
    return text ? text : cli_json("s", message);
}

// Messages quote what servers say, which need not be UTF-8.
static json_t *printable_copy(const char *message) {
    char copy[2048];
    snprintf(copy, sizeof copy, "%s", message);
    return printable(copy);
}

static void append(migration *run, const char *list, json_t *item) {
    cli_json_append(json_object_get(run->document, list), item);
}

static void on_problem(void *context, migrate_cause cause, const char *message) {
    migration *run = context;
    run->causes[cause] = true;
    append(run, "problems", printable_copy(message));
    cli_end_progress();
    fprintf(stderr, "hashring: %s\n", message);
}

bool report_problem(migration *run, const char *format, ...) {
    char message[2048];
    va_list list;
    va_start(list, format);
    hr_format_line(message, sizeof message, format, list);
    va_end(list);
    on_problem(run, CAUSE_OTHER, message);
    return false;
}

// Not cli_warn, which exits if stdout has been lost.
static void on_warning(void *context, const char *message) {
    message = cli_reword(message);
    append(context, "warnings", printable_copy(message));
    cli_end_progress();
    fprintf(stderr, "warning: %s\n", message);
}

static void on_progress(void *context, const char *stage, uint64_t done, uint64_t total,
                        double seconds) {
    (void)context;
    if (!stage) {
        cli_end_progress();
        return;
    }
    double rate = (double)done / seconds;
    uint64_t left = (uint64_t)ceil((double)(total - done) / rate);
    cli_progress("%s: %s of %s keys, %s keys/s, %u:%02u left", stage, cli_count(done).text,
                 cli_count(total).text, cli_count((uint64_t)rate).text, (unsigned)(left / 60),
                 (unsigned)(left % 60));
}

static void describe_forecast(json_t *document, const migrate_forecast *forecast) {
    json_t *transfers = cli_json("[]");
    for (size_t i = 0; i < forecast->transfer_count; i++) {
        const migrate_transfer *pair = &forecast->transfers[i];
        json_t *item = cli_json("{ss ss sI sI}", "from", pair->from, "to", pair->to, "keys",
                                (json_int_t)pair->keys, "bytes", (json_int_t)pair->bytes);
        if (pair->slots) {
            cli_json_set(item, "slots", json_integer((json_int_t)pair->slots));
        }
        cli_json_append(transfers, item);
    }
    json_t *largest = cli_json("[]");
    for (size_t i = 0; i < forecast->largest_count; i++) {
        const migrate_large_key *key = &forecast->largest[i];
        json_t *item = cli_json("{ss sI sI}", "server", key->server, "bytes",
                                (json_int_t)key->bytes, "key_length", (json_int_t)key->name_length);
        cli_json_set_key(item, "key", key->name);
        cli_json_append(largest, item);
    }
    cli_json_set(document, "keys", json_integer((json_int_t)forecast->keys));
    cli_json_set(document, "strays", json_integer((json_int_t)forecast->strays));
    cli_json_set(document, "moving_keys", json_integer((json_int_t)forecast->moving_keys));
    cli_json_set(document, "moving_bytes", json_integer((json_int_t)forecast->moving_bytes));
    cli_json_set(document, "transfers", transfers);
    cli_json_set(document, "largest", largest);
}

static void print_transfers(const migrate_forecast *forecast) {
    cli_table table = {.alignment = forecast->moving_slots ? "llrrr" : "llrr"};
    cli_cells(&table, forecast->moving_slots ? "from|to|slots|keys|bytes" : "from|to|keys|bytes");
    for (size_t i = 0; i < forecast->transfer_count; i++) {
        const migrate_transfer *pair = &forecast->transfers[i];
        cli_cell(&table, "%s", pair->from);
        cli_cell(&table, "%s", pair->to);
        if (pair->slots) {
            cli_cell(&table, "%s", cli_count(pair->slots).text);
        }
        cli_cell(&table, "%s", cli_count(pair->keys).text);
        cli_cell(&table, "%s", cli_bytes((double)pair->bytes).text);
    }
    cli_print_table(&table);
}

static void print_largest(const migrate_forecast *forecast) {
    printf("\nThe largest moving keys:\n");
    for (size_t i = 0; i < forecast->largest_count; i++) {
        const migrate_large_key *key = &forecast->largest[i];
        printf("%10s  ", cli_bytes((double)key->bytes).text);
        hr_print_quoted(stdout, key->name);
        printf("%s on %s\n", key->name.length < key->name_length ? "..." : "", key->server);
    }
}

static void on_forecast(void *context, const migrate_forecast *forecast) {
    migration *run = context;
    run->nothing_moves = !forecast->moving_keys;
    describe_forecast(run->document, forecast);
    if (run->json) {
        return;
    }
    uint64_t keys = forecast->keys - forecast->copies;
    uint64_t strays = forecast->strays - forecast->copies;
    if (run->options.is_cluster) {
        printf("The cluster is healthy, and each slot is where %s or %s puts it.\n%s and ",
               run->options.ring_names[OLD], run->options.ring_names[NEW],
               counted(forecast->moving_slots, "slot", "slots").text);
    } else {
        printf("%s %s the data: %s on %s, %s.\n",
               hashring_is_url(run->arguments->operands[OLD]) ? "The pool's old ring"
                                                              : run->options.ring_names[OLD],
               strays ? "does not match" : "matches", counted(keys, "key", "keys").text,
               counted(forecast->server_count, "server", "servers").text,
               counted(strays, "stray", "strays").text);
    }
    if (forecast->copies) {
        printf("An earlier attempt left %s, which --apply and --abort clear away.\n",
               counted(forecast->copies, "copy", "copies").text);
    }
    printf("%s (%s), taking %s.\n", counted(forecast->moving_keys, "key moves", "keys move").text,
           cli_percent(keys ? (double)forecast->moving_keys / (double)keys : 0).text,
           cli_bytes((double)forecast->moving_bytes).text);
    if (forecast->transfer_count) {
        print_transfers(forecast);
    }
    if (forecast->largest_count) {
        print_largest(forecast);
    }
    putchar('\n');
    fflush(stdout);
}

static void on_client(void *context, const char *server, const migrate_client *client) {
    migration *run = context;
    json_t *item =
        cli_json("{ss so so so}", "server", server, "address", printable_copy(client->address),
                 "name", printable_copy(client->name), "command", printable_copy(client->command));
    append(run, "clients", item);
    if (!run->json) {
        if (!run->clients.count) {
            cli_cells(&run->clients, "server|client|name|last command");
        }
        cli_cell(&run->clients, "%s", server);
        cli_cell(&run->clients, "%s", client->address);
        cli_cell(&run->clients, "%s", client->name);
        cli_cell(&run->clients, "%s", client->command);
    }
}

static void on_server(void *context, const migrate_server *server) {
    migration *run = context;
    const char *marker = server->was_read ? migrate_phase_names[server->phase] : "unknown";
    run->strays += server->strays;
    run->removable += server->removable;
    append(run, "servers",
           cli_json("{ss sb sb ss sb sI sI sI}", "address", server->address, "old",
                    server->in_ring[OLD], "new", server->in_ring[NEW], "marker", marker, "receipt",
                    server->has_receipt, "keys", (json_int_t)server->keys, "strays",
                    (json_int_t)server->strays, "removable", (json_int_t)server->removable));
    bool is_dry = run->options.dry_run;
    if (run->json || !(is_dry || run->options.mode == MODE_STATUS)) {
        return;
    }
    if (!run->servers.count) {
        cli_cells(&run->servers,
                  is_dry ? "server|rings|marker|copies to delete" : "server|rings|marker|keys");
    }
    cli_cell(&run->servers, "%s", server->address);
    cli_cell(&run->servers, "%s",
             !server->in_ring[NEW]  ? "old"
             : server->in_ring[OLD] ? "both"
                                    : "new");
    cli_cell(&run->servers, "%s", marker);
    cli_cell(&run->servers, "%s",
             server->was_read ? cli_count(is_dry ? server->removable : server->keys).text : "");
}

void print_held_tables(migration *run) {
    if (run->clients.count) {
        printf("These clients block the commit, unless they are stopped or --allow-client names "
               "them:\n");
        cli_print_table(&run->clients);
        putchar('\n');
    }
    if (run->servers.count) {
        printf("From %s to %s:\n", run->options.ring_names[OLD], run->options.ring_names[NEW]);
        cli_print_table(&run->servers);
        putchar('\n');
    }
}

// There may be millions, so they are printed as they come.
static void on_kept(void *context, const migrate_kept_key *kept) {
    migration *run = context;
    const char *kind = migrate_kind_names[kept->kind];
    if (run->json) {
        json_t *item = cli_json("{ss ss}", "kind", kind, "server", kept->server);
        cli_json_set_key(item, "key", kept->key);
        cli_json_set_key(item, "name", kept->name);
        cli_json_list_item(&run->kept, item);
        return;
    }
    if (!run->has_listed_kept) {
        print_held_tables(run);
        printf("Values that %s kept, out of the clients' reach:\n",
               run->options.dry_run ? "would be" : "are");
        run->has_listed_kept = true;
    }
    printf("  %-5s  ", kind);
    hr_print_quoted(stdout, kept->key);
    printf(" on %s", kept->server);
    if (kept->name.length != kept->key.length) {
        fputs(" as ", stdout);
        hr_print_quoted(stdout, kept->name);
    }
    putchar('\n');
}

migrate_callbacks reporting_callbacks(migration *run) {
    run->document = cli_json("{s[] s[] s[] s[]}", "problems", "warnings", "servers", "clients");
    run->kept = (cli_json_list){.name = "kept"};
    run->clients = (cli_table){.alignment = "llll"};
    run->servers = (cli_table){.alignment = "lllr"};
    return (migrate_callbacks){.context = run,
                               .problem = on_problem,
                               .warning = on_warning,
                               .progress = on_progress,
                               .forecast = on_forecast,
                               .client = on_client,
                               .server = on_server,
                               .kept = on_kept};
}
