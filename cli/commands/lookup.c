#include "editing.h"
#include "keys.h"

static const cli_option options[] = {
    {.name = "replicas",
     .value = "N",
     .help = "how many nodes to list (default: the ring's replicas)"},
    {.name = "down",
     .value = "NODE",
     .help = "list stand-ins for this node; may be repeated",
     .repeats = true},
    {.name = "explain", .help = "show what was hashed, where it fell and why each node was chosen"},
    {0},
};

enum { OUTPUT_BYTES = 1 << 16, SHORT_COPY = CLI_KEY_PADDING, MOST_COMPLAINTS = 5 };

// A node's column, ready to copy.
typedef struct {
    size_t length;
    bool is_down;
    char text[];
} column;

typedef struct {
    const hashring *ring;
    size_t width;
    const hashring_node **nodes; // for one batch
    hashring_live_node *live;    // for one key; NULL unless some node is down
    size_t keys_at_once;
    uint64_t unowned;
    size_t used;
    char output[OUTPUT_BYTES + SHORT_COPY];
} lookup;

static void prepare_columns(hashring *ring) {
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        const char *name = hashring_node_at(ring, i)->name;
        column *prepared = cli_keep(sizeof *prepared + strlen(name) + 1 + SHORT_COPY, 1);
        prepared->length = (size_t)sprintf(prepared->text, "\t%s", name);
        hashring_set_user_data(ring, name, prepared, NULL);
    }
}

static bool is_marked_down(void *context, const hashring_node *node) {
    (void)context;
    return ((const column *)node->user_data)->is_down;
}

static size_t list_live(lookup *state, hashring_key key) {
    return hashring_get_live_replicas(state->ring, key.data, key.length, is_marked_down, NULL,
                                      state->live, state->width);
}

static void list_batch(lookup *state, const hashring_key *keys, size_t count) {
    if (!state->live) {
        hashring_get_replica_lists(state->ring, keys, count, state->nodes, state->width);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t length = list_live(state, keys[i]);
        for (size_t rank = 0; rank < state->width; rank++) {
            state->nodes[i * state->width + rank] = rank < length ? state->live[rank].node : NULL;
        }
    }
}

static void drain(lookup *state) {
    fwrite(state->output, 1, state->used, stdout);
    state->used = 0;
}

// Short texts are copied at a fixed size, which needs no call. They all have padding to allow it.
static inline size_t append(lookup *state, size_t used, const void *text, size_t length) {
    if (length <= SHORT_COPY && used <= OUTPUT_BYTES - SHORT_COPY) {
        memcpy(state->output + used, text, SHORT_COPY);
        return used + length;
    }
    if (used + length >= OUTPUT_BYTES) {
        state->used = used;
        drain(state);
        fwrite(text, 1, length, stdout);
        return 0;
    }
    memcpy(state->output + used, text, length);
    return used + length;
}

static void complain(lookup *state, hashring_key text, hashring_key key) {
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

static void answer(lookup *state, cli_batch batch, size_t first, size_t count) {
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
                complain(state, text, batch.keys[first + i]);
            }
        }
        state->output[used++] = '\n';
        if (used >= OUTPUT_BYTES) {
            state->used = used;
            drain(state);
            used = 0;
        }
    }
    state->used = used;
}

static void print_field(const char *name, hashring_key text, const char *note) {
    printf("%-10s ", name);
    hr_print_quoted(stdout, text);
    printf(note ? " with %s\n" : "\n", note);
}

static void print_explanation(const hashring_explanation *why) {
    char number[HASHRING_POSITION_TEXT_SIZE];
    if (why->hash) {
        print_field("hashed", why->hashed, why->hash);
        printf("%-10s %s\n", why->unit, hashring_position_text(why->position, number));
    } else {
        print_field("range from", why->start, NULL);
    }
    if (why->has_token) {
        printf("%-10s %s\n", "token met", hashring_position_text(why->token, number));
    }
    if (why->has_partition) {
        printf("%-10s %u\n", "partition", why->partition);
    }
}

static void print_node(size_t rank, const hashring_node *node) {
    printf("node %-5zu %s", rank + 1, node->name);
    if (node->zone) {
        printf(" (%s%s%s)", node->datacenter ? node->datacenter : "", node->datacenter ? ", " : "",
               node->zone);
    }
}

// Returns how many nodes the key has.
static size_t print_choices(lookup *state, hashring_key key, const hashring_explanation *why) {
    size_t count = state->live ? list_live(state, key) : why->choice_count;
    for (size_t i = 0; i < count; i++) {
        const hashring_node *absent = state->live ? state->live[i].stands_in_for : NULL;
        const hashring_node *node = state->live ? state->live[i].node : why->choices[i].node;
        print_node(i, node);
        if (absent) {
            printf(": stands in for %s\n", absent->name);
            continue;
        }
        // From its own rank on first, since a list can name a node twice.
        size_t rank = i;
        while (why->choices[rank % why->choice_count].node != node) {
            rank++;
        }
        printf(": %s\n", why->choices[rank % why->choice_count].reason);
    }
    return count;
}

static void explain(lookup *state, cli_batch batch) {
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.texts[i].length || !batch.from_lines) {
            hashring_key key = batch.keys[i];
            hashring_explanation *why = hashring_explain(state->ring, key.data, key.length, NULL);
            print_field("key", batch.texts[i], NULL);
            const char *expression = cli_key_expression(state->ring);
            if (expression) {
                print_field("value of", (hashring_key){expression, strlen(expression)}, NULL);
            }
            if (why) {
                print_explanation(why);
            }
            if (!why || print_choices(state, key, why) == 0) {
                complain(state, batch.texts[i], key);
            }
            hashring_explanation_free(why);
        }
        putchar('\n');
    }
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
    static lookup state;
    cli_key_format format = cli_read_key_format(arguments);
    size_t key_count = arguments->operand_count - 1;
    cli_keys *keys = key_count ? cli_keys_of(arguments->operands + 1, key_count, format)
                               : cli_keys_open("-", format, false);
    hashring *ring = cli_read_ring(arguments->operands[0], NULL);
    if (hashring_copies(ring) < hashring_get_config(ring)->replicas) {
        hashring_check(ring, cli_warn, NULL); // says why the lists are short
    }
    prepare_columns(ring);
    state.ring = ring;
    state.width = width_of(arguments, ring);
    state.keys_at_once = CLI_BATCH * 4 / state.width + 1;
    state.nodes = cli_keep(state.keys_at_once * state.width, sizeof(const hashring_node *));
    for (const char **name = cli_values(arguments, "down", NULL); *name; name++) {
        ((column *)cli_find_node(ring, *name)->user_data)->is_down = true;
    }
    state.live = cli_flag(arguments, "down") ? cli_keep(state.width, sizeof *state.live) : NULL;
    bool explains = cli_flag(arguments, "explain");
    for (cli_batch batch; (batch = cli_keys_next(keys)).count > 0;) {
        if (explains) {
            explain(&state, batch);
        }
        for (size_t first = 0; !explains && first < batch.count; first += state.keys_at_once) {
            size_t left = batch.count - first;
            answer(&state, batch, first, left < state.keys_at_once ? left : state.keys_at_once);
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
                "  hashring lookup ring.yaml --explain 'cart:{user:42}'\n"
                "  hashring lookup ring.yaml --down cache-2 --down cache-5 user:42\n"
                "  hashring lookup cassandra.yaml --key-type text,int sensor-7:2024\n",
    .options = {options, cli_key_options},
    .run = run,
};
