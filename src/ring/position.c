// Lookups that begin with a position in the scheme's own units, or with the caller's own hash.
#include "ring/ring.h"

static const hr_location nowhere = {.refused = true};

static hr_location location_of(const hashring *ring, hr_u128 position, hashring_key key) {
    return (hr_location){.position = position,
                         .cell = ring->placement.ops->find(&ring->placement, position, key)};
}

hashring_position hr_position_at(const hashring *ring, hr_location location) {
    return ring->placement.ops->numbers_cells ? hr_unsigned_units(location.cell)
                                              : hr_units(&ring->settings, location.position);
}

hashring_position hashring_get_position(const hashring *ring, const void *key, size_t length) {
    hashring_key whole = {key, length};
    const hr_settings *settings = &ring->settings;
    if (settings->refuse_key && settings->refuse_key(whole)) {
        return hr_unsigned_units(HR_U128_MAX);
    }
    hr_u128 position = hr_position_of(settings, whole);
    return ring->placement.ops->numbers_cells
               ? hr_unsigned_units(location_of(ring, position, whole).cell)
               : hr_units(settings, position);
}

hr_location hr_locate_position(const hashring *ring, hashring_position given) {
    hr_u128 value = hr_join(given.high, given.low);
    if (ring->placement.ops->numbers_cells) {
        return value < ring->placement.lists.cells ? (hr_location){.cell = (size_t)value} : nowhere;
    }
    // A value that is out of the scheme's range does not survive the way there and back.
    hr_u128 position = hr_from_units(&ring->settings, value);
    hashring_position back = hr_units(&ring->settings, position);
    return hr_join(back.high, back.low) == value ? location_of(ring, position, (hashring_key){0})
                                                 : nowhere;
}

// A narrower hash takes its top bits.
hr_location hr_locate_hash(const hashring *ring, uint64_t hash) {
    uint8_t key[8];
    hr_u128 position = hr_position64(hash) & -hr_hash_step(ring->settings.hash);
    return location_of(ring, position, hr_key_of_hash(hash, key));
}

const hashring_node *hashring_get_node_by_position(const hashring *ring,
                                                   hashring_position position) {
    return hr_node_at(ring, hr_locate_position(ring, position));
}

size_t hashring_get_replicas_by_position(const hashring *ring, hashring_position position,
                                         const hashring_node *nodes[], size_t count) {
    hr_location location = hr_locate_position(ring, position);
    return hr_replicas_at(&ring->placement, &location, nodes, count);
}

size_t hashring_get_replicas_by_hash(const hashring *ring, uint64_t hash,
                                     const hashring_node *nodes[], size_t count) {
    hr_location location = hr_locate_hash(ring, hash);
    return hr_replicas_at(&ring->placement, &location, nodes, count);
}
