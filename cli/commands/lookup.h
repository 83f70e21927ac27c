// What the two forms of `lookup` share: plain answers, and explained ones.
#ifndef CLI_LOOKUP_H
#define CLI_LOOKUP_H

#include "keys.h"

enum { CLI_OUTPUT_BYTES = 1 << 16 };

typedef struct {
    const hashring *ring;
    size_t width;
    bool as_json;
    const hashring_node **nodes; // for one batch
    hashring_live_node *live;    // for one key; NULL unless some node is down
    size_t keys_at_once;
    uint64_t unowned;
    size_t used;
    char output[CLI_OUTPUT_BYTES + CLI_KEY_PADDING];
} cli_lookup_state;

// Fills `live`, and returns its length.
size_t cli_list_live(cli_lookup_state *state, hashring_key key);
// Counts a key that has no owner, and says why for the first few. `text` is the key as written.
void cli_note_unowned(cli_lookup_state *state, hashring_key text, hashring_key key);
void cli_explain_keys(cli_lookup_state *state, cli_batch batch);

#endif
