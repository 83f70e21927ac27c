// What moves between two rings, beside the least that could.
#include "analysis/datacenters.h"
#include "analysis/flows.h"
#include "analysis/overlay.h"
#include "analysis/ratio.h"
#include "analysis/sample.h"
#include "analysis/streams.h"
#include "analysis/transfers.h"
#include "analysis/warnings.h"
#include "base/text.h"

typedef struct {
    hashring_plan plan; // first, so that its pointer frees the whole
    hashring_pin_move *pin_moves;
    size_t pin_move_capacity;
    hr_arena arena;
} owned_plan;

typedef struct {
    const hashring *ring;
    const double *held;
    double *fair;
    double copies;
} side;

static side describe_side(const hashring *ring, const double *held) {
    side result = {ring, held, hr_fair_shares(ring), 0};
    for (size_t id = 1; id < ring->roster.id_limit; id++) {
        result.copies += held[id];
    }
    return result;
}

static double share_of(const side *of, double copies) {
    return hr_ratio(copies, of->copies);
}

static double load_of(const side *of, uint16_t id) {
    return hr_ratio(share_of(of, of->held[id]), of->fair[id]);
}

// Sums taken in different orders differ in their last bits, which must not count as a rise.
static double rise(double before, double after) {
    return after - before > 1e-12 * after ? after - before : 0;
}

static void add_node(hashring_plan *plan, hashring_node_plan *entry, const side *before,
                     const side *after, const hr_matching *matching) {
    uint16_t old_id = hr_id_of(entry->before);
    uint16_t new_id = hr_id_of(entry->after);
    double had = old_id ? before->held[old_id] : 0;
    double has = new_id ? after->held[new_id] : 0;
    entry->changed = matching->old_changed[old_id];
    entry->readdressed =
        entry->before && entry->after &&
        !hr_equal(hashring_node_address(entry->before), hashring_node_address(entry->after));
    entry->share_before = share_of(before, had);
    entry->share_after = share_of(after, has);
    plan->peak_to_mean_before = HR_MAX(plan->peak_to_mean_before, load_of(before, old_id));
    plan->peak_to_mean_after = HR_MAX(plan->peak_to_mean_after, load_of(after, new_id));
    plan->minimum += share_of(after, rise(had, has));
    plan->ideal += share_of(
        after, rise(before->fair[old_id] * before->copies, after->fair[new_id] * after->copies));
}

static void describe_nodes(owned_plan *result, const side *before, const side *after,
                           const hr_matching *matching) {
    hashring_plan *plan = &result->plan;
    size_t old_count = hashring_node_count(before->ring);
    size_t all = old_count + hashring_node_count(after->ring);
    hashring_node_plan *nodes = HR_ARENA_NEW(&result->arena, hashring_node_plan, all);
    plan->nodes = nodes;
    for (size_t i = 0; nodes && i < all; i++) {
        const hashring_node *node = i < old_count ? hashring_node_at(before->ring, i)
                                                  : hashring_node_at(after->ring, i - old_count);
        uint16_t id = hr_id_of(node);
        hashring_node_plan entry = {
            .name = node->name,
            .before = i < old_count ? node : hr_owner(before->ring, matching->old_id[id]),
            .after = i < old_count ? hr_owner(after->ring, matching->new_id[id]) : node};
        if (i < old_count || !entry.before) {
            add_node(plan, &entry, before, after, matching);
            nodes[plan->node_count++] = entry;
        }
    }
}

typedef struct {
    owned_plan *result;
    hr_flows *flows;
    const hr_map *done; // pins that have been looked at already
} pin_check;

static void add_pin(void *context, hashring_key key, const hashring_node *node) {
    (void)node;
    const pin_check *check = context;
    owned_plan *result = check->result;
    const hr_matching *matching = &check->flows->matching;
    size_t moves =
        hr_map_get(check->done, key.data, key.length) ? 0 : hr_moves_of_key(check->flows, key);
    if (!HR_RESERVE(result->pin_moves, result->pin_move_capacity,
                    result->plan.pin_move_count + moves)) {
        result->arena.failed = true;
        return;
    }
    for (size_t i = 0; i < moves; i++) {
        result->pin_moves[result->plan.pin_move_count++] =
            (hashring_pin_move){key, hr_owner(matching->before, matching->senders[i]),
                                hr_owner(matching->after, matching->receivers[i])};
    }
}

static int by_key_then_target(const void *left, const void *right) {
    const hashring_pin_move *a = left;
    const hashring_pin_move *b = right;
    int order = hr_compare_keys(a->key, b->key);
    return order ? order : strcmp(a->to->name, b->to->name);
}

static void describe_pins(owned_plan *result, hr_flows *flows) {
    const hashring *before = flows->matching.before;
    hashring_each_pin(before, add_pin, &(pin_check){result, flows, &(hr_map){0}});
    hashring_each_pin(flows->matching.after, add_pin, &(pin_check){result, flows, &before->pins});
    if (result->pin_moves) {
        qsort(result->pin_moves, result->plan.pin_move_count, sizeof *result->pin_moves,
              by_key_then_target);
    }
    result->plan.pin_moves = result->pin_moves;
}

static void warn(owned_plan *result, const hr_flows *flows, double keys) {
    hashring_plan *plan = &result->plan;
    const hashring *before = flows->matching.before;
    const hashring *after = flows->matching.after;
    hr_warnings warnings = {.arena = &result->arena};
    hr_warner warner = hr_warnings_begin(&warnings, after);
    hr_check_change(before, after, &warner);
    if (plan->method == HASHRING_SAMPLED) {
        hr_warn(&warner, "%s, so these figures are sampled on %llu generated keys",
                hr_why_incomparable(before, after), (unsigned long long)plan->key_count);
    }
    if (plan->method != HASHRING_GIVEN_KEYS) {
        hr_warn_if_unhashed(&warner, before->placement.ops->orders_keys ? before : after);
        if (!hr_equal(before->settings.tag, after->settings.tag)) {
            hr_warn(&warner,
                    "nearly every key that has a hash tag moves too, and generated keys seldom "
                    "have one; measure real keys with the option `keys`");
        }
    }
    if (plan->between_unchanged > 0) {
        hr_warn(&warner, "%.3g%% of the copies move between nodes that did not change",
                100 * plan->between_unchanged);
    }
    if (flows->wholly_moved > 0) {
        hr_warn(&warner, "%.3g%% of the keys keep no old copy, as all their copies move at once",
                100 * flows->wholly_moved / keys);
    }
    if (flows->orphaned > 0) {
        hr_warn(&warner, "some keys have an owner in the old ring and none in the new; they do not "
                         "count as moved");
    }
    hr_warn_of_unknown_bytes(plan, before, &warner);
    plan->warnings = warnings.texts;
    plan->warning_count = warnings.count;
}

static hashring_status measure(owned_plan *result, hr_flows *flows,
                               const hashring_plan_options *options, hashring_error *error) {
    hashring_plan *plan = &result->plan;
    const hr_matching *matching = &flows->matching;
    hr_sample sample;
    HR_TRY(options ? HR_CHECK_RESERVED(options, error) : HASHRING_OK);
    if (options && options->keys) {
        plan->method = HASHRING_GIVEN_KEYS;
        HR_TRY(hr_flows_of_keys(flows, options, error));
    } else if (hr_why_incomparable(matching->before, matching->after)) {
        plan->method = HASHRING_SAMPLED;
        hashring_plan_options sampling = {
            .keys = hr_sample_for(&sample, matching->before, matching->after)};
        HR_TRY(hr_flows_of_keys(flows, &sampling, error));
    } else {
        HR_TRY(hr_flows_of_arcs(flows, error));
    }
    plan->key_count = flows->key_count;
    plan->moved_key_count = flows->moved_key_count;
    side before = describe_side(matching->before, flows->held_before);
    side after = describe_side(matching->after, flows->held_after);
    bool measured = before.fair && after.fair && !flows->transfers.arena.failed &&
                    hr_add_transfers(plan, flows, after.copies);
    if (measured) {
        describe_nodes(result, &before, &after, matching);
        describe_pins(result, flows);
        if (after.ring->settings.config.datacenter_count) {
            hr_add_datacenter_plans(plan, before.fair, after.fair, &result->arena);
        }
        hr_add_streams(plan, before.ring, after.ring, share_of(&before, after.copies),
                       &result->arena);
        if (flows->orphaned > 0) {
            plan->orphaned =
                flows->orphaned * (double)flows->widths[1] / (after.copies + after.held[0]);
        }
        warn(result, flows, after.copies / (double)flows->widths[1]);
    }
    free(before.fair);
    free(after.fair);
    return measured && !result->arena.failed ? HASHRING_OK : hr_no_memory(error);
}

hashring_plan *hashring_plan_new(const hashring *before, const hashring *after,
                                 const hashring_plan_options *options, hashring_error *error) {
    hr_flows flows;
    size_t expected_moves = hr_why_incomparable(before, after) ? HR_LARGEST_SAMPLE : 0;
    owned_plan *result = calloc(1, sizeof *result);
    hashring_status status = hr_flows_init(&flows, before, after, expected_moves) && result
                                 ? measure(result, &flows, options, error)
                                 : hr_no_memory(error);
    hr_flows_free(&flows);
    if (status != HASHRING_OK) {
        hashring_plan_free((hashring_plan *)result);
        return NULL;
    }
    return &result->plan;
}

void hashring_plan_free(hashring_plan *plan) {
    if (plan) {
        owned_plan *owned = (owned_plan *)plan;
        hr_arena_free(&owned->arena);
        free((void *)plan->transfers);
        free(owned->pin_moves);
        free(owned);
    }
}
