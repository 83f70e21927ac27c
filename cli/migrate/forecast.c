// What the markers and the survey show, as tables and as JSON.
#include "migration.h"

static const char *const phase_names[] = {"none", "copying", "committed"};

typedef struct {
    const sized_key *key;
    const server *at;
} placed_key;

static int larger_first(const void *one, const void *other) {
    uint64_t first = ((const placed_key *)one)->key->size;
    uint64_t second = ((const placed_key *)other)->key->size;
    return (first < second) - (first > second);
}

static const placed_key *largest_keys(const migration *run, size_t *count) {
    placed_key *all = cli_keep(run->server_count * LARGEST_SHOWN, sizeof *all);
    size_t found = 0;
    for (size_t i = 0; i < run->server_count * LARGEST_SHOWN; i++) {
        const server *at = run->servers[i / LARGEST_SHOWN];
        all[found] = (placed_key){&at->found.largest[i % LARGEST_SHOWN], at};
        found += all[found].key->size > 0;
    }
    qsort(all, found, sizeof *all, larger_first);
    *count = found < LARGEST_SHOWN ? found : LARGEST_SHOWN;
    return all;
}

static uint64_t strays_on(const server *at) {
    return at->found.incoming.keys + at->found.foreign;
}

static void print_match(const migration *run, totals found) {
    const char *path = run->settings.paths[OLD];
    uint64_t copies = run->phase == COPYING ? found.incoming : 0;
    uint64_t strays = found.foreign + found.incoming - copies;
    printf("%s %s the data: %s keys on %zu servers, %s strays.\n", path,
           strays ? "does not match" : "matches", cli_count(found.keys - copies).text,
           run->server_count, cli_count(strays).text);
    if (copies) {
        printf("An earlier attempt left %s copies, which --apply and --abort remove.\n",
               cli_count(copies).text);
    }
    printf("%s keys move (%s), taking %s.\n", cli_count(found.moving.keys).text,
           cli_percent(found.moving.keys ? (double)found.moving.keys / (double)(found.keys - copies)
                                         : 0)
               .text,
           cli_bytes((double)found.moving.bytes).text);
}

static void print_transfers(const migration *run) {
    cli_table table = {.alignment = "llrr"};
    cli_cells(&table, "from|to|keys|bytes");
    for (size_t from = 0; from < run->server_count; from++) {
        for (size_t to = 0; to < run->server_count; to++) {
            tally pair = run->servers[from]->found.moving_to[to];
            if (pair.keys) {
                cli_cell(&table, "%s", run->servers[from]->address);
                cli_cell(&table, "%s", run->servers[to]->address);
                cli_cell(&table, "%s", cli_count(pair.keys).text);
                cli_cell(&table, "%s", cli_bytes((double)pair.bytes).text);
            }
        }
    }
    cli_print_table(&table);
}

static void print_largest(const migration *run) {
    cli_table table = {.alignment = "llr"};
    cli_cells(&table, "largest moving keys|on|bytes");
    size_t count;
    const placed_key *largest = largest_keys(run, &count);
    for (size_t i = 0; i < count; i++) {
        const sized_key *key = largest[i].key;
        cli_cell(&table, "%s", quote_key((hashring_key){key->name, key->length}).text);
        cli_cell(&table, "%s", largest[i].at->address);
        cli_cell(&table, "%s", cli_bytes((double)key->size).text);
    }
    cli_print_table(&table);
}

void print_forecast(const migration *run) {
    totals found = add_up(run);
    print_match(run, found);
    if (found.moving.keys) {
        print_transfers(run);
        print_largest(run);
    }
    putchar('\n');
    fflush(stdout);
}

void print_status(const migration *run) {
    printf("Phase: %s\n", phase_names[run->phase]);
    cli_table table = {.alignment = "lllr"};
    cli_cells(&table, "server|rings|marker|keys");
    for (size_t i = 0; i < run->server_count; i++) {
        const server *at = run->servers[i];
        cli_cell(&table, "%s", at->address);
        cli_cell(&table, "%s", !at->in_ring[NEW] ? "old" : at->in_ring[OLD] ? "both" : "new");
        cli_cell(&table, "%s", phase_names[at->phase]);
        cli_cell(&table, "%s", cli_count(at->at_start.keys - (at->phase != UNMARKED)).text);
    }
    cli_print_table(&table);
    putchar('\n');
}

static json_t *describe_transfers(const migration *run) {
    json_t *transfers = cli_json("[]");
    for (size_t from = 0; from < run->server_count; from++) {
        for (size_t to = 0; to < run->server_count; to++) {
            tally pair = run->servers[from]->found.moving_to[to];
            if (pair.keys) {
                cli_json_append(transfers,
                                cli_json("{ss ss sI sI}", "from", run->servers[from]->address, "to",
                                         run->servers[to]->address, "keys", (json_int_t)pair.keys,
                                         "bytes", (json_int_t)pair.bytes));
            }
        }
    }
    return transfers;
}

static json_t *describe_largest(const migration *run) {
    json_t *keys = cli_json("[]");
    size_t count;
    const placed_key *largest = largest_keys(run, &count);
    for (size_t i = 0; i < count; i++) {
        json_t *item = cli_json("{ss sI sI}", "server", largest[i].at->address, "bytes",
                                (json_int_t)largest[i].key->size, "key_length",
                                (json_int_t)largest[i].key->length);
        cli_json_set_key(item, "key", name_of(largest[i].key));
        cli_json_append(keys, item);
    }
    return keys;
}

static void set_count(json_t *object, const char *name, uint64_t count) {
    cli_json_set(object, name, json_integer((json_int_t)count));
}

void describe_findings(const migration *run, json_t *document) {
    json_t *servers = cli_json("[]");
    for (size_t i = 0; i < run->server_count; i++) {
        const server *at = run->servers[i];
        json_t *item = cli_json("{ss sb sb ss}", "address", at->address, "old", at->in_ring[OLD],
                                "new", at->in_ring[NEW], "marker", phase_names[at->phase]);
        if (run->surveyed) {
            set_count(item, "keys", at->found.keys);
            set_count(item, "strays", strays_on(at));
        }
        cli_json_append(servers, item);
    }
    cli_json_set(document, "phase", json_string(phase_names[run->phase]));
    cli_json_set(document, "servers", servers);
    if (run->surveyed) {
        totals found = add_up(run);
        set_count(document, "keys", found.keys);
        set_count(document, "strays", found.incoming + found.foreign);
        set_count(document, "moving_keys", found.moving.keys);
    }
    if (run->surveyed && forecasts(run)) {
        set_count(document, "moving_bytes", add_up(run).moving.bytes);
        cli_json_set(document, "transfers", describe_transfers(run));
        cli_json_set(document, "largest", describe_largest(run));
    }
}
