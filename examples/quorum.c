#include "quorum.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

char *new_record(const char *value) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size = VERSION_LENGTH + (value ? strlen(value) : 0) + 1;
    char *record = malloc(size);
    if (record) {
        snprintf(record, size, "%011lld%09ld%010ld%s", (long long)now.tv_sec, now.tv_nsec,
                 (long)getpid(), value ? value : "");
    }
    return record;
}

static size_t live_list(const hashring *ring, const char *key, hashring_live_node list[COPIES]) {
    return hashring_get_live_replicas(ring, key, strlen(key), is_down, NULL, list, COPIES);
}

written quorum_write(const hashring *ring, const char *key, const char *record) {
    static const char keep_newest[] =
        "if ARGV[1] > (redis.call('HGET', KEYS[1], 'record') or '') then"
        "  redis.call('HSET', KEYS[1], 'record', ARGV[1]) end "
        "if ARGV[2] ~= '' then redis.call('HSET', KEYS[1], 'hint', ARGV[2]) end";
    hashring_live_node list[COPIES];
    size_t stored = 0;
    size_t on_owners = 0;
    for (size_t i = 0, count = live_list(ring, key, list); i < count; i++) {
        // In a `custom` ring, the node that a hint names is occasionally up.
        const hashring_node *absent = list[i].stands_in_for;
        redisReply *reply = ask(list[i].node, "EVAL %s 1 %s %s %s", keep_newest, key, record,
                                absent ? absent->name : "");
        stored += reply != NULL;
        on_owners += reply && !absent;
        freeReplyObject(reply);
    }
    return (written){stored >= QUORUM, on_owners == COPIES};
}

// It asks all, as a stand-in that has just stepped in answers but has nothing.
char *quorum_read(const hashring *ring, const char *key) {
    hashring_live_node list[COPIES];
    redisReply *replies[COPIES];
    const char *newest = "";
    size_t count = live_list(ring, key, list);
    size_t answered = 0;
    for (size_t i = 0; i < count; i++) {
        replies[i] = ask(list[i].node, "HGET %s record", key);
        answered += replies[i] != NULL;
        if (replies[i] && replies[i]->str && strcmp(replies[i]->str, newest) > 0) {
            newest = replies[i]->str;
        }
    }
    char *record = answered >= QUORUM ? strdup(newest) : NULL;
    for (size_t i = 0; i < count; i++) {
        freeReplyObject(replies[i]);
    }
    return record;
}
