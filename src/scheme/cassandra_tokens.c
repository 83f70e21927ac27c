// Hands each datacenter to the token chooser, and writes its answers into the new members.
#include "scheme/cassandra_tokens.h"

#include "balance/tokens.h"
#include "base/map.h"
#include "base/text.h"
#include "placement/digest.h"

// For a datacenter that is given no copies yet. It is the default of Cassandra's own allocator.
enum { USUAL_COPIES = 3 };

typedef struct {
    const hr_settings *settings;
    bool is_simple;   // SimpleStrategy, which ignores datacenters and racks
    hr_token *tokens; // room for all
    hr_map taken;     // the top 64 bits of every position, in any datacenter
} token_choice;

static int compare_names(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "");
}

static int by_datacenter_rack_and_name(const void *left, const void *right) {
    const hashring_node *a = &(*(const hr_member *const *)left)->node;
    const hashring_node *b = &(*(const hr_member *const *)right)->node;
    int order = compare_names(a->datacenter, b->datacenter);
    order = order ? order : compare_names(a->zone, b->zone);
    return order ? order : hr_by_name(left, right);
}

static uint32_t copies_in(const hashring_config *config, const char *datacenter) {
    uint32_t copies = config->datacenter_count ? 0 : config->replicas;
    for (size_t i = 0; i < config->datacenter_count; i++) {
        if (hr_equal(config->datacenters[i].name, datacenter)) {
            copies = config->datacenters[i].replicas;
        }
    }
    return copies ? copies : USUAL_COPIES;
}

static bool take_position(token_choice *choice, uint64_t position) {
    return hr_map_put(&choice->taken, &position, sizeof position, 1);
}

static bool list_tokens(token_choice *choice, hr_members members) {
    hr_token *token = choice->tokens;
    // Cassandra keeps the lowest token for itself.
    bool listed = take_position(choice, 0);
    for (size_t i = 0; listed && i < members.count; i++) {
        const hr_member *member = members.at[i];
        for (size_t n = 0; listed && n < member->points; n++) {
            hr_u128 position = 0;
            if (!member->node.num_tokens) {
                hr_cassandra_parse_token(choice->settings, member->node.tokens[n], &position);
                listed = take_position(choice, hr_high(position));
            }
            *token++ =
                (hr_token){hr_high(position), member->id, choice->is_simple ? 0 : member->zone,
                           member->node.num_tokens > 0};
        }
    }
    return listed;
}

static int by_token_position(const void *left, const void *right) {
    return HR_ORDER(((const hr_token *)left)->position, ((const hr_token *)right)->position);
}

static bool give_tokens(token_choice *choice, hr_member *member, hr_token *tokens) {
    size_t count = member->points;
    const char **texts = HR_ARENA_NEW(&member->fields, const char *, count);
    qsort(tokens, count, sizeof *tokens, by_token_position);
    for (size_t i = 0; texts && i < count; i++) {
        uint64_t position = tokens[i].position;
        while (hr_map_get(&choice->taken, &position, sizeof position)) {
            position++;
        }
        if (!take_position(choice, position)) {
            return false;
        }
        char text[HASHRING_POSITION_TEXT_SIZE];
        hashring_position_text(hr_units(choice->settings, hr_position64(position)), text);
        texts[i] = hr_arena_string(&member->fields, text);
    }
    member->node.tokens = texts;
    member->node.token_count = count;
    member->node.num_tokens = 0;
    return !member->fields.failed;
}

// A running node always has a rack, so tokens that were chosen without it would not suit the
// cluster. `members` are one datacenter's, sorted by rack.
static hashring_status require_racks(hr_members members, hashring_error *error) {
    const char *example = members.at[members.count - 1]->node.zone;
    for (size_t i = 0; example && !members.at[i]->node.zone; i++) {
        if (members.at[i]->node.num_tokens) {
            return hr_fail_member(error, HASHRING_INVALID, members.at[i], "zone",
                                  "node \"%.255s\" needs a rack (`zone`), such as \"%.64s\", since "
                                  "its tokens depend on it",
                                  members.at[i]->name, example);
        }
    }
    return HASHRING_OK;
}

// `members` are those of one datacenter, or all under SimpleStrategy, and `tokens` are theirs.
static hashring_status choose_for(token_choice *choice, hr_members members, hr_token *tokens,
                                  uint32_t count, hashring_error *error) {
    const char *datacenter = members.at[0]->node.datacenter;
    uint32_t copies = copies_in(&choice->settings->config, datacenter);
    if (HR_MIN(copies, members.count) > HASHRING_MAX_CHOICE_COPIES) {
        return hr_fail_field(error, HASHRING_LIMIT, "replicas",
                             "tokens are chosen for at most %d copies in a datacenter, not %u",
                             HASHRING_MAX_CHOICE_COPIES, copies);
    }
    HR_TRY(choice->is_simple ? HASHRING_OK : require_racks(members, error));
    bool chosen = hr_choose_tokens(tokens, count, copies, hr_digest_string(datacenter));
    for (size_t i = 0; chosen && i < members.count; tokens += members.at[i++]->points) {
        chosen = !members.at[i]->node.num_tokens || give_tokens(choice, members.at[i], tokens);
    }
    return chosen ? HASHRING_OK : hr_no_memory(error);
}

static hashring_status choose_by_datacenter(token_choice *choice, hr_members sorted,
                                            hashring_error *error) {
    hr_token *tokens = choice->tokens;
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        const char *datacenter = sorted.at[first]->node.datacenter;
        uint32_t count = 0;
        bool has_new = false;
        for (; end < sorted.count &&
               (choice->is_simple || hr_equal(sorted.at[end]->node.datacenter, datacenter));
             end++) {
            count += (uint32_t)sorted.at[end]->points;
            has_new |= sorted.at[end]->node.num_tokens > 0;
        }
        hr_members members = {.at = sorted.at + first, .count = end - first};
        HR_TRY(has_new ? choose_for(choice, members, tokens, count, error) : HASHRING_OK);
        tokens += count;
    }
    return HASHRING_OK;
}

hashring_status hr_cassandra_choose_tokens(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    uint64_t all = 0;
    uint64_t wanted = 0;
    for (size_t i = 0; i < members.count; i++) {
        all += members.at[i]->points;
        wanted += members.at[i]->node.num_tokens;
    }
    if (wanted == 0) {
        return HASHRING_OK;
    }
    if (all > HASHRING_MAX_CHOICE_TOKENS) {
        return hr_fail_field(error, HASHRING_LIMIT, "num_tokens",
                             "tokens are chosen in rings of at most %d, and this would have %llu",
                             HASHRING_MAX_CHOICE_TOKENS, (unsigned long long)all);
    }
    token_choice choice = {.settings = build->settings,
                           .is_simple = build->settings->config.datacenter_count == 0,
                           .tokens = HR_NEW(hr_token, (size_t)all)};
    members.at = hr_members_sorted(members, by_datacenter_rack_and_name);
    hashring_status status = members.at && choice.tokens && list_tokens(&choice, members)
                                 ? choose_by_datacenter(&choice, members, error)
                                 : hr_no_memory(error);
    hr_free(members.at);
    hr_free(choice.tokens);
    hr_map_free(&choice.taken);
    return status;
}
