// The scan of every server. It counts what moves and what strays, and keeps the names that a later
// step will work on, so that no second scan is needed.
#ifndef MIGRATE_SURVEY_H
#define MIGRATE_SURVEY_H

#include "migrate/key_list.h"

typedef struct server server;
typedef struct pool pool;

// How a key stands to the server that it is on, unless both rings put it there.
typedef enum {
    OUTGOING, // only the old ring puts it there
    INCOMING, // only the new ring does
    FOREIGN,  // neither does
    RENAMED,
    GROUP_COUNT
} key_group;

enum { LARGEST_SHOWN = 5 };

typedef struct {
    uint64_t size; // 0 for no key
    size_t length;
    char name[KEY_SHOWN]; // cut short if need be
} sized_key;

typedef struct {
    uint64_t keys, bytes;
    uint64_t sealed;
    uint64_t slots; // of a Redis Cluster
} transfer_count;

// Where on the old ring some of a server's keys lie.
typedef struct {
    double *positions;
    size_t count, capacity;
    uint64_t seen, stride; // every stride-th key is taken; 0 for none
} position_sample;

typedef struct {
    uint64_t keys; // other than the marker and renamed ones
    uint64_t counts[GROUP_COUNT];
    key_list lists[GROUP_COUNT];
    uint64_t incoming_bytes;
    uint64_t unowned;   // outgoing keys that the new ring gives to no node
    transfer_count *to; // by the destination's index
    sized_key largest[LARGEST_SHOWN], stray;
    position_sample sample;
} survey_findings;

// It replaces earlier findings. If it `measures`, it takes sizes and checks each moving key.
bool survey(pool *all, bool measures);
void clear_findings(survey_findings *found);
void rank_by_size(sized_key largest[LARGEST_SHOWN], hashring_key key, uint64_t size);

uint64_t count_keys(const pool *all);
uint64_t count_group(const pool *all, key_group group);
// The keys that are not where the ring in use puts them are FOREIGN or of this group.
key_group misplaced_group(const pool *all);
uint64_t count_strays(const pool *all);
transfer_count arriving_at(const server *to);

#endif
