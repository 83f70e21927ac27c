// A key's node, singly and in batches.
#include "base/xxh.h"
#include "ring/locate.h"

HR_NOINLINE static const hashring_node *get_any(const hashring *ring, const void *key,
                                                size_t length) {
    return hr_node_at(ring, hr_locate(ring, (hashring_key){key, length}));
}

HR_NOINLINE __attribute__((cold)) static const hashring_node *search_table(const hashring *ring,
                                                                           hr_u128 position) {
    const hr_table *table = &ring->layout.table;
    return hr_node_of(ring, hr_table_owner(table, hr_table_search(table, position)));
}

HR_INLINE const hashring_node *point_at(const hashring *ring, hr_u128 position, bool crowded) {
    const hr_table *table = &ring->layout.table;
    const uint32_t *entry;
    if (HR_UNLIKELY(!hr_table_try_find(table, hr_table_coordinate(table, hr_high(position)),
                                       crowded, &entry))) {
        return search_table(ring, position);
    }
    return hr_node_of(ring, hr_entry_half(entry, HR_OWNER_HALF));
}

HR_INLINE const hashring_node *node_at(const hashring *ring, hr_layout_kind kind, hr_u128 position,
                                       hashring_key key) {
    if (kind == HR_POINTS) {
        return point_at(ring, position, ring->layout.table.directory);
    }
    return hr_node_of(ring, hr_layout_owner(&ring->layout, kind,
                                            hr_layout_cell(&ring->layout, kind, position, key)));
}

static const hashring_node *get_point(const hashring *ring, const void *key, size_t length) {
    if (HR_UNLIKELY(length == 0)) {
        return get_any(ring, key, length);
    }
    return node_at(ring, HR_POINTS, ring->settings.hash->of(key, length), (hashring_key){0});
}

// XXH3 does not crowd its tokens, and the hints are right even when they are slow.
HR_INLINE const hashring_node *xxh3_node(const hashring *ring, hr_layout_kind kind, const void *key,
                                         size_t length) {
    hr_u128 position = hr_position64(XXH3_64bits(key, length));
    return kind == HR_POINTS ? point_at(ring, position, false)
                             : node_at(ring, kind, position, (hashring_key){0});
}

#define DEFINE_XXH3_ROUTE(name, kind)                                                              \
    HR_NOINLINE __attribute__((flatten)) static const hashring_node *name##_long(                  \
        const hashring *ring, const void *key, size_t length) {                                    \
        return xxh3_node(ring, kind, key, length);                                                 \
    }                                                                                              \
    __attribute__((flatten)) static const hashring_node *name(const hashring *ring,                \
                                                              const void *key, size_t length) {    \
        return length > HR_SHORT_KEY ? name##_long(ring, key, length)                              \
                                     : xxh3_node(ring, kind, key, length);                         \
    }

DEFINE_XXH3_ROUTE(get_xxh3_point, HR_POINTS)
DEFINE_XXH3_ROUTE(get_xxh3_partition, HR_PARTITIONS)
DEFINE_XXH3_ROUTE(get_xxh3_residue, HR_RESIDUES)

static const hashring_node *any_by_hash(const hashring *ring, uint64_t hash) {
    return hr_node_at(ring, hr_locate_hash(ring, hash));
}

static const hashring_node *point_by_hash(const hashring *ring, uint64_t hash) {
    return point_at(ring, hr_position64(hash), false);
}

static const hashring_node *partition_by_hash(const hashring *ring, uint64_t hash) {
    return node_at(ring, HR_PARTITIONS, hr_position64(hash), (hashring_key){0});
}

void hr_choose_routes(hashring *ring) {
    hr_layout_kind kind = ring->layout.kind;
    ring->get_node = get_any;
    if (hr_is_plain(ring) && ring->settings.hash == &hr_hash_xxh3) {
        ring->get_node = kind == HR_POINTS       ? get_xxh3_point
                         : kind == HR_PARTITIONS ? get_xxh3_partition
                                                 : get_xxh3_residue;
    } else if (hr_is_plain(ring) && kind == HR_POINTS) {
        ring->get_node = get_point;
    }
    ring->get_node_by_hash = any_by_hash;
    if (kind == HR_PARTITIONS) {
        ring->get_node_by_hash = partition_by_hash;
    } else if (kind == HR_POINTS && ring->settings.hash == &hr_hash_xxh3) {
        ring->get_node_by_hash = point_by_hash;
    }
    hr_choose_replica_route(ring);
}

const hashring_node *hashring_get_node(const hashring *ring, const void *key, size_t length) {
    return ring->get_node(ring, key, length);
}

const hashring_node *hashring_get_node_by_hash(const hashring *ring, uint64_t hash) {
    return ring->get_node_by_hash(ring, hash);
}

static void hash_batch(const hr_settings *settings, const hashring_key *keys, size_t count,
                       hr_u128 *positions) {
    hashring_key tagged[HR_BATCH];
    if (settings->tag && count) {
        for (size_t i = 0; i < count; i++) {
            tagged[i] = hr_tagged_part(settings->tag, keys[i]);
        }
        keys = tagged;
    }
    hr_hash_many(settings->hash, keys, count, positions);
    for (size_t i = 0; settings->empty_key_at_zero && i < count; i++) {
        if (keys[i].length == 0) {
            positions[i] = 0;
        }
    }
}

HR_INLINE void prefetch_home(const hr_table *table, uint64_t coordinate) {
    const uint32_t *home = table->entries + (coordinate >> HR_HINT_BITS);
    __builtin_prefetch(home);
    __builtin_prefetch(home + 7);
}

void hr_prepare_batch(const hashring *ring, const hashring_key *keys, size_t count,
                      hr_u128 *positions) {
    enum { FITS_CACHE = 1 << 16 };
    const hr_table table = ring->layout.table;
    hash_batch(&ring->settings, keys, count, positions);
    for (size_t i = 0; table.length > FITS_CACHE && i < count; i++) {
        prefetch_home(&table, hr_table_coordinate(&table, hr_high(positions[i])));
    }
}

HR_INLINE void resolve(const hashring *restrict ring, hr_layout_kind kind, const hashring_key *keys,
                       const hr_u128 *positions, size_t count,
                       const hashring_node **restrict nodes) {
    for (size_t i = 0; i < count; i++) {
        nodes[i] = node_at(ring, kind, positions[i], keys[i]);
    }
}

static void apply_exceptions(const hashring *ring, const hashring_key *keys, size_t count,
                             const hashring_node *nodes[]) {
    if (ring->pins.count) {
        uint32_t pinned[HR_BATCH];
        hr_map_get_many(&ring->pins, keys, count, pinned);
        for (size_t i = 0; i < count; i++) {
            nodes[i] = pinned[i] ? hr_node_of(ring, pinned[i]) : nodes[i];
        }
    }
    for (size_t i = 0; ring->settings.scheme->refuse_key && i < count; i++) {
        nodes[i] = ring->settings.scheme->refuse_key(keys[i]) ? NULL : nodes[i];
    }
}

HR_NOINLINE __attribute__((flatten)) static uint64_t long_xxh3(hashring_key key) {
    return XXH3_64bits(key.data, key.length);
}

HR_INLINE uint64_t locate_ahead(const hr_table *table, hashring_key key) {
    uint64_t coordinate = hr_table_coordinate(table, HR_UNLIKELY(key.length > HR_SHORT_KEY)
                                                         ? long_xxh3(key)
                                                         : XXH3_64bits(key.data, key.length));
    prefetch_home(table, coordinate);
    return coordinate;
}

// The commonest batch hashes one key while it resolves an earlier one, as the two use different
// parts of the processor.
__attribute__((flatten)) static void get_xxh3_points(const hashring *ring, const hashring_key *keys,
                                                     size_t count, const hashring_node *nodes[]) {
    enum { AHEAD = 32 };
    const hr_table table = ring->layout.table;
    hr_member *const *by_id = ring->roster.by_id;
    uint64_t coordinates[AHEAD];
    for (size_t i = 0; i < HR_MIN(count, AHEAD); i++) {
        coordinates[i] = locate_ahead(&table, keys[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t *entry;
        nodes[i] = HR_UNLIKELY(!hr_table_try_find(&table, coordinates[i % AHEAD], false, &entry))
                       ? get_any(ring, keys[i].data, keys[i].length)
                       : (const hashring_node *)by_id[hr_entry_half(entry, HR_OWNER_HALF)];
        if (i + AHEAD < count) {
            coordinates[i % AHEAD] = locate_ahead(&table, keys[i + AHEAD]);
        }
    }
}

void hashring_get_nodes(const hashring *ring, const hashring_key *keys, size_t count,
                        const hashring_node *nodes[]) {
    if (ring->get_node == get_xxh3_point) {
        get_xxh3_points(ring, keys, count, nodes);
        return;
    }
    for (size_t done = 0; done < count; done += HR_BATCH) {
        size_t batch = HR_MIN(count - done, HR_BATCH);
        hr_u128 positions[HR_BATCH];
        hr_prepare_batch(ring, keys + done, batch, positions);
        if (ring->layout.kind == HR_POINTS) {
            resolve(ring, HR_POINTS, keys + done, positions, batch, nodes + done);
        } else {
            resolve(ring, ring->layout.kind, keys + done, positions, batch, nodes + done);
        }
        apply_exceptions(ring, keys + done, batch, nodes + done);
    }
}
