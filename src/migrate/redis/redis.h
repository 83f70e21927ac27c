// What the parts of the Redis protocol share.
#ifndef MIGRATE_REDIS_H
#define MIGRATE_REDIS_H

#include "base/text.h"
#include "migrate/fields.h"
#include "migrate/protocol.h"
#include "migrate/redis/connection.h"

// The name of all our connections. They do not block a commit, since the marker keeps runs apart.
#define CLIENT_NAME "hashring-migrate"
#define CHANNEL "__redis__:invalidate"
// A key that never exists, on which commands are tried without changing anything.
#define TRIAL_KEY "__hashring_migration__trial"

enum { MOST_SAMPLES = 32, TYPE_SIZE = 64 };

// The smallest moving key of one type and encoding, to try on the destinations.
typedef struct {
    char type[TYPE_SIZE];
    hr_text name;
    uint64_t size;
    long long use; // from before the trial, which counts as a use
    bool was_tried;
} sample;

typedef struct {
    connection main, tracking;
    unsigned depth; // of redis_lock

    pthread_t tracker;
    pthread_mutex_t tracking_lock;
    bool has_tracker;
    atomic_bool is_tracking; // no report has been missed

    char *info; // as it was on connecting
    char run_id[48], version[64];
    double clock_offset; // from hr_now to the server's Unix time
    bool has_expire_time, has_field_expiry, counts_frequency;
    bool is_unsupported;   // a replica or a cluster node, which only a forecast reads
    persistence snapshots; // as far as CONFIG tells
    uint64_t payload_limit;
    hr_map functions; // a digest of each library's code, by its name

    bool had_expiries;
    atomic_bool was_warned_of;
    sample samples[MOST_SAMPLES];
    size_t sample_count;
    uint64_t typed_keys;
    uint64_t last_numbers[KIND_COUNT]; // in the names of renamed keys
} redis_link;

static inline redis_link *link_of(const server *at) {
    return at->link;
}

// Locks the server's main connection. Its replies last until the outermost unlock.
static inline connection *redis_lock(server *at) {
    lock_server(at);
    link_of(at)->depth++;
    return &link_of(at)->main;
}

static inline bool redis_unlock(server *at, bool result) {
    if (--link_of(at)->depth == 0) {
        hr_arena_free(&link_of(at)->main.replies);
    }
    return unlock_server(at, result);
}

// Takes over the replies so far, which then outlast the lock.
static inline hr_arena redis_take_replies(connection *conn) {
    hr_arena taken = conn->replies;
    conn->replies = (hr_arena){0};
    return taken;
}

// ---- server.c

// NULL if the server hides CONFIG, as hosted ones do.
const char *redis_setting(connection *conn, const char *name);
// What to add to a time on one server's clock to have it on the other's, in milliseconds. It is 0
// where the difference is within what can be measured.
long long redis_clock_shift(const server *from, const server *to);
// The server's Unix time, in milliseconds.
long long redis_now(const server *at);

// ---- dump.c

enum { NO_EXPIRY = -1, NO_KEY = -2 };

// A key as it was read from its server.
typedef struct {
    hashring_key payload; // its data is NULL for a key that is gone
    long long expiry;     // NO_EXPIRY, or a Unix time in milliseconds
    long long use;        // its idle time or frequency; negative if unknown
    const server *from;
} dump;

void redis_queue_expiry(connection *conn, hashring_key name);
// On the server's clock; or NO_EXPIRY or NO_KEY.
long long redis_expiry_in(const server *at, const reply *answer);
// The payloads last until `replies` is freed.
bool redis_dump(server *from, key_batch batch, dump dumps[], hr_arena *replies);
void redis_queue_restore(connection *conn, hashring_key key, const dump *copy);

bool redis_scan(server *at, key_visitor *visit, void *context);
bool redis_measure(server *at, key_batch batch);

// ---- keys.c

bool redis_add_keys(server *from, key_batch batch, server *const targets[]);
bool redis_sync(server *from, key_batch batch, server *const targets[]);
bool redis_sweep(server *at, key_batch batch, bool deletes);
bool redis_seal(server *at, key_batch batch);
bool redis_withdraw(server *at, key_batch batch);
bool redis_remove(server *at, key_batch batch, migrate_kind kind);

// ---- guard.c

typedef enum { LEAVE, DELETE, SEAL, KEEP } key_action;

typedef struct {
    hashring_key name;
    key_action if_untouched, if_touched;
    const dump *copy; // to restore afterwards; may be NULL
    bool was_skipped; // it was touched, and if_touched is LEAVE
    bool key_existed; // the copy met a key that was left
} key_edit;

// Keys count as touched by the reports from `since_epoch` on.
bool redis_edit(server *at, key_edit edits[], size_t count, uint32_t since_epoch);
char *redis_read_marker(server *at);
write_outcome redis_replace_marker(server *at, const char *expected, const char *text);

// ---- tracking.c, compare.c, durability.c, checks.c, trial.c, clients.c

typedef struct {
    const char *rule; // of an ACL that allows it
    const char *const *words;
} needed_command;

bool redis_track(server *at);
bool redis_barrier(server *at);
// The same for the changes made before the last reply on the main connection.
bool redis_barrier_after_reply(server *at);
void redis_stop_tracking(server *at);
bool redis_compare(server *at, key_batch batch, comparison results[]);
bool redis_replicate(server *at, uint64_t least_replicas);
bool redis_persist(server *at, persistence least);
void redis_check_pool(pool *all);
// Refuses to go on if the answer shows that the command is not allowed.
bool redis_check_answer(connection *conn, needed_command command, const reply *answer);
bool redis_check_commands(connection *conn, const needed_command needed[], size_t count);
bool redis_check_server(server *at);
bool redis_check_source(server *from);
bool redis_check_keys(server *from, key_batch moving, server *const targets[]);
bool redis_check_payload(const server *from, hashring_key key, size_t length, const server *to);
bool redis_try_samples(server *from);
// The first database other than the chosen one that holds keys, or -1.
long redis_other_database(const server *at);
bool redis_list_clients(server *at, client_list *clients);

#endif
