// The follower's thread. It registers, then reads the state, and only then lets requests through.
// A watch merely wakes it early, so compaction and changes of leader need no handling.
#include "fleet/follower.h"

#include "platform/clock.h"

#include <math.h>
#include <signal.h>

static const double read_every = 1;      // seconds
static const double retry_every = 0.1;   // in a hold, or before the first state
static const double poll_every = 0.0005; // for requests in flight to end

static hr_pool_key key_of(const hr_follower *self, const char *process) {
    return hr_key_in(&self->pool, "clients/%s/%s", self->options.name, process);
}

static hashring_status create_record(hr_follower *self, hashring_error *error) {
    if (self->state.serial) {
        hr_warn(&self->pool.warner,
                "the record of \"%s\" was removed, so changes did not wait for this client; see "
                "that no other host has its name",
                self->options.name);
    }
    self->has_restored = false;  // whatever took the record may have taken the rings
    self->has_registered = true; // even a write that seems to fail may take effect
    return hr_pool_do(
        &self->pool,
        hr_etcd_put(key_of(self, self->identity.text).text, self->record, strlen(self->record)),
        error);
}

// A write that lingers in a stalled member must not bring the record back once the client has left.
static hashring_status update_record(hr_follower *self, hashring_error *error) {
    hr_pool_key key = key_of(self, self->identity.text);
    json_t *request = json_pack("{s[o] s[o]}", "compare", hr_etcd_is_absent(key.text), "failure",
                                hr_etcd_put(key.text, self->record, strlen(self->record)));
    json_t *reply;
    HR_TRY(hr_pool_transact(&self->pool, request, false, &reply, error));
    bool is_absent = json_is_true(json_object_get(reply, "succeeded"));
    json_decref(reply);
    return is_absent ? create_record(self, error) : HASHRING_OK;
}

// Removes the records of the processes that this one replaces, and says whether its own record is
// right. While the state is unusable the others stay, as a repair may need them.
static hashring_status tidy_records(hr_follower *self, const hr_snapshot *snapshot,
                                    bool *is_recorded, hashring_error *error) {
    bool is_successor = !self->state.serial && !self->is_forked;
    *is_recorded = false;
    for (size_t i = 0; i < snapshot->record_count; i++) {
        hr_record each = snapshot->records[i];
        hr_identity other = hr_parse_identity(each.process);
        if (hr_equal(each.process, self->identity.text)) {
            *is_recorded = hr_equal(each.text, self->record);
        } else if (!snapshot->fault.status &&
                   (hr_has_died(&self->identity, &other) ||
                    (is_successor && other.machine != self->identity.machine))) {
            HR_TRY(hr_pool_do(&self->pool, hr_etcd_delete(key_of(self, each.process).text), error));
        }
    }
    return HASHRING_OK;
}

// A state is adopted only if our record was in place when it was read. Without the record, the pool
// may already have moved on.
static hashring_status read_and_adopt(hr_follower *self, hashring_error *error) {
    for (bool is_recorded = false;;) {
        hr_snapshot snapshot;
        hashring_status status = hr_pool_read(&self->pool, self->options.name, &snapshot, error);
        status = status ? status : tidy_records(self, &snapshot, &is_recorded, error);
        status = status        ? status
                 : is_recorded ? hr_adopt(self, &snapshot, error)
                               : update_record(self, error);
        hr_arena_free(&snapshot.arena);
        if (status != HASHRING_OK || is_recorded || self->is_leaving) {
            return status;
        }
    }
}

static void announce(hr_follower *self) {
    if (!self->is_announced && self->state.serial) {
        const hashring_transition *transition = hashring_reader_acquire_transition(self->reader);
        self->is_announced =
            !self->options.on_change || self->options.on_change(self->options.context, transition);
        hashring_reader_release(self->reader);
    }
}

static bool owes_acknowledgement(const hr_follower *self) {
    return self->is_announced && !hr_equal(self->record, self->state.text);
}

// If the write fails, the next read finds the record wrong and repeats it.
static hashring_status acknowledge(hr_follower *self, hashring_error *error) {
    if (!owes_acknowledgement(self) || hashring_shared_collect(self->shared) > 0) {
        return HASHRING_OK;
    }
    memcpy(self->record, self->state.text, sizeof self->record);
    return update_record(self, error);
}

static double end_of_hold(const hr_follower *self) {
    return self->state.phase == HASHRING_HOLD ? self->adopted_at + self->state.hold_ms / 1000.0
                                              : INFINITY;
}

// Ends a hold that has passed its limit. Either this or the commit succeeds, never both.
static hashring_status call_off_hold(hr_follower *self, hashring_error *error) {
    hr_state state = self->state;
    hashring_status status = hr_now() >= end_of_hold(self)
                                 ? hr_pool_retreat(&self->pool, &state, 0, error)
                                 : HASHRING_OK;
    return status == HASHRING_STALE ? HASHRING_OK : status;
}

static void report(hr_follower *self, hashring_status status, const hashring_error *error) {
    if (status != HASHRING_OK && status != self->problem.status &&
        (self->state.serial || self->is_forked)) {
        hr_warn(&self->pool.warner, "%s; %s", error->message,
                self->state.serial ? "going on with the last good ring"
                                   : "this forked process has no ring yet, so its requests wait");
    }
    self->problem = status == HASHRING_OK ? (hashring_error){0} : *error;
}

// Returns whether to go on. Only an outage or a restore is worth waiting out.
static bool report_start(hr_follower *self, double deadline) {
    hashring_status status = self->problem.status;
    bool may_wait =
        self->is_forked ||
        ((status == HASHRING_IO || status == HASHRING_STALE || !status) && hr_now() < deadline);
    if (self->state.serial || !may_wait) {
        pthread_mutex_lock(&self->lock);
        self->has_started = true;
        self->outcome = self->state.serial ? (hashring_error){0} : self->problem;
        pthread_cond_signal(&self->started);
        pthread_mutex_unlock(&self->lock);
    }
    return self->state.serial || may_wait;
}

// Until it is time to read again.
static void wait_for_news(hr_follower *self) {
    bool is_urgent = !self->state.serial || self->state.phase == HASHRING_HOLD;
    double until = hr_now() + (is_urgent ? retry_every : read_every);
    until = end_of_hold(self) > hr_now() ? HR_MIN(until, end_of_hold(self)) : until;
    hr_pool_key key = hr_key_in(&self->pool, "state");
    for (double left, pause = poll_every; !self->is_leaving && (left = until - hr_now()) > 0;
         pause *= 1.2) {
        if (hr_etcd_watch(self->pool.etcd, key.text,
                          owes_acknowledgement(self) ? HR_MIN(left, pause) : left) ||
            acknowledge(self, NULL) != HASHRING_OK) {
            return;
        }
    }
    hr_etcd_renew_watch(self->pool.etcd);
}

static void *follow(void *context) {
    hr_follower *self = context;
    double deadline = hr_now() + self->options.timeout;
    while (!self->is_leaving) {
        hashring_error error;
        hashring_status status = read_and_adopt(self, &error);
        announce(self);
        status = status ? status : acknowledge(self, &error);
        status = status ? status : call_off_hold(self, &error);
        report(self, status, &error);
        if (!report_start(self, deadline)) {
            break;
        }
        wait_for_news(self);
    }
    return NULL;
}

static hashring_status start(hr_follower *self, const char *url, hashring_error *error) {
    HR_TRY(hr_pool_open(&self->pool, url, error));
    self->pool.warner = (hr_warner){self->options.warn, self->options.context};
    self->options.name = self->options.name ? self->options.name : self->identity.host;
    // An empty ring gives no key a node, and in a hold such keys wait.
    hashring *empty = hashring_new(NULL, NULL);
    self->shared = empty ? hashring_shared_new(&empty, NULL) : NULL;
    hashring_free(empty);
    self->reader = self->shared ? hashring_reader_new(self->shared, NULL) : NULL;
    if (!self->reader || hashring_shared_publish_transition(self->shared, NULL, NULL, HASHRING_HOLD,
                                                            NULL) != HASHRING_OK) {
        return hr_no_memory(error);
    }
    sigset_t all; // signals are for the program's own threads
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&self->thread, NULL, follow, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure
               ? hr_fail(error, HASHRING_NO_MEMORY, "cannot start a thread: %s", strerror(failure))
               : HASHRING_OK;
}

static void release(hr_follower *self) {
    hashring_shared_free(self->shared);
    hr_pool_close(&self->pool);
    free(self->texts[HR_OLD_RING].bytes);
    free(self->texts[HR_NEW_RING].bytes);
    free(self);
}

hashring_status hr_follower_new(const char *url, const hashring_follow_options *options,
                                bool is_forked, hr_follower **follower, hashring_error *error) {
    hr_follower *self = malloc(sizeof *self);
    if (!self) {
        return hr_no_memory(error);
    }
    *self = (hr_follower){.options = *options,
                          .is_forked = is_forked,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .started = PTHREAD_COND_INITIALIZER,
                          .identity = hr_own_identity(),
                          .record = HR_JOINING};
    hashring_status status = start(self, url, error);
    if (status == HASHRING_OK) {
        *follower = self;
    } else {
        release(self);
    }
    return status;
}

hashring_status hr_follower_await_start(hr_follower *self, hashring_error *error) {
    pthread_mutex_lock(&self->lock);
    while (!self->has_started) {
        pthread_cond_wait(&self->started, &self->lock);
    }
    hashring_error outcome = self->outcome;
    pthread_mutex_unlock(&self->lock);
    return outcome.status ? hr_fail(error, outcome.status, "%s", outcome.message) : HASHRING_OK;
}

void hr_follower_free(hr_follower *self) {
    self->is_leaving = true;
    hr_etcd_wake(self->pool.etcd);
    pthread_join(self->thread, NULL);
    hashring_error error;
    if (self->has_registered &&
        hr_pool_do(&self->pool, hr_etcd_delete(key_of(self, self->identity.text).text), &error) !=
            HASHRING_OK) {
        hr_abandon(&self->identity);
        hr_warn(&self->pool.warner,
                "%s; the record of \"%s\" stays, and blocks changes until it is forgotten",
                error.message, self->options.name);
    }
    release(self);
}
