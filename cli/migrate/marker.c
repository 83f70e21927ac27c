// The marker: one key on every server, which names the migration and how far it has got.
#include "protocol.h"

#include <inttypes.h>

typedef struct {
    char text[MARKER_SIZE];
} marker;

bool is_marker(hashring_key key) {
    return key.length == strlen(MARKER_KEY) && memcmp(key.data, MARKER_KEY, key.length) == 0;
}

// Fingerprints do not see a server replaced under the same name. This takes addresses rather than
// run ids, so that a migration is still itself after a server has restarted.
static uint64_t digest_servers(const hashring *ring) {
    uint64_t sum = 0;
    for (size_t i = 0; i < hashring_node_count(ring); i++) {
        const hashring_node *node = hashring_node_at(ring, i);
        const char *address = address_of(node);
        if (address) {
            char pair[2 * sizeof(uint64_t) + 1 + 1024];
            snprintf(pair, sizeof pair, "%016" PRIx64 " %s",
                     digest_of(node->name, strlen(node->name)), address);
            sum += digest_of(pair, strlen(pair));
        }
    }
    return sum;
}

static void prepare_identities(migration *run) {
    for (ring_side side = OLD; side <= NEW; side++) {
        snprintf(run->identities[side], sizeof run->identities[side], "%016" PRIx64 "/%016" PRIx64,
                 hashring_fingerprint(run->rings[side]), digest_servers(run->rings[side]));
    }
}

static marker marker_for(const migration *run, ring_side from, marker_phase phase) {
    marker made;
    snprintf(made.text, sizeof made.text, "old=%s new=%s db=%u phase=%s", run->identities[from],
             run->identities[from == OLD ? NEW : OLD], run->settings.database,
             phase == COMMITTED ? "committed" : "copying");
    return made;
}

// The run id tells a commit that never reached a server from one that the server has forgotten.
static marker signed_marker(const server *at, marker_phase phase) {
    marker made = marker_for(at->migration, OLD, phase);
    size_t used = strlen(made.text);
    snprintf(made.text + used, sizeof made.text - used, " run=%s", at->run_id);
    return made;
}

static marker_phase phase_in(const migration *run, ring_side from, const marker *found) {
    for (marker_phase phase = COPYING; phase <= COMMITTED; phase++) {
        marker expected = marker_for(run, from, phase);
        if (strncmp(found->text, expected.text, strlen(expected.text)) == 0) {
            return phase;
        }
    }
    return UNMARKED;
}

static void refuse_swapped(migration *run, marker_phase phase) {
    const char *const *paths = run->settings.paths;
    refuse(run, "OLD and NEW are swapped: the servers are marked for a migration from %s to %s",
           paths[NEW], paths[OLD]);
    run->truth = phase == COMMITTED ? TRUTH_OLD : TRUTH_NEW;
    run->remedy = "give the rings in the other order. Going back is a new migration, which can "
                  "begin after this one's --cleanup or --abort";
}

static void refuse_foreign(const server *at, const marker *found) {
    bool committed = strstr(found->text, "phase=committed") != NULL;
    refuse(at->migration, "%s is marked for %s migration between other rings or addresses",
           at->address, committed ? "a committed" : "an unfinished");
    at->migration->remedy =
        committed ? "run --cleanup with that migration's two ring files, and then this again"
                  : "run --apply or --abort with that migration's two ring files";
}

// Servers that answer are read even if others do not, since one `committed` settles the truth.
bool read_markers(migration *run) {
    prepare_identities(run);
    bool all_read = true;
    bool foreign = false;
    marker_phase swapped = UNMARKED;
    for (size_t i = 0; i < run->server_count; i++) {
        server *at = run->servers[i];
        marker found;
        if (!at->connected || !run->protocol->read_marker(at, found.text)) {
            all_read = false;
            continue;
        }
        at->phase = phase_in(run, OLD, &found);
        at->restarted = strcmp(found.text, signed_marker(at, at->phase).text) != 0;
        run->phase = at->phase > run->phase ? at->phase : run->phase;
        if (at->phase == UNMARKED && found.text[0]) {
            marker_phase reversed = phase_in(run, NEW, &found);
            swapped = reversed > swapped ? reversed : swapped;
            if (reversed == UNMARKED && !foreign) {
                refuse_foreign(at, &found);
                foreign = true;
            }
        }
    }
    if (swapped != UNMARKED) {
        refuse_swapped(run, swapped);
    } else if (run->phase == COMMITTED) {
        run->truth = TRUTH_NEW;
    } else if (run->phase == COPYING && all_read && !foreign) {
        run->truth = TRUTH_OLD;
    }
    return going_well(run);
}

static bool write_phase(server *at, marker_phase phase) {
    migration *run = at->migration;
    run->changed_servers = true;
    if (!run->protocol->write_marker(at, signed_marker(at, phase).text)) {
        return false;
    }
    at->phase = phase;
    run->phase = phase;
    return true;
}

// The old ring's servers come first, so that any other migration from it meets a marker.
bool mark_copying(migration *run) {
    run->truth = TRUTH_OLD;
    for (size_t i = 0; i < run->server_count && going_well(run); i++) {
        write_phase(run->servers[i], COPYING);
    }
    return going_well(run);
}

bool confirm_marker(server *at, bool may_be_evicted) {
    marker found;
    if (!at->migration->protocol->read_marker(at, found.text)) {
        return false;
    }
    return phase_in(at->migration, OLD, &found) == COPYING || (may_be_evicted && !found.text[0]) ||
           fail_at(at, "its marker is gone, so it was flushed or swapped during the copy");
}

// A missing marker stays missing: it tells the cleanup that the server has lost its data.
bool commit(migration *run) {
    for (size_t i = 0; i < run->server_count; i++) {
        if (run->servers[i]->phase == COPYING) {
            write_phase(run->servers[i], COMMITTED);
        }
    }
    run->truth = run->phase == COMMITTED ? TRUTH_NEW : TRUTH_IN_DOUBT;
    return run->phase == COMMITTED;
}

// A marker left only on a departed server would escape the next migration's notice, and could then
// license a purge or cleanup by rings that are out of date.
bool remove_markers(migration *run, ring_side staying) {
    for (int stays = 0; stays <= 1; stays++) {
        for (size_t i = 0; i < run->server_count; i++) {
            server *at = run->servers[i];
            if (at->in_ring[staying] == stays) {
                if (!run->protocol->remove(at, MARKER_BATCH)) {
                    return false;
                }
                at->phase = UNMARKED;
            }
        }
    }
    run->phase = UNMARKED;
    return true;
}
