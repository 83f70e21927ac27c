// What will move, and how long the clients will be stopped for it.
#include "base/memory.h"
#include "migrate/checks.h"
#include "migrate/protocol.h"

#include <math.h>

enum { LARGE_KEY = 1 << 20, MOST_WARNINGS = 10, OUTAGE_ROUND_TRIPS = 20 };

// Rough costs of copying a key again. A hash of a million small fields goes at this speed; a long
// string goes faster.
static const double seconds_a_key = 10e-6;
static const double bytes_a_second = 60e6;
static const double least_outage = 0.002;
static const double least_tracking = 1;

static int larger_first(const void *one, const void *other) {
    return HR_ORDER(((const migrate_large_key *)other)->bytes,
                    ((const migrate_large_key *)one)->bytes);
}

static size_t list_largest(const pool *all, migrate_large_key largest[]) {
    size_t count = 0;
    FOR_EACH_SERVER(at, all) {
        for (const sized_key *key = at->found.largest; key < at->found.largest + LARGEST_SHOWN;
             key++) {
            largest[count] = (migrate_large_key){
                at->address, {key->name, HR_MIN(key->length, KEY_SHOWN)}, key->length, key->size};
            count += key->size > 0;
        }
    }
    qsort(largest, count, sizeof *largest, larger_first);
    return HR_MIN(count, LARGEST_SHOWN);
}

static bool list_transfers(const pool *all, migrate_forecast *forecast,
                           migrate_transfer **transfers) {
    size_t capacity = 0;
    FOR_EACH_SERVER(from, all) {
        FOR_EACH_SERVER(to, all) {
            transfer_count pair = from->found.to[to->index];
            if (pair.keys || pair.slots) {
                if (!HR_RESERVE(*transfers, capacity, forecast->transfer_count + 1)) {
                    return false;
                }
                forecast->moving_slots += pair.slots;
                (*transfers)[forecast->transfer_count++] = (migrate_transfer){
                    from->address, to->address, pair.keys, pair.bytes, pair.slots};
                forecast->moving_keys += pair.keys;
                forecast->moving_bytes += pair.bytes;
            }
        }
    }
    forecast->transfers = *transfers;
    return true;
}

void report_forecast(pool *all, const migration_state *state) {
    migrate_large_key *largest = HR_NEW(migrate_large_key, all->count * LARGEST_SHOWN);
    migrate_transfer *transfers = NULL;
    migrate_forecast forecast = {
        .keys = count_keys(all),
        .strays = count_group(all, INCOMING) + count_group(all, FOREIGN),
        .copies = state->phase == COPYING && state->has_witness ? count_group(all, INCOMING) : 0,
        .server_count = all->count,
        .largest = largest};
    if (largest && list_transfers(all, &forecast, &transfers)) {
        forecast.largest_count = list_largest(all, largest);
        pthread_mutex_lock(&all->log->lock);
        all->log->callbacks->forecast(all->log->callbacks->context, &forecast);
        pthread_mutex_unlock(&all->log->lock);
    } else {
        log_no_memory(all->log);
    }
    free(largest);
    free(transfers);
}

typedef struct {
    server *at;
    double small_keys, large_keys; // seconds to copy them
    unsigned warnings;
} written_keys;

double time_to_copy(uint64_t keys, uint64_t bytes) {
    return (double)keys * seconds_a_key + (double)bytes / bytes_a_second;
}

static bool weigh_written(void *context, key_batch batch) {
    written_keys *written = context;
    bool ok = measure(written->at, batch);
    for (size_t i = 0; ok && i < batch.count; i++) {
        double seconds = time_to_copy(1, batch.sizes[i]);
        if (batch.sizes[i] < LARGE_KEY) {
            written->small_keys += seconds;
            continue;
        }
        written->large_keys += seconds;
        if (written->warnings++ < MOST_WARNINGS) {
            log_warning(written->at->pool->log,
                        "%s on %s takes %.1f MiB and is being written. It will be copied again "
                        "while the clients are stopped, which may take %.2f s",
                        quote_key(batch.keys[i]).text, written->at->address,
                        (double)batch.sizes[i] / (1 << 20), seconds);
        }
    }
    return ok;
}

static bool has_large_keys(const pool *all) {
    bool found = false;
    FOR_EACH_SERVER(at, all) {
        found |= at->found.largest[0].size >= LARGE_KEY;
    }
    return found;
}

// What is copied in the outage: the streams, the large keys that are in use, and the small ones
// that are written in the second or so that a stop command takes. It may all go to one server.
double estimate_outage(pool *all, double tracked_since) {
    while (has_large_keys(all) && hr_now() < tracked_since + least_tracking &&
           is_running(all->log)) {
        hr_sleep(0.05);
    }
    double tracked = fmax(hr_now() - tracked_since, 0.1);
    double copying = 0;
    double round_trip = 0;
    FOR_EACH_SERVER(at, all) {
        written_keys written = {.at = at};
        key_list dirty = take_dirty(at, false);
        list_walk(all->log, &dirty, weigh_written, &written);
        list_clear(&dirty);
        copying += written.small_keys / tracked + written.large_keys +
                   time_to_copy(at->stream_count, at->stream_bytes);
        round_trip = fmax(round_trip, at->round_trip);
    }
    return least_outage + OUTAGE_ROUND_TRIPS * round_trip + copying;
}
