#include "fleet/identity.h"
#include "fleet/publish.h"
#include "output.h"

static const cli_option options[] = {
    {.name = "forget",
     .value = "NAME",
     .help = "remove the records of a client that is dead",
     .repeats = true},
    {.name = "undo", .help = "take a change that is not committed back to the old ring"},
    {.name = "repair",
     .help = "after etcd was restored or damaged: publish the clients' latest state"},
    {.name = "timeout",
     .value = "SECS",
     .help = "how long --undo waits for the clients at each phase (default: 30)"},
    CLI_JSON_OPTION,
    {0},
};

enum { MOST_NODES = 24 };

// Anyone who can write to etcd can have put any bytes in a key.
static const char *shown(const char *text) {
    return hr_is_text(text, strlen(text)) ? text : "(not text)";
}

static json_t *describe_ring(hr_pool *pool, const hr_state *state, size_t side) {
    hashring_error error;
    hashring *ring;
    if (!state->serial || !hr_uses_side(state, side)) {
        return json_null();
    }
    if (hr_pool_load(pool, state->rings[side], &ring, &error) != HASHRING_OK) {
        cli_warn(NULL, error.message);
        return json_null();
    }
    json_t *nodes = cli_json("[]");
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        cli_json_append(
            nodes, cli_json("{ss ss}", "name", node->name, "address", hashring_node_address(node)));
    }
    hashring_free(ring);
    return cli_json("{ss so}", "digest", state->rings[side].text, "nodes", nodes);
}

static json_t *describe_client(const hr_record *record, const hr_state *state) {
    hr_identity process = hr_parse_identity(record->process);
    hr_state held;
    bool has_state = hr_parse_state(record->text, strlen(record->text), &held);
    return cli_json("{ss sb ss so ss? ss sI}", "name", shown(record->name), "current",
                    state->serial && hr_equal(record->text, state->text), "phase",
                    has_state                            ? hashring_phase_name(held.phase)
                    : hr_equal(record->text, HR_JOINING) ? HR_JOINING
                                                         : "damaged",
                    "serial", has_state ? json_integer((json_int_t)held.serial) : json_null(),
                    "ring", has_state ? held.rings[hr_side_in_use(&held)].text : NULL, "host",
                    shown(process.host), "pid", (json_int_t)process.pid);
}

static json_t *describe(hr_pool *pool, const hr_snapshot *snapshot) {
    const hr_state *state = &snapshot->state;
    json_t *clients = cli_json("[]");
    for (size_t i = 0; i < snapshot->record_count; i++) {
        cli_json_append(clients, describe_client(&snapshot->records[i], state));
    }
    return cli_json("{ss ss? sI so so so ss?}", "pool", pool->url.pool, "phase",
                    state->serial ? hashring_phase_name(state->phase) : NULL, "serial",
                    (json_int_t)state->serial, "old", describe_ring(pool, state, HR_OLD_RING),
                    "new", describe_ring(pool, state, HR_NEW_RING), "clients", clients, "problem",
                    snapshot->fault.status ? snapshot->fault.message : NULL);
}

static const char *text_in(const json_t *object, const char *field) {
    const char *text = json_string_value(json_object_get(object, field));
    return text ? text : "";
}

static void print_ring(const json_t *document, const char *side) {
    const json_t *ring = json_object_get(document, side);
    const json_t *nodes = json_object_get(ring, "nodes");
    if (!nodes) {
        return;
    }
    cli_table table = {.alignment = "ll"};
    cli_cell(&table, "%s ring %.8s", side, text_in(ring, "digest"));
    cli_cells(&table, "address");
    for (size_t i = 0; i < json_array_size(nodes) && i < MOST_NODES; i++) {
        cli_cell(&table, "%s", text_in(json_array_get(nodes, i), "name"));
        cli_cell(&table, "%s", text_in(json_array_get(nodes, i), "address"));
    }
    if (json_array_size(nodes) > MOST_NODES) {
        cli_cell(&table, "(%s more)", cli_count(json_array_size(nodes) - MOST_NODES).text);
    }
    cli_print_table(&table);
}

static void print_clients(const json_t *clients, bool needs_repair) {
    cli_table table = {.alignment = "llrlrll"};
    hr_name_list lagging = {0};
    const char *last = NULL;
    cli_cells(&table, "client|host|pid|phase|serial|ring|");
    for (size_t i = 0; i < json_array_size(clients); i++) {
        const json_t *each = json_array_get(clients, i);
        bool is_current = json_is_true(json_object_get(each, "current"));
        cli_cell(&table, "%s", text_in(each, "name"));
        cli_cell(&table, "%s", text_in(each, "host"));
        cli_cell(&table, "%lld", json_integer_value(json_object_get(each, "pid")));
        cli_cell(&table, "%s", text_in(each, "phase"));
        cli_cell(&table, "%lld", json_integer_value(json_object_get(each, "serial")));
        cli_cell(&table, "%.8s", text_in(each, "ring"));
        cli_cell(&table, "%s", is_current ? "" : "lags");
        if (!is_current && !hr_equal(last, text_in(each, "name"))) {
            hr_list_name(&lagging, last = text_in(each, "name"));
        }
    }
    cli_print_table(&table);
    if (lagging.count && !needs_repair) { // a repair needs their records
        printf("\nA change must wait for %s. If one is dead, remove it with --forget NAME.\n",
               lagging.text);
    }
}

static void print_text(const json_t *document, const hr_state *state) {
    const json_t *clients = json_object_get(document, "clients");
    size_t current = 0;
    for (size_t i = 0; i < json_array_size(clients); i++) {
        current += json_is_true(json_object_get(json_array_get(clients, i), "current"));
    }
    if (state->serial) {
        printf("Pool \"%s\" is in phase %s, at serial %llu, and %s. Clients that have it: %zu of "
               "%zu.\n",
               text_in(document, "pool"), hashring_phase_name(state->phase),
               (unsigned long long)state->serial,
               hr_is_settled(state) ? "no change is under way" : "a change is under way", current,
               json_array_size(clients));
    }
    print_ring(document, "old");
    print_ring(document, "new");
    if (json_array_size(clients)) {
        print_clients(clients, json_is_string(json_object_get(document, "problem")));
    }
}

static hashring_status act(hr_pool *pool, const cli_arguments *arguments, hashring_error *error) {
    double timeout = cli_positive(arguments, "--timeout", 30);
    hr_state state = {0};
    for (const char **name = cli_values(arguments, "forget", NULL); *name; name++) {
        HR_TRY(hr_forget(pool, *name, error));
    }
    HR_TRY(cli_flag(arguments, "repair") ? hr_repair(pool, &state, error) : HASHRING_OK);
    HR_TRY(cli_flag(arguments, "undo") ? hr_undo(pool, timeout, &state, error) : HASHRING_OK);
    if (state.serial) { // so that live clients are not shown as lagging
        (void)hr_pool_await(pool, &state, 1.5, error);
    }
    return HASHRING_OK;
}

static int run(const cli_arguments *arguments) {
    hashring_error error;
    hr_pool pool;
    hr_snapshot snapshot;
    cli_require(hr_pool_open(&pool, arguments->operands[0], &error) == HASHRING_OK, &error);
    pool.warner = (hr_warner){cli_warn, NULL};
    cli_require(act(&pool, arguments, &error) == HASHRING_OK, &error);
    cli_require(hr_pool_read(&pool, "", &snapshot, &error) == HASHRING_OK, &error);
    cli_require(!snapshot.fault.status || snapshot.record_count, &snapshot.fault);
    json_t *document = describe(&pool, &snapshot);
    if (cli_flag(arguments, "json")) {
        cli_json_print(document);
    } else {
        print_text(document, &snapshot.state);
        json_decref(document);
    }
    cli_require(!snapshot.fault.status, &snapshot.fault);
    hr_arena_free(&snapshot.arena);
    hr_pool_close(&pool);
    return EXIT_SUCCESS;
}

const cli_command cli_fleet = {
    .name = "fleet",
    .summary = "show a pool's phase and clients, or undo or repair a change",
    .operands = "URL",
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "Shows the phase, the rings with their addresses, and the state that each client has\n"
        "acknowledged. A client that lags blocks every change but a correction of addresses and\n"
        "`publish --cache`.\n"
        "\n"
        "Forget a client only if you know that it is dead: one that is merely cut off from etcd\n"
        "goes on serving, with a ring that will be out of date.\n",
    .examples = "  hashring fleet etcd://10.0.0.1:2379/sessions\n"
                "  hashring fleet $url --forget web-7\n"
                "  hashring fleet $url --undo\n",
    .options = {options},
    .run = run,
};
