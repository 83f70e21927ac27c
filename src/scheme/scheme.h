// A scheme says how keys are hashed and how nodes become a layout. Code elsewhere sees only this
// interface, and asks about traits rather than names.
#ifndef HR_SCHEME_H
#define HR_SCHEME_H

#include "hash/hash.h"
#include "scheme/member.h"
#include "table/layout.h"

enum {
    // The fields that a ring takes.
    HR_VNODES = 1 << 0,
    HR_REPLICAS = 1 << 1,
    HR_HASH_TAG = 1 << 2,
    HR_LABEL = 1 << 3, // and `tie`
    HR_PINS = 1 << 4,

    // The fields that its nodes take.
    HR_WEIGHTS = 1 << 5,
    HR_FRACTIONS = 1 << 6,
    HR_DRAINS = 1 << 7, // weight 0
    HR_READS_ZERO_AS_ONE = 1 << 8,
    HR_ZONES = 1 << 9,
    HR_TOKENS = 1 << 10, // and datacenters and racks
    HR_PARTITIONED = 1 << 11,
    HR_RANKS = 1 << 12, // partitions are listed by rank
    HR_STARTS = 1 << 13,
    HR_DOWN = 1 << 14,

    // How it behaves.
    HR_WALKS = 1 << 15, // replicas follow the zone rule of table/walk.h
    HR_REBALANCES = 1 << 16,
    HR_FEW_RUNS = 1 << 17, // ... and wants long runs of partitions

    HR_OWN_SCHEME = HR_PINS | HR_WEIGHTS | HR_DRAINS | HR_ZONES,
};

enum { HR_MOST_OPTIONS = 2 };

typedef struct {
    const char *name;
    const char *choices[4]; // the first is the default; none for a number
    uint32_t usual, least, most;
    bool power_of_two;
} hr_option;

typedef struct {
    const char *name;
    const hr_hash *hash;
    const hr_hash *unsigned_char; // if it differs where `char` is unsigned
} hr_hash_choice;

// Why a replica was chosen, for hashring_explain.
typedef struct {
    const char *primary;
    const char *other;
    const char *new_zone, *same_zone; // in place of `other`, where zones matter
} hr_reasons;

typedef struct hr_scheme hr_scheme;

typedef struct {
    const hr_hash *hash;
    const char *tag;        // NULL, or the opening and closing bytes
    bool empty_key_at_zero; // whatever it hashes to
    const hr_scheme *scheme;

    hashring_config config;            // with defaults filled in
    uint32_t options[HR_MOST_OPTIONS]; // a number, or the index of a choice
    const hr_hash *point_hash;         // NULL if it is the keys' hash
    hr_member_order *precedence;       // at equal tokens
    bool keeps_ties;                   // the losers are still met on a walk
    bool lowers_tokens;                // by one, which turns `tie: after` into `at`
    bool no_failover;                  // a failed node's keys do not pass to the next node
    bool named_by_address;             // so a node that fails over changes its name
    uint32_t partitions;
    const char *unit;
    hr_reasons reasons;
    hr_arena arena;
} hr_settings;

// A member's points, numbered from `first` up to `end`. Only a scheme with `count_points` is asked
// for less than all of them.
typedef struct {
    const hr_settings *settings;
    const hr_member *member;
    size_t first, end;
} hr_point_run;

typedef void hr_add_points_fn(const hr_point_run *run, hr_points *points);

struct hr_scheme {
    hashring_scheme about;
    unsigned traits;
    const hr_hash *hash;          // unless one of `hashes` is chosen
    const char *hash_name;        // as users know it
    const hr_hash_choice *hashes; // ended by a NULL name
    hr_option options[HR_MOST_OPTIONS];

    // Fills in defaults and whatever else the settings need.
    hashring_status (*configure)(hr_settings *settings, hashring_error *error);
    // Also sets each member's `points`.
    hashring_status (*build)(const hr_settings *settings, hr_members members, hr_layout *layout,
                             hashring_error *error);

    // Given when a node's points depend on no other node, so that the ring can change in place.
    uint64_t (*count_points)(const hr_settings *settings, uint64_t millionths);
    hr_add_points_fn *add_points;

    // The rest are optional.
    void (*warn)(const hr_settings *settings, hr_members members, const hr_warner *warner);
    // For a node that a change adds or updates. Rings that are built whole are not asked.
    hashring_status (*check_newcomer)(const hr_settings *settings, hr_members members,
                                      const hashring_node *node, hashring_error *error);
    // Like hr_sweep_heirs, for points that have lists of their own.
    uint16_t *(*sweep_heirs)(const hr_settings *settings, hr_members members,
                             const hr_table *table);
    // What each member is due, by id, when that is not its weight. False when memory runs out.
    bool (*weigh)(const hr_settings *settings, hr_members members, double *dues);
    // `result` arrives with the server as its name.
    hashring_status (*name_server)(const char *server, hashring_server_name *result,
                                   hashring_error *error);
    // Why a key can have no owner, or NULL.
    const char *(*refuse_key)(hashring_key key);
    // When the scheme's units are not the hash's values.
    hashring_position (*units)(const hr_settings *settings, hr_u128 position);
    hr_u128 (*from_units)(const hr_settings *settings, hr_u128 value);
};

extern const hr_scheme hr_scheme_ring, hr_scheme_custom, hr_scheme_balanced, hr_scheme_modulo,
    hr_scheme_range, hr_scheme_twemproxy, hr_scheme_libmemcached, hr_scheme_spymemcached,
    hr_scheme_ketama, hr_scheme_nginx, hr_scheme_envoy, hr_scheme_cassandra,
    hr_scheme_redis_cluster, hr_scheme_riak;

// NULL names the default.
hashring_status hr_find_scheme(const char *name, const hr_scheme **scheme, hashring_error *error);

// Copies the config, less its nodes. Free the settings even after a failure.
hashring_status hr_settings_init(hr_settings *settings, const hashring_config *config,
                                 hashring_error *error);
void hr_settings_free(hr_settings *settings);
// For `configure`: takes the configured hash from the scheme's choices, or else `usual`.
hashring_status hr_choose_hash(hr_settings *settings, const char *usual, bool unsigned_char,
                               hashring_error *error);
// The option that names nodes to mark down. It may repeat, and is kept on the nodes.
#define HR_DOWN_OPTION "down"
hashring_status hr_check_option_name(const hr_scheme *scheme, const char *name,
                                     hashring_error *error);

HR_INLINE bool hr_has(const hr_settings *settings, unsigned traits) {
    return settings->scheme->traits & traits;
}

hashring_position hr_units(const hr_settings *settings, hr_u128 position);

// The way back. `value` may be out of range.
hr_u128 hr_from_units(const hr_settings *settings, hr_u128 value);

HR_INLINE hashring_position hr_unsigned_units(hr_u128 value) {
    return (hashring_position){.high = hr_high(value), .low = (uint64_t)value};
}

// The part of a key that is hashed.
HR_INLINE hashring_key hr_tagged_part(const char *tag, hashring_key key) {
    const char *open = key.length ? memchr(key.data, tag[0], key.length) : NULL;
    if (!open) {
        return key;
    }
    const char *end = (const char *)key.data + key.length;
    const char *close = memchr(open + 1, tag[1], (size_t)(end - open - 1));
    return close && close > open + 1 ? (hashring_key){open + 1, (size_t)(close - open - 1)} : key;
}

HR_INLINE hr_u128 hr_position_of(const hr_settings *settings, hashring_key key) {
    if (settings->tag) {
        key = hr_tagged_part(settings->tag, key);
    }
    if (HR_UNLIKELY(key.length == 0)) {
        return settings->empty_key_at_zero ? 0 : settings->hash->of((const uint8_t *)"", 0);
    }
    return settings->hash->of(key.data, key.length);
}

#endif
