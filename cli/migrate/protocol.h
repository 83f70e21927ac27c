// What the procedure asks of a kind of server. A call that returns false has recorded why. Calls
// may come from any thread, and none holds one server's turn while it waits for another's.
#ifndef MIGRATE_PROTOCOL_H
#define MIGRATE_PROTOCOL_H

#include "migration.h"
#include "queue.h"

// A server may be set to close a connection after one idle second.
#define PING_SECONDS 0.3

typedef struct {
    char id[24], address[128], name[128];
} client;

typedef struct {
    client *items;
    size_t count;
} client_list;

struct protocol {
    bool (*connect)(server *at);
    void (*disconnect)(server *at); // also after a failed connect
    bool (*ping)(server *at);
    bool (*is_same_server)(server *one, server *other);
    // Refuses a server that cannot take part, or that another migration is using.
    bool (*admit)(server *at);          // NULL if there is nothing to ask
    void (*check_pool)(migration *run); // what no one server shows; may be NULL
    // Refuses a server that lacks or forbids a command that a copy needs.
    bool (*check_server)(server *at);
    // Refuses a pair of servers between which the surveyed keys cannot travel.
    void (*check_pair)(server *from, server *to);
    bool (*read_usage)(server *at, usage *now);
    // Adds the clients, other than this command's, that could write to the keys.
    bool (*list_clients)(server *at, client_list *clients);

    bool (*read_marker)(server *at, char text[MARKER_SIZE]); // "" for none
    bool (*write_marker)(server *at, const char *text);

    // Meets every key that is there throughout, some perhaps twice.
    bool (*scan)(server *at, key_visitor *visit, void *context);
    // Sets the sizes that the scan does not give: 0 for a key that is gone.
    bool (*measure)(server *at, key_batch batch);
    // Makes each key on its target what it is on `from` now. Under --best-effort, it only adds.
    bool (*copy)(server *from, key_batch batch, server *const targets[]);
    bool (*remove)(server *at, key_batch batch);

    // From now on, changes go to note_changes or, if they cannot be named, set saw_unnamed_write.
    bool (*watch)(server *at);
    bool (*barrier)(server *at);
    void (*unwatch)(server *at); // NULL if a watch costs nothing
};

extern const protocol redis_protocol, memcached_protocol;

// Bracket every exchange on a server's link. end_turn returns `result`.
void take_turn(server *at);
bool end_turn(server *at, bool result);
// A zeroed entry at the end of the list.
client *add_client(client_list *clients);
// The keys of a batch whose target is `to`, one target after another. Start with *to NULL.
bool next_target(server *const targets[], size_t count, server **to);

// A blocking socket with the run's timeouts, or -1.
int open_socket(server *at, const char *default_port);
// The value after `name` at the start of a line or word of `text`, or NULL.
const char *find_field(const char *text, const char *name);
// 0 if there is no such field.
uint64_t number_field(const char *text, const char *name);
void copy_field(const char *text, const char *name, char *value, size_t size);
// For errno after a read or write.
bool fail_connection(server *at, const char *which, int error);

#endif
