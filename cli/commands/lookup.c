#include "lookup.h"
#include "editing.h"
#include "output.h"

static const cli_option options[] = {
    {.name = "replicas",
     .value = "N",
     .help = "how many nodes to list (default: the ring's replicas)"},
    {.name = "down",
     .value = "NODE",
     .help = "treat this node as down, and list stand-ins; may be repeated",
     .repeats = true},
    {.name = "explain", .help = "show what was hashed, where it fell and why each node was chosen"},
    {.name = "json", .help = "print a line of JSON for each key"},
    {0},
};

enum { SHORT_COPY = CLI_KEY_PADDING, MOST_COMPLAINTS = 5 };

// A node's column, ready to copy.
typedef struct {
    size_t length;
    bool is_down;
    char text[];
} column;

static void prepare_columns(hashring *ring, bool as_json) {
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        const char *name = hashring_node_at(ring, i)->name;
        char *quoted = as_json ? cli_json_text(cli_json("s", name)) : NULL;
        const char *text = quoted ? quoted : name;
        column *prepared = cli_keep(sizeof *prepared + strlen(text) + 2 + SHORT_COPY, 1);
        prepared->length = (size_t)sprintf(prepared->text, "%s%s", as_json ? ", " : "\t", text);
        hashring_set_user_data(ring, name, prepared, NULL);
        free(quoted);
    }
}

static bool is_marked_down(void *context, const hashring_node *node) {
    (void)context;
    return ((const column *)node->user_data)->is_down;
}

size_t cli_list_live(cli_lookup_state *state, hashring_key key) {
    return hashring_get_live_replicas(state->ring, key.data, key.length, is_marked_down, NULL,
                                      state->live, state->width);
}

static void list_batch(cli_lookup_state *state, const hashring_key *keys, size_t count) {
    if (!state->live) {
        hashring_get_replica_lists(state->ring, keys, count, state->nodes, state->width);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t length = cli_list_live(state, keys[i]);
        for (size_t rank = 0; rank < state->width; rank++) {
            state->nodes[i * state->width + rank] = rank < length ? state->live[rank].node : NULL;
        }
    }
}

static void drain(cli_lookup_state *state) {
    fwrite(state->output, 1, state->used, stdout);
    state->used = 0;
}

// Short texts are copied at a fixed size, which needs no call. They all have padding to allow it.
static inline size_t append(cli_lookup_state *state, size_t used, const void *text, size_t length) {
    if (length <= SHORT_COPY && used <= CLI_OUTPUT_BYTES - SHORT_COPY) {
        memcpy(state->output + used, text, SHORT_COPY);
        return used + length;
    }
    if (used + length >= CLI_OUTPUT_BYTES) {
        state->used = used;
        drain(state);
        fwrite(text, 1, length, stdout);
        return 0;
    }
    memcpy(state->output + used, text, length);
    return used + length;
}

void cli_note_unowned(cli_lookup_state *state, hashring_key text, hashring_key key) {
    if (state->unowned++ >= MOST_COMPLAINTS) {
        return;
    }
    hashring_error error;
    hashring_explanation *why = hashring_explain(state->ring, key.data, key.length, &error);
    if (why && why->choice_count) {
        snprintf(error.message, sizeof error.message, "%s is down, and no node can stand in",
                 why->choices[0].node->name);
    } else if (why) {
        char place[HASHRING_POSITION_TEXT_SIZE];
        snprintf(error.message, sizeof error.message, "%s %s is unassigned", why->unit,
                 hashring_position_text(why->position, place));
    }
    fputs("hashring: key ", stderr);
    hr_print_quoted(stderr, (hashring_key){text.data, text.length < 200 ? text.length : 200});
    fprintf(stderr, " has no owner: %s\n", error.message);
    hashring_explanation_free(why);
}

static void answer(cli_lookup_state *state, cli_batch batch, size_t first, size_t count) {
    size_t width = state->width;
    size_t used = state->used;
    list_batch(state, batch.keys + first, count);
    for (size_t i = 0; i < count; i++) {
        hashring_key text = batch.texts[first + i];
        const hashring_node **list = state->nodes + i * width;
        if (text.length || !batch.from_lines) {
            used = append(state, used, text.data, text.length);
            for (size_t rank = 0; rank < width && list[rank]; rank++) {
                const column *name = list[rank]->user_data;
                used = append(state, used, name->text, name->length);
            }
            if (!list[0]) {
                cli_note_unowned(state, text, batch.keys[first + i]);
            }
        }
        state->output[used++] = '\n';
        if (used >= CLI_OUTPUT_BYTES) {
            state->used = used;
            drain(state);
            used = 0;
        }
    }
    state->used = used;
}

#define APPEND_LITERAL(state, used, literal)                                                       \
    append(state, used, (const char[SHORT_COPY]){literal}, strlen(literal))

static bool needs_no_escape(hashring_key text) {
    bool is_plain = true;
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = ((const uint8_t *)text.data)[i];
        is_plain &= (byte >= ' ') & (byte <= '~') & (byte != '"') & (byte != '\\');
    }
    return is_plain;
}

// Most keys can be copied as they are, which is many times faster than jansson.
static size_t append_json_key(cli_lookup_state *state, size_t used, hashring_key text) {
    if (needs_no_escape(text)) {
        used = APPEND_LITERAL(state, used, "{\"key\": \"");
        used = append(state, used, text.data, text.length);
        return APPEND_LITERAL(state, used, "\"");
    }
    json_t *object = cli_json("{}");
    cli_json_set_key(object, "key", text);
    char *opening = cli_json_text(object);
    state->used = used;
    drain(state);
    fwrite(opening, 1, strlen(opening) - strlen("}"), stdout);
    free(opening);
    return 0;
}

// NULL is nobody. Every item but the first follows a comma.
static size_t append_json_item(cli_lookup_state *state, size_t used, const hashring_node *node,
                               size_t rank) {
    static const char null[2 * SHORT_COPY] = ", null";
    const column *name = node ? node->user_data : NULL;
    size_t skipped = rank ? 0 : strlen(", ");
    return append(state, used, (name ? name->text : null) + skipped,
                  (name ? name->length : strlen(null)) - skipped);
}

static size_t append_stand_ins(cli_lookup_state *state, size_t used, hashring_key key) {
    used = APPEND_LITERAL(state, used, "], \"stands_in_for\": [");
    for (size_t rank = 0, length = cli_list_live(state, key); rank < length; rank++) {
        used = append_json_item(state, used, state->live[rank].stands_in_for, rank);
    }
    return used;
}

static void answer_in_json(cli_lookup_state *state, cli_batch batch, size_t first, size_t count) {
    size_t used = state->used;
    list_batch(state, batch.keys + first, count);
    for (size_t i = first; i < first + count; i++) {
        const hashring_node **list = state->nodes + (i - first) * state->width;
        if (batch.texts[i].length == 0 && batch.from_lines) {
            continue;
        }
        used = append_json_key(state, used, batch.texts[i]);
        used = APPEND_LITERAL(state, used, ", \"nodes\": [");
        for (size_t rank = 0; rank < state->width && list[rank]; rank++) {
            used = append_json_item(state, used, list[rank], rank);
        }
        used = state->live ? append_stand_ins(state, used, batch.keys[i]) : used;
        used = APPEND_LITERAL(state, used, "]}\n");
        if (!list[0]) {
            cli_note_unowned(state, batch.texts[i], batch.keys[i]);
        }
    }
    state->used = used;
}

static size_t width_of(const cli_arguments *arguments, const hashring *ring) {
    const char *wanted = cli_value(arguments, "replicas");
    if (wanted && cli_flag(arguments, "explain")) {
        cli_fail_usage("--explain covers the ring's own replicas, so it takes no --replicas");
    }
    return wanted ? cli_whole_number("--replicas", wanted, 1, HASHRING_MAX_NODES)
                  : hashring_copies(ring);
}

static int run(const cli_arguments *arguments) {
    static cli_lookup_state state;
    cli_key_format format = cli_read_key_format(arguments);
    size_t key_count = arguments->operand_count - 1;
    cli_keys *keys = key_count ? cli_keys_of(arguments->operands + 1, key_count, format)
                               : cli_keys_open("-", format, false);
    hashring *ring = cli_read_ring(arguments->operands[0], NULL);
    if (hashring_copies(ring) < hashring_get_config(ring)->replicas) {
        hashring_check(ring, cli_warn, NULL); // says why the lists are short
    }
    state.as_json = cli_flag(arguments, "json");
    prepare_columns(ring, state.as_json);
    state.ring = ring;
    state.width = width_of(arguments, ring);
    state.keys_at_once = CLI_BATCH * 4 / state.width + 1;
    state.nodes = cli_keep(state.keys_at_once * state.width, sizeof(const hashring_node *));
    for (const char **name = cli_values(arguments, "down", NULL); *name; name++) {
        ((column *)cli_find_node(ring, *name)->user_data)->is_down = true;
    }
    state.live = cli_flag(arguments, "down") ? cli_keep(state.width, sizeof *state.live) : NULL;
    void (*answer_some)(cli_lookup_state *, cli_batch, size_t, size_t) =
        state.as_json ? answer_in_json : answer;
    bool explains = cli_flag(arguments, "explain");
    for (cli_batch batch; (batch = cli_keys_next(keys)).count > 0;) {
        if (explains) {
            cli_explain_keys(&state, batch);
        }
        for (size_t first = 0; !explains && first < batch.count; first += state.keys_at_once) {
            size_t left = batch.count - first;
            answer_some(&state, batch, first,
                        left < state.keys_at_once ? left : state.keys_at_once);
        }
        if (batch.is_last_ready) { // a person or coprocess may be waiting for these answers
            drain(&state);
            cli_flush();
        }
    }
    drain(&state);
    cli_keys_close(keys);
    hashring_free(ring);
    if (state.unowned > MOST_COMPLAINTS) {
        cli_fail("%llu keys have no owner", (unsigned long long)state.unowned);
    }
    return state.unowned ? EXIT_FAILURE : EXIT_SUCCESS;
}

const cli_command cli_lookup = {
    .name = "lookup",
    .summary = "say which nodes own keys",
    .operands = "RING [KEY...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .details = "Prints each key and its nodes, primary first, separated by tabs. Without KEY it\n"
               "reads one key per line of stdin, and answers each line as soon as it arrives.\n"
               "A key that has no owner is printed alone, and the exit status is then 1.\n",
    .examples = "  hashring lookup ring.yaml user:42 user:43\n"
                "  hashring lookup ring.yaml < keys.txt\n"
                "  hashring lookup ring.yaml --json < keys.txt\n"
                "  hashring lookup ring.yaml --explain 'cart:{user:42}'\n"
                "  hashring lookup ring.yaml --down cache-2 --down cache-5 user:42\n"
                "  hashring lookup cassandra.yaml --key-type text,int sensor-7:2024\n",
    .options = {options, cli_key_options},
    .run = run,
};
