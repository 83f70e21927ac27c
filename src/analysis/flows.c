#include "analysis/flows.h"

#include "analysis/overlay.h"
#include "base/keys.h"

enum { BEFORE, AFTER };

bool hr_flows_init(hr_flows *flows, const hashring *before, const hashring *after,
                   size_t expected_moves) {
    *flows = (hr_flows){
        .widths = {HR_MAX(hashring_copies(before), 1), HR_MAX(hashring_copies(after), 1)}};
    if (!hr_matching_init(&flows->matching, before, after) ||
        !hr_tally_init(&flows->transfers, before->roster.id_limit, after->roster.id_limit,
                       expected_moves)) {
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

static void add_batch(void *context, const hashring_key *keys, const double *amounts,
                      size_t count) {
    hr_flows *flows = context;
    const hashring_plan_options *options = flows->options;
    const hr_matching *matching = &flows->matching;
    flows->key_count += count;
    look_up(flows, keys, count);
    if (flows->pair_counts && !amounts) {
        size_t limit = matching->after->roster.id_limit;
        for (size_t i = 0; i < count; i++) {
            flows->pair_counts[flows->lists[BEFORE][i] * limit + flows->lists[AFTER][i]]++;
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t moves = add_lists(flows, list_of(flows, BEFORE, i), list_of(flows, AFTER, i),
                                 amounts ? amounts[i] : 1);
        flows->moved_key_count += moves > 0;
        for (size_t move = 0; options->moved && move < moves; move++) {
            options->moved(options->context, keys[i],
                           hr_owner(matching->before, matching->senders[move]),
                           hr_owner(matching->after, matching->receivers[move]));
        }
    }
}

hashring_status hr_flows_of_keys(hr_flows *flows, const hashring_plan_options *options,
                                 hashring_error *error) {
    enum { FEW_PAIRS = 1 << 17 };
    size_t limit = flows->matching.after->roster.id_limit;
    size_t pairs = flows->matching.before->roster.id_limit * limit;
    flows->options = options;
    if (flows->widths[BEFORE] == 1 && flows->widths[AFTER] == 1 && pairs <= FEW_PAIRS &&
        !options->moved &&
        (flows->pair_counts = HR_ARENA_NEW(&flows->matching.arena, uint64_t, pairs)) == NULL) {
        return hr_no_memory(error);
    }
    HR_TRY(hr_read_keys(options->keys, flows->keys_at_once, add_batch, flows, error));
    for (size_t pair = 0; flows->pair_counts && pair < pairs; pair++) {
        uint64_t count = flows->pair_counts[pair];
        uint16_t owners[] = {(uint16_t)(pair / limit), (uint16_t)(pair % limit)};
        if (count && add_lists(flows, (hr_list){&owners[BEFORE], 1}, (hr_list){&owners[AFTER], 1},
                               (double)count)) {
            flows->moved_key_count += count;
        }
    }
    return HASHRING_OK;
}

void hr_flows_free(hr_flows *flows) {
    hr_matching_free(&flows->matching);
    hr_tally_free(&flows->transfers);
}
