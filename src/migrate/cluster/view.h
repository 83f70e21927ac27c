// What one node of a Redis Cluster believes about all of them: its CLUSTER NODES and CLUSTER INFO.
#ifndef MIGRATE_CLUSTER_VIEW_H
#define MIGRATE_CLUSTER_VIEW_H

#include "format/cluster_nodes.h"
#include "migrate/redis/redis.h"

enum { ID_LENGTH = 40 };

typedef struct {
    const char *id, *primary_id;
    const char *address;  // ip:port
    const char *hostname; // "" for none
    uint64_t epoch;       // of two claims to a slot, the one with the higher epoch wins
    size_t slot_count;
    bool is_primary;
    bool is_failing; // or suspected of it, or without an address
} peer;

typedef struct {
    uint32_t first, last;
    const peer *owner;
} slot_range;

// A slot that the node is migrating or importing.
typedef struct {
    uint32_t slot;
    bool is_importing;
    const char *peer_id;
} slot_flag;

// Zeroed, it is empty.
typedef struct {
    const peer *self; // NULL if there is no view
    peer *peers;      // without those that are still joining
    size_t peer_count;
    slot_range *ranges;
    size_t range_count, range_capacity;
    slot_flag *flags;
    size_t flag_count, flag_capacity;
    uint64_t current_epoch; // the highest that the node has heard of
    uint64_t last_database; // the highest that has keys; only Valkey has any but 0
    bool has_met_others;    // even if their handshakes are not over
    bool is_serving;
    hr_arena arena;
} view;

// The two halves of a read, so that many nodes can answer at once. The first locks the server, and
// the second unlocks it.
void request_view(server *at);
bool receive_view(server *at, view *seen);
bool read_view(server *at, view *seen);
void clear_view(view *seen);

// NULL if there is none.
const peer *find_peer(const view *seen, const char *id);
const peer *find_owner(const view *seen, uint32_t slot);
const slot_flag *find_flag(const view *seen, uint32_t slot);

#endif
