#include "members/member.h"

#include "base/text.h"

enum { FOUND_LIVE = 1, FOUND_DRAINED };

// A zeroed weight means 1. But in a copy of a member, a weight that disagrees with `drained` as it
// was found has been set on purpose.
bool hr_is_drained(const hashring_node *node) {
    bool is_zero = node->weight == 0;
    return node->found_as == FOUND_LIVE      ? node->drained || is_zero
           : node->found_as == FOUND_DRAINED ? node->drained && is_zero
                                             : node->drained;
}

void hashring_node_set_weight(hashring_node *node, double weight) {
    node->weight = weight;
    node->drained = weight == 0;
}

const char *hashring_node_address(const hashring_node *node) {
    return node->address ? node->address : node->name;
}

void hr_member_set_weight(hr_member *member, uint64_t millionths, bool drained) {
    member->millionths = millionths;
    member->node.drained = drained;
    member->node.found_as = drained ? FOUND_DRAINED : FOUND_LIVE;
    member->node.weight = drained ? 0 : (double)millionths / HR_MILLION;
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
                                   .token_count = count,
                                   .num_tokens = node->num_tokens,
                                   .bytes = node->bytes,
                                   .id = node->id};
    return !arena->failed && hr_member_set_ownership(member, node);
}

static size_t name_room(size_t length) {
    return (length / HR_NAME_ROOM + 1) * HR_NAME_ROOM;
}

hr_member *hr_member_new(const hashring_node *node, uint64_t millionths) {
    size_t length = strlen(node->name);
    char *name = hr_calloc(1, name_room(length) + sizeof(hr_member));
    if (!name) {
        return NULL;
    }
    hr_member *member = (hr_member *)(name + name_room(length));
    member->name = memcpy(name, node->name, length + 1);
    member->name_length = (uint32_t)length;
    if (!copy_fields(member, node)) {
        hr_member_free(member);
        return NULL;
    }
    hr_member_set_weight(member, millionths, hr_is_drained(node));
    return member;
}

static bool zones_or_tokens_differ(const hashring_node *a, const hashring_node *b) {
    bool differ = !hr_equal(a->zone, b->zone) || !hr_equal(a->datacenter, b->datacenter) ||
                  a->token_count != b->token_count;
    for (size_t i = 0; !differ && i < a->token_count; i++) {
        differ = !hr_equal(a->tokens[i], b->tokens[i]);
    }
    return differ;
}

bool hr_fields_differ(const hr_member *a, const hr_member *b) {
    return !hr_equal(a->node.address, b->node.address) ||
           zones_or_tokens_differ(&a->node, &b->node);
}

bool hr_members_differ(const hr_member *a, const hr_member *b) {
    const hashring_node *x = &a->node;
    const hashring_node *y = &b->node;
    bool differ = a->millionths != b->millionths || x->down != y->down || x->id != y->id ||
                  zones_or_tokens_differ(x, y) || x->start_count != y->start_count;
    for (size_t i = 0; !differ && i < x->start_count; i++) {
        differ = hr_compare_keys(x->starts[i], y->starts[i]) != 0;
    }
    return differ;
}

size_t hr_member_memory(const hr_member *member) {
    return sizeof *member + name_room(member->name_length) + member->fields.bytes +
           member->ownership.bytes;
}

void hr_member_free(hr_member *member) {
    if (member) {
        hr_arena_free(&member->fields);
        hr_arena_free(&member->ownership);
        hr_free((char *)member - name_room(member->name_length));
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
