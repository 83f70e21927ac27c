// Later releases must read what this writes. It is one line, such as
//
//   v2 attempt=3-5f0c9a1e phase=committed ring=new assumed=0 old=FINGERPRINT new=FINGERPRINT db=0
//   old_nodes=a new_nodes=a,b replid=ID replicas=1 persistence=aof cas=0 etcd=0
//
// Under a pool in etcd it ends in "etcd=SERIAL pool=NAME". Releases that know of no pools refuse
// that until the phase is `done`.
//
// Version 0.1.0 wrote "old=FINGERPRINT/DIGEST new=FINGERPRINT/DIGEST db=0 phase=copying run=ID".
#include "base/text.h"
#include "migrate/fields.h"
#include "migrate/protocol.h"

#include <inttypes.h>

const char *const migrate_phase_names[] = {"none", "copying", "committed", "done"};
static const char *const persistence_names[] = {"none", "unknown", "snapshots", "aof"};

durability higher_durability(durability one, durability other) {
    return (durability){HR_MAX(one.replicas, other.replicas),
                        HR_MAX(one.persistence, other.persistence)};
}

// 0 if the field has none of the later choices.
static size_t choice_field(const char *text, const char *name, const char *const choices[],
                           size_t count) {
    while (--count && !field_is(text, name, choices[count])) {
    }
    return count;
}

static uint64_t hex_field(const char *text, const char *name) {
    const char *value = find_field(text, name);
    return value ? strtoull(value, NULL, 16) : 0;
}

static marker parse(char *text) {
    marker read = {.text = text,
                   .format = text[0] ? UNKNOWN_FORMAT : NO_MARKER,
                   .attempt = {.serial = number_field(text, "attempt="),
                               .is_assumed = field_is(text, "assumed=", "1"),
                               .etcd_serial = number_field(text, "etcd=")},
                   .fingerprints = {hex_field(text, "old="), hex_field(text, "new=")},
                   .phase =
                       (migrate_phase)choice_field(text, "phase=", migrate_phase_names, DONE + 1),
                   .durability = {number_field(text, "replicas="),
                                  (persistence)choice_field(text, "persistence=", persistence_names,
                                                            HR_COUNT(persistence_names))},
                   .cas = number_field(text, "cas=")};
    copy_field(text, "attempt=", read.attempt.name, sizeof read.attempt.name);
    copy_field(text, "pool=", read.attempt.etcd_pool, sizeof read.attempt.etcd_pool);
    read.ring = read.phase == COMMITTED || (read.phase == DONE && field_is(text, "ring=", "new"))
                    ? NEW
                    : OLD;
    if (read.phase != UNMARKED && hr_starts_with(text, "old=")) {
        read.format = V1_FORMAT;
    } else if (read.phase != UNMARKED && hr_starts_with(text, "v2 ") && read.attempt.serial &&
               read.attempt.serial < UINT32_MAX) {
        read.format = CURRENT_FORMAT;
    }
    return read;
}

bool marker_read(server *at) {
    char *text = at->connected ? at->pool->protocol->read_marker(at) : NULL;
    free(at->marker.text);
    at->marker = text ? parse(text) : (marker){0};
    return text != NULL;
}

bool marker_matches(const server *at, ring_side from) {
    const marker *read = &at->marker;
    ring_side to = from == OLD ? NEW : OLD;
    return read->format == CURRENT_FORMAT &&
           read->fingerprints[OLD] == at->pool->fingerprints[from] &&
           read->fingerprints[NEW] == at->pool->fingerprints[to] &&
           number_field(read->text, "db=") == at->pool->database &&
           field_is(read->text, "old_nodes=", at->nodes[from]) &&
           field_is(read->text, "new_nodes=", at->nodes[to]);
}

bool is_current_attempt(const server *at) {
    return strcmp(at->marker.attempt.name, at->pool->attempt.name) == 0;
}

bool is_witness(const server *at) {
    return at->marker.phase == COPYING && marker_matches(at, OLD) &&
           field_is(at->marker.text, "replid=", at->at_start.replication_id);
}

bool is_left_in_use(const server *at) {
    const marker *read = &at->marker;
    return read->format == CURRENT_FORMAT && read->phase == DONE &&
           !field_is(read->text, read->ring == OLD ? "old_nodes=" : "new_nodes=", "");
}

bool has_receipt(const server *at) {
    const pool *all = at->pool;
    const marker *read = &at->marker;
    if (all->in_use != NEW || all->attempt.is_assumed || read->phase == DONE) {
        return false;
    }
    // A full memcached evicts its marker like any other item that nobody reads.
    bool needs_no_marker = all->options->drops_strays || at->at_start.has_only_evicted;
    return needs_no_marker || (read->phase == COMMITTED && is_current_attempt(at));
}

static char *compose(const server *at, migrate_phase phase) {
    const pool *all = at->pool;
    const marker *before = &at->marker;
    // A failover takes a replica away, but must not lower what the migration asks for.
    durability original = before->phase == DONE || !marker_matches(at, OLD)
                              ? at->at_start.durability
                              : higher_durability(before->durability, at->at_start.durability);
    bool can_witness = phase != COPYING || all->in_use == OLD;
    hr_text text = {0};
    hr_text_printf(&text,
                   "v2 attempt=%s phase=%s ring=%s assumed=%d old=%016" PRIx64 " new=%016" PRIx64
                   " db=%u old_nodes=%s new_nodes=%s replid=%s replicas=%" PRIu64
                   " persistence=%s cas=%" PRIu64 " etcd=%" PRIu64,
                   all->attempt.name, migrate_phase_names[phase],
                   phase == COMMITTED || (phase == DONE && all->in_use == NEW) ? "new" : "old",
                   all->attempt.is_assumed, all->fingerprints[OLD], all->fingerprints[NEW],
                   all->database, at->nodes[OLD], at->nodes[NEW],
                   can_witness ? at->at_start.replication_id : "none", original.replicas,
                   persistence_names[original.persistence],
                   is_current_attempt(at) ? before->cas : 0, all->attempt.etcd_serial);
    if (all->attempt.etcd_serial) {
        hr_text_printf(&text, " pool=%s", all->attempt.etcd_pool);
    }
    return hr_text_finish(&text, NULL);
}

write_outcome marker_write(server *at, migrate_phase phase) {
    char *text = compose(at, phase);
    if (!text) {
        log_no_memory(at->pool->log);
        return NOT_STORED;
    }
    write_outcome outcome = at->pool->protocol->replace_marker(at, at->marker.text, text);
    if (outcome == STORED) {
        free(at->marker.text);
        at->marker = parse(text);
    } else {
        free(text);
    }
    return outcome;
}

bool marker_differs(const server *at, const char *found) {
    if (found[0]) {
        at->pool->log->was_fenced = true;
        return log_failure(at->pool->log, CAUSE_FENCED, "%s: another run has replaced its marker",
                           at->address);
    }
    return log_failure(at->pool->log, CAUSE_OTHER,
                       "%s: its marker is gone, so it was flushed or swapped, or has evicted keys",
                       at->address);
}

// A cache that holds none of our copies may evict its marker without harm.
static bool may_mark_again(server *at) {
    const pool *all = at->pool;
    usage now;
    return all->in_use == OLD && (!at->received_copies || all->options->best_effort) &&
           all->protocol->read_usage(at, &now) && now.evictions != at->at_start.evictions;
}

bool marker_confirm(server *at) {
    const protocol *ops = at->pool->protocol;
    char *found = ops->read_marker(at);
    bool ok = found && strcmp(found, at->marker.text) == 0;
    if (found && !ok) {
        ok = !found[0] && may_mark_again(at)
                 ? ops->replace_marker(at, "", at->marker.text) == STORED
                 : marker_differs(at, found);
    }
    free(found);
    return ok;
}
