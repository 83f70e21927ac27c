// The state of a pool: one line of text, which each client copies into its record to acknowledge
// it. Releases must go on reading it, so a change of format takes a new version number.
//
//     hashring 1 serial=7 random=... phase=copy old=DIGEST new=DIGEST attempt=... hold=1000
//         cluster=... step=forward sum=...
#ifndef HR_STATE_H
#define HR_STATE_H

#include "base/error.h"
#include "ring/phase.h"

enum { HR_DIGEST_SIZE = 48, HR_STATE_SIZE = 400 };
enum { HR_OLD_RING, HR_NEW_RING };

// Of a ring file's text: its XXH3-128 and its length.
typedef struct {
    char text[HR_DIGEST_SIZE];
} hr_digest;

typedef struct {
    uint64_t serial, random; // a restored etcd can repeat a serial, but not the pair
    hashring_phase phase;
    hr_digest rings[2];
    char attempt[48];  // one word, which a migration shares with its markers
    uint32_t hold_ms;  // after which any client calls off a hold
    uint64_t cluster;  // the id of the etcd that it was written to
    bool went_forward; // so going back one phase need wait for nobody
    char text[HR_STATE_SIZE];
} hr_state;

hr_digest hr_digest_of(const char *bytes, size_t length);
size_t hr_length_of(hr_digest digest);

// Fills in `text` from the other fields.
void hr_format_state(hr_state *state);
// False unless it is exactly what hr_format_state writes.
bool hr_parse_state(const char *text, size_t length, hr_state *state);

uint64_t hr_random(void);

// Whether no change is under way.
HR_INLINE bool hr_is_settled(const hr_state *state) {
    return state->phase == HASHRING_OLD || state->phase == HASHRING_NEW;
}

// The one that reads go to.
HR_INLINE size_t hr_side_in_use(const hr_state *state) {
    return hr_reads_new(state->phase) ? HR_NEW_RING : HR_OLD_RING;
}

HR_INLINE bool hr_uses_side(const hr_state *state, size_t side) {
    return !hr_is_settled(state) || side == hr_side_in_use(state);
}

#endif
