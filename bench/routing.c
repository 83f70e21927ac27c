// Routing a key through a followed ring, against a plain lookup in that same ring.
#include "bench.h"

#include "hashring-fleet.h"

typedef struct {
    hashring_fleet_reader *reader;
    size_t copies;
} router;

static uintptr_t pass_route(const void *subject, const hashring_key *keys) {
    const router self = *(const router *)subject;
    hashring_route route;
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (hashring_fleet_route(self.reader, keys[i].data, keys[i].length, 0, &route)) {
            sum += (uintptr_t)route.reads[self.copies - 1];
            hashring_fleet_release(self.reader);
        }
    }
    return sum;
}

// A key that is held would measure waiting, so one that stays takes its place.
static const hashring_key *keys_that_pass(const hashring_transition *transition) {
    static hashring_key keys[KEY_COUNT];
    const hashring_key *all = keys_of_length(USUAL_LENGTH);
    size_t count = 0;
    for (size_t i = 0; count < KEY_COUNT; i = (i + 1) % KEY_COUNT) {
        hashring_route route;
        hashring_get_route(transition, all[i].data, all[i].length, &route);
        keys[count] = all[i];
        count += !route.wait;
    }
    return keys;
}

// The transition stays valid after its release, since nothing is published meanwhile.
static void time_route(hashring_fleet_reader *reader, const char *measure, hashring_phase phase) {
    const hashring_transition *transition = NULL;
    hashring_route route;
    for (const hashring_key *key = keys_of_length(USUAL_LENGTH); !transition; key++) {
        transition = hashring_fleet_route(reader, key->data, key->length, 0, &route);
    }
    hashring_fleet_release(reader);
    const hashring *ring = transition->before;
    const hashring_key *keys = keys_that_pass(transition);
    router self = {reader, hashring_copies(ring)};
    contender both[] = {{pass_route, &self, 0},
                        {self.copies == 1 ? pass_get_node : pass_get_replicas, ring, 0}};
    bool agree = transition->phase == phase && pass_route(&self, keys) == both[1].pass(ring, keys);
    must(agree ? &agree : NULL, &(hashring_error){.message = "the route is not the lookup's"});
    race(both, HR_COUNT(both), keys);
    print_row(measure, both[0].best / KEY_COUNT, self.copies == 1 ? "`get_node`" : "`get_replicas`",
              both[1].best / KEY_COUNT, AT_MOST, 2);
}

static void enter(const char *url, const hashring *ring, hashring_phase phase) {
    hashring_error error;
    must_succeed(enter_phase(url, ring, phase, &error), &error);
}

static void time_phases(const char *url, hashring_fleet_reader *reader, hashring_config config,
                        size_t nodes) {
    hashring_error error;
    hashring *ring = make_ring(config, nodes, 0);
    enter(url, ring, HASHRING_NEW);
    time_route(reader,
               TEXT("`%s`, %zu nodes, %s", config.scheme, nodes,
                    config.replicas == 1 ? "one copy" : "three copies"),
               HASHRING_NEW);
    must_succeed(hashring_add_node(ring, &(hashring_node){.name = "10.1.0.1:11212"}, &error),
                 &error);
    enter(url, ring, HASHRING_BOTH_OLD);
    time_route(reader, "the same in `both-old`", HASHRING_BOTH_OLD);
    enter(url, ring, HASHRING_HOLD);
    time_route(reader, "the same in `hold`", HASHRING_HOLD);
    hashring_free(ring);
}

void bench_routing(const char *url) {
    static const hashring_config configs[] = {{.scheme = "ring", .vnodes = POINTS, .replicas = 1},
                                              {.scheme = "ring", .vnodes = POINTS, .replicas = 3},
                                              {.scheme = "balanced", .replicas = 1},
                                              {.scheme = "balanced", .replicas = 3}};
    hashring_error error;
    hashring *first = make_ring(configs[0], 1, 0);
    must_succeed(hashring_publish(url, first, NULL, &error), &error);
    hashring_free(first);
    hashring_fleet *fleet = must(hashring_follow(url, NULL, &error), &error);
    hashring_fleet_reader *reader = must(hashring_fleet_reader_new(fleet, &error), &error);
    print_heading();
    for (size_t i = 0; i < HR_COUNT(configs); i++) {
        time_phases(url, reader, configs[i], 10);
        time_phases(url, reader, configs[i], 10000);
    }
    hashring_fleet_reader_free(reader);
    hashring_fleet_free(fleet);
}
