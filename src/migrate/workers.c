// How work is spread: a thread for each server, keys in bounded slices, and a thread that pings.
#include "base/memory.h"
#include "migrate/protocol.h"

enum {
    STACK_BYTES = 1 << 21, // musl's default is too small for batches
    // A transaction must fit in Redis's client-query-buffer-limit, which is at least 1 MiB.
    SLICE_BYTES = 1 << 19,
    UNSIZED_SLICE_KEYS = 32,
    PACED_SLICES_A_SECOND = 20,
    PINGER_NANOSECONDS = 50 * 1000 * 1000
};

bool start_thread(run_log *log, pthread_t *thread, void *(*body)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, body, context);
    pthread_attr_destroy(&attributes);
    return !error || log_failure(log, CAUSE_OTHER, "cannot start a thread: %s", strerror(error));
}

static void ping_idle_servers(pool *all) {
    FOR_EACH_SERVER(at, all) {
        if (at->connected && pthread_mutex_trylock(&at->lock) == 0) {
            if (hr_now() - at->last_used > PING_SECONDS) {
                all->protocol->ping(at);
            }
            pthread_mutex_unlock(&at->lock);
        }
    }
}

static void *keep_pinging(void *context) {
    pool *all = context;
    pthread_mutex_lock(&all->pinger_lock);
    while (all->is_pinging) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += PINGER_NANOSECONDS;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        if (pthread_cond_timedwait(&all->pinger_wakes, &all->pinger_lock, &until) != 0) {
            log_progress(all->log);
            ping_idle_servers(all);
        }
    }
    pthread_mutex_unlock(&all->pinger_lock);
    return NULL;
}

bool start_pinging(pool *all) {
    pthread_mutex_init(&all->pinger_lock, NULL);
    pthread_cond_init(&all->pinger_wakes, NULL);
    all->is_pinging = true;
    if (!start_thread(all->log, &all->pinger, keep_pinging, all)) {
        all->is_pinging = false;
    }
    return all->is_pinging;
}

void stop_pinging(pool *all) {
    if (all->is_pinging) {
        pthread_mutex_lock(&all->pinger_lock);
        all->is_pinging = false;
        pthread_cond_signal(&all->pinger_wakes);
        pthread_mutex_unlock(&all->pinger_lock);
        pthread_join(all->pinger, NULL);
    }
}

typedef struct {
    pthread_t thread;
    server *at;
    bool (*job)(server *at, void *context);
    void *context;
    bool succeeded;
} worker;

static void *work(void *context) {
    worker *self = context;
    self->succeeded = self->job(self->at, self->context);
    if (!self->succeeded) {
        log_halt(self->at->pool->log);
    }
    return NULL;
}

bool on_servers(run_log *log, server *const list[], size_t count,
                bool (*job)(server *at, void *context), void *context) {
    worker *workers = HR_NEW(worker, count);
    if (!workers) {
        return log_no_memory(log);
    }
    size_t started = 0;
    for (; started < count; started++) {
        worker *next = &workers[started];
        *next = (worker){.at = list[started], .job = job, .context = context};
        if (!start_thread(log, &next->thread, work, next)) {
            break;
        }
    }
    bool ok = started == count;
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        ok = ok && workers[i].succeeded;
    }
    free(workers);
    return ok;
}

bool on_each_server_with(pool *all, bool (*job)(server *at, void *context), void *context) {
    bool ok = on_servers(all->log, all->servers, all->count, job, context);
    begin_stage(all->log, NULL, 0);
    return ok;
}

typedef struct {
    bool (*job)(server *at);
} plain_job;

static bool run_plain_job(server *at, void *context) {
    const plain_job *plain = context;
    return plain->job(at);
}

bool on_each_server(pool *all, bool (*job)(server *at)) {
    return on_each_server_with(all, run_plain_job, &(plain_job){job});
}

static size_t slice_length(const server *at, key_batch rest, const slicing *work) {
    double rate = work->is_unpaced ? 0 : at->pool->options->rate;
    size_t most = HR_MIN(rest.count, work->most_keys ? work->most_keys : BATCH_KEYS);
    most = rate > 0 ? HR_MIN(most, (size_t)(rate / PACED_SLICES_A_SECOND)) : most;
    most = work->reads_values && at->lacks_sizes ? HR_MIN(most, UNSIZED_SLICE_KEYS) : most;
    size_t count = 0;
    for (uint64_t bytes = 0; count < most; count++) {
        // A rename gives the name twice.
        bytes += work->reads_values ? HR_MAX(rest.sizes[count], rest.keys[count].length)
                                    : 2 * rest.keys[count].length;
        if (bytes > SLICE_BYTES) {
            break;
        }
    }
    return HR_MAX(count, 1);
}

bool in_slices(server *at, key_batch batch, const slicing *work) {
    run_log *log = at->pool->log;
    // Lists of reported keys, and surveys that do not measure, have no true sizes.
    if (work->reads_values && batch.count && batch.sizes[0] <= 1 && !measure(at, batch)) {
        return false;
    }
    while (batch.count) {
        key_batch slice = {batch.keys, batch.sizes, slice_length(at, batch, work)};
        if (!pace(log, work->is_unpaced ? 0 : at->pool->options->rate, slice.count) ||
            !work->job(work->context ? work->context : at, slice)) {
            return false;
        }
        log->stage_done += slice.count;
        batch = (key_batch){batch.keys + slice.count, batch.sizes + slice.count,
                            batch.count - slice.count};
    }
    return true;
}

typedef struct {
    server *at;
    const slicing *work;
} slicer;

static bool slice_batch(void *context, key_batch batch) {
    const slicer *self = context;
    return in_slices(self->at, batch, self->work);
}

bool list_in_slices(server *at, const key_list *list, const slicing *work) {
    return list_walk(at->pool->log, list, slice_batch, &(slicer){at, work});
}
