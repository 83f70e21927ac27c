// Chooses where new nodes' tokens go on a Cassandra ring, so that all nodes hold as nearly the same
// as the old tokens allow. The answer is the same on every platform.
#ifndef HR_BALANCE_TOKENS_H
#define HR_BALANCE_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t position; // of a new token, this is the answer
    uint16_t node, rack;
    bool is_new;
} hr_token;

// The tokens are one datacenter's, listed rack by rack and node by node. New tokens may, very
// rarely, equal others. False when memory runs out.
bool hr_choose_tokens(hr_token *tokens, uint32_t count, uint32_t copies, uint64_t seed);

#endif
