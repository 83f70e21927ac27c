#include "fleet/identity.h"

#include "base/xxh.h"
#include "fleet/state.h"
#include "platform/process.h"

#include <stdatomic.h>

enum { MOST_ABANDONED = 64 };
static atomic_ullong abandoned[MOST_ABANDONED]; // the latest, by their random parts
static atomic_uint abandoned_count;

hr_identity hr_own_identity(void) {
    hr_identity own = {.pid = getpid(), .random = hr_random()};
    char space[128];
    hr_process_space(space);
    if (gethostname(own.host, sizeof own.host - 1) != 0 || !*own.host) {
        strcpy(own.host, "unknown");
    }
    own.host[strcspn(own.host, ",/")] = '\0';
    own.machine =
        XXH3_64bits_withSeed(own.host, strlen(own.host), XXH3_64bits(space, strlen(space)));
    own.start = hr_process_start(own.pid);
    snprintf(own.text, sizeof own.text, "%s,%ld,%llx,%llu,%016llx", own.host, own.pid, own.machine,
             own.start, own.random);
    return own;
}

hr_identity hr_parse_identity(const char *text) {
    hr_identity other = {0};
    return sscanf(text, "%255[^,],%9ld,%llx,%llu,%llx", other.host, &other.pid, &other.machine,
                  &other.start, &other.random) == 5 &&
                   other.pid > 0
               ? other
               : (hr_identity){0};
}

void hr_abandon(const hr_identity *own) {
    abandoned[abandoned_count++ % MOST_ABANDONED] = own->random;
}

bool hr_has_died(const hr_identity *own, const hr_identity *other) {
    for (size_t i = 0; other->random && i < MOST_ABANDONED; i++) {
        if (abandoned[i] == other->random) {
            return true;
        }
    }
    return other->machine == own->machine && hr_process_is_dead(other->pid, other->start);
}
