// Single keys that are sent to a chosen node.
#include "ring/ring.h"

hashring_status hr_check_unpinned(const hr_member *member, const char *verb,
                                  hashring_error *error) {
    if (member->pins) {
        return hr_fail(
            error, HASHRING_INVALID,
            "cannot %s node \"%s\": it has %u pinned keys; unpin them or pin them elsewhere", verb,
            member->name, member->pins);
    }
    return HASHRING_OK;
}

hashring_status hashring_pin(hashring *ring, const void *key, size_t length, const char *name,
                             hashring_error *error) {
    if (!hr_takes(ring->settings.scheme, "pins")) {
        return hr_fail(error, HASHRING_UNSUPPORTED,
                       "`pins` do not apply to the %s scheme, whose peer would not honour them",
                       ring->settings.config.scheme);
    }
    hr_member *member;
    HR_TRY(hr_roster_require(&ring->roster, name, &member, error));
    if (member->node.drained) {
        return hr_fail(error, HASHRING_INVALID,
                       "cannot pin a key to node \"%s\", whose weight is 0", name);
    }
    hr_member *previous = ring->roster.by_id[hr_map_get(&ring->pins, key, length)];
    ring->pins.expects_misses = true;
    if (!hr_map_put(&ring->pins, key, length, member->id)) {
        return hr_no_memory(error);
    }
    if (previous) {
        previous->pins--;
    }
    member->pins++;
    hr_choose_lookups(ring);
    return HASHRING_OK;
}

hashring_status hashring_unpin(hashring *ring, const void *key, size_t length,
                               hashring_error *error) {
    hr_member *member = ring->roster.by_id[hr_map_get(&ring->pins, key, length)];
    if (!member) {
        return hr_fail(error, HASHRING_NOT_FOUND, "key \"%.*s\" is not pinned",
                       (int)HR_MIN(length, 64), length ? (const char *)key : "");
    }
    hr_map_remove(&ring->pins, key, length);
    member->pins--;
    hr_choose_lookups(ring);
    return HASHRING_OK;
}

size_t hashring_pin_count(const hashring *ring) {
    return ring->pins.count;
}

void hashring_each_pin(const hashring *ring, hashring_pin_fn *visit, void *context) {
    for (size_t i = 0; i < ring->pins.capacity; i++) {
        const hr_map_entry *pin = &ring->pins.entries[i];
        if (pin->key) {
            visit(context, (hashring_key){pin->key->bytes, pin->key->length},
                  hr_owner(ring, pin->value));
        }
    }
}
