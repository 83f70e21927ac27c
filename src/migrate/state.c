#include "migrate/state.h"

#include "base/text.h"
#include "migrate/gate.h"
#include "migrate/protocol.h"
#include "platform/libc.h"

#include <inttypes.h>

// Markers rank by serial, and then by phase. Those of version 0.1.0 have serial 0. One that cannot
// be read outranks all others, so that the run refuses it.
static bool outranks(const marker *one, const marker *other) {
    if ((one->format == UNKNOWN_FORMAT) != (other->format == UNKNOWN_FORMAT)) {
        return one->format == UNKNOWN_FORMAT;
    }
    return one->attempt.serial != other->attempt.serial
               ? one->attempt.serial > other->attempt.serial
               : one->phase > other->phase;
}

// Rings that differ only in their addresses have one fingerprint, so every server's names count.
static bool all_match(const pool *all, const marker *latest, ring_side from) {
    FOR_EACH_SERVER(at, all) {
        if (at->marker.format == latest->format &&
            strcmp(at->marker.attempt.name, latest->attempt.name) == 0 &&
            !marker_matches(at, from)) {
            return false;
        }
    }
    return true;
}

static migrate_client_ring client_ring_of(ring_side side) {
    return side == OLD ? RING_OLD : RING_NEW;
}

static void set_client_ring(pool *all, migration_state *state, migrate_client_ring client_ring) {
    state->client_ring = client_ring;
    all->in_use = client_ring == RING_NEW ? NEW : OLD;
}

static migration_state read_markers(pool *all) {
    migration_state state = {0};
    bool all_read = true;
    FOR_EACH_SERVER(at, all) {
        all_read = marker_read(at) && all_read;
        if (at->marker.format != NO_MARKER &&
            (!state.latest || outranks(&at->marker, &state.latest->marker))) {
            state.latest = at;
        }
    }
    if (!all_read) {
        log_halt(all->log);
    }
    if (!state.latest) {
        return state;
    }
    const marker *latest = &state.latest->marker;
    all->attempt = latest->attempt;
    FOR_EACH_SERVER(at, all) {
        // A former primary can still hold the marker of an attempt before the one that committed.
        state.has_witness |= is_witness(at) && (latest->phase != COMMITTED || deserves_receipt(at));
    }
    if (all_match(all, latest, OLD)) {
        state.phase = latest->phase;
        if (latest->phase != COPYING || (state.has_witness && all_read)) {
            set_client_ring(all, &state, client_ring_of(latest->ring));
        }
    } else {
        state.is_swapped = all_match(all, latest, NEW);
    }
    return state;
}

static bool is_in_pool(const attempt *marked, const migrate_gate *gate) {
    return gate && hr_equal(marked->etcd_pool, gate->etcd.url.pool);
}

// If an attempt began under a pool, only etcd knows whether it is committed, and witnesses prove
// nothing. etcd is read after the markers, so a marker can be ahead of it only if etcd has gone
// back.
migration_state read_state(pool *all) {
    migration_state state = read_markers(all);
    const migrate_gate *gate = all->options->gate;
    migrate_client_ring followed = gate ? gate_read(all) : RING_UNKNOWN;
    if (all->attempt.etcd_serial && state.phase != DONE) {
        state.has_witness = false;
        state.client_ring = state.phase == COMMITTED ? RING_NEW : RING_UNKNOWN;
    }
    if (gate && state.phase == COPYING && is_in_pool(&all->attempt, gate)) {
        if (followed == RING_OLD) {
            state.has_witness = true;
            set_client_ring(all, &state, RING_OLD);
        } else if (followed == RING_NEW && hr_equal(gate->state.attempt, all->attempt.name)) {
            state.phase = COMMITTED;
            set_client_ring(all, &state, RING_NEW);
        }
    }
    if (followed == RING_NEW && state.client_ring != RING_NEW) {
        state.phase = state.phase == DONE ? UNMARKED : state.phase;
        set_client_ring(all, &state, RING_NEW);
    } else if (followed == RING_IN_DOUBT && state.client_ring != RING_NEW) {
        state.client_ring = RING_IN_DOUBT;
    }
    return state;
}

// Refuses markers that disagree with the pool's state, or that need one to be understood.
static bool accept_gate(pool *all, migration_state *state) {
    const migrate_gate *gate = all->options->gate;
    const attempt *marked = &all->attempt;
    migrate_client_ring assumed = all->options->assumed;
    bool is_copying = state->latest && state->latest->marker.phase == COPYING;
    if (is_copying && marked->etcd_serial && !is_in_pool(marked, gate) && !(gate && assumed)) {
        return log_refusal(all->log, CAUSE_NEEDS_POOL,
                           "%s is marked for a migration of pool \"%s\", and only etcd can say "
                           "whether it is committed",
                           state->latest->address, marked->etcd_pool);
    }
    if (!gate) {
        return !(assumed == RING_OLD && marked->etcd_serial && state->phase == COMMITTED) ||
               log_refusal(all->log, CAUSE_WRONG_PHASE, "pool \"%s\" has committed this migration",
                           marked->etcd_pool);
    }
    const char *name = gate->etcd.url.pool;
    migrate_client_ring followed = gate_ring(all);
    if (assumed) {
        return assumed == followed ||
               log_refusal(all->log, CAUSE_WRONG_PHASE,
                           "%s cannot be assumed: the clients of pool \"%s\" use the other ring",
                           all->options->ring_names[assumed == RING_NEW], name);
    }
    if (state->latest && followed == RING_OLD &&
        (state->client_ring == RING_NEW ||
         (is_copying && marked->etcd_serial > gate->state.serial))) {
        state->client_ring = RING_IN_DOUBT;
        return log_refusal(all->log, CAUSE_ETCD_BEHIND,
                           "the marker on %s is ahead of pool \"%s\", as after etcd was restored",
                           state->latest->address, name);
    }
    return followed != RING_NEW || state->phase != COPYING ||
           log_refusal(all->log, CAUSE_BYPASSED,
                       "pool \"%s\" has the new ring, but the migration to it never committed, so "
                       "its copies may be outdated",
                       name);
}

// After a commit clients may have written by the new ring, so the old one cannot be assumed.
static bool contradicts_commit(const pool *all, const migration_state *state, ring_side assumed) {
    const marker *latest = &state->latest->marker;
    uint64_t fingerprint = all->fingerprints[assumed];
    if (state->phase != UNMARKED) {
        // A commit can be undone if no run has started the clients, or if it was only assumed.
        bool can_go_back =
            latest->phase == COMMITTED && (state->has_witness || latest->attempt.is_assumed);
        return latest->ring == NEW && assumed == OLD && !can_go_back;
    }
    if (latest->phase != COMMITTED) {
        return false;
    }
    if (state->is_swapped) {
        return assumed == NEW;
    }
    // Version 0.1.0 committed: only the ring that it moved to may be the next migration's old one.
    if (latest->format == V1_FORMAT && assumed == OLD) {
        return fingerprint != latest->fingerprints[NEW] || fingerprint == latest->fingerprints[OLD];
    }
    return fingerprint == latest->fingerprints[OLD] && fingerprint != latest->fingerprints[NEW];
}

static bool refuse_markers(pool *all, migration_state *state) {
    const marker *latest = &state->latest->marker;
    const char *const *names = all->options->ring_names;
    const char *address = state->latest->address;
    if (latest->format == V1_FORMAT) {
        state->client_ring = RING_IN_DOUBT;
        return log_refusal(all->log, CAUSE_V1_MARKER,
                           "hashring 0.1.0 began a migration on %s, and its marker says phase=%s",
                           address, migrate_phase_names[latest->phase]);
    }
    if (state->is_swapped) {
        state->client_ring = latest->phase == COMMITTED ? RING_OLD : RING_UNKNOWN;
        return log_refusal(all->log, CAUSE_SWAPPED,
                           "the rings are swapped: the servers are marked for a migration from %s "
                           "to %s",
                           names[NEW], names[OLD]);
    }
    return log_refusal(all->log, CAUSE_OTHER_MIGRATION,
                       "%s is marked for %s migration between other rings, or with other nodes on "
                       "these servers",
                       address, latest->phase == COMMITTED ? "a committed" : "an unfinished");
}

bool accept_state(pool *all, migration_state *state) {
    migrate_client_ring assumed = all->options->assumed;
    const marker *latest = state->latest ? &state->latest->marker : NULL;
    if (latest && latest->format == UNKNOWN_FORMAT) {
        return log_refusal(all->log, CAUSE_OTHER,
                           "%s has a marker that this version of hashring cannot read: %.200s",
                           state->latest->address, latest->text);
    }
    if (!accept_gate(all, state)) {
        return false;
    }
    if (!assumed) {
        return !latest || state->phase != UNMARKED || latest->phase == DONE ||
               refuse_markers(all, state);
    }
    ring_side side = assumed == RING_OLD ? OLD : NEW;
    if (latest && contradicts_commit(all, state, side)) {
        return log_refusal(all->log, CAUSE_WRONG_PHASE,
                           "%s cannot be assumed: the marker on %s says that a migration from it "
                           "was committed",
                           all->options->ring_names[side], state->latest->address);
    }
    if (side == NEW && state->phase == COPYING && state->has_witness) {
        log_warning(all->log,
                    "no run has started the clients on %s, and its copies may be outdated; until "
                    "the cleanup, the option `assume` old takes this back",
                    all->options->ring_names[NEW]);
    }
    if (state->client_ring != assumed || (side == OLD && !state->has_witness)) {
        state->phase = UNMARKED; // until the new attempt begins
    }
    set_client_ring(all, state, assumed);
    return true;
}

// An outdated ring may lack servers that were added since. The servers that it does have then hold
// no strays, so only the last migration's markers can expose it.
static bool accept_unless_superseded(pool *all, migration_state *state, ring_side side) {
    const server *last = NULL;
    FOR_EACH_SERVER(at, all) {
        if (is_in_ring(at, side) && is_left_in_use(at) &&
            (!last || outranks(&at->marker, &last->marker))) {
            last = at;
        }
    }
    if (state->phase == UNMARKED && last &&
        last->marker.fingerprints[last->marker.ring] != all->fingerprints[side]) {
        return log_refusal(all->log, CAUSE_SUPERSEDED,
                           "%s seems out of date: by the marker on %s, the last migration left the "
                           "clients on another ring, with fingerprint %016" PRIx64,
                           all->options->ring_names[side], last->address,
                           last->marker.fingerprints[last->marker.ring]);
    }
    set_client_ring(all, state, client_ring_of(side));
    return true;
}

// An earlier attempt leaves about as many stale copies as there are keys to move. Where there are
// over this many times more, they are live data.
enum { MOST_STALE_RATIO = 10 };

bool settle_by_data(pool *all, migration_state *state) {
    const char *const *names = all->options->ring_names;
    uint64_t strays = count_strays(all);
    uint64_t incoming = count_group(all, INCOMING);
    uint64_t outgoing = count_group(all, OUTGOING);
    if (state->phase == UNMARKED && strays && strays == incoming && !outgoing) {
        return accept_unless_superseded(all, state, NEW);
    }
    bool may_drop = all->options->drops_strays && all->options->mode != MODE_CLEANUP;
    if (!strays || (may_drop && incoming <= MOST_STALE_RATIO * outgoing)) {
        return accept_unless_superseded(all, state, OLD);
    }
    state->client_ring = RING_IN_DOUBT;
    const server *const *at = (const server *const *)all->servers;
    while (!(*at)->found.stray.size) {
        at++;
    }
    const sized_key *stray = &(*at)->found.stray;
    return log_refusal(all->log, CAUSE_STRAYS,
                       "%s does not match the data: %" PRIu64 " of %" PRIu64
                       " keys are strays, such as %s on %s. %s puts %" PRIu64
                       " of those where they are%s",
                       names[OLD], strays, count_keys(all),
                       quote_key((hashring_key){stray->name, stray->length}).text, (*at)->address,
                       names[NEW], incoming,
                       state->phase == COPYING
                           ? ". A migration was copying, but every server has restarted or failed "
                             "over since, so it may have been committed"
                           : "");
}

bool begin_attempt(pool *all, migration_state *state, migrate_phase phase) {
    uint32_t nonce = 0;
    if (getentropy(&nonce, sizeof nonce) != 0) {
        return log_failure(all->log, CAUSE_OTHER, "the system gives no random numbers");
    }
    attempt *next = &all->attempt;
    *next = (attempt){.serial = next->serial + 1, .is_assumed = phase == COMMITTED};
    snprintf(next->name, sizeof next->name, "%" PRIu64 "-%08" PRIx32, next->serial, nonce);
    if (all->options->gate && !gate_claim(all)) {
        return false;
    }
    // In order, so that of two runs that begin together only one gets past the first server.
    FOR_EACH_SERVER(at, all) {
        if (!is_running(all->log) || marker_write(at, phase) != STORED) {
            return false;
        }
        state->phase = phase;
        state->has_witness = phase == COPYING;
    }
    return true;
}

bool is_still_latest(pool *all, migration_state *state) {
    bool is_replaced = false;
    bool is_intact = false;
    FOR_EACH_SERVER(at, all) {
        char *found = at->marker.text ? all->protocol->read_marker(at) : NULL;
        bool is_same = found && strcmp(found, at->marker.text) == 0;
        is_intact |= is_same;
        is_replaced |= found && found[0] && !is_same;
        free(found);
    }
    if (is_replaced) {
        *state = read_state(all);
    } else if (!is_intact && !all->options->gate) {
        state->client_ring = RING_IN_DOUBT;
    }
    return is_intact && !is_replaced;
}

bool deserves_receipt(const server *at) {
    return has_receipt(at) || (is_witness(at) && is_current_attempt(at));
}

static bool commit_on(server *at) {
    return at->marker.phase == COMMITTED || marker_write(at, COMMITTED) == STORED;
}

// This run has stayed connected to every server since it marked them, so none has restarted, and
// each of its markers is as good as a witness.
bool commit(pool *all, migration_state *state) {
    write_outcome first = marker_write(all->servers[0], COMMITTED);
    if (first != STORED) {
        state->client_ring = first == MAYBE_STORED ? RING_IN_DOUBT : state->client_ring;
        return false;
    }
    return record_commit(all, state);
}

bool record_commit(pool *all, migration_state *state) {
    state->phase = COMMITTED;
    set_client_ring(all, state, RING_NEW);
    log_resume(all->log, HALTS_ITSELF);
    bool ok = on_each_server(all, commit_on);
    state->has_witness = !ok && !all->options->gate;
    return ok;
}

static bool complete_marker(server *at, void *phase) {
    if (*(migrate_phase *)phase == DONE) {
        return at->marker.format != NO_MARKER || marker_write(at, DONE) == STORED;
    }
    bool is_current = is_current_attempt(at);
    if (at->pool->attempt.is_assumed || (is_current && is_witness(at))) {
        return (is_current && at->marker.phase == COMMITTED) ||
               marker_write(at, COMMITTED) == STORED;
    }
    // A server with no marker gets one that is no receipt, so that a second flush would show.
    return at->marker.format != NO_MARKER || marker_write(at, COPYING) == STORED;
}

bool complete_markers(pool *all, migration_state *state) {
    bool ok = on_each_server_with(all, complete_marker, &state->phase);
    state->has_witness &= !ok;
    return ok;
}

static bool finish(server *at) {
    return marker_write(at, DONE) == STORED;
}

bool mark_done(pool *all, migration_state *state) {
    bool ok = on_each_server(all, finish);
    state->phase = ok ? DONE : state->phase;
    return ok;
}
