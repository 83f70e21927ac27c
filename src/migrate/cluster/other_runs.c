// One run at a time. Two that move slots in opposite ways would each leave some open, and neither
// could resume. Nothing is stored in the cluster, so a run is known by its connections' name.
#include "migrate/cluster/cluster.h"

#include <unistd.h>

#define MOVER_PREFIX CLIENT_NAME "-slots-"

// A live run pings far more often. One whose machine has died leaves its connections idle.
enum { LONGEST_IDLE_SECONDS = 10 };

void announce_run(cluster *self, server *at) {
    if (self->options.mode != MODE_APPLY) {
        return;
    }
    if (!self->client_name[0]) {
        snprintf(self->client_name, sizeof self->client_name, MOVER_PREFIX "%d-%.0f", (int)getpid(),
                 hr_now() * 1e6);
    }
    redis_unlock(at, REDIS_ASK(redis_lock(at), "CLIENT", "SETNAME", self->client_name));
}

static bool check_clients(const cluster *self, server *at) {
    const reply *list = REDIS_ASK(redis_lock(at), "CLIENT", "LIST", "TYPE", "normal");
    bool ok = list != NULL;
    for (const char *line = list ? list->text : ""; ok && *line;) {
        char name[sizeof self->client_name];
        copy_field(line, "name=", name, sizeof name);
        if (hr_starts_with(name, MOVER_PREFIX) && !hr_equal(name, self->client_name) &&
            number_field(line, "idle=") <= LONGEST_IDLE_SECONDS) {
            char address[128];
            copy_field(line, "addr=", address, sizeof address);
            ok = log_refusal(self->log, CAUSE_OTHER,
                             "another run is moving this cluster's slots, from %s; let it end, or "
                             "if its machine has died, try again in %d s",
                             address, LONGEST_IDLE_SECONDS);
        }
        line += strcspn(line, "\n");
        line += *line != '\0';
    }
    return redis_unlock(at, ok);
}

// Every run connects to every node, so one node's clients tell.
bool check_other_runs(cluster *self) {
    read_members(self); // whose failures `inspect` reports
    FOR_EACH_NODE(node, self) {
        if (node->view.self) {
            return check_clients(self, node->at);
        }
    }
    return true;
}
