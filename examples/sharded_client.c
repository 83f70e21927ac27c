// A Dynamo-style store on Redis servers: three copies, quorums of two, and stand-ins for nodes that
// are down. It follows a pool whose ring has `replicas: 3`, and serves while nodes join and leave.
//
//     sharded-client URL       then type:  set KEY VALUE,  get KEY  or  del KEY
//     hashring publish next.yaml URL --stream copy-keys
//
// A read sees every acknowledged write as long as their quorums share a node that kept its data.
// The phases see to that while the ring changes, but:
// - Stand-ins make the quorum sloppy. Clients that disagree on who is down may use different nodes,
//   and a node that returns is stale until `copy-keys URL` has handed its writes back.
// - Versions come from the clock, so a write can lose to an earlier one from a fast clock.
// - A write that fails may still be read, by some reads and not by others.
#include "quorum.h"

#include <hashring-fleet.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>

// Each ring needs its own quorum, as other clients may be reading from either.
static void put(const hashring_transition *rings, const hashring_route *route, const char *key,
                const char *value) {
    char *record = new_record(value);
    bool is_stored = record && route->old_count + route->new_count > 0 &&
                     (!route->old_count || quorum_write(rings->before, key, record).has_quorum) &&
                     (!route->new_count || quorum_write(rings->after, key, record).has_quorum);
    puts(is_stored ? "ok" : "(no quorum)");
    free(record);
}

static void get(const hashring *ring, const char *key) {
    char *record = quorum_read(ring, key);
    puts(!record                           ? "(no quorum)"
         : strlen(record) > VERSION_LENGTH ? record + VERSION_LENGTH
                                           : "(nil)");
    free(record);
}

static void serve(hashring_fleet_reader *reader, char *line) {
    char *rest;
    const char *verb = strtok_r(line, " \r\n", &rest);
    const char *key = strtok_r(NULL, " \r\n", &rest);
    const char *value = strtok_r(NULL, "\r\n", &rest);
    bool reads = key && !value && strcmp(verb, "get") == 0;
    if (!reads && (!key || strcmp(verb, value ? "set" : "del") != 0)) {
        puts("(say: set KEY VALUE, get KEY or del KEY)");
        return;
    }
    hashring_route route;
    const hashring_transition *rings = hashring_fleet_route(reader, key, strlen(key), 1, &route);
    if (!rings) {
        puts("(held)");
        return;
    }
    if (reads) {
        get(route.reads == route.new_writes ? rings->after : rings->before, key);
    } else {
        put(rings, &route, key, value);
    }
    hashring_fleet_release(reader); // only now, so that a change waits for this request
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: sharded-client URL\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    hashring_error error;
    hashring_fleet *fleet =
        hashring_follow(argv[1], &(hashring_follow_options){.prepare = attach_servers}, &error);
    hashring_fleet_reader *reader = fleet ? hashring_fleet_reader_new(fleet, &error) : NULL;
    if (!reader) {
        fprintf(stderr, "%s\n", error.message);
        hashring_fleet_free(fleet);
        return 1;
    }
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; fflush(stdout)) {
        serve(reader, line);
    }
    free(line);
    hashring_fleet_reader_free(reader);
    hashring_fleet_free(fleet);
    return 0;
}
