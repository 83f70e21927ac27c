// The state of one run of `hashring migrate`.
//
// A key "moves" when its old and new owners are different servers. A "stray" sits on a server that
// the old ring does not assign it to. Until the commit the old owners hold the truth, and nothing
// that they own is changed. After it the new owners do, and nothing is purged or synced.
#ifndef MIGRATE_MIGRATION_H
#define MIGRATE_MIGRATION_H

#include "keyset.h"
#include "output.h"

#include <pthread.h>
#include <stdatomic.h>

// The one key that the command keeps on every server, from the first change until the cleanup.
#define MARKER_KEY "__hashring_migration__"
#define MARKER_BATCH ((key_batch){&(hashring_key){MARKER_KEY, strlen(MARKER_KEY)}, NULL, 1})

enum { MARKER_SIZE = 160, LARGEST_SHOWN = 5, KEY_SHOWN = 120 };

typedef enum { CHECK, APPLY, CLEANUP, STATUS, ABORT } run_mode;
typedef enum { OLD, NEW } ring_side;
typedef enum { UNMARKED, COPYING, COMMITTED } marker_phase;

typedef enum {
    TRUTH_UNKNOWN,
    TRUTH_OLD,
    TRUTH_NEW,
    TRUTH_SPLIT,   // clients write by the new ring, although nothing was committed
    TRUTH_IN_DOUBT // no server acknowledged the commit, but one may have stored it
} truth_holder;

typedef struct {
    run_mode mode;
    const char *paths[2];
    const char *stop, *start, *restart_old;
    bool offline, memcached, best_effort, drop_strays, json;
    bool database_given, database_is_imported;
    uint32_t database, max_ttl;
    double rate; // 0 for no limit
    double connect_timeout, timeout, command_timeout, quiet_time, watch_time;
    const char **allowed_clients; // ended by NULL
    const char *auth_file, *user, *password;
} settings;

typedef struct {
    uint64_t keys, bytes, largest;
} tally;

typedef struct {
    uint64_t size; // 0 for no key
    size_t length;
    char name[KEY_SHOWN]; // cut short if need be
} sized_key;

// What a scan of one server found.
typedef struct {
    uint64_t keys;
    tally *moving_to; // by the destination's index
    tally incoming;   // strays that the new ring would give to this server
    uint64_t foreign; // strays by both rings
    uint64_t unowned; // keys that the new ring gives to no node
    sized_key largest[LARGEST_SHOWN], smallest; // of the moving keys
    sized_key a_stray;
} census;

typedef struct {
    uint64_t keys, bytes, byte_limit; // 0 for no limit
    uint64_t evictions;
} usage;

typedef struct migration migration;
typedef struct protocol protocol;

// One process, however many nodes name it.
typedef struct server {
    migration *migration;
    size_t index;
    const char *address;
    bool in_ring[2];

    pthread_mutex_t turn; // recursive; held for each exchange on `link`
    void *link;           // the protocol's
    double last_used;
    atomic_bool connected;
    char run_id[48]; // changes at a restart; empty for memcached, which restarts with no data

    marker_phase phase;
    bool restarted; // between the writing of its marker and our reading it
    usage at_start;
    census found;
    keyset moving, strays;
    keyset untracked; // moving keys of a kind that can change without a report
    atomic_bool received_copies;

    pthread_mutex_t reports;
    keyset dirty; // reported keys that move from here
    keyset early; // reported keys that only the new ring puts here
    bool saw_unnamed_write, was_written;
} server;

struct migration {
    settings settings;
    const protocol *protocol;
    hashring *rings[2];
    char identities[2][40]; // of the rings, as markers give them
    server **servers;
    size_t server_count;

    marker_phase phase; // the furthest on any server
    truth_holder truth;
    bool surveyed, changed_servers, clients_stopped;
    double watched_since, gap, began;
    atomic_bool keeps_dirty, keeps_early, has_rival;
    atomic_uint_fast64_t copied, removed;

    atomic_bool failed;
    pthread_mutex_t notes; // guards `refused` and `problems`
    bool refused, needs_attention;
    json_t *problems, *warnings;
    const char *remedy; // NULL when the mode and the truth say it all

    const char *stage; // as the progress line calls it
    double stage_began;
    uint64_t stage_total;
    atomic_uint_fast64_t stage_done, stage_booked;
};

// ---- settings.c, credentials.c

extern const cli_option migrate_mode_options[], migrate_options[];
settings read_settings(const cli_arguments *arguments);
bool read_credentials(migration *run);

// ---- problems.c. All that record a problem return false.

// Only the first failure is kept, as the later ones tend to follow from it.
bool fail(migration *run, const char *format, ...) CLI_PRINTF(2);
bool fail_at(server *at, const char *format, ...) CLI_PRINTF(2);
// For what a check finds. Every reason is kept.
bool refuse(migration *run, const char *format, ...) CLI_PRINTF(2);
// False after any problem or interruption.
bool going_well(migration *run);
void catch_signals(void);
bool interrupted(void);
// Overwrites what is unfit to print.
json_t *printable(char *message);
// These two are for the main thread.
void warn_of(migration *run, const char *format, ...) CLI_PRINTF(2);
void announce(const char *format, ...) CLI_PRINTF(1);

typedef struct {
    char text[4 * KEY_SHOWN + 8];
} quoted_key;

quoted_key quote_key(hashring_key key);
sized_key size_key(hashring_key key, uint64_t size);
// As much of the name as was kept.
hashring_key name_of(const sized_key *key);

// ---- rings.c, fleet.c

bool load_rings(migration *run);
// Connects, and leaves one server for each process.
bool gather_servers(migration *run);
void release_servers(migration *run);
// NULL for a node that owns nothing.
const char *address_of(const hashring_node *node);
// The owners of at most BATCH_KEYS keys. NULL stands for no owner, which the marker has too.
void route(const migration *run, ring_side side, key_batch batch, server *owners[]);

typedef struct {
    server *from[BATCH_KEYS], *to[BATCH_KEYS];
} routes;

void route_by_both(const migration *run, key_batch batch, routes *owners);

// ---- workers.c

bool start_thread(migration *run, pthread_t *thread, void *(*body)(void *), void *context);
typedef bool server_job(server *at);
// Runs the job on all servers at once, and returns whether the run is still going well.
bool on_each_server(migration *run, server_job *job);
void begin_stage(migration *run, const char *name, uint64_t total);
// Waits for these keys' turn under --rate.
bool pace(migration *run, size_t keys);
// The main thread's sleep: it shows progress and keeps idle connections open.
void idle(migration *run, double seconds);
void sleep_for(double seconds);

// ---- marker.c

bool is_marker(hashring_key key);
// Sets the phases, and the truth if a marker tells it.
bool read_markers(migration *run);
bool mark_copying(migration *run);
// Every destination still has its marker, and so has been neither emptied nor swapped.
bool confirm_marker(server *at, bool may_be_evicted);
// Returns whether the migration is committed, which it may be in spite of a failure.
bool commit(migration *run);
// Servers that are not in the ring that stays in use go first.
bool remove_markers(migration *run, ring_side staying);

// ---- survey.c, checks.c

typedef struct {
    uint64_t keys, incoming, foreign, unowned;
    tally moving;
} totals;

// Scans every server. With no marker to tell the truth, the data does.
bool survey(migration *run);
// Whether the survey measures keys; otherwise it only counts them.
bool forecasts(const migration *run);
totals add_up(const migration *run);
tally arriving_at(const server *to);
// All that must hold before anything is written.
bool run_checks(migration *run);

// ---- writers.c

bool start_watching(migration *run);
// A key_visitor, whose context is the server.
bool note_changes(void *context, key_batch reported);
// Removes and returns the reports so far, so that a change from now on is reported afresh.
keyset take_reports(server *at, keyset *reports);
// Waits until every change made so far has been reported.
bool pass_barrier(migration *run);
// Spares the servers from reporting our own changes. `sources` says whether they stop too.
void stop_watching(migration *run, bool sources);
// Looks at every server again and again, until that long after `watched_since`.
bool watch_for(migration *run, double seconds, server_job *look);
// Fails if one of the reported keys exists, and so did not just expire.
bool expect_no_writes(server *at, const keyset *reported);
bool expect_no_old_ring_writes(migration *run, double seconds);
bool expect_no_new_ring_clients(migration *run);

// ---- clients.c. These pass over the clients that the operator has allowed.

bool expect_nobody(server *at);
bool expect_no_clients(migration *run);
void announce_clients(migration *run);

// ---- transfer.c

bool remove_strays(migration *run);
bool remove_old_copies(migration *run);
bool copy_moving_keys(migration *run);
// Syncs the dirty keys in rounds, until they are few or stop getting fewer.
bool catch_up(migration *run);
// For when the clients have stopped: syncs all that may have changed.
bool sync_remainder(migration *run);
// Syncs keys that have expired since, and fails if any has been written.
bool sync_expired(server *at);
// For when the clients have switched: copies what the new owners lack.
bool fill_new_owners(migration *run);

// ---- hook.c

// `name` is "stop", "start" or "restart". One that brings the service up is never killed.
bool run_hook(migration *run, const char *name, const char *command, bool may_kill);

// ---- apply.c, tidy.c

void apply(migration *run);
// For after the commit. It surveys if a marker gives cause and that has not been done.
bool expect_destinations_intact(migration *run);
void clean_up(migration *run);
void abort_migration(migration *run);

// ---- forecast.c, outcome.c

void print_forecast(const migration *run);
void print_status(const migration *run);
void describe_findings(const migration *run, json_t *document);
// Says which ring holds the truth and what to run next, and returns the exit status.
int conclude(migration *run);

#endif
