// `maglev`: Envoy's Maglev policy. Nodes take turns to claim the slots of a table, each in its own
// order of preference, and a key takes the slot of its hash modulo the table's size.
#include "base/xxh.h"
#include "placement/kinds.h"
#include "scheme/envoy.h"

enum { TABLE_SIZE_OPTION };

static bool is_prime(uint32_t number) {
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            return false;
        }
    }
    return true;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    uint32_t size = settings->options[TABLE_SIZE_OPTION];
    uint32_t prime = size;
    while (!is_prime(prime)) {
        prime++;
    }
    if (prime != size) {
        return hr_fail_field(error, HASHRING_INVALID, "table_size",
                             "option `table_size` is %u; it must be a prime number, such as %u",
                             size, prime);
    }
    settings->unit = "slot";
    settings->reasons.primary = "holds the slot";
    return settings->config.hash ? hr_choose_hash(settings, NULL, false, error) : HASHRING_OK;
}

typedef struct {
    hr_member *member;
    uint32_t slot, skip; // the next slot that it would like, and the step to the one after
    double share, target;
} claimant;

// A turn is a round above a claimant's index, so that turns compare in the order they are taken.
enum { INDEX_BITS = 16 };

// Envoy visits every node in every round, and most pass when weights are uneven. A heap of each
// node's next turn gives the same order without those visits.
static void replace_first_turn(uint64_t *heap, size_t count, uint64_t turn) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (turn < heap[child]) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = turn;
}

// The test is Envoy's, rounding included. The quotient only says where to begin.
static uint64_t next_round(const claimant *node, uint64_t round) {
    round = HR_MAX(round + 1, (uint64_t)(node->target / node->share));
    while ((double)round * node->share < node->target) {
        round++;
    }
    return round;
}

static void claim_slot(claimant *node, hr_lists *table) {
    uint32_t size = (uint32_t)table->cells;
    uint32_t slot = node->slot;
    while (table->owners[slot]) {
        slot += node->skip;
        slot -= slot >= size ? size : 0;
    }
    table->owners[slot] = node->member->id;
    node->slot = slot;
    node->member->points++;
}

static void fill_table(hr_members by_name, claimant *nodes, uint64_t *turns, hr_lists *table) {
    double total = (double)hr_total_weight(by_name);
    double largest_share = 0;
    for (size_t i = 0; i < by_name.count; i++) {
        hr_member *member = by_name.at[i];
        size_t length = strlen(member->name);
        nodes[i] =
            (claimant){.member = member,
                       .slot = (uint32_t)(XXH64(member->name, length, 0) % table->cells),
                       .skip = (uint32_t)(XXH64(member->name, length, 1) % (table->cells - 1) + 1),
                       .share = (double)hr_whole_weight(member) / total};
        member->points = 0;
        largest_share = HR_MAX(largest_share, nodes[i].share);
        turns[i] = (uint64_t)1 << INDEX_BITS | i;
    }
    for (size_t filled = 0; by_name.count && filled < table->cells; filled++) {
        uint16_t index = (uint16_t)turns[0];
        claim_slot(&nodes[index], table);
        nodes[index].target += largest_share;
        uint64_t round = next_round(&nodes[index], turns[0] >> INDEX_BITS);
        replace_first_turn(turns, by_name.count, round << INDEX_BITS | index);
    }
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    if (hr_total_weight(members) > UINT32_MAX) {
        return hr_fail(error, HASHRING_LIMIT, "the weights add up to %llu; Envoy's limit is %u",
                       (unsigned long long)hr_total_weight(members), UINT32_MAX);
    }
    hr_lists *table = &build->placement->lists;
    members.at = hr_members_sorted(members, hr_by_name);
    claimant *nodes = HR_NEW(claimant, members.count);
    uint64_t *turns = HR_NEW(uint64_t, members.count);
    bool has_room = members.at && nodes && turns &&
                    hr_lists_init(table, build->settings->options[TABLE_SIZE_OPTION], 1);
    if (has_room) {
        fill_table(members, nodes, turns, table);
    }
    build->placement->ops = &hr_residue_ops;
    hr_free(members.at);
    hr_free(nodes);
    hr_free(turns);
    return has_room ? HASHRING_OK : hr_no_memory(error);
}

const hr_scheme hr_scheme_maglev = {
    .about = {.name = "maglev",
              .summary = "Envoy's Maglev",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight", "hash_tag", "hash")},
    .hash = &hr_hash_xxh64,
    .hash_name = "xxh64",
    .hashes = hr_envoy_hashes,
    .options =
        {[TABLE_SIZE_OPTION] = {.name = "table_size", .usual = 65537, .least = 2, .most = 5000011}},
    .configure = configure,
    .build = place_nodes,
    .warn = hr_envoy_warn,
    .name_server = hr_envoy_name_server,
};
