// What only a C caller of hashring-fleet.h can reach. Its argument is the URL of an unused pool.
#include "platform/clock.h"
#include "platform/process.h"

#include <hashring-fleet.h>

#include <stdatomic.h>
#include <sys/wait.h>

static const char *url;
static hashring_error error;
static atomic_int prepared, streamed;
static atomic_bool must_park, is_parked;

static void prepare(void *context, hashring *ring) {
    (void)ring;
    ++*(atomic_int *)context;
}

static bool on_change(void *context, const hashring_transition *transition) {
    (void)context, (void)transition;
    while (must_park) {
        is_parked = true;
        hr_sleep(0.001);
    }
    return true;
}

static bool stream(void *context, const hashring *before, const hashring *after) {
    (void)context;
    streamed++;
    return hashring_fingerprint(before) != hashring_fingerprint(after);
}

static hashring_status publish(const char *text, hashring_publish_options options) {
    hashring *ring = hashring_parse(text, strlen(text), NULL, NULL);
    hashring_status status = hashring_publish(url, ring, &options, &error);
    hashring_free(ring);
    return status;
}

static void expect(bool holds, int line) {
    if (!holds) {
        fprintf(stderr, "line %d; the last error was: %s\n", line, error.message);
        _exit(1);
    }
}
#define EXPECT(condition) expect(condition, __LINE__)

static void bad_arguments_are_refused(void) {
    EXPECT(!hashring_follow(NULL, NULL, &error) && error.status == HASHRING_INVALID);
    EXPECT(!hashring_fleet_load("ring.yaml", NULL));
    EXPECT(!hashring_follow(url, NULL, &error) && error.status == HASHRING_NOT_FOUND);
    EXPECT(!hashring_follow(url, &(hashring_follow_options){.reserved = {1}}, &error) &&
           error.status == HASHRING_INVALID);
    EXPECT(publish("nodes: [a]", (hashring_publish_options){.reserved = {1}}) == HASHRING_INVALID);
    EXPECT(publish("nodes: [a]", (hashring_publish_options){.cache = true, .stream = stream}) ==
           HASHRING_INVALID);
}

static void a_request_in_flight_keeps_a_change_from_streaming(hashring_fleet_reader *reader) {
    hashring_key keys[] = {{"x", 1}, {"y", 1}};
    hashring_route routes[2];
    hashring *first = hashring_fleet_load(url, &error);
    hashring_publish_options how = {.stream = stream, .replaces = first, .timeout = 0.5};
    EXPECT(hashring_fleet_route_keys(reader, keys, 2, 0, routes));
    EXPECT(publish("nodes: [b]", how) == HASHRING_LIMIT && !streamed);
    EXPECT(strcmp(routes[1].reads[0]->name, "a") == 0);
    hashring_fleet_release(reader);
    how.timeout = 0;
    EXPECT(publish("nodes: [b]", how) == HASHRING_OK && streamed == 1 && prepared == 2);
    EXPECT(hashring_fleet_route_keys(reader, keys, 2, 0, routes));
    EXPECT(strcmp(routes[1].reads[0]->name, "b") == 0);
    hashring_fleet_release(reader);
    EXPECT(publish("nodes: [c]", how) == HASHRING_STALE);
    hashring_free(first);
}

static bool has_lost_its_first_thread(pid_t child) {
    char line[1024];
    snprintf(line, sizeof line, "/proc/%d/stat", child);
    hr_read_line(line, line, sizeof line);
    return strstr(line, ") Z ");
}

static void a_child_blocks_changes_for_as_long_as_it_lives(hashring_fleet_reader *reader) {
    must_park = true; // a sanitizer's allocator does not survive a fork while it is in use
    EXPECT(publish("nodes: [c]", (hashring_publish_options){.cache = true}) == HASHRING_OK);
    while (!is_parked) {
        hr_sleep(0.001);
    }
    pid_t child = fork();
    must_park = false;
    if (child == 0) {
        hashring_route route;
        EXPECT(hashring_fleet_route(reader, "x", 1, 60, &route));
        pthread_exit(NULL); // with the request in flight
    }
    unsigned long long start = hr_process_start(child);
    while (!has_lost_its_first_thread(child)) {
        hr_sleep(0.001);
    }
    bool seems_dead = hr_process_is_dead(child, start);
    hashring_status status =
        publish("nodes: [d]", (hashring_publish_options){.stream = stream, .timeout = 2});
    kill(child, SIGKILL);
    EXPECT(!seems_dead && status == HASHRING_LIMIT && streamed == 1);
    EXPECT(publish("nodes: [d]", (hashring_publish_options){.stream = stream}) == HASHRING_OK);
    waitpid(child, NULL, 0);
}

int main(int count, char **arguments) {
    url = arguments[count - 1];
    bad_arguments_are_refused();
    EXPECT(publish("nodes: [a]", (hashring_publish_options){0}) == HASHRING_OK);
    hashring_follow_options how = {
        .prepare = prepare, .on_change = on_change, .context = &prepared};
    hashring_fleet *fleet = hashring_follow(url, &how, &error);
    hashring_fleet_reader *reader = fleet ? hashring_fleet_reader_new(fleet, &error) : NULL;
    EXPECT(reader && prepared == 1);
    a_request_in_flight_keeps_a_change_from_streaming(reader);
    a_child_blocks_changes_for_as_long_as_it_lives(reader);
    hashring_fleet_reader_free(reader);
    hashring_fleet_free(fleet);
    return 0;
}
