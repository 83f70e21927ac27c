#include "migrate/checks.h"

#include "migrate/protocol.h"

#include <inttypes.h>

bool check_servers(pool *all) {
    return on_each_server(all, all->protocol->check_server);
}

static void check_room(const server *to) {
    uint64_t arriving = arriving_at(to).bytes;
    const usage *start = &to->at_start;
    // The sweep frees the copies of an earlier attempt.
    uint64_t allowed = start->byte_limit + to->found.incoming_bytes;
    if (!arriving || !start->byte_limit || start->bytes + arriving <= allowed) {
        return;
    }
    if (to->pool->options->best_effort) {
        log_warning(to->pool->log, "%s will evict keys to make room for the copies", to->address);
        return;
    }
    log_refusal(to->pool->log, CAUSE_OTHER,
                "%s has no room: it uses %" PRIu64 " of its %" PRIu64 " bytes, and %" PRIu64
                " would arrive; raise its memory limit",
                to->address, start->bytes, start->byte_limit, arriving);
}

bool check_transfers(pool *all) {
    uint64_t unowned = 0;
    FOR_EACH_SERVER(at, all) {
        unowned += at->found.unowned;
        check_room(at);
        if (at->lacks_sizes) {
            log_warning(all->log,
                        "%s does not allow MEMORY USAGE, so the sizes of its keys are unknown, and "
                        "so is whether they fit",
                        at->address);
        }
    }
    if (unowned) {
        log_refusal(all->log, CAUSE_OTHER, "%s gives %" PRIu64 " keys to no node",
                    all->options->ring_names[NEW], unowned);
    }
    return on_each_server(all, all->protocol->check_source);
}

// Only a client of the new ring has reason to be on a server that the old ring lacks.
static bool expect_no_clients_if_added(server *at) {
    return is_in_ring(at, OLD) || !at->found.counts[INCOMING] || expect_no_clients_on(at);
}

bool check_purge(pool *all, const migration_state *state) {
    if (!all->options->memcached) {
        return true;
    }
    bool was_copying = state->latest && state->latest->marker.phase == COPYING;
    uint64_t unexplained =
        count_group(all, FOREIGN) + (was_copying ? 0 : count_group(all, INCOMING));
    if (unexplained && !all->options->drops_strays) {
        return log_refusal(all->log, CAUSE_STRAYS,
                           "%" PRIu64 " keys are strays by %s, and memcached cannot set them aside",
                           unexplained, all->options->ring_names[OLD]);
    }
    return all->options->mode == MODE_FORECAST || on_each_server(all, expect_no_clients_if_added);
}
