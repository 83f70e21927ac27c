#include "scheme/member.h"

#include "base/text.h"
#include "scheme/scheme.h"

#include <math.h>

enum { FOUND_LIVE = 1, FOUND_DRAINED };

// A zeroed weight means 1. But in a copy of a member, a weight that disagrees with `drained` as it
// was found has been set on purpose.
bool hr_is_drained(const hashring_node *node) {
    bool is_zero = node->weight == 0;
    return node->found_as == FOUND_LIVE      ? node->drained || is_zero
           : node->found_as == FOUND_DRAINED ? node->drained && is_zero
                                             : node->drained;
}

hashring_status hr_weigh(const hashring_node *node, unsigned traits, const char *scheme,
                         uint64_t *millionths, hashring_error *error) {
    double weight = node->weight == 0 ? 1 : node->weight;
    bool drained = hr_is_drained(node);
    const char *problem = NULL;
    hashring_status status = HASHRING_INVALID;
    *millionths = 0;
    if (!(weight > 0)) {
        problem = "must be a number, 0 or more";
    } else if (weight > UINT32_MAX) {
        problem = "is past the limit of 4294967295";
        status = HASHRING_LIMIT;
    } else if ((*millionths = (uint64_t)llround(weight * HR_MILLION)) == 0) {
        problem = "is below the smallest, 0.000001";
    }
    if (problem) {
        return hr_fail_field(error, status, "weight", "the weight of node \"%s\" %s", node->name,
                             problem);
    }
    if (!(traits & HR_WEIGHTS) && (*millionths != HR_MILLION || drained)) {
        problem = "takes no weights";
    } else if (drained && !(traits & (HR_DRAINS | HR_READS_ZERO_AS_ONE))) {
        problem = traits & HR_DOWN ? "refuses weight 0; mark the node down instead (--down)"
                                   : "refuses weight 0; remove the node instead";
    } else if (!drained && !(traits & HR_FRACTIONS) && *millionths % HR_MILLION) {
        problem = "takes only whole weights";
    }
    if (problem) {
        return hr_fail_field(error, status, "weight", "node \"%s\": the %s scheme %s", node->name,
                             scheme, problem);
    }
    if (drained) {
        *millionths = traits & HR_READS_ZERO_AS_ONE ? HR_MILLION : 0;
    }
    return HASHRING_OK;
}

void hr_member_set_weight(hr_member *member, uint64_t millionths, bool drained) {
    member->millionths = millionths;
    member->node.drained = drained;
    member->node.found_as = drained ? FOUND_DRAINED : FOUND_LIVE;
    member->node.weight = drained ? 0 : (double)millionths / HR_MILLION;
}

static hashring_status check_fields(const hashring_node *node, unsigned traits, const char *scheme,
                                    hashring_error *error) {
    const struct {
        const char *name;
        bool given, allowed;
        const char *text;
        size_t count;
    } fields[] = {
        {"address", node->address, true, node->address, 0},
        {"zone", node->zone, traits & (HR_ZONES | HR_TOKENS), node->zone, 0},
        {"datacenter", node->datacenter, traits & HR_TOKENS, node->datacenter, 0},
        {"down", node->down, traits & HR_DOWN, NULL, 0},
        {"tokens", node->tokens, traits & HR_TOKENS, NULL, node->token_count},
        {"partitions", node->partitions, traits & HR_PARTITIONED, NULL, node->partition_count},
        {"starts", node->starts, traits & HR_STARTS, NULL, node->start_count},
    };
    for (size_t i = 0; i < HR_COUNT(fields); i++) {
        const char *field = fields[i].name;
        if (fields[i].given && !fields[i].allowed) {
            return hr_fail_field(error, HASHRING_INVALID, field,
                                 "node \"%s\": `%s` does not apply to the %s scheme", node->name,
                                 field, scheme);
        }
        if (fields[i].count && !fields[i].given) {
            return hr_fail_field(error, HASHRING_INVALID, field,
                                 "node \"%s\": `%s` has a count but is NULL", node->name, field);
        }
        if (fields[i].text) {
            HR_TRY(hr_check_name(fields[i].text, field, error));
        }
    }
    return HASHRING_OK;
}

static int by_rank_then_first(const void *left, const void *right) {
    const hashring_partitions *a = left;
    const hashring_partitions *b = right;
    return a->rank != b->rank ? HR_ORDER(a->rank, b->rank) : HR_ORDER(a->first, b->first);
}

static const hashring_partitions *copy_partitions(hr_arena *arena, const hashring_node *node) {
    size_t count = node->partition_count;
    hashring_partitions *copy = count ? HR_ARENA_NEW(arena, hashring_partitions, count) : NULL;
    bool sorted = true;
    for (size_t i = 0; copy && i < count; i++) {
        copy[i] = node->partitions[i];
        sorted = sorted && (i == 0 || by_rank_then_first(&copy[i - 1], &copy[i]) < 0);
    }
    if (!sorted) {
        qsort(copy, count, sizeof *copy, by_rank_then_first);
    }
    return copy;
}

static int by_bytes(const void *left, const void *right) {
    return hr_compare_keys(*(const hashring_key *)left, *(const hashring_key *)right);
}

static const hashring_key *copy_starts(hr_arena *arena, const hashring_node *node) {
    size_t count = node->start_count;
    hashring_key *copy = count ? HR_ARENA_NEW(arena, hashring_key, count) : NULL;
    for (size_t i = 0; copy && i < count; i++) {
        size_t length = node->starts[i].length;
        copy[i] = (hashring_key){hr_arena_bytes(arena, node->starts[i].data, length), length};
    }
    if (copy && !arena->failed) {
        qsort(copy, count, sizeof *copy, by_bytes);
    }
    return copy;
}

bool hr_member_set_ownership(hr_member *member, const hashring_node *node) {
    hr_arena arena = {0};
    const hashring_partitions *partitions = copy_partitions(&arena, node);
    const hashring_key *starts = copy_starts(&arena, node);
    if (arena.failed) {
        hr_arena_free(&arena);
        return false;
    }
    hr_arena_free(&member->ownership);
    member->ownership = arena;
    member->node.partitions = partitions;
    member->node.partition_count = node->partition_count;
    member->node.starts = starts;
    member->node.start_count = node->start_count;
    return true;
}

static bool copy_fields(hr_member *member, const hashring_node *node) {
    hr_arena *arena = &member->fields;
    size_t count = node->token_count;
    const char **tokens = count ? HR_ARENA_NEW(arena, const char *, count) : NULL;
    for (size_t i = 0; tokens && i < count; i++) {
        tokens[i] = hr_arena_string(arena, node->tokens[i] ? node->tokens[i] : "");
    }
    member->node = (hashring_node){.name = member->name,
                                   .address = hr_arena_string(arena, node->address),
                                   .user_data = node->user_data,
                                   .zone = hr_arena_string(arena, node->zone),
                                   .down = node->down,
                                   .datacenter = hr_arena_string(arena, node->datacenter),
                                   .tokens = tokens,
                                   .token_count = count};
    return !arena->failed && hr_member_set_ownership(member, node);
}

hashring_status hr_member_new(const hashring_node *node, unsigned traits, const char *scheme,
                              hr_member **member, hashring_error *error) {
    uint64_t millionths;
    HR_TRY(check_fields(node, traits, scheme, error));
    HR_TRY(hr_weigh(node, traits, scheme, &millionths, error));
    size_t name_size = strlen(node->name) + 1;
    hr_member *made = hr_calloc(1, sizeof *made + name_size);
    if (!made || !copy_fields(made, node)) {
        hr_member_free(made);
        return hr_no_memory(error);
    }
    memcpy(made->name, node->name, name_size);
    hr_member_set_weight(made, millionths, hr_is_drained(node));
    *member = made;
    return HASHRING_OK;
}

static bool sites_differ(const hashring_node *a, const hashring_node *b) {
    bool differ = !hr_equal(a->zone, b->zone) || !hr_equal(a->datacenter, b->datacenter) ||
                  a->token_count != b->token_count;
    for (size_t i = 0; !differ && i < a->token_count; i++) {
        differ = !hr_equal(a->tokens[i], b->tokens[i]);
    }
    return differ;
}

bool hr_fields_differ(const hr_member *a, const hr_member *b) {
    return !hr_equal(a->node.address, b->node.address) || sites_differ(&a->node, &b->node);
}

bool hr_members_differ(const hr_member *a, const hr_member *b) {
    const hashring_node *x = &a->node;
    const hashring_node *y = &b->node;
    bool differ = a->millionths != b->millionths || x->down != y->down || sites_differ(x, y) ||
                  x->start_count != y->start_count;
    for (size_t i = 0; !differ && i < x->start_count; i++) {
        differ = hr_compare_keys(x->starts[i], y->starts[i]) != 0;
    }
    return differ;
}

size_t hr_member_memory(const hr_member *member) {
    return sizeof *member + strlen(member->name) + 1 + member->fields.bytes +
           member->ownership.bytes;
}

void hr_member_free(hr_member *member) {
    if (member) {
        hr_arena_free(&member->fields);
        hr_arena_free(&member->ownership);
        hr_free(member);
    }
}

uint64_t hr_total_weight(hr_members members) {
    uint64_t total = 0;
    for (size_t i = 0; i < members.count; i++) {
        total += hr_whole_weight(members.at[i]);
    }
    return total;
}

static const hr_member *member_at(const void *pointer) {
    return *(const hr_member *const *)pointer;
}

int hr_by_name(const void *left, const void *right) {
    return strcmp(member_at(left)->name, member_at(right)->name);
}

int hr_by_length_then_name(const void *left, const void *right) {
    size_t a = strlen(member_at(left)->name);
    size_t b = strlen(member_at(right)->name);
    return a != b ? HR_ORDER(a, b) : hr_by_name(left, right);
}

int hr_first_listed(const void *left, const void *right) {
    return HR_ORDER(member_at(left)->serial, member_at(right)->serial);
}

int hr_last_listed(const void *left, const void *right) {
    return -hr_first_listed(left, right);
}

hr_member **hr_members_sorted(hr_members members, hr_member_order *order) {
    hr_member **sorted = HR_NEW(hr_member *, members.count);
    if (sorted && members.count) {
        memcpy(sorted, members.at, members.count * sizeof(hr_member *));
        qsort(sorted, members.count, sizeof(hr_member *), order);
    }
    return sorted;
}
