// What the parts of a Redis Cluster's migration share. procedure.c has the whole, top to bottom.
#ifndef MIGRATE_CLUSTER_H
#define MIGRATE_CLUSTER_H

#include "migrate/cluster/view.h"

enum { SETSLOT_CONNECTIONS = 16 };

typedef struct {
    server *at;
    connection setslot_connections[SETSLOT_CONNECTIONS]; // each is opened when first needed
    char id[ID_LENGTH + 1];                              // "" until it has answered
    char migrate_port[8]; // "" unless MIGRATE needs another port than the one that is listed
    view view;            // empty unless it is a member that answers
    bool was_warned_of_replica, was_warned_of_name;
    size_t outgoing, incoming; // slots that have yet to move

    // Its part in the present round, in which it gives or takes, but never both.
    size_t giving, taking;
    uint64_t work;
} cluster_node;

typedef struct {
    uint32_t slot;
    size_t named[2];          // the index of its node in each ring
    bool stays;               // both rings give it the same address
    cluster_node *from, *to;  // NULL unless the slot has yet to move
    bool is_open;             // so its keys may be on either side
    bool is_drained;          // in the present round
    uint64_t keys, bytes;     // as surveyed
    bool has_only_small_keys; // the survey has measured them all
} slot_move;

typedef struct {
    migrate_options options; // the caller's, with a timeout no longer than the cluster's own
    pool all;
    run_log *log;
    cluster_node **nodes; // by their servers' indexes
    size_t node_count, node_capacity;
    const view *reference;  // the view that says who the members are
    bool has_joiner;        // a node has been told to meet the cluster, which does not list it yet
    char client_name[64];   // of this run's connections, if it moves slots
    bool needs_connections; // something has failed since they were made
    double node_timeout;    // seconds of silence after which a primary is failed over
    cluster_node *owners[HR_REDIS_SLOTS];
    slot_move moves[HR_REDIS_SLOTS];
    slot_move *round[HR_REDIS_SLOTS];
    size_t round_count;
    double round_seconds; // for which the latest round's slots were open
    bool starts_slowly;
    size_t slots_at_start; // that had yet to move
    bool has_changed;
} cluster;

// A slot with more keys than this is open for long enough to matter.
enum { LARGE_SLOT = 16384 };

#define FOR_EACH_NODE(node, whole)                                                                 \
    for (cluster_node **node##_link = (whole)->nodes, *(node);                                     \
         node##_link && node##_link < (whole)->nodes + (whole)->node_count &&                      \
         ((node) = *node##_link);                                                                  \
         node##_link++)
#define FOR_EACH_MOVE(move, whole)                                                                 \
    for (slot_move * (move) = (whole)->moves; (move) < (whole)->moves + HR_REDIS_SLOTS; (move)++)

static inline bool is_primary(const cluster_node *node) {
    return node->view.self && node->view.self->is_primary;
}

// Whether the slot is ready for `to` to take. `from` may be NULL for any source.
static inline bool is_due(const slot_move *move, const cluster_node *from, const cluster_node *to) {
    return move->is_drained && move->to == to && (!from || move->from == from);
}

// ---- members.c

// Reads every member's view, after connecting to those that it lacks if it `needs_connections`.
bool read_members(cluster *self);
void free_members(cluster *self);
// NULL unless that member has a view.
cluster_node *find_node(const cluster *self, const char *id);
// Runs the job at once on each node that is chosen, and passes it the cluster.
bool on_nodes(cluster *self, bool (*is_chosen)(const cluster_node *node),
              bool (*job)(server *at, void *context));

// ---- other_runs.c

// Lets other runs see this one, if it is to move slots.
void announce_run(cluster *self, server *at);
// Refuses to go on while another run is moving slots.
bool check_other_runs(cluster *self);

// ---- health.c

typedef enum { READY, UNSETTLED, UNFIT } readiness; // gossip mends what is merely unsettled

// Reads the cluster, and sets the owners and moves. It has logged why the cluster is not ready.
readiness inspect(cluster *self);
// Refuses a source that has keys outside database 0.
bool check_databases(const cluster *self);
// Whether the destination's claim to a slot would beat the source's.
bool can_outrank(const cluster_node *to, const cluster_node *from);

// ---- match.c

// Once, before anything else. It refuses a ring that leaves a slot out.
bool read_ring_slots(cluster *self);
// Sets the moves, or refuses a cluster that is neither of the rings nor between them.
bool match_rings(cluster *self);
// A destination can die while it announces its new slots, so that its replica takes over without
// them and the cluster stays down. If that explains every slot that has no owner, this gives them
// to the replica. Otherwise it changes nothing and returns false.
bool reclaim_slots(cluster *self);

// ---- survey.c

// Measures the slots that have yet to move, reports the forecast and runs the checks.
bool survey_slots(cluster *self);
uint64_t count_moving_keys(cluster *self);

// ---- round.c

// Picks the slots that move next. False, with a refusal, if none can.
bool choose_round(cluster *self);

// ---- slow_start.c

// Whether some destination has few slots, and clients are at work.
bool needs_slow_start(cluster *self);
// Whether the node must take its slots one at a time.
bool is_starting(const cluster *self, const cluster_node *node);
// Gives clients time to find the nodes that took one of their first slots in the latest round.
void pause_for_clients(const cluster *self);

// ---- handover.c

// Opens, drains and hands over the round's slots. After a failure, some may be left open.
bool move_round(cluster *self);
size_t count_due_slots(const cluster *self, const cluster_node *from, const cluster_node *to);
// Clears the flags of slots that have their new owners.
bool clear_finished_flags(cluster *self);
// Closes the round's slots of which no key has reached the destination.
void close_untouched_slots(cluster *self);

// ---- claim.c

// Refuses a destination that does not allow the commands with which it would take slots.
bool check_claim_commands(const cluster *self, connection *conn, const cluster_node *node);
// Before the round's slots are opened.
bool prepare_claims(cluster *self);
// The node takes its due slots, of which there must be some.
bool claim_slots(cluster *self, cluster_node *to);

// ---- setslot.c

// With the node's server locked, queue any number, and then accept each in the same order.
void queue_setslot(cluster_node *node, uint32_t slot, const char *state, const char *id);
bool accept_setslot(cluster_node *node, uint32_t slot);
// Both at once.
bool set_slot(cluster_node *node, uint32_t slot, const char *state, const char *id);
void close_setslot_connections(cluster_node *node);

// ---- keys.c, replicas.c

// The names of at most `most` keys in each of those slots. They last until `replies` is freed.
bool list_keys(server *at, slot_move *const slots[], size_t count, uint64_t most,
               const reply *listings[], hr_arena *replies);
// Moves all keys of the node's slots in the round, and marks those slots as drained.
bool drain_slots(cluster *self, cluster_node *from);
// Until they have all that the round's primaries have written.
bool await_replicas(cluster *self);

static inline void queue_on_slot(connection *conn, const char *subcommand, uint32_t slot,
                                 const char *first, const char *second) {
    char digits[HR_DECIMAL_SIZE];
    redis_queue_words(conn,
                      REDIS_WORDS("CLUSTER", subcommand, hr_decimal(slot, digits), first, second));
}

#endif
