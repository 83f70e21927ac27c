// One thread for each server, while the main thread shows progress and keeps connections open.
#include "protocol.h"

#include <math.h>
#include <semaphore.h>
#include <time.h>

static const double tick_interval = 0.05;

enum { STACK_BYTES = 1 << 21 }; // musl's default is too small for batches

typedef struct {
    pthread_t thread;
    server *at;
    server_job *job;
    sem_t *finished;
} worker;

static struct timespec timespec_of(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
}

void sleep_for(double seconds) {
    struct timespec length = timespec_of(seconds);
    nanosleep(&length, NULL);
}

void begin_stage(migration *run, const char *name, uint64_t total) {
    cli_end_progress();
    run->stage = name;
    run->stage_began = cli_now();
    run->stage_total = total;
    run->stage_done = 0;
    run->stage_booked = 0;
}

static void show_progress(migration *run) {
    uint64_t done = run->stage_done;
    if (!run->stage || done == 0) {
        return;
    }
    uint64_t total = run->stage_total > done ? run->stage_total : done;
    double rate = (double)done / (cli_now() - run->stage_began);
    uint64_t left = (uint64_t)ceil((double)(total - done) / rate);
    cli_progress("%s: %s of %s keys, %s keys/s, %u:%02u left", run->stage, cli_count(done).text,
                 cli_count(total).text, cli_count((uint64_t)rate).text, (unsigned)(left / 60),
                 (unsigned)(left % 60));
}

static void tick(migration *run) {
    show_progress(run);
    for (size_t i = 0; i < run->server_count; i++) {
        server *at = run->servers[i];
        if (at->connected && pthread_mutex_trylock(&at->turn) == 0) {
            if (cli_now() - at->last_used > PING_SECONDS) {
                run->protocol->ping(at);
            }
            pthread_mutex_unlock(&at->turn);
        }
    }
}

void idle(migration *run, double seconds) {
    tick(run);
    sleep_for(fmax(0, fmin(seconds, tick_interval)));
}

bool pace(migration *run, size_t keys) {
    double rate = run->settings.rate;
    // A batch's turn comes once it and the keys ahead of it have had their time.
    uint64_t booked = atomic_fetch_add(&run->stage_booked, keys) + keys;
    double due = rate > 0 ? run->stage_began + (double)booked / rate : 0;
    for (double wait; going_well(run) && (wait = due - cli_now()) > 0;) {
        sleep_for(fmin(wait, tick_interval));
    }
    return going_well(run);
}

bool start_thread(migration *run, pthread_t *thread, void *(*body)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, body, context);
    pthread_attr_destroy(&attributes);
    return !error || fail(run, "cannot start a thread: %s", strerror(error));
}

static void *work(void *context) {
    worker *self = context;
    self->job(self->at);
    sem_post(self->finished);
    return NULL;
}

static bool wait_briefly(sem_t *finished) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec until =
        timespec_of((double)now.tv_sec + (double)now.tv_nsec * 1e-9 + tick_interval);
    return sem_timedwait(finished, &until) == 0;
}

bool on_each_server(migration *run, server_job *job) {
    worker *workers = cli_allocate(run->server_count, sizeof *workers);
    sem_t finished;
    sem_init(&finished, 0, 0);
    size_t started = 0;
    for (; started < run->server_count; started++) {
        worker *next = &workers[started];
        *next = (worker){.at = run->servers[started], .job = job, .finished = &finished};
        if (!start_thread(run, &next->thread, work, next)) {
            break;
        }
    }
    for (size_t running = started; running > 0; tick(run)) {
        running -= wait_briefly(&finished);
    }
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    sem_destroy(&finished);
    free(workers);
    run->stage = NULL;
    cli_end_progress();
    return going_well(run);
}
