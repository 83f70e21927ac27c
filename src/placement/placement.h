// A placement divides positions into cells, and says who holds each cell.
//
//     position ──find──▶ cell ──a stored list, or a walk──▶ owners, in order of preference
//
// Each kind of placement is one table of operations. Only schemes name a kind; see kinds.h.
#ifndef HR_PLACEMENT_H
#define HR_PLACEMENT_H

#include "hash/hash.h"
#include "placement/walk.h"

typedef struct hr_placement hr_placement;
typedef struct hr_pieces hr_pieces;

// Where a key fell.
typedef struct {
    hr_loose_u128 position;
    size_t cell;
    uint16_t pinned; // the owner that a pin names, or 0
    bool refused;    // the scheme gives this key no owner
} hr_location;

// Where a cell ends.
typedef struct {
    hr_loose_u128 last;        // its last position or, if cells are numbered, its number
    const hashring_key *limit; // if keys are in order: the first key after it, or NULL
    double upto;               // the share of keys in it and in all before it
} hr_bound;

// The share of all positions up to one with this top half.
HR_INLINE double hr_share_upto(uint64_t high) {
    return (double)(int64_t)((high >> 2) + 1) *
           0x1p-62; // only a signed conversion is one instruction
}

// The public lookups, as this ring does them.
typedef struct {
    const hashring_node *(*get_node)(const hr_placement *, const void *key, size_t length);
    size_t (*get_replicas)(const hr_placement *, const void *key, size_t length,
                           const hashring_node *nodes[], size_t count);
    const hashring_node *(*get_node_by_hash)(const hr_placement *, uint64_t hash);
    void (*get_nodes)(const hr_placement *, const hashring_key *keys, size_t count,
                      const hashring_node *nodes[]);
} hr_lookups;

// Where nodes are ranked by their scores for a key: those that score at most `limit` and are up.
typedef struct {
    hr_loose_u128 position;
    hashring_key key;
    uint64_t limit;
    const hr_outage *outage; // or NULL
} hr_score_query;

typedef struct {
    uint64_t score;
    uint16_t cell, owner; // the owner is 0 for nobody
} hr_scored;

typedef size_t hr_find_fn(const hr_placement *, hr_u128 position, hashring_key key);
// At most HR_BATCH at a time.
typedef void hr_find_many_fn(const hr_placement *, const hr_u128 *positions,
                             const hashring_key *keys, size_t count, size_t *cells);

typedef struct {
    hr_find_fn *find;
    hr_find_many_fn *find_many;
    // For the fingerprint, so it must never change.
    uint64_t (*digest)(const hr_placement *);

    // The rest are optional.
    // Works out what follows from the parts that a scheme filled in, or that were copied. False
    // when memory runs out.
    bool (*finish)(hr_placement *);
    void (*bound)(const hr_placement *, size_t cell,
                  hr_bound *); // into a zeroed one; without it, no arcs
    const char
        *why_incomparable; // why its cells can be laid only over as many of their kind, if that
    bool numbers_cells;    // users know a position by the number of its cell
    bool orders_keys;      // keys are not hashed, so arcs run between keys and do not wrap
    // Puts in faster lookups. The ring has already dealt with hash tags, pins and refusals.
    void (*speed_up)(const hr_placement *, hr_lookups *lookups);
    // Where the order of preference is by score, and not a walk over cells: the best `count` nodes.
    void (*rank)(const hr_placement *, const hr_score_query *, hr_scored *best, size_t count);

    // For a kind whose cells are more than a row of stored lists.
    // If it stores none: the lists of keys that have no pin, `width` entries apart. They are all as
    // long as it returns.
    size_t (*list)(const hr_placement *, const hr_location *, size_t count,
                   const hashring_node *nodes[], size_t width);
    void (*start_walk)(const hr_placement *, hr_location, hr_walk *, hr_queues *);
    size_t (*neighbour)(const hr_placement *, size_t cell, bool forward);
    hashring_status (*prepare_pieces)(hr_pieces *, size_t width, hashring_error *);
    void (*next_piece)(hr_pieces *);
    bool (*copy)(hr_placement *copy, const hr_placement *);
    size_t (*memory)(const hr_placement *);
    void (*release)(hr_placement *);
} hr_placement_ops;

typedef struct {
    uint16_t *owners; // `width` for each cell, primary first and padded with 0
    size_t cells, width;
} hr_lists;

// Memory that is copied and freed with the placement.
typedef struct {
    void *bytes;
    size_t size;
} hr_block;

// Every placement has at least one cell, even when nobody holds it.
struct hr_placement {
    // The ring keeps these up to date.
    hr_lookups lookups;
    hr_member *const *members; // the roster's, by owner number, one load nearer
    const hr_hash *hash;
    const hr_lookups *general; // for the faster ones to fall back on
    hr_roster *roster;

    union {
        struct {
            hr_table table;
            struct hr_rare *rare; // NULL unless some zones are
            size_t replicas;      // as configured; 0 if a list has only the primary
            // From the roster: the longest list, the longest that lists.c can make, and zones.
            size_t longest, longest_nearby, zones;
            size_t changed, zones_at_last_look; // since rare zones were looked for
        } points;
        struct {
            size_t shift;
            const uint8_t *small_lists; // at half the size, if every owner fits a byte
            bool is_complete;
        } partitions;
        struct {
            size_t shift;
            uint64_t reciprocal;                  // 2^64 over the number of cells, rounded down
            double share_of_value, share_of_each; // of all keys: for one hash value, and a residue
            size_t with_extra_value;              // the first residues get one hash value more
        } residues;
        struct {
            hr_u128 *prefixes;
            hashring_key *starts;
        } ranges;
        struct {
            hr_find_fn *find;
            hr_find_many_fn *find_many;
            const char *id; // part of fingerprints
        } computed;
    };
    const hr_placement_ops *ops;
    const uint8_t *primaries; // each cell's is 16 bits at cell * stride
    size_t stride;
    hr_lists lists; // `owners` is NULL if the kind lists by walking
    size_t token_count, collisions;
    hr_block kinds_own, schemes_own;
};

// Every cell starts with nobody. These return false when memory runs out.
bool hr_lists_init(hr_lists *lists, size_t cells, size_t width);
bool hr_placement_finish(hr_placement *placement);
bool hr_placement_copy(hr_placement *copy, const hr_placement *placement, hr_roster *roster);
size_t hr_placement_memory(const hr_placement *placement);
void hr_placement_free(hr_placement *placement);

HR_INLINE uint16_t *hr_list_of(const hr_lists *lists, size_t cell) {
    return lists->owners + cell * lists->width;
}

HR_INLINE const hashring_node *hr_node_of(const hr_placement *placement, size_t owner) {
    return (const hashring_node *)placement->members[owner];
}

HR_INLINE uint16_t hr_primary_of(const hr_placement *placement, size_t cell) {
    uint16_t owner;
    memcpy(&owner, placement->primaries + cell * placement->stride, sizeof owner);
    return owner;
}

HR_INLINE hr_bound hr_bound_of(const hr_placement *placement, size_t cell) {
    hr_bound end = {0};
    placement->ops->bound(placement, cell, &end);
    return end;
}

// The general way to a preference list, which can begin with a pin.
size_t hr_list_by_walking(const hr_placement *placement, const hr_location *location,
                          const hashring_node *nodes[], size_t count);

// The preference list, as hashring_get_replicas gives it.
HR_INLINE size_t hr_replicas_at(const hr_placement *placement, const hr_location *location,
                                const hashring_node *nodes[], size_t count) {
    if (location->refused || location->pinned) {
        return location->refused ? 0 : hr_list_by_walking(placement, location, nodes, count);
    }
    if (!placement->lists.owners) {
        return placement->ops->list(placement, location, 1, nodes, count);
    }
    hr_member *const *members = placement->members;
    const uint16_t *list = hr_list_of(&placement->lists, location->cell);
    count = list[0] ? HR_MIN(count, placement->lists.width) : 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (const hashring_node *)members[list[i]];
    }
    return count;
}

// Starts a walk over one cell's stored list, under the zone rule.
void hr_start_walk_of_list(const hr_placement *placement, size_t cell, hr_walk *walk);
// Starts a walk over all the cells. `queues` may be NULL.
void hr_start_walk(const hr_placement *placement, hr_location location, hr_walk *walk,
                   hr_queues *queues);

#endif
