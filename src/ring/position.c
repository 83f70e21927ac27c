// Lookups that begin with a position in the scheme's own units, or with the caller's own hash.
#include "ring/locate.h"

static const hr_location nowhere = {.refused = true};

// Their positions are the numbers of their cells.
static bool counts_cells(const hr_layout *layout) {
    return layout->kind == HR_RESIDUES || layout->kind == HR_RANGES;
}

hashring_position hr_position_at(const hashring *ring, hr_location location) {
    return counts_cells(&ring->layout) ? hr_unsigned_units(location.cell)
                                       : hr_units(&ring->settings, location.position);
}

hashring_position hashring_get_position(const hashring *ring, const void *key, size_t length) {
    hashring_key whole = {key, length};
    const hr_settings *settings = &ring->settings;
    if (settings->scheme->refuse_key && settings->scheme->refuse_key(whole)) {
        return hr_unsigned_units(HR_U128_MAX);
    }
    return counts_cells(&ring->layout) ? hr_position_at(ring, hr_locate(ring, whole))
                                       : hr_units(settings, hr_position_of(settings, whole));
}

hr_location hr_locate_position(const hashring *ring, hashring_position given) {
    const hr_layout *layout = &ring->layout;
    hr_u128 value = hr_join(given.high, given.low);
    if (counts_cells(layout)) {
        return value < layout->cells ? (hr_location){.cell = (size_t)value} : nowhere;
    }
    // A value that is out of the scheme's range does not survive the way there and back.
    hr_u128 position = hr_from_units(&ring->settings, value);
    hashring_position back = hr_units(&ring->settings, position);
    if (hr_join(back.high, back.low) != value) {
        return nowhere;
    }
    return (hr_location){.position = position,
                         .cell = hr_layout_cell(layout, layout->kind, position, (hashring_key){0})};
}

// A narrower hash takes its top bits, and ranges take it for a key of eight bytes.
hr_location hr_locate_hash(const hashring *ring, uint64_t hash) {
    uint8_t key[8];
    hr_store_le64(key, __builtin_bswap64(hash));
    hr_u128 position = hr_position64(hash) & -hr_hash_step(ring->settings.hash);
    return (hr_location){.position = position,
                         .cell = hr_layout_cell(&ring->layout, ring->layout.kind, position,
                                                (hashring_key){key, sizeof key})};
}

const hashring_node *hashring_get_node_by_position(const hashring *ring,
                                                   hashring_position position) {
    return hr_node_at(ring, hr_locate_position(ring, position));
}

size_t hashring_get_replicas_by_position(const hashring *ring, hashring_position position,
                                         const hashring_node *nodes[], size_t count) {
    return hr_replicas_at(ring, hr_locate_position(ring, position), nodes, count);
}

size_t hashring_get_replicas_by_hash(const hashring *ring, uint64_t hash,
                                     const hashring_node *nodes[], size_t count) {
    return hr_replicas_at(ring, hr_locate_hash(ring, hash), nodes, count);
}
