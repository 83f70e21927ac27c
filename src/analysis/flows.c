#include "analysis/flows.h"

#include "analysis/pieces.h"
#include "base/xxh.h"

enum { BEFORE, AFTER, SAMPLE_SIZE = 1 << 20, SAMPLE_KEY_BYTES = 17 };

bool hr_flows_init(hr_flows *flows, const hashring *before, const hashring *after) {
    *flows = (hr_flows){
        .transfers = {.from_limit = before->roster.id_limit, .to_limit = after->roster.id_limit},
        .widths = {HR_MAX(hashring_copies(before), 1), HR_MAX(hashring_copies(after), 1)}};
    if (!hr_matching_init(&flows->matching, before, after)) {
        return false;
    }
    hr_arena *arena = &flows->matching.arena;
    flows->held_before = HR_ARENA_NEW(arena, double, before->roster.id_limit);
    flows->held_after = HR_ARENA_NEW(arena, double, after->roster.id_limit);
    flows->keys_at_once = HR_MAX(flows->widths[BEFORE], flows->widths[AFTER]) > 256 ? 1 : HR_BATCH;
    for (size_t side = BEFORE; side <= AFTER; side++) {
        size_t width = flows->widths[side];
        flows->nodes[side] = HR_ARENA_NEW(arena, const hashring_node *, flows->keys_at_once *width);
        flows->lists[side] = HR_ARENA_NEW(arena, uint16_t, flows->keys_at_once * width);
    }
    return !arena->failed;
}

HR_INLINE size_t add_lists(hr_flows *flows, hr_list before, hr_list after, double amount) {
    for (size_t i = 0; i < before.width; i++) {
        flows->held_before[before.owners[i]] += amount;
    }
    for (size_t i = 0; i < after.width; i++) {
        flows->held_after[after.owners[i]] += amount;
    }
    if (HR_UNLIKELY(!after.owners[0] && before.owners[0])) {
        flows->orphaned += amount;
    }
    size_t moves = hr_match_moves(&flows->matching, before, after);
    if (moves > 1 && moves == after.width && before.owners[0]) {
        flows->wholly_moved += amount;
    }
    for (size_t i = 0; i < moves; i++) {
        hr_tally_add(&flows->transfers, flows->matching.senders[i], flows->matching.receivers[i],
                     amount);
    }
    return moves;
}

hashring_status hr_flows_of_arcs(hr_flows *flows, hashring_error *error) {
    hr_overlay overlay;
    hashring_status status =
        hr_overlay_init(&overlay, flows->matching.before, flows->matching.after, error);
    while (status == HASHRING_OK && hr_overlay_next(&overlay)) {
        add_lists(flows, (hr_list){overlay.before.owners, overlay.before.width},
                  (hr_list){overlay.after.owners, overlay.after.width}, overlay.share);
    }
    hr_overlay_free(&overlay);
    return status;
}

static void look_up(hr_flows *flows, const hashring_key *keys, size_t count) {
    const hashring *rings[] = {flows->matching.before, flows->matching.after};
    for (size_t side = BEFORE; side <= AFTER; side++) {
        hashring_get_replica_lists(rings[side], keys, count, flows->nodes[side],
                                   flows->widths[side]);
        for (size_t i = 0; i < count * flows->widths[side]; i++) {
            flows->lists[side][i] = hr_id_of(flows->nodes[side][i]);
        }
    }
}

static hr_list list_of(const hr_flows *flows, size_t side, size_t index) {
    return (hr_list){flows->lists[side] + index * flows->widths[side], flows->widths[side]};
}

size_t hr_moves_of_key(hr_flows *flows, hashring_key key) {
    look_up(flows, &key, 1);
    return hr_match_moves(&flows->matching, list_of(flows, BEFORE, 0), list_of(flows, AFTER, 0));
}

static void add_batch(hr_flows *flows, const hashring_key *keys, const double *amounts,
                      size_t count, const hashring_plan_options *options) {
    const hr_matching *matching = &flows->matching;
    look_up(flows, keys, count);
    for (size_t i = 0; i < count; i++) {
        size_t moves = add_lists(flows, list_of(flows, BEFORE, i), list_of(flows, AFTER, i),
                                 amounts ? amounts[i] : 1);
        flows->moved_key_count += moves > 0;
        for (size_t move = 0; options->moved && move < moves; move++) {
            options->moved(options->context, keys[i],
                           hr_node_of(matching->before, matching->senders[move]),
                           hr_node_of(matching->after, matching->receivers[move]));
        }
    }
}

void hr_flows_of_keys(hr_flows *flows, const hashring_plan_options *options) {
    for (size_t count = 1; count;) {
        const hashring_key *keys = NULL;
        const double *amounts = NULL;
        count = options->keys->next(options->keys->context, &keys, &amounts);
        flows->key_count += count;
        for (size_t done = 0; done < count; done += flows->keys_at_once) {
            add_batch(flows, keys + done, amounts ? amounts + done : NULL,
                      HR_MIN(count - done, flows->keys_at_once), options);
        }
    }
}

typedef struct {
    uint64_t made;
    uint8_t bytes[HR_BATCH][SAMPLE_KEY_BYTES];
    hashring_key keys[HR_BATCH];
} sampler;

// Random bytes, which spread over ranges too, around the slash that riak needs.
static size_t next_sample(void *context, const hashring_key **keys, const double **amounts) {
    (void)amounts;
    sampler *sample = context;
    size_t count = HR_MIN(SAMPLE_SIZE - sample->made, HR_BATCH);
    for (size_t i = 0; i < count; i++) {
        uint8_t *key = sample->bytes[i];
        uint8_t number[8];
        hr_store_le64(number, sample->made++);
        hr_store_le64(key, XXH3_64bits_withSeed(number, sizeof number, 1));
        key[8] = '/';
        hr_store_le64(key + 9, XXH3_64bits_withSeed(number, sizeof number, 2));
        sample->keys[i] = (hashring_key){key, SAMPLE_KEY_BYTES};
    }
    *keys = sample->keys;
    return count;
}

void hr_flows_of_sample(hr_flows *flows) {
    sampler sample = {0};
    hashring_key_source source = {.next = next_sample, .context = &sample};
    hr_flows_of_keys(flows, &(hashring_plan_options){.keys = &source});
}

void hr_flows_free(hr_flows *flows) {
    hr_matching_free(&flows->matching);
    free(flows->transfers.slots);
}
