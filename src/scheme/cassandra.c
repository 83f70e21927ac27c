// `cassandra`: listed tokens under the Murmur3 or the Random partitioner.
#include "base/text.h"
#include "scheme/cassandra_strategy.h"
#include "scheme/cassandra_tokens.h"
#include "scheme/points.h"

static const hr_hash_choice hashes[] = {
    {.name = "murmur3", .hash = &hr_hash_cassandra_murmur3},
    {.name = "md5", .hash = &hr_hash_cassandra_md5},
    {0},
};

static bool is_murmur3(const hr_settings *settings) {
    return settings->hash == &hr_hash_cassandra_murmur3;
}

// The position of a token, mapped as the hash maps a key's.
static hr_u128 from_units(const hr_settings *settings, hr_u128 token) {
    return is_murmur3(settings) ? hr_position64((uint64_t)token + ((uint64_t)1 << 63))
                                : (token << 1) - (token >> 127);
}

bool hr_cassandra_parse_token(const hr_settings *settings, const char *text, hr_u128 *position) {
    const uint64_t middle = (uint64_t)1 << 63;
    bool negative = text[0] == '-' && is_murmur3(settings);
    hr_u128 most = is_murmur3(settings) ? middle - !negative : (hr_u128)1 << 127;
    hr_u128 value = 0;
    bool parsed = hr_parse_number(text + negative, strlen(text + negative), most, &value);
    *position = from_units(settings, negative ? -value : value);
    return parsed;
}

static hashring_position units(const hr_settings *settings, hr_u128 position) {
    if (!is_murmur3(settings)) {
        return hr_unsigned_units(position == HR_U128_MAX ? (hr_u128)1 << 127 : position >> 1);
    }
    hashring_position token = hr_unsigned_units((position >> 64) - ((hr_u128)1 << 63));
    token.is_signed = true;
    return token;
}

static hashring_status check_member(const hr_settings *settings, const hr_member *member,
                                    hashring_error *error) {
    const hashring_node *node = &member->node;
    if (!node->token_count == !node->num_tokens) {
        return hr_fail_member(error, HASHRING_INVALID, member, "tokens",
                              node->num_tokens ? "node \"%s\" has both `tokens` and `num_tokens`"
                                               : "node \"%s\" has no `tokens`",
                              node->name);
    }
    if (node->num_tokens > HASHRING_MAX_NUM_TOKENS) {
        return hr_fail_member(error, HASHRING_LIMIT, member, "num_tokens",
                              "node \"%s\" asks for %u tokens, and Cassandra's limit is %d",
                              node->name, node->num_tokens, HASHRING_MAX_NUM_TOKENS);
    }
    if (settings->config.datacenter_count && !node->datacenter) {
        return hr_fail_member(error, HASHRING_INVALID, member, "datacenter",
                              "node \"%s\" has no `datacenter`, but `replicas` is by datacenter",
                              node->name);
    }
    for (size_t i = 0; i < node->token_count; i++) {
        hr_u128 position;
        if (!hr_cassandra_parse_token(settings, node->tokens[i], &position)) {
            return hr_fail_member(error, HASHRING_INVALID, member, "tokens",
                                  "token \"%.64s\" of node \"%s\" is not an integer from %s",
                                  node->tokens[i], node->name,
                                  is_murmur3(settings) ? "-2^63 to 2^63-1 (hash: murmur3)"
                                                       : "0 to 2^127 (hash: md5)");
        }
    }
    return HASHRING_OK;
}

static void add_points(const hr_point_run *run, hr_points *points) {
    for (size_t i = 0; i < run->end; i++) {
        hr_u128 position;
        hr_cassandra_parse_token(run->settings, run->member->node.tokens[i], &position);
        hr_points_add(points, position, run->member->id);
    }
}

static hashring_status check_distinct(const hr_settings *settings, hr_members members,
                                      const hr_table *table, hashring_error *error) {
    for (size_t cell = 1; table->collisions && cell < table->end; cell++) {
        if (hr_table_ties_previous(table, cell)) {
            const hr_member *first = members.at[hr_table_owner(table, cell - 1) - 1];
            const hr_member *second = members.at[hr_table_owner(table, cell) - 1];
            char text[HASHRING_POSITION_TEXT_SIZE];
            hashring_position_text(units(settings, hr_stored_token(table, cell)), text);
            return hr_fail_member(error, HASHRING_INVALID, second, "tokens",
                                  "token %s of node \"%s\" is also listed for \"%s\"", text,
                                  second->name, first->name);
        }
    }
    return HASHRING_OK;
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    HR_TRY(hr_cassandra_check_change(build, error));
    for (size_t i = 0; i < members.count; i++) {
        HR_TRY(check_member(build->settings, members.at[i], error));
        members.at[i]->points = members.at[i]->node.token_count + members.at[i]->node.num_tokens;
    }
    HR_TRY(hr_cassandra_choose_tokens(build, error));
    HR_TRY(hr_build_points(build, add_points, error));
    HR_TRY(check_distinct(build->settings, members, &build->placement->points.table, error));
    return hr_cassandra_list_replicas(build, error);
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->empty_key_at_zero = true; // the server gives it the minimum token
    settings->unit = "token";
    if (settings->config.datacenter_count) {
        settings->reasons = (hr_reasons){
            .primary = "owns the first token that the key meets in a listed datacenter",
            .new_zone =
                "the next node clockwise in an unused rack of a datacenter that needs a copy",
            .same_zone = "the next node clockwise; its datacenter has more replicas than racks"};
    }
    return hr_choose_hash(settings, "murmur3", false, error);
}

const hr_scheme hr_scheme_cassandra = {
    .about = {.name = "cassandra",
              .summary = "Cassandra's Murmur3 and Random partitioners",
              .listed_ownership = true,
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("tokens", "num_tokens", "zone", "datacenter", "bytes", "replicas",
                                  "hash")},
    .why_no_owners = "no node is in a datacenter that `replicas` gives a copy",
    .hashes = hashes,
    .configure = configure,
    .build = place_nodes,
    .warn = hr_cassandra_warn,
    .list_successors = hr_cassandra_list_successors,
    .weigh = hr_cassandra_weigh,
    .units = units,
    .from_units = from_units,
};
