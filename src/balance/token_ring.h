// A ring in which tokens can be moved cheaply. Each token ends a gap, and keeps the list of the
// tokens whose nodes hold that gap's copies. A list follows from the next one clockwise, so a move
// rewrites only the few before it.
//
//     ──────a────────b───c──────d──      a's list: a b c      b's list: b c d
//            └b's gap┘                   c's span: the gaps of a, b and c
#ifndef HR_BALANCE_TOKEN_RING_H
#define HR_BALANCE_TOKEN_RING_H

#include "base/memory.h"
#include "hashring.h"
#include "platform/compiler.h"

// Tokens, nodes and racks are numbered from 1. An empty place in a list is all 0.
typedef struct {
    uint32_t token;
    uint16_t node, rack;
    bool repeats_rack; // of an earlier holder in the list
} hr_holder;

typedef struct {
    hr_holder holder;
    uint32_t previous, next;
    double gap, span;
} hr_linked_token;

// Lengths are in units that make the mean load 1.
typedef struct {
    hr_linked_token *tokens;
    hr_holder *lists; // `copies` for each token
    double *loads;    // by node
    uint32_t count, copies;
    uint32_t repeats; // how many of a list's holders may repeat a rack
} hr_token_ring;

// What a token would take from another.
typedef struct {
    uint32_t token;
    uint16_t node;
    double length;
} hr_taking;

// Fills in the lists, spans and loads, once the tokens are linked and have their gaps.
void hr_list_holders(hr_token_ring *ring);
// Takes a token out. Its gap joins the next one's.
void hr_lift_token(hr_token_ring *ring, uint32_t token);
// Puts it back, with the first `length` of the gap of `next`.
void hr_place_token(hr_token_ring *ring, uint32_t token, uint32_t next, double length);
// What a lifted token would take if it were placed before `next`: first that whole gap, of which it
// can have any part, and then each earlier gap that it would hold. Returns how many.
uint32_t hr_try_token(const hr_token_ring *ring, uint32_t token, uint32_t next, hr_taking *takings);

#endif
