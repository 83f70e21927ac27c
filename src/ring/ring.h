// The ring object: settings, members, the layout that the scheme made of them, and pins.
#ifndef HR_RING_H
#define HR_RING_H

#include "ring/roster.h"
#include "scheme/partitions.h"

typedef const hashring_node *hr_get_node_fn(const hashring *ring, const void *key, size_t length);
typedef size_t hr_get_replicas_fn(const hashring *ring, const void *key, size_t length,
                                  const hashring_node *nodes[], size_t count);

typedef struct hr_rare hr_rare;

struct hashring {
    // Compiled for this ring's hash and layout; see hr_choose_routes.
    hr_get_node_fn *get_node;
    hr_get_replicas_fn *get_replicas;
    const hashring_node *(*get_node_by_hash)(const hashring *ring, uint64_t hash);
    hr_rare *rare; // NULL unless some zones are
    hr_layout layout;
    hr_roster roster;
    hr_map pins; // owner numbers by key
    hr_settings settings;
    size_t points_changed, zones_at_last_look; // since hr_find_rare_zones looked
    struct hr_version {
        const void *shared;
        uint64_t number;
    } published_as, cloned_from; // zero for a ring that was neither
};

// `reassignment` may be NULL, to take the nodes' partitions as they are. Its `listed_partitions`
// may be 0, for the configured number.
hashring_status hr_ring_new(const hashring_config *config, const hr_reassignment *reassignment,
                            hashring **ring, hashring_error *error);
hashring_status hr_check_rebalance(const hr_scheme *scheme, double max_move, hashring_error *error);
// Refuses to take a node that has pins out of service; `verb` is "remove" or "drain".
hashring_status hr_check_unpinned(const hr_member *member, const char *verb, hashring_error *error);
// hashring_check, but false if some of it was skipped for lack of memory.
bool hr_check(const hashring *ring, const hr_warner *warner);
// An error that says why, if no node owns any key.
hashring_status hr_check_owned(const hashring *ring, hashring_error *error);

// Call these after pins come or go.
void hr_choose_routes(hashring *ring);
void hr_choose_replica_route(hashring *ring);

// Each node's due, by owner number, as fractions that add up to 1. NULL when memory runs out.
double *hr_fair_shares(const hashring *ring);

HR_INLINE const hashring_node *hr_node_of(const hashring *ring, size_t owner) {
    return (const hashring_node *)ring->roster.by_id[owner];
}

// Whether replicas come from a walk of the table, rather than from the layout's lists.
HR_INLINE bool hr_walks(const hashring *ring) {
    return hr_has(&ring->settings, HR_WALKS);
}

HR_INLINE hr_zones hr_walk_zones(const hashring *ring) {
    return hr_roster_zones(&ring->roster, hr_walks(ring) && hr_roster_is_zoned(&ring->roster));
}

// A pin can put a node that is not live at the head of a list, where the zones' counts miss it.
HR_INLINE hr_zones hr_zones_led_by(const hashring *ring, hr_zones zones, uint16_t first) {
    if (first && !hr_is_live(ring->roster.by_id[first])) {
        zones.live++;
        zones.sizes = NULL;
    }
    return zones;
}

#endif
