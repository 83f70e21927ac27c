// Copies sharded-client's keys to the nodes that should have them. The newest record wins, so it is
// safe while clients write, and safe to run again. It leaves the old copies where they are.
//
//     hashring publish next.yaml URL --stream copy-keys     the keys that move
//     copy-keys URL                                         hinted keys; run it between changes
//
// Redis cannot list a range of the ring, so this scans every key and ignores the moves on stdin.
#include "quorum.h"

#include <hashring-fleet.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool moves(const hashring_transition *rings, const char *key) {
    hashring_route route;
    hashring_get_route(rings, key, strlen(key), &route);
    bool differs = route.old_count != route.new_count;
    for (size_t i = 0; !differs && i < route.old_count; i++) {
        differs = route.old_writes[i]->user_data != route.new_writes[i]->user_data;
    }
    return differs;
}

static bool copy_key(const hashring_transition *rings, const hashring_node *from, const char *key) {
    static const char drop_hint[] = "if redis.call('HGET', KEYS[1], 'record') == ARGV[1] then"
                                    "  redis.call('HDEL', KEYS[1], 'hint') end";
    redisReply *found = ask(from, "HMGET %s record hint", key);
    if (!found) {
        return false;
    }
    const char *record = found->element[0]->str;
    const char *hint = found->element[1]->str;
    bool is_safe = true;
    if (record && (hint || moves(rings, key))) {
        written result = quorum_write(rings->after, key, record);
        is_safe = result.has_quorum;
        if (result.is_on_all_owners && rings->before == rings->after) {
            freeReplyObject(ask(from, "EVAL %s 1 %s %s", drop_hint, key, record));
        }
    }
    freeReplyObject(found);
    return is_safe;
}

typedef enum { COPIED, SOURCE_FAILED, NO_QUORUM } outcome;

static outcome copy_node(const hashring_transition *rings, const hashring_node *from) {
    char cursor[24] = "0";
    bool is_copied = true;
    do {
        redisReply *page = ask(from, "SCAN %s COUNT 1000", cursor);
        if (!page) {
            return SOURCE_FAILED;
        }
        snprintf(cursor, sizeof cursor, "%s", page->element[0]->str);
        for (size_t i = 0; is_copied && i < page->element[1]->elements; i++) {
            is_copied = copy_key(rings, from, page->element[1]->element[i]->str);
        }
        freeReplyObject(page);
    } while (is_copied && strcmp(cursor, "0") != 0);
    return is_copied ? COPIED : is_down(NULL, from) ? SOURCE_FAILED : NO_QUORUM;
}

// NULL, or what went wrong. An acknowledged write is on QUORUM nodes, so fewer may go unread.
static const char *copy_all(hashring *before, hashring *after) {
    const hashring_transition rings = {before, after, .phase = HASHRING_BOTH_OLD};
    attach_servers(NULL, before);
    attach_servers(NULL, after);
    size_t unread = 0;
    for (size_t i = 0; i < hashring_node_count(before); i++) {
        outcome result = copy_node(&rings, hashring_node_at(before, i));
        if (result == NO_QUORUM) {
            return "a key has no quorum in the new ring";
        }
        unread += result == SOURCE_FAILED;
    }
    return unread < QUORUM ? NULL : "too many nodes are down to find every write";
}

int main(int argc, char **argv) {
    const char *old_path = getenv("HASHRING_OLD");
    const char *new_path = getenv("HASHRING_NEW");
    bool streams = argc == 1 && old_path && new_path;
    if (!streams && argc != 2) {
        fputs("Usage: copy-keys URL, or hashring publish RING URL --stream copy-keys\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    hashring_error error;
    hashring *before =
        streams ? hashring_load(old_path, &error) : hashring_fleet_load(argv[1], &error);
    hashring *after = streams && before ? hashring_load(new_path, &error) : before;
    const char *problem = after ? copy_all(before, after) : error.message;
    if (problem) {
        fprintf(stderr, "%s\n", problem);
    }
    hashring_free(streams ? after : NULL);
    hashring_free(before);
    return problem != NULL;
}
