#include "fleet/state.h"

#include "base/text.h"
#include "base/xxh.h"
#include "platform/clock.h"
#include "platform/libc.h"

#include <inttypes.h>

hr_digest hr_digest_of(const char *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    hr_digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64 "-%u", hash.high64,
             hash.low64, (unsigned)length);
    return digest;
}

size_t hr_length_of(hr_digest digest) {
    const char *dash = strchr(digest.text, '-');
    uint32_t length = 0;
    return dash && hr_parse_u32(dash + 1, &length) && length <= HASHRING_MAX_FILE_BYTES ? length
                                                                                        : 0;
}

void hr_format_state(hr_state *state) {
    char *text = state->text;
    size_t length = (size_t)snprintf(
        text, HR_STATE_SIZE,
        "hashring 1 serial=%" PRIu64 " random=%016" PRIx64
        " phase=%s old=%s new=%s attempt=%s hold=%" PRIu32 " cluster=%" PRIx64 " step=%s",
        state->serial, state->random, hashring_phase_name(state->phase),
        state->rings[HR_OLD_RING].text, state->rings[HR_NEW_RING].text, state->attempt,
        state->hold_ms, state->cluster, state->went_forward ? "forward" : "other");
    snprintf(text + length, HR_STATE_SIZE - length, " sum=%016" PRIx64,
             (uint64_t)XXH3_64bits(text, length));
}

// Whatever the scan misreads shows when the fields are written out again.
bool hr_parse_state(const char *text, size_t length, hr_state *state) {
    char phase[16] = "";
    char step[16] = "";
    *state = (hr_state){0};
    if (length >= HR_STATE_SIZE ||
        sscanf(text,
               "hashring 1 serial=%" SCNu64 " random=%" SCNx64
               " phase=%15s old=%47[0-9a-f-] new=%47[0-9a-f-]"
               " attempt=%47s hold=%" SCNu32 " cluster=%" SCNx64 " step=%15s",
               &state->serial, &state->random, phase, state->rings[HR_OLD_RING].text,
               state->rings[HR_NEW_RING].text, state->attempt, &state->hold_ms, &state->cluster,
               step) != 9) {
        return false;
    }
    while (state->phase < HASHRING_NEW && !hr_equal(hashring_phase_name(state->phase), phase)) {
        state->phase++;
    }
    state->went_forward = hr_equal(step, "forward");
    hr_format_state(state);
    return length == strlen(state->text) && memcmp(text, state->text, length) == 0;
}

uint64_t hr_random(void) {
    uint64_t random = 0;
    return getentropy(&random, sizeof random) == 0 ? random : (uint64_t)(hr_now() * 1e9);
}
