// A node as the ring holds it: the caller's fields, copied and checked, and what we derive.
#ifndef HR_MEMBER_H
#define HR_MEMBER_H

#include "base/error.h"
#include "base/memory.h"

enum { HR_MILLION = 1000000, HR_NAME_ROOM = 16 };

// Its name lies just before it in memory, so that a cold lookup's caller finds the name and the
// pointer to it in one cache line. The name's room is a multiple of HR_NAME_ROOM.
typedef struct {
    union {
        hashring_node node; // first, so that a node pointer is a member pointer
        const char *name;   // the node's
    };
    hr_arena fields;     // strings and tokens
    hr_arena ownership;  // partitions and starts, which other nodes' changes can rewrite
    uint64_t millionths; // the weight
    uint64_t points;     // or partition copies, residues or ranges
    uint64_t serial;     // rises in file order
    uint32_t hidden;     // of its points, those that lose a collision and are never met
    uint32_t pins;
    uint16_t id;   // its owner number, by which a placement refers to it
    uint16_t zone; // stands for the pair of datacenter and zone
    uint32_t name_length;
} hr_member;

// In file order. While a scheme builds, each member's id is its index plus one.
typedef struct {
    hr_member **at;
    size_t count;
    size_t zone_limit;
} hr_members;

HR_INLINE const hr_member *hr_member_of(const hashring_node *node) {
    return (const hr_member *)node;
}

HR_INLINE uint16_t hr_id_of(const hashring_node *node) {
    return node ? hr_member_of(node)->id : 0;
}

// Whether a walk can meet it.
HR_INLINE bool hr_is_live(const hr_member *member) {
    return member->points > member->hidden;
}

HR_INLINE uint64_t hr_whole_weight(const hr_member *member) {
    return member->millionths / HR_MILLION;
}

// A failure that a ring file's reader can trace to the member's line.
#define hr_fail_member(error, status, member, name, ...)                                           \
    hr_fail_at(error, status, ((hr_place){.node = (member)->id, .field = (name)}), __VA_ARGS__)

// Copies a node that hr_check_node has passed. NULL when memory runs out.
hr_member *hr_member_new(const hashring_node *node, uint64_t millionths);
bool hr_is_drained(const hashring_node *node);
void hr_member_set_weight(hr_member *member, uint64_t millionths, bool drained);
// Replaces the partitions and starts with copies of the node's. False when memory runs out.
bool hr_member_set_ownership(hr_member *member, const hashring_node *node);
// Whether the two differ in a field that someone chose and that placement depends on.
bool hr_members_differ(const hr_member *a, const hr_member *b);
// Whether they differ in anything that `fields` holds.
bool hr_fields_differ(const hr_member *a, const hr_member *b);
size_t hr_member_memory(const hr_member *member);
void hr_member_free(hr_member *member);

uint64_t hr_total_weight(hr_members members); // of whole weights

// Orders for qsort over member pointers, by which schemes settle equal tokens.
typedef int hr_member_order(const void *left, const void *right);
hr_member_order hr_by_name, hr_by_length_then_name, hr_first_listed, hr_last_listed;
// For the caller to free; NULL when memory runs out.
hr_member **hr_members_sorted(hr_members members, hr_member_order *order);

#endif
