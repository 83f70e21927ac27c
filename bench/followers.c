// Many followers in one process, for fleet.py. Each has its own name, thread and connections.
#include "bench.h"

#include "hashring-fleet.h"

#include <stdatomic.h>

static atomic_size_t adoptions;
static size_t follower_count;

static bool count_adoption(void *context, const hashring_transition *transition) {
    (void)context, (void)transition;
    if (++adoptions % follower_count == 0) {
        printf("%f\n", seconds_now());
        fflush(stdout);
    }
    return true;
}

// Prints the time whenever all have adopted another state, until its input ends.
void bench_followers(const char *url, const char *prefix, size_t count) {
    hashring_fleet **fleets = must(calloc(count, sizeof(hashring_fleet *)), NULL);
    follower_count = count;
    for (size_t i = 0; i < count; i++) {
        hashring_error error;
        words name = format_words("%s-%zu", prefix, i);
        hashring_follow_options options = {.name = name.text, .on_change = count_adoption};
        fleets[i] = must(hashring_follow(url, &options, &error), &error);
    }
    while (getchar() != EOF) {
    }
    for (size_t i = 0; i < count; i++) {
        hashring_fleet_free(fleets[i]);
    }
    free(fleets);
}
