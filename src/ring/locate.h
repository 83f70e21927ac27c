// From keys to cells of the layout: the first half of every lookup.
#ifndef HR_LOCATE_H
#define HR_LOCATE_H

#include "ring/ring.h"

// Longer keys leave the inlined XXH3, which keeps the common path short of spills.
enum { HR_SHORT_KEY = 32 };

typedef struct {
    hr_loose_u128 position;
    size_t cell;
    uint16_t pinned; // the pin's owner, or 0
    bool refused;    // the scheme gives this key no owner
} hr_location;

HR_INLINE hr_location hr_locate(const hashring *ring, hashring_key key) {
    const hr_settings *settings = &ring->settings;
    hr_u128 position = hr_position_of(settings, key);
    hr_location found = {.position = position,
                         .cell = hr_layout_cell(&ring->layout, ring->layout.kind, position, key)};
    if (HR_UNLIKELY(ring->pins.count)) {
        found.pinned = (uint16_t)hr_map_get(&ring->pins, key.data, key.length);
    }
    if (HR_UNLIKELY(settings->scheme->refuse_key)) {
        found.refused = settings->scheme->refuse_key(key) != NULL;
    }
    return found;
}

// These know no pins.
hr_location hr_locate_position(const hashring *ring, hashring_position given);
hr_location hr_locate_hash(const hashring *ring, uint64_t hash);
// In the scheme's own units.
hashring_position hr_position_at(const hashring *ring, hr_location location);

HR_INLINE const hashring_node *hr_node_at(const hashring *ring, hr_location location) {
    uint16_t owner = hr_layout_owner(&ring->layout, ring->layout.kind, location.cell);
    return location.refused ? NULL : hr_node_of(ring, location.pinned ? location.pinned : owner);
}

// Whether a key's cell is all there is to know: no hash tag, pin or refusal comes into it.
HR_INLINE bool hr_is_plain(const hashring *ring) {
    const hr_settings *settings = &ring->settings;
    return !settings->tag && !ring->pins.count && !settings->scheme->refuse_key;
}

// Hashes at most HR_BATCH keys, and starts loading their cells into the cache.
void hr_prepare_batch(const hashring *ring, const hashring_key *keys, size_t count,
                      hr_u128 *positions);

void hr_locate_batch(const hashring *ring, const hashring_key *keys, size_t count,
                     hr_location *locations);

// The preference list at a location, as hashring_get_replicas gives it.
size_t hr_replicas_at(const hashring *ring, hr_location location, const hashring_node *nodes[],
                      size_t count);

#endif
