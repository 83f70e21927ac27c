// `rendezvous`: every node gets a score for the key, and the highest wins. Each node is a cell, in
// byte order of name.
#include "hash/lanes.h"
#include "placement/digest.h"
#include "placement/fast_paths.h"
#include "scheme/ketama.h"

enum { VARIANT_OPTION };
enum { GO_REDIS, PYMEMCACHE };

// pymemcache hashes the key anew with each name, so the key has no hash of its own.
static hr_u128 no_position(const uint8_t *key, size_t length) {
    (void)key;
    (void)length;
    return 0;
}

static const hr_hash with_each_name = {.id = "pymemcache", .bits = 64, .of = no_position};

// go-redis's scores do not say whose they are, but its multiplication can be undone to give the
// name's hash. A table with linear probing then has the node's number, which is its cell plus one.
// This is the entry for a hash: 0 if no name has it.
HR_INLINE uint16_t *number_of_hash(const hr_placement *placement, uint64_t hash) {
    const hr_node_block *blocks = placement->schemes_own.bytes;
    uint16_t *numbers = placement->kinds_own.bytes;
    size_t mask = placement->kinds_own.size / sizeof *numbers - 1;
    for (size_t at = (size_t)hash & mask;; at = (at + 1) & mask) {
        size_t cell = (size_t)numbers[at] - 1;
        if (!numbers[at] || blocks[cell / HR_BLOCK_NODES].hashes[cell % HR_BLOCK_NODES] == hash) {
            return &numbers[at];
        }
    }
}

// Unless the node is down, it joins the best so far and pushes out the last.
HR_INLINE void offer(const hr_placement *placement, const hr_score_query *query, uint64_t score,
                     hr_scored *best, size_t count) {
    const uint64_t inverse = 0x59071D96D81ECD35; // of HR_GO_REDIS_MULTIPLIER, modulo 2^64
    uint16_t number =
        placement->hash == &with_each_name
            ? (uint16_t)score
            : *number_of_hash(placement, score * inverse ^ hr_xorshift(hr_high(query->position)));
    uint16_t owner = number ? placement->lists.owners[number - 1] : 0;
    const hr_outage *outage = query->outage;
    if (!owner || (outage && outage->is_down(outage->context, hr_node_of(placement, owner)))) {
        return;
    }
    size_t at = count - 1;
    for (; at > 0 && best[at - 1].score <= score; at--) {
        best[at] = best[at - 1];
    }
    best[at] = (hr_scored){score, (uint16_t)(number - 1), owner};
}

HR_INLINE void rank_nodes(const hr_placement *placement, const hr_score_query *query,
                          hr_scored *best, size_t count) {
    const hr_lanes *lanes = hr_lanes_in_use();
    const hr_node_block *blocks = placement->schemes_own.bytes;
    const hr_scored *last = &best[count - 1];
    uint64_t hash = hr_xorshift(hr_high(query->position));
    memset(best, 0, count * sizeof *best);
    for (size_t i = 0; i < placement->schemes_own.size / sizeof *blocks; i++) {
        hr_scores scores;
        uint64_t score = placement->hash == &with_each_name
                             ? lanes->score_pymemcache(&blocks[i], query->key, &scores)
                             : lanes->score_go_redis(&blocks[i], hash, &scores);
        score = score > query->limit ? lanes->greatest_score(&scores, query->limit) : score;
        while (score > last->score) {
            offer(placement, query, score, best, count);
            score = score > last->score ? lanes->greatest_score(&scores, score - 1) : 0;
        }
    }
    if (!last->owner) { // in go-redis, a node whose name is the key scores 0
        offer(placement, query, 0, best, count);
    }
}

static void rank(const hr_placement *placement, const hr_score_query *query, hr_scored *best,
                 size_t count) {
    rank_nodes(placement, query, best, count);
}

static size_t find(const hr_placement *placement, hr_u128 position, hashring_key key) {
    hr_scored best;
    rank_nodes(placement, &(hr_score_query){position, key, UINT64_MAX, NULL}, &best, 1);
    return best.cell;
}

HR_DEFINE_FIND_MANY(find_many, find)

static uint64_t digest(const hr_placement *placement) {
    return hr_digest_cells(placement, hr_digest_string("rendezvous"));
}

static const char no_arcs[] = "rendezvous hashing has no arcs";

static const hr_placement_ops ops[] = {
    [GO_REDIS] = {find, find_many, digest, .why_incomparable = no_arcs, .rank = rank},
    [PYMEMCACHE] = {find, find_many, digest, .why_incomparable = no_arcs, .rank = rank,
                    .numbers_cells = true},
};

// The block itself, or else a new one if it is full or NULL.
static hr_node_block *with_room(hr_node_block *block, hr_block *all) {
    if (block && block->count < HR_BLOCK_NODES) {
        return block;
    }
    all->size += sizeof *block;
    return (hr_node_block *)all->bytes + all->size / sizeof *block - 1;
}

// A node is repeated up to here, until later ones overwrite it.
static size_t padded_end(size_t at) {
    return (at | (HR_WIDEST_VECTOR / sizeof(uint32_t) - 1)) + 1;
}

static hashring_status add_go_redis_nodes(hr_members by_name, hr_placement *placement,
                                          hashring_error *error) {
    size_t entries = 1;
    while (entries < 8 * by_name.count) { // sparse, since a second probe is a mispredicted branch
        entries *= 2;
    }
    placement->kinds_own = (hr_block){HR_NEW(uint16_t, entries), entries * sizeof(uint16_t)};
    if (!placement->kinds_own.bytes) {
        return hr_no_memory(error);
    }
    hr_node_block *block = NULL;
    for (size_t cell = 0; cell < by_name.count; cell++) {
        const hr_member *member = by_name.at[cell];
        uint64_t hash = hr_xorshift(XXH64(member->name, strlen(member->name), 0));
        uint16_t *number = number_of_hash(placement, hash);
        if (*number) {
            return hr_fail_member(error, HASHRING_INVALID, member, "name",
                                  "\"%s\" and \"%s\" have the same hash, so go-redis chooses "
                                  "between them unpredictably; rename one",
                                  by_name.at[*number - 1]->name, member->name);
        }
        *number = (uint16_t)(cell + 1);
        block = with_room(block, &placement->schemes_own);
        for (size_t at = block->count++, end = padded_end(at); at < end; at++) {
            block->hashes[at] = hash;
        }
    }
    return HASHRING_OK;
}

typedef struct {
    uint32_t state, tail, length;
} partial_hash;

static partial_hash hash_name_and_dash(const char *name) {
    char text[HASHRING_MAX_NAME_BYTES + 1];
    hashring_key rest = {text, strlen(name) + 1};
    memcpy(text, name, rest.length);
    text[rest.length - 1] = '-';
    for (partial_hash hash = {0};;) {
        size_t taken = hr_take_low_bytes(&rest, 4, &hash.tail);
        hash.length += (uint32_t)taken;
        if (taken < 4) {
            return hash;
        }
        hash.state = HR_MURMUR3_MIX(hash.state ^ HR_MURMUR3_SCRAMBLE(hash.tail));
    }
}

// A block's names leave equal tails, so that the key's words fall alike in all its lanes.
static void add_pymemcache_nodes(hr_members by_name, hr_block *all) {
    hr_node_block *by_tail[4] = {0};
    for (size_t cell = 0; cell < by_name.count; cell++) {
        partial_hash hash = hash_name_and_dash(by_name.at[cell]->name);
        hr_node_block *block = by_tail[hash.length % 4] = with_room(by_tail[hash.length % 4], all);
        for (size_t at = block->count++, end = padded_end(at); at < end; at++) {
            block->states[at] = hash.state;
            block->tails[at] = hash.tail;
            block->lengths[at] = hash.length;
            block->numbers[at] = (uint32_t)cell + 1;
        }
    }
}

static hashring_status place_sorted(const hr_build *build, hr_members by_name,
                                    hashring_error *error) {
    hr_placement *placement = build->placement;
    uint32_t variant = build->settings->options[VARIANT_OPTION];
    size_t most_blocks = by_name.count / HR_BLOCK_NODES + (variant == GO_REDIS ? 1 : 4);
    placement->ops = &ops[variant];
    placement->schemes_own.bytes = HR_NEW(hr_node_block, most_blocks);
    if (!placement->schemes_own.bytes ||
        !hr_lists_init(&placement->lists, HR_MAX(by_name.count, 1), 1)) {
        return hr_no_memory(error);
    }
    for (size_t cell = 0; cell < by_name.count; cell++) {
        by_name.at[cell]->points = 1;
        placement->lists.owners[cell] = by_name.at[cell]->id;
    }
    if (variant == GO_REDIS) {
        return add_go_redis_nodes(by_name, placement, error);
    }
    add_pymemcache_nodes(by_name, &placement->schemes_own);
    return HASHRING_OK;
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members by_name = build->members;
    by_name.at = hr_members_sorted(build->members, hr_by_name);
    hashring_status status = by_name.at ? place_sorted(build, by_name, error) : hr_no_memory(error);
    hr_free(by_name.at);
    return status;
}

static const char *refuse_key(hashring_key key) {
    return hr_is_utf8(key) ? NULL
                           : "pymemcache hashes text, so a key must be UTF-8; give a bytes key as "
                             "Python prints it, such as b'\\xff'";
}

// Short, since every node hashes all of it, and without the braces of a hash tag.
static size_t shape_key(uint8_t key[HR_SAMPLE_KEY_ROOM]) {
    enum { LENGTH = 8 };
    for (size_t i = 0; i < LENGTH; i++) {
        key[i] = (uint8_t)('0' + key[i] % 64);
    }
    return LENGTH;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    settings->reasons.primary = "has the highest score for the key";
    if (settings->options[VARIANT_OPTION] == GO_REDIS) {
        settings->tag = "{}";
    } else {
        settings->hash = &with_each_name;
        settings->refuse_key = refuse_key;
        settings->shape_key = shape_key;
        settings->unit = "index";
    }
    return HASHRING_OK;
}

static void explain(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason) {
    (void)location;
    (void)primary_reason;
    if (placement->hash == &with_each_name) {
        explanation->hash = "murmur3_32";
    }
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    if (settings->options[VARIANT_OPTION] == PYMEMCACHE) {
        hr_warn_unless_host_and_port("pymemcache", placement->roster->members, warner);
    }
}

const hr_scheme hr_scheme_rendezvous = {
    .about = {.name = "rendezvous",
              .summary = "rendezvous hashing, as in go-redis's Ring or pymemcache's HashClient",
              .abilities = HASHRING_FAILOVER,
              .fields = HR_FIELDS(NULL)},
    .hash = &hr_hash_xxh64,
    .hash_name = "xxh64",
    .options = {[VARIANT_OPTION] = {.name = "variant",
                                    .choices = {"go-redis", "pymemcache"},
                                    .is_required = true}},
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
    .explain = explain,
};
