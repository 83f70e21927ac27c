#include "analysis/datacenters.h"

#include "analysis/ratio.h"
#include "base/text.h"

#include <math.h>

hr_evenness hr_evenness_of(const hashring_node_stats *nodes, size_t count) {
    hr_evenness result = {0};
    size_t weighted = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].fair_share > 0) {
            double load = nodes[i].share / nodes[i].fair_share;
            result.peak_to_mean = fmax(result.peak_to_mean, load);
            result.low_to_mean = weighted++ ? fmin(result.low_to_mean, load) : load;
            squares += (load - 1) * (load - 1);
        }
    }
    result.spread = sqrt(hr_ratio(squares, (double)weighted));
    return result;
}

// Datacenters are numbered from 0 as they are first met.
static size_t number_of(hr_map *numbers, const char *name, hr_arena *arena) {
    uint32_t number = hr_map_get_name(numbers, name);
    if (number) {
        return number - 1;
    }
    arena->failed |= !hr_map_put_name(numbers, name, (uint32_t)numbers->count + 1);
    return arena->failed ? 0 : numbers->count - 1;
}

typedef struct {
    hashring_datacenter_stats stats;
    hashring_node_stats *nodes;
    hashring_zone_stats *zones;
    double fair_share, primary_share;
} stats_part;

static void divide_stats(const hashring_stats *stats, stats_part *parts, hr_map *numbers,
                         hr_arena *arena) {
    for (size_t i = 0; i < stats->zone_count; i++) {
        const hashring_zone_stats *zone = &stats->zones[i];
        stats_part *part = &parts[number_of(numbers, zone->datacenter, arena)];
        part->stats.name = zone->datacenter;
        part->stats.node_count += zone->node_count;
        part->stats.zone_count++;
        part->stats.share += zone->share;
        part->fair_share += zone->fair_share;
        part->primary_share += zone->primary_share;
    }
    for (stats_part *part = parts; part < parts + numbers->count; part++) {
        part->nodes = HR_ARENA_NEW(arena, hashring_node_stats, part->stats.node_count);
        part->zones = HR_ARENA_NEW(arena, hashring_zone_stats, part->stats.zone_count);
        part->stats.node_count = part->stats.zone_count = 0;
    }
    for (size_t i = 0; !arena->failed && i < stats->node_count; i++) {
        hashring_node_stats node = stats->nodes[i];
        stats_part *part = &parts[number_of(numbers, node.node->datacenter, arena)];
        node.share = hr_ratio(node.share, part->stats.share);
        node.fair_share = hr_ratio(node.fair_share, part->fair_share);
        node.primary_share = hr_ratio(node.primary_share, part->primary_share);
        part->nodes[part->stats.node_count++] = node;
    }
    for (size_t i = 0; !arena->failed && i < stats->zone_count; i++) {
        hashring_zone_stats zone = stats->zones[i];
        stats_part *part = &parts[number_of(numbers, zone.datacenter, arena)];
        zone.share = hr_ratio(zone.share, part->stats.share);
        zone.fair_share = hr_ratio(zone.fair_share, part->fair_share);
        zone.primary_share = hr_ratio(zone.primary_share, part->primary_share);
        part->zones[part->stats.zone_count++] = zone;
    }
}

void hr_add_datacenter_stats(hashring_stats *stats, const hashring *ring, hr_arena *arena) {
    stats_part *parts = HR_ARENA_NEW(arena, stats_part, stats->zone_count);
    hashring_datacenter_stats *all =
        HR_ARENA_NEW(arena, hashring_datacenter_stats, stats->zone_count);
    hr_map numbers = {0};
    if (!arena->failed) {
        divide_stats(stats, parts, &numbers, arena);
    }
    for (size_t i = 0; !arena->failed && i < numbers.count; i++) {
        hr_evenness evenness = hr_evenness_of(parts[i].nodes, parts[i].stats.node_count);
        all[i] = parts[i].stats;
        all[i].copies = (size_t)lround(parts[i].fair_share * (double)hashring_copies(ring));
        all[i].peak_to_mean = evenness.peak_to_mean;
        all[i].low_to_mean = evenness.low_to_mean;
        all[i].spread = evenness.spread;
        all[i].nodes = parts[i].nodes;
        all[i].zones = parts[i].zones;
    }
    stats->datacenters = all;
    stats->datacenter_count = numbers.count;
    hr_map_free(&numbers);
}

// A node that changes datacenter is removed from one and added to the other. Returns how many of
// the two `entries` are filled.
static size_t split_by_datacenter(hashring_node_plan node, hashring_node_plan entries[2]) {
    bool was_in_one = node.before && node.before->datacenter;
    if (was_in_one && node.after && hr_equal(node.before->datacenter, node.after->datacenter)) {
        entries[0] = node;
        return 1;
    }
    size_t count = 0;
    if (was_in_one) {
        entries[count++] = (hashring_node_plan){node.name, .before = node.before, .changed = true,
                                                .share_before = node.share_before};
    }
    if (node.after) {
        entries[count++] = (hashring_node_plan){node.name, .after = node.after, .changed = true,
                                                .share_after = node.share_after};
    }
    return count;
}

static const char *datacenter_of(const hashring_node_plan *entry) {
    return (entry->after ? entry->after : entry->before)->datacenter;
}

static void divide_plan(const hashring_plan *plan, const hashring_node_plan *entries, size_t count,
                        hashring_datacenter_plan *all, hr_map *numbers, hr_arena *arena) {
    hashring_node_plan **nodes = HR_ARENA_NEW(arena, hashring_node_plan *, numbers->count);
    for (size_t i = 0; nodes && i < numbers->count; i++) {
        all[i].nodes = nodes[i] = HR_ARENA_NEW(arena, hashring_node_plan, all[i].node_count);
    }
    for (size_t i = 0; !arena->failed && i < count; i++) {
        hashring_node_plan entry = entries[i];
        size_t number = number_of(numbers, datacenter_of(&entry), arena);
        entry.share_before = hr_ratio(entry.share_before, all[number].share_before);
        entry.share_after = hr_ratio(entry.share_after, all[number].share_after);
        *nodes[number]++ = entry;
    }
    for (size_t i = 0; i < plan->transfer_count; i++) {
        const hashring_transfer *transfer = &plan->transfers[i];
        hashring_datacenter_plan *own = &all[number_of(numbers, transfer->to->datacenter, arena)];
        own->moved += hr_ratio(transfer->share, own->share_after);
    }
}

void hr_add_datacenter_plans(hashring_plan *plan, const double *fair_before,
                             const double *fair_after, hr_arena *arena) {
    hashring_node_plan *entries = HR_ARENA_NEW(arena, hashring_node_plan, 2 * plan->node_count);
    hashring_datacenter_plan *all =
        HR_ARENA_NEW(arena, hashring_datacenter_plan, 2 * plan->node_count);
    if (arena->failed) {
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < plan->node_count; i++) {
        count += split_by_datacenter(plan->nodes[i], entries + count);
    }
    hr_map numbers = {0};
    for (const hashring_node_plan *entry = entries; entry < entries + count; entry++) {
        hashring_datacenter_plan *own = &all[number_of(&numbers, datacenter_of(entry), arena)];
        double before = hr_ratio(entry->share_before, fair_before[hr_id_of(entry->before)]);
        double after = hr_ratio(entry->share_after, fair_after[hr_id_of(entry->after)]);
        own->name = datacenter_of(entry);
        own->node_count++;
        own->share_before += entry->share_before;
        own->share_after += entry->share_after;
        own->peak_to_mean_before = fmax(own->peak_to_mean_before, before);
        own->peak_to_mean_after = fmax(own->peak_to_mean_after, after);
    }
    divide_plan(plan, entries, count, all, &numbers, arena);
    plan->datacenters = all;
    plan->datacenter_count = numbers.count;
    hr_map_free(&numbers);
}
