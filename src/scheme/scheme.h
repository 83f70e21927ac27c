// A scheme says how keys are hashed and how nodes become a placement. Code elsewhere sees only this
// interface, and asks about a scheme's fields and abilities, never its name.
#ifndef HR_SCHEME_H
#define HR_SCHEME_H

#include "placement/placement.h"
#include "scheme/hash_tag.h"

#define HR_FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// What most schemes can do.
enum { HR_USUAL_ABILITIES = HASHRING_ARCS | HASHRING_FAILOVER };

enum { HR_MOST_OPTIONS = 3, HR_SAMPLE_KEY_BYTES = 16, HR_SAMPLE_KEY_ROOM = 40 };

typedef struct {
    const char *name;
    const char *choices[5]; // the first is the default; none for a number
    uint32_t usual, least, most;
    bool power_of_two;
    bool is_required;   // a choice that has no default
    bool hides_default; // a newer option than its scheme, which older releases would refuse to read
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

// What `configure` may set, after the defaults have been filled in.
typedef struct {
    const hr_hash *hash;
    const char *tag;                             // NULL, or the opening and closing bytes
    bool empty_key_at_zero;                      // whatever it hashes to
    const char *(*refuse_key)(hashring_key key); // why a key can have no owner, or NULL
    // Unless any bytes make a typical key: turns HR_SAMPLE_KEY_BYTES random ones into one, and
    // returns its length.
    size_t (*shape_key)(uint8_t key[HR_SAMPLE_KEY_ROOM]);
    const hr_scheme *scheme;

    hashring_config config;            // with defaults filled in
    uint32_t options[HR_MOST_OPTIONS]; // a number, or the index of a choice
    bool given_options[HR_MOST_OPTIONS];
    uint32_t abilities;
    const hr_hash *point_hash;      // NULL if it is the keys' hash
    hr_hash_labels_fn *hash_labels; // if that is quick enough for the table to keep no tokens
    hr_member_order *precedence;    // at equal tokens
    bool keeps_ties;                // the losers are still met on a walk
    bool lowers_tokens;             // by one, which turns `tie: after` into `at`
    bool hashes_addresses;          // so a node's keys move when its address changes
    uint32_t partitions;
    const char *unit;
    uint32_t unit_count; // if users know a position as one of so many numbered units
    hr_reasons reasons;
    hr_arena arena;
} hr_settings;

// What a scheme's `build` is given. The placement has its roster and hash, and nothing else.
typedef struct {
    const hr_settings *settings;
    hr_members members;
    hr_placement *placement;
    // NULL for a ring that is read as it stands, and empty for one from hashring_new.
    const hashring_change *change;
    // Of the ring that is being changed, if it has this scheme too; or else NULL.
    const hr_settings *old_settings;
    const hr_roster *old_roster; // whatever its scheme
} hr_build;

struct hr_scheme {
    hashring_scheme about;
    const hr_hash *hash;          // unless one of `hashes` is chosen
    const char *hash_name;        // as users know it
    const hr_hash_choice *hashes; // ended by a NULL name
    hr_option options[HR_MOST_OPTIONS];
    // Fills in the placement, and each member's `points`.
    hashring_status (*build)(const hr_build *build, hashring_error *error);

    // The rest are optional.
    hashring_status (*configure)(hr_settings *settings, hashring_error *error);
    bool reads_zero_as_one;    // of weights
    bool ranks_partitions;     // a ring file lists them by rank
    const char *why_no_owners; // when nodes have weight, but no key has an owner

    // With HASHRING_LOCAL_EDITS: gives a member what its new weight earns, in place.
    hashring_status (*resize)(const hr_settings *settings, hr_placement *placement,
                              hr_member *member, uint64_t millionths, hashring_error *error);
    // With HASHRING_SPLITTING: fills in the change that a sample calls for.
    hashring_status (*split)(const hr_placement *placement, const hashring_key_source *sample,
                             hashring_change *change, hr_arena *arena, hashring_error *error);

    void (*warn)(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner);
    void (*warn_of_change)(const hr_settings *settings, const hr_roster *before,
                           const hr_roster *after, const hr_warner *warner);
    // Adds to, or corrects, what hashring_explain has found.
    void (*explain)(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason);
    // Without HASHRING_FAILOVER: who takes a key while its node is down, by the peer's own rule; or
    // 0.
    uint16_t (*find_stand_in)(const hr_placement *placement, hr_location location, hashring_key key,
                              const hr_outage *outage);
    // As hr_pieces.listed has them, when they follow a rule of the scheme's own.
    uint16_t *(*list_successors)(const hr_settings *settings, const hr_placement *placement);
    // Each member's fair part, by id, when that is not its weight. False when memory runs out.
    bool (*weigh)(const hr_settings *settings, hr_members members, double *parts);
    // The old member that one with a new name stands for, or NULL.
    const hr_member *(*find_renamed)(const hr_placement *before, const hr_roster *after,
                                     const hr_member *member);
    // `result` arrives with the server as its name.
    hashring_status (*name_server)(const char *server, hashring_server_name *result,
                                   hashring_error *error);
    // When the scheme's units are not the hash's values.
    hashring_position (*units)(const hr_settings *settings, hr_u128 position);
    hr_u128 (*from_units)(const hr_settings *settings, hr_u128 value);
};

// NULL names the default.
hashring_status hr_find_scheme(const char *name, const hr_scheme **scheme, hashring_error *error);

// Fails with the names of the schemes that can. `verb` is such as "be rebalanced".
hashring_status hr_require_ability(const hr_settings *settings, hashring_ability ability,
                                   const char *verb, hashring_error *error);

// All but the name, which the roster checks. Gives the weight in millionths.
hashring_status hr_check_node(const hr_scheme *scheme, const hashring_node *node,
                              uint64_t *millionths, hashring_error *error);
// Just the weight.
hashring_status hr_weigh(const hr_scheme *scheme, const hashring_node *node, uint64_t *millionths,
                         hashring_error *error);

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

HR_INLINE bool hr_takes(const hr_scheme *scheme, const char *field) {
    return hashring_scheme_takes(&scheme->about, field);
}

hashring_position hr_units(const hr_settings *settings, hr_u128 position);

// The way back. `value` may be out of range.
hr_u128 hr_from_units(const hr_settings *settings, hr_u128 value);

HR_INLINE hashring_position hr_unsigned_units(hr_u128 value) {
    return (hashring_position){.high = hr_high(value), .low = (uint64_t)value};
}

// Of a key that has had its tag applied.
HR_INLINE hr_u128 hr_position_of_part(const hr_settings *settings, hashring_key part) {
    if (HR_UNLIKELY(part.length == 0)) {
        return settings->empty_key_at_zero ? 0 : settings->hash->of((const uint8_t *)"", 0);
    }
    return settings->hash->of(part.data, part.length);
}

HR_INLINE hr_u128 hr_position_of(const hr_settings *settings, hashring_key key) {
    return hr_position_of_part(settings, settings->tag ? hr_tagged_part(settings->tag, key) : key);
}

#endif
