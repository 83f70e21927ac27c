// A digest of placement alone. Migrations store it, so what goes into it must never change.
#include "base/xxh.h"
#include "ring/ring.h"

static uint64_t mix(uint64_t digest, uint64_t value) {
    uint8_t bytes[16];
    hr_store_le64(bytes, digest);
    hr_store_le64(bytes + 8, value);
    return XXH3_64bits(bytes, sizeof bytes);
}

static uint64_t of_string(const char *string) {
    return string ? XXH3_64bits(string, strlen(string)) : 0;
}

static uint64_t of_owner(const hashring *ring, size_t owner) {
    return owner ? of_string(hr_node_of(ring, owner)->name) : 0;
}

// Terms are summed, so that neither the order of nodes and pins nor the table's gaps play a part.
static uint64_t of_list(const hashring *ring, uint64_t cell_digest, size_t cell) {
    const uint16_t *list = hr_layout_list(&ring->layout, cell);
    for (size_t rank = 0; rank < ring->layout.width; rank++) {
        cell_digest = mix(cell_digest, of_owner(ring, list[rank]));
    }
    return cell_digest;
}

static uint64_t of_point(const hashring *ring, size_t slot) {
    const hr_table *table = &ring->layout.table;
    hr_u128 token = hr_table_token(table, slot);
    uint64_t digest = mix(hr_high(token), (uint64_t)token);
    return ring->layout.lists ? of_list(ring, digest, slot)
                              : mix(digest, of_owner(ring, hr_table_owner(table, slot)));
}

__attribute__((flatten)) static uint64_t of_points(const hashring *ring) {
    const hr_table *table = &ring->layout.table;
    uint64_t sum = 0;
    for (size_t first = 0; first < table->end; first += HR_CHUNK) {
        uint32_t slots[HR_CHUNK];
        for (size_t i = hr_table_list_points(table, first, slots); i-- > 0;) {
            sum += hr_table_is_hidden(table, slots[i]) ? 0 : of_point(ring, slots[i]);
        }
    }
    return sum;
}

static uint64_t of_cells(const hashring *ring) {
    const hr_layout *layout = &ring->layout;
    uint64_t sum = 0;
    for (size_t cell = 0; cell < layout->cells; cell++) {
        const hashring_key *start = layout->starts ? &layout->starts[cell] : NULL;
        sum += of_list(ring, start ? XXH3_64bits(start->data, start->length) : cell, cell);
    }
    return mix(sum, layout->kind == HR_RESIDUES);
}

// Zones steer walks, and the lists of pinned keys.
static uint64_t of_zones(const hashring *ring) {
    bool matter = hr_walks(ring) || (ring->pins.count && ring->layout.width > 1);
    uint64_t sum = 0;
    for (size_t i = 0; matter && i < ring->roster.members.count; i++) {
        const hr_member *member = ring->roster.members.at[i];
        if (member->node.zone && (member->points || member->pins)) {
            sum += mix(of_string(member->name), of_string(member->node.zone));
        }
    }
    return sum;
}

static void add_pin(void *sum, hashring_key key, const hashring_node *node) {
    *(uint64_t *)sum += mix(XXH3_64bits(key.data, key.length), of_string(node->name));
}

uint64_t hashring_fingerprint(const hashring *ring) {
    const hr_settings *settings = &ring->settings;
    uint64_t pins = 0;
    hashring_each_pin(ring, add_pin, &pins);
    const uint64_t parts[] = {of_string(settings->hash->id),
                              of_string(settings->tag),
                              settings->empty_key_at_zero,
                              hashring_copies(ring),
                              ring->layout.kind == HR_POINTS ? of_points(ring) : of_cells(ring),
                              of_zones(ring),
                              pins};
    uint64_t digest = 0;
    for (size_t i = 0; i < HR_COUNT(parts); i++) {
        digest = mix(digest, parts[i]);
    }
    return digest;
}
