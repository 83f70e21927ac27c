// A digest of placement alone. Migrations store it, so what goes into it must never change.
#include "placement/digest.h"
#include "ring/ring.h"

// Zones steer walks, and the lists of pinned keys.
static uint64_t of_zones(const hashring *ring) {
    const hr_lists *lists = &ring->placement.lists;
    bool matter = !lists->owners || (ring->pins.count && lists->width > 1);
    uint64_t sum = 0;
    for (size_t i = 0; matter && i < ring->roster.members.count; i++) {
        const hr_member *member = ring->roster.members.at[i];
        if (member->node.zone && (member->points || member->pins)) {
            sum += hr_mix(hr_digest_string(member->name), hr_digest_string(member->node.zone));
        }
    }
    return sum;
}

static void add_pin(void *sum, hashring_key key, const hashring_node *node) {
    *(uint64_t *)sum += hr_mix(XXH3_64bits(key.data, key.length), hr_digest_string(node->name));
}

uint64_t hashring_fingerprint(const hashring *ring) {
    const hr_settings *settings = &ring->settings;
    uint64_t pins = 0;
    hashring_each_pin(ring, add_pin, &pins);
    const uint64_t parts[] = {hr_digest_string(settings->hash->id),
                              hr_digest_string(settings->tag),
                              settings->empty_key_at_zero,
                              hashring_copies(ring),
                              ring->placement.ops->digest(&ring->placement),
                              of_zones(ring),
                              pins};
    uint64_t digest = 0;
    for (size_t i = 0; i < HR_COUNT(parts); i++) {
        digest = hr_mix(digest, parts[i]);
    }
    return digest;
}
