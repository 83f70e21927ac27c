#include "analysis/warnings.h"

static void collect(void *context, const char *message) {
    hr_warnings *warnings = context;
    if (warnings->count == warnings->capacity) {
        size_t capacity = 2 * warnings->capacity + 8;
        const char **texts = HR_ARENA_NEW(warnings->arena, const char *, capacity);
        if (!texts) {
            return;
        }
        for (size_t i = 0; i < warnings->count; i++) {
            texts[i] = warnings->texts[i];
        }
        warnings->texts = texts;
        warnings->capacity = capacity;
    }
    warnings->texts[warnings->count++] = hr_arena_string(warnings->arena, message);
}

hr_warner hr_warnings_begin(hr_warnings *warnings, const hashring *ring) {
    hr_warner warner = {collect, warnings};
    if (!hr_check(ring, &warner)) {
        warnings->arena->failed = true;
    }
    return warner;
}

void hr_warn_if_unhashed(const hr_warner *warner, const hashring *ring) {
    if (ring->placement.ops->orders_keys) {
        hr_warn(warner, "these shares are of random bytes; real keys fall into ranges quite "
                        "differently, so measure them with the option `keys`");
    }
}
