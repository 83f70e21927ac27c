// What the procedure asks of a kind of server. A call that fails has logged why. Calls may come
// from any thread, and none holds one server's lock while it waits for another's.
#ifndef MIGRATE_PROTOCOL_H
#define MIGRATE_PROTOCOL_H

#include "migrate/pool.h"

typedef struct {
    migrate_client *items;
    size_t count, capacity;
} client_list;

bool add_client(const server *at, client_list *clients, const migrate_client *client);

// How a stray or renamed key compares with the value on its owner in the ring in use.
typedef enum { GONE, EQUAL, DIFFERENT } comparison;

struct protocol {
    bool (*connect)(server *at);
    void (*disconnect)(server *at); // also after a failed connect
    void (*ping)(server *at);
    bool (*is_same_server)(server *one, server *other);
    bool (*read_usage)(server *at, usage *now);
    // Adds the clients, other than runs of this engine, that could write to the keys.
    bool (*list_clients)(server *at, client_list *clients);

    // Each of these logs a refusal for what would go wrong later, and fails only if it cannot look.
    void (*check_pool)(pool *all); // may be NULL
    bool (*check_server)(server *at);
    bool (*check_keys)(server *from, key_batch moving, server *const targets[]);
    bool (*check_source)(server *from); // after the survey: whether its keys can travel

    char *(*read_marker)(server *at); // to free; "" for none, and NULL after a failure
    write_outcome (*replace_marker)(server *at, const char *expected, const char *text);

    // Meets every key that is there throughout, some perhaps twice.
    bool (*scan)(server *at, key_visitor *visit, void *context);
    // Sets the sizes, with 0 for a key that is gone. NULL if the scan gives them.
    bool (*measure)(server *at, key_batch batch);

    // From now on, the keys that others change go to note_changes. A server that cannot name them
    // fails the barrier instead if there are any. It may be called again.
    bool (*track)(server *at);
    // Waits until every change made so far has been reported.
    bool (*barrier)(server *at);

    // Copies each key, under its own name if it was renamed, to a target that lacks it.
    bool (*add)(server *from, key_batch batch, server *const targets[]);
    bool (*compare)(server *at, key_batch batch, comparison results[]);
    // Keeps the keys that differ from their owners' values and, if it `deletes`, deletes the rest.
    bool (*sweep)(server *at, key_batch batch, bool deletes);
    // Deletes keys that are kept as that kind.
    bool (*remove)(server *at, key_batch batch, migrate_kind kind);

    // Only for servers that report changes, and can rename.
    // Makes each key on its target what it is on `from` now.
    bool (*sync)(server *from, key_batch batch, server *const targets[]);
    // These two skip the keys that others have touched. `seal` renames the rest, and `withdraw`
    // deletes them.
    bool (*seal)(server *at, key_batch batch);
    bool (*withdraw)(server *at, key_batch batch);
    // These two wait for all that the server has been given so far.
    bool (*replicate)(server *at, uint64_t least_replicas);
    bool (*persist)(server *at, persistence least);

    // Only for servers that number their writes instead.
    bool (*read_last_cas)(server *at, uint64_t *cas);
    // Sets KIND_OLD for an old copy that is unchanged since the commit, and KIND_LATE for the rest.
    bool (*classify)(server *at, key_batch batch, migrate_kind kinds[]);
};

extern const protocol redis_protocol, memcached_protocol;

static inline bool measure(server *at, key_batch batch) {
    return !at->pool->protocol->measure || at->pool->protocol->measure(at, batch);
}

// Around every exchange on a server's link. unlock_server returns `result`.
static inline void lock_server(server *at) {
    pthread_mutex_lock(&at->lock);
}

static inline bool unlock_server(server *at, bool result) {
    at->last_used = hr_now();
    pthread_mutex_unlock(&at->lock);
    return result;
}

// Steps through the distinct servers of a list, which may have NULLs. Start with *to NULL.
static inline bool next_server(server *const list[], size_t count, server **to) {
    server *next = NULL;
    for (size_t i = 0; i < count; i++) {
        if (list[i] && (!*to || list[i]->index > (*to)->index) &&
            (!next || list[i]->index < next->index)) {
            next = list[i];
        }
    }
    *to = next;
    return next != NULL;
}

// Sets `part` to the keys whose entry in `list` is `to`, and `places` to where they are in `batch`.
static inline void select_keys(key_batch batch, server *const list[], const server *to,
                               key_batch *part, size_t places[]) {
    part->count = 0;
    for (size_t i = 0; i < batch.count; i++) {
        if (list[i] == to) {
            places[part->count] = i;
            batch_add(part, batch.keys[i], batch.sizes[i]);
        }
    }
}

#endif
