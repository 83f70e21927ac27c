// `lookup --explain`, as text and as JSON.
#include "lookup.h"
#include "output.h"

// One node of the list, and why it is there.
typedef struct {
    const hashring_node *node, *stands_in_for;
    const char *reason; // NULL for a stand-in
} choice;

static choice choice_at(const cli_lookup_state *state, const hashring_explanation *why,
                        size_t rank) {
    choice found = {.node = state->live ? state->live[rank].node : why->choices[rank].node,
                    .stands_in_for = state->live ? state->live[rank].stands_in_for : NULL};
    // From its own rank on first, since a list can name a node twice.
    for (; !found.stands_in_for && !found.reason; rank++) {
        hashring_choice usual = why->choices[rank % why->choice_count];
        found.reason = usual.node == found.node ? usual.reason : NULL;
    }
    return found;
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

// `why` is NULL for a key that the scheme refuses.
static void print_text(const cli_lookup_state *state, hashring_key text,
                       const hashring_explanation *why, size_t count) {
    print_field("key", text, NULL);
    const char *expression = cli_key_expression(state->ring);
    if (expression) {
        print_field("value of", (hashring_key){expression, strlen(expression)}, NULL);
    }
    if (why) {
        print_explanation(why);
    }
    for (size_t rank = 0; rank < count; rank++) {
        choice each = choice_at(state, why, rank);
        print_node(rank, each.node);
        printf(": %s%s\n", each.reason ? "" : "stands in for ",
               each.reason ? each.reason : each.stands_in_for->name);
    }
}

static void add_explanation(json_t *line, const hashring_explanation *why) {
    char number[HASHRING_POSITION_TEXT_SIZE];
    if (why->hash) {
        cli_json_set_key(line, "hashed", why->hashed);
        cli_json_set(line, "hash", cli_json("s", why->hash));
        cli_json_set(line, "position",
                     cli_json("s", hashring_position_text(why->position, number)));
    } else {
        cli_json_set_key(line, "start", why->start);
    }
    if (why->has_token) {
        cli_json_set(line, "token", cli_json("s", hashring_position_text(why->token, number)));
    }
    if (why->has_partition) {
        cli_json_set(line, "partition", cli_json("I", (json_int_t)why->partition));
    }
}

static void print_json(const cli_lookup_state *state, hashring_key text,
                       const hashring_explanation *why, size_t count) {
    json_t *nodes = cli_json("[]");
    json_t *absent = cli_json("[]");
    json_t *reasons = cli_json("[]");
    for (size_t rank = 0; rank < count; rank++) {
        choice each = choice_at(state, why, rank);
        cli_json_append(nodes, cli_json("s", each.node->name));
        cli_json_append(absent,
                        cli_json("s?", each.stands_in_for ? each.stands_in_for->name : NULL));
        cli_json_append(reasons, cli_json("s", each.reason ? each.reason : "stands in"));
    }
    json_t *line = cli_json("{}");
    cli_json_set_key(line, "key", text);
    cli_json_set(line, "nodes", nodes);
    if (state->live) {
        cli_json_set(line, "stands_in_for", absent);
    } else {
        json_decref(absent);
    }
    cli_json_set(line, "reasons", reasons);
    if (why) {
        add_explanation(line, why);
    }
    cli_json_print(line);
}

static void explain_key(cli_lookup_state *state, hashring_key text, hashring_key key) {
    hashring_explanation *why = hashring_explain(state->ring, key.data, key.length, NULL);
    size_t count = !why ? 0 : state->live ? cli_list_live(state, key) : why->choice_count;
    if (state->as_json) {
        print_json(state, text, why, count);
    } else {
        print_text(state, text, why, count);
    }
    if (count == 0) {
        cli_note_unowned(state, text, key);
    }
    hashring_explanation_free(why);
}

void cli_explain_keys(cli_lookup_state *state, cli_batch batch) {
    for (size_t i = 0; i < batch.count; i++) {
        if (batch.texts[i].length || !batch.from_lines) {
            explain_key(state, batch.texts[i], batch.keys[i]);
        }
        if (!state->as_json) {
            putchar('\n');
        }
    }
}
