// A client for the tests and the benchmark of `hashring migrate URL NEW`. It follows a pool and
// increments keys of its own, NAME:0 and so on, checking each reply against its own count.
//
// It prints "ready" once every key exists, and a JSON report on SIGTERM. SIGUSR1 makes it stall
// with a request in flight, and print "stalled", until SIGUSR2.
#include "platform/clock.h"

#include <hashring-fleet.h>
#include <hiredis/hiredis.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SERVERS = 16, MOST_KEYS = 10000, PATIENCE_SECONDS = 100 };

static atomic_bool is_ending, is_stalled;

static struct {
    char address[128];
    redisContext *connection;
} servers[MOST_SERVERS];

static struct {
    long long count;
    size_t server; // that last answered
    bool has_moved;
    double longest_route, longest_request;
} keys[MOST_KEYS];

static long long requests, failures, wrong;

static void on_signal(int number) {
    is_ending = is_ending || number == SIGTERM;
    is_stalled = number == SIGUSR1;
}

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

static size_t find_server(const char *address) {
    size_t i = 0;
    while (i + 1 < MOST_SERVERS && *servers[i].address &&
           strcmp(servers[i].address, address) != 0) {
        i++;
    }
    snprintf(servers[i].address, sizeof servers[i].address, "%s", address);
    return i;
}

// 0 after a failure.
static long long increment(size_t server, const char *key) {
    redisContext **connection = &servers[server].connection;
    if (!*connection) {
        const char *address = servers[server].address;
        const char *colon = strrchr(address, ':');
        char host[sizeof servers->address];
        snprintf(host, sizeof host, "%.*s", (int)(colon - address), address);
        *connection = redisConnect(host, (int)strtol(colon + 1, NULL, 10));
    }
    redisReply *reply =
        *connection && !(*connection)->err ? redisCommand(*connection, "INCR %s", key) : NULL;
    long long value = reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : 0;
    freeReplyObject(reply);
    if (!value) {
        redisFree(*connection);
        *connection = NULL;
    }
    return value;
}

static void note_longest(double *longest, double seconds) {
    *longest = seconds > *longest ? seconds : *longest;
}

static void request(hashring_fleet_reader *reader, const char *name, size_t index) {
    char key[128];
    size_t length = (size_t)snprintf(key, sizeof key, "%.100s:%zu", name, index);
    hashring_route route;
    double began = hr_now();
    requests++;
    if (!hashring_fleet_route(reader, key, length, PATIENCE_SECONDS, &route)) {
        failures++;
        return;
    }
    note_longest(&keys[index].longest_route, hr_now() - began);
    if (is_stalled) {
        say("stalled");
        while (is_stalled) {
            hr_sleep(0.001);
        }
    }
    size_t server = find_server(hashring_node_address(route.reads[0]));
    long long value = increment(server, key);
    hashring_fleet_release(reader);
    note_longest(&keys[index].longest_request, hr_now() - began);
    failures += !value;
    if (value) {
        keys[index].has_moved |= keys[index].count && keys[index].server != server;
        keys[index].server = server;
        wrong += value != ++keys[index].count;
    }
}

// A `wait` is the time to get a route, and a `request` includes Redis's answer.
static void print_report(size_t key_count) {
    double routes[2] = {0};
    double wholes[2] = {0};
    printf("{\"counts\": [");
    for (size_t i = 0; i < key_count; i++) {
        printf("%s%lld", i ? ", " : "", keys[i].count);
        note_longest(&routes[keys[i].has_moved], keys[i].longest_route);
        note_longest(&wholes[keys[i].has_moved], keys[i].longest_request);
    }
    printf("], \"requests\": %lld, \"failures\": %lld, \"wrong\": %lld, \"moving_wait\": %f, "
           "\"other_wait\": %f, \"moving_request\": %f, \"other_request\": %f}\n",
           requests, failures, wrong, routes[true], routes[false], wholes[true], wholes[false]);
}

int main(int count, char **arguments) {
    size_t key_count = count == 5 ? strtoul(arguments[3], NULL, 10) : 0;
    if (!key_count || key_count > MOST_KEYS) {
        fputs("usage: hashring-counter URL NAME KEYS SECONDS-BETWEEN-REQUESTS\n", stderr);
        return 2;
    }
    const char *name = arguments[2];
    signal(SIGPIPE, SIG_IGN);
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);

    hashring_error error;
    hashring_fleet *fleet = hashring_follow(
        arguments[1], &(hashring_follow_options){.name = name, .timeout = PATIENCE_SECONDS},
        &error);
    hashring_fleet_reader *reader = fleet ? hashring_fleet_reader_new(fleet, &error) : NULL;
    if (!reader) {
        fprintf(stderr, "%s\n", error.message);
        hashring_fleet_free(fleet);
        return 1;
    }
    for (size_t i = 0; i < key_count; i++) {
        request(reader, name, i);
    }
    say("ready");
    uint64_t random = 0;
    for (const char *letter = name; *letter; letter++) {
        random = random * 31 + (unsigned char)*letter;
    }
    for (double pause = strtod(arguments[4], NULL); !is_ending; hr_sleep(pause)) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        request(reader, name, (random >> 33) % key_count);
    }
    for (size_t i = 0; i < key_count; i++) { // which checks every count, and shows which keys moved
        request(reader, name, i);
    }
    print_report(key_count);
    for (size_t i = 0; i < MOST_SERVERS; i++) {
        redisFree(servers[i].connection);
    }
    hashring_fleet_reader_free(reader);
    hashring_fleet_free(fleet);
    return 0;
}
