#include "balance/token_ring.h"

#include <string.h>

typedef hr_holder holder_list[HASHRING_MAX_CHOICE_COPIES + 1];

static hr_holder *holders_of(const hr_token_ring *ring, uint32_t token) {
    return ring->lists + (size_t)token * ring->copies;
}

// Cassandra's rule, one step at a time: a token comes first in its own list, and then the next
// token's holders, less one. That is the same node, or else one repeat too many, or else the last.
// Returns the one that is left out. `list` may be `next`.
HR_INLINE hr_holder prepend(const hr_token_ring *ring, uint32_t token, const hr_holder *next,
                            hr_holder *list) {
    hr_holder first = ring->tokens[token].holder;
    uint32_t copies = ring->copies;
    uint32_t left_out = copies - 1;
    for (uint32_t i = 0, repeats = 0; i < copies; i++) {
        if (next[i].node == first.node) {
            left_out = i;
            break;
        }
        if ((next[i].repeats_rack || next[i].rack == first.rack) && repeats++ == ring->repeats) {
            left_out = i;
        }
    }
    hr_holder loser = next[left_out];
    for (uint32_t i = copies - 1; i > 0; i--) {
        list[i] = next[i - (i <= left_out)];
        list[i].repeats_rack |= list[i].rack == first.rack;
    }
    list[0] = first;
    return loser;
}

static void add_to_holders(hr_token_ring *ring, uint32_t token, double length) {
    const hr_holder *list = holders_of(ring, token);
    for (uint32_t i = 0; i < ring->copies; i++) {
        ring->tokens[list[i].token].span += length;
        ring->loads[list[i].node] += length;
    }
}

// Rewrites lists from this token backwards, until one is right already.
static void relist_from(hr_token_ring *ring, uint32_t token) {
    for (;; token = ring->tokens[token].previous) {
        const hr_linked_token *at = &ring->tokens[token];
        hr_holder *old = holders_of(ring, token);
        holder_list list;
        prepend(ring, token, holders_of(ring, at->next), list);
        uint32_t same = 0;
        while (same < ring->copies && list[same].token == old[same].token) {
            same++;
        }
        if (same == ring->copies) {
            return;
        }
        add_to_holders(ring, token, -at->gap);
        memcpy(old, list, ring->copies * sizeof *list);
        add_to_holders(ring, token, at->gap);
    }
}

void hr_list_holders(hr_token_ring *ring) {
    relist_from(ring, 1);
}

void hr_lift_token(hr_token_ring *ring, uint32_t token) {
    const hr_linked_token *lifted = &ring->tokens[token];
    add_to_holders(ring, token, -lifted->gap);
    memset(holders_of(ring, token), 0, ring->copies * sizeof *ring->lists);
    add_to_holders(ring, lifted->next, lifted->gap);
    ring->tokens[lifted->next].gap += lifted->gap;
    ring->tokens[lifted->next].previous = lifted->previous;
    ring->tokens[lifted->previous].next = lifted->next;
    relist_from(ring, lifted->previous);
}

void hr_place_token(hr_token_ring *ring, uint32_t token, uint32_t next, double length) {
    hr_linked_token *placed = &ring->tokens[token];
    placed->gap = length;
    placed->next = next;
    placed->previous = ring->tokens[next].previous;
    ring->tokens[placed->previous].next = ring->tokens[next].previous = token;
    ring->tokens[next].gap -= length;
    add_to_holders(ring, next, -length);
    relist_from(ring, token);
}

// The holder in `old` that is not in `list`, which has `token` instead and is otherwise in the same
// order. False if `list` does not have the token.
HR_INLINE bool find_replaced(const hr_holder *old, const hr_holder *list, uint32_t copies,
                             uint32_t token, hr_holder *replaced) {
    bool has_token = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < copies; i++) {
        has_token |= list[i].token == token;
        kept += list[i].token == old[kept].token && kept + 1 < copies;
    }
    *replaced = old[kept];
    return has_token;
}

uint32_t hr_try_token(const hr_token_ring *ring, uint32_t token, uint32_t next,
                      hr_taking *takings) {
    holder_list list;
    hr_holder loser = prepend(ring, token, holders_of(ring, next), list);
    uint32_t count = 0;
    for (uint32_t at = next;;) {
        takings[count++] = (hr_taking){loser.token, loser.node, ring->tokens[at].gap};
        at = ring->tokens[at].previous;
        prepend(ring, at, list, list);
        if (at == next || !find_replaced(holders_of(ring, at), list, ring->copies, token, &loser)) {
            return count;
        }
    }
}
