// A run's channel to its caller: problems, progress and cancellation. Any thread may use it.
#ifndef MIGRATE_LOG_H
#define MIGRATE_LOG_H

#include "migrate/migrate.h"
#include "platform/clock.h"
#include "platform/compiler.h"

#include <pthread.h>
#include <stdatomic.h>

// What a failure on one server does to the work on the others.
typedef enum {
    HALTS_ALL,
    HALTS_ITSELF, // after the commit, when each server's work is worth finishing
    IS_IGNORED    // in giving up, which not even a cancellation stops
} failure_policy;

typedef struct held_problem held_problem;

typedef struct {
    const migrate_callbacks *callbacks;
    pthread_mutex_t lock; // held around each callback
    atomic_bool halted, has_problem, was_fenced;
    bool cancelled, refused;
    _Atomic failure_policy policy;
    size_t problem_count;
    bool holds_problems; // until log_release, for a run that may get over them
    held_problem *held;
    atomic_bool defers_cancellation;

    const char *stage;
    double stage_began;
    uint64_t stage_total;
    atomic_uint_fast64_t stage_done;
    atomic_uint_fast64_t stage_scheduled; // keys that have been through `pace`
} run_log;

// Halts the run. Later failures are not reported, as they tend to follow from the first. Like the
// next two, it returns false.
bool log_failure(run_log *log, migrate_cause cause, const char *format, ...) HR_PRINTF(3, 4);
// What a check finds. The run goes on looking, but will change nothing more.
bool log_refusal(run_log *log, migrate_cause cause, const char *format, ...) HR_PRINTF(3, 4);
bool log_no_memory(run_log *log);
void log_warning(run_log *log, const char *format, ...) HR_PRINTF(2, 3);

// While `holds_problems` is set, problems wait in a list. log_forget drops them. log_release
// reports them, and clears the flag.
void log_forget(run_log *log);
void log_release(run_log *log);

// For a problem that is logged already.
void log_halt(run_log *log);
// Lifts any halt.
void log_resume(run_log *log, failure_policy policy);
// Neither halted nor cancelled.
bool is_running(run_log *log);
// Running, with no problem so far.
bool is_clear(run_log *log);

// NULL ends the stage.
void begin_stage(run_log *log, const char *name, uint64_t total);
void log_progress(run_log *log);
// Waits as long as it takes to keep the stage within `rate` keys a second. Returns is_running.
bool pace(run_log *log, double rate, size_t keys);

enum { KEY_SHOWN = 120 };

typedef struct {
    char text[4 * KEY_SHOWN + 8];
} quoted_key;

// For a message. It reads at most KEY_SHOWN bytes.
quoted_key quote_key(hashring_key key);

#endif
