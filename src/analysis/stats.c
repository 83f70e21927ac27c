// Each node's and zone's share beside its fair share, and what is wrong with them.
#include "analysis/datacenters.h"
#include "analysis/loads.h"
#include "analysis/ratio.h"
#include "analysis/sample.h"
#include "analysis/warnings.h"
#include "base/text.h"

#include <math.h>

typedef struct {
    hashring_stats stats; // first, so that its pointer frees the whole
    hashring_node_stats *nodes;
    hr_arena arena;
} owned_stats;

static void describe_nodes(owned_stats *result, const hashring *ring, const hr_loads *loads,
                           const double *fair) {
    hashring_stats *stats = &result->stats;
    for (size_t i = 0; i < stats->node_count; i++) {
        const hr_member *member = ring->roster.members.at[i];
        hashring_node_stats *node = &result->nodes[i];
        *node = (hashring_node_stats){
            .node = &member->node,
            .points = member->points,
            .share = hr_ratio(loads->held[member->id], loads->copies),
            .fair_share = fair[member->id],
            .primary_share = hr_ratio(loads->primary[member->id], loads->keys - loads->unowned)};
    }
    hr_evenness evenness = hr_evenness_of(result->nodes, stats->node_count);
    stats->peak_to_mean = evenness.peak_to_mean;
    stats->low_to_mean = evenness.low_to_mean;
    stats->spread = evenness.spread;
}

static bool takes_more(hr_tally_entry a, hr_tally_entry b) {
    return a.amount != b.amount ? a.amount > b.amount : a.to < b.to;
}

static void describe_successors(hashring_node_stats *node, const hashring *ring, hr_loads *loads) {
    uint16_t id = hr_id_of(node->node);
    hr_tally_row row = hr_tally_sums(&loads->successors, id);
    hr_tally_entry most[HASHRING_MAX_HEIRS + 1]; // in order; the last is where the rest fall out
    for (size_t i = 0; i < row.count; i++) {
        size_t at = HR_MIN(i, HASHRING_MAX_HEIRS);
        for (; at > 0 && takes_more(row.entries[i], most[at - 1]); at--) {
            most[at] = most[at - 1];
        }
        most[at] = row.entries[i];
    }
    node->heir_count = row.count;
    for (size_t i = 0; i < HR_MIN(row.count, HASHRING_MAX_HEIRS); i++) {
        node->heirs[i] =
            (hashring_heir){hr_owner(ring, most[i].to), most[i].amount / loads->passed[id]};
    }
}

static void describe_zones(owned_stats *result, const hashring *ring) {
    size_t limit = ring->roster.members.zone_limit;
    hashring_zone_stats *zones = HR_ARENA_NEW(&result->arena, hashring_zone_stats, limit);
    hashring_zone_stats **by_id = HR_ARENA_NEW(&result->arena, hashring_zone_stats *, limit);
    result->stats.zones = zones;
    for (size_t i = 0; zones && by_id && i < result->stats.node_count; i++) {
        const hashring_node_stats *each = &result->nodes[i];
        if (each->node->zone || each->node->datacenter) {
            hashring_zone_stats **zone = &by_id[hr_member_of(each->node)->zone];
            *zone = *zone ? *zone : &zones[result->stats.zone_count++];
            (*zone)->zone = each->node->zone;
            (*zone)->datacenter = each->node->datacenter;
            (*zone)->node_count++;
            (*zone)->share += each->share;
            (*zone)->fair_share += each->fair_share;
            (*zone)->primary_share += each->primary_share;
        }
    }
}

static void warn_of_nodes(const hashring_stats *stats, const hr_warner *warner) {
    enum { STARVED, IDLE, DRAINING, KINDS };
    const char *const complaints[KINDS] = {
        stats->key_count ? "nodes that get none of these keys"
                         : "nodes that own nothing despite their weight",
        "nodes that own nothing, being drained, down or in a datacenter with no replicas",
        "nodes that still hold data despite weight 0; rebalance the ring"};
    hr_name_list lists[KINDS] = {0};
    for (size_t i = 0; i < stats->node_count; i++) {
        const hashring_node_stats *each = &stats->nodes[i];
        if (each->share == 0 || each->fair_share == 0) {
            hr_list_name(&lists[each->fair_share > 0 ? STARVED
                                : each->share > 0    ? DRAINING
                                                     : IDLE],
                         each->node->name);
        }
    }
    for (size_t kind = 0; kind < KINDS; kind++) {
        if (lists[kind].count) {
            hr_warn(warner, "%s (%zu): %s", complaints[kind], lists[kind].count, lists[kind].text);
        }
    }
}

static void warn(owned_stats *result, const hashring *ring, const hr_loads *loads) {
    hashring_stats *stats = &result->stats;
    hr_warnings warnings = {.arena = &result->arena};
    hr_warner warner = hr_warnings_begin(&warnings, ring);
    warn_of_nodes(stats, &warner);
    if (stats->collisions) {
        hr_warn(&warner,
                "%zu token collisions: where points share a token, only one of them gets its arc",
                stats->collisions);
    }
    if (loads->on_one_node > 0) {
        hr_warn(&warner, "one node holds every copy of %.3g%% of the keys",
                100 * loads->on_one_node / loads->keys);
    } else if (stats->zone_count && loads->in_one_zone > 0) {
        hr_warn(&warner, "one zone holds every copy of %.3g%% of the keys",
                100 * loads->in_one_zone / loads->keys);
    }
    if (stats->method == HASHRING_SAMPLED) {
        hr_warn(&warner,
                "%s, so these figures are sampled on %llu generated keys, and a load may be off by "
                "%.2g%% or so",
                ring->placement.ops->why_incomparable, (unsigned long long)stats->key_count,
                100 * sqrt((double)ring->roster.live / (double)stats->key_count));
    } else if (!stats->key_count) {
        hr_warn_if_unhashed(&warner, ring);
    } else if (stats->unowned > 0) {
        hr_warn(&warner, "%.3g%% of these keys have no owner", 100 * stats->unowned);
    }
    stats->warnings = warnings.texts;
    stats->warning_count = warnings.count;
}

static owned_stats *describe(const hashring *ring, hr_loads *loads, hashring_method method) {
    owned_stats *result = calloc(1, sizeof *result);
    double *fair = hr_fair_shares(ring);
    size_t count = ring->roster.members.count;
    bool described =
        result && fair &&
        (result->nodes = HR_ARENA_NEW(&result->arena, hashring_node_stats, count)) != NULL;
    if (described) {
        result->stats = (hashring_stats){.unowned = hr_ratio(loads->unowned, loads->keys),
                                         .collisions = ring->placement.collisions,
                                         .key_count = loads->key_count,
                                         .nodes = result->nodes,
                                         .node_count = count,
                                         .method = method};
        describe_nodes(result, ring, loads, fair);
        for (size_t i = 0; i < count; i++) {
            describe_successors(&result->nodes[i], ring, loads);
        }
        describe_zones(result, ring);
        if (ring->settings.config.datacenter_count) {
            hr_add_datacenter_stats(&result->stats, ring, &result->arena);
        }
        warn(result, ring, loads);
    }
    free(fair);
    if (!described || result->arena.failed) {
        hashring_stats_free((hashring_stats *)result);
        return NULL;
    }
    return result;
}

hashring_stats *hashring_stats_new(const hashring *ring, const hashring_key_source *keys,
                                   hashring_error *error) {
    hr_loads loads;
    hr_sample sample;
    hashring_method method = keys                         ? HASHRING_GIVEN_KEYS
                             : ring->placement.ops->bound ? HASHRING_EXACT
                                                          : HASHRING_SAMPLED;
    keys = method == HASHRING_SAMPLED ? hr_sample_for(&sample, ring, ring) : keys;
    owned_stats *result = NULL;
    if (hr_measure_loads(&loads, ring, keys, error) == HASHRING_OK &&
        (result = describe(ring, &loads, method)) == NULL) {
        (void)hr_no_memory(error);
    }
    hr_loads_free(&loads);
    return (hashring_stats *)result;
}

void hashring_stats_free(hashring_stats *stats) {
    if (stats) {
        hr_arena_free(&((owned_stats *)stats)->arena);
        free(stats);
    }
}
