// Why a key goes where it does.
#include "ring/ring.h"

typedef struct {
    hashring_explanation explanation;
    hashring_choice choices[];
} explained;

static const char *reason_for(const hr_reasons *reasons, const hashring_node *node,
                              bool zone_has_copy) {
    if (!reasons->new_zone || (reasons->other && !node->zone)) {
        return reasons->other;
    }
    return zone_has_copy ? reasons->same_zone : reasons->new_zone;
}

static void give_reasons(const hashring *ring, const hashring_node **nodes, size_t count,
                         const char *primary, hashring_choice *choices) {
    const hr_reasons *reasons = &ring->settings.reasons;
    uint64_t zones_used[HR_ID_LIMIT / 64] = {0};
    for (size_t i = 0; i < count; i++) {
        uint16_t zone = hr_member_of(nodes[i])->zone;
        choices[i] = (hashring_choice){
            nodes[i], i ? reason_for(reasons, nodes[i], hr_set_has(zones_used, zone)) : primary};
        hr_set_add(zones_used, zone);
    }
}

// Returns the reason for the primary.
static const char *describe_cell(const hashring *ring, hashring_key key, hr_location location,
                                 hashring_explanation *result) {
    const hr_settings *settings = &ring->settings;
    const hr_placement *placement = &ring->placement;
    const char *reason = location.pinned ? "the key is pinned to it" : settings->reasons.primary;
    result->hashed = settings->tag ? hr_tagged_part(settings->tag, key) : key;
    result->hash = settings->config.hash ? settings->config.hash : settings->scheme->hash_name;
    result->unit = settings->unit;
    result->position = hr_position_at(ring, location);
    result->has_token = placement->token_count;
    if (result->has_token) {
        hr_u128 token = hr_bound_of(placement, location.cell).last;
        result->token = hr_units(
            settings, token + (settings->lowers_tokens ? hr_hash_step(settings->hash) : 0));
    }
    if (settings->scheme->explain) {
        settings->scheme->explain(placement, location, result, &reason);
    }
    return reason;
}

hashring_explanation *hashring_explain(const hashring *ring, const void *key, size_t length,
                                       hashring_error *error) {
    hashring_key whole = {key, length};
    hr_location location = hr_locate(ring, whole);
    if (location.refused) {
        (void)hr_fail(error, HASHRING_INVALID, "%s", ring->settings.refuse_key(whole));
        return NULL;
    }
    size_t copies = HR_MAX(hashring_copies(ring), 1);
    explained *result = hr_calloc(1, sizeof *result + copies * sizeof *result->choices);
    const hashring_node **nodes = HR_NEW(const hashring_node *, copies);
    if (!result || !nodes) {
        hr_free(result);
        hr_free(nodes);
        (void)hr_no_memory(error);
        return NULL;
    }
    const char *reason = describe_cell(ring, whole, location, &result->explanation);
    size_t count = hr_replicas_at(&ring->placement, &location, nodes, copies);
    give_reasons(ring, nodes, count, reason, result->choices);
    result->explanation.choices = result->choices;
    result->explanation.choice_count = count;
    hr_free(nodes);
    return &result->explanation;
}

void hashring_explanation_free(hashring_explanation *explanation) {
    hr_free(explanation);
}
