#include "migrate/log.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>

enum { MOST_PROBLEMS = 50 };

typedef struct {
    char text[2048];
} message;

#define FORMAT_INTO(line, format)                                                                  \
    message line;                                                                                  \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    hr_format_line((line).text, sizeof(line).text, format, list);                                  \
    va_end(list)

typedef enum { FAILURE, REFUSAL, CANCELLATION } problem_kind;

struct held_problem {
    held_problem *next;
    migrate_cause cause;
    message line;
};

// Each text is held once. False for lack of memory.
static bool hold(run_log *log, migrate_cause cause, const char *text) {
    held_problem **last = &log->held;
    while (*last && strcmp((*last)->line.text, text) != 0) {
        last = &(*last)->next;
    }
    if (!*last && (*last = HR_NEW(held_problem, 1))) {
        (*last)->cause = cause;
        snprintf((*last)->line.text, sizeof(*last)->line.text, "%s", text);
    }
    return *last != NULL;
}

static void free_held(run_log *log) {
    for (held_problem *first; (first = log->held); free(first)) {
        log->held = first->next;
    }
}

void log_forget(run_log *log) {
    pthread_mutex_lock(&log->lock);
    free_held(log);
    log->problem_count = 0;
    log->has_problem = log->refused = log->cancelled = false;
    pthread_mutex_unlock(&log->lock);
}

void log_release(run_log *log) {
    pthread_mutex_lock(&log->lock);
    for (const held_problem *each = log->held; each; each = each->next) {
        log->callbacks->problem(log->callbacks->context, each->cause, each->line.text);
    }
    free_held(log);
    log->holds_problems = false;
    pthread_mutex_unlock(&log->lock);
}

static bool record(run_log *log, migrate_cause cause, const char *text, problem_kind kind) {
    pthread_mutex_lock(&log->lock);
    bool is_reported = kind == REFUSAL || (kind == FAILURE ? !log->halted : !log->cancelled);
    if (is_reported && log->policy != IS_IGNORED && log->problem_count++ < MOST_PROBLEMS) {
        if (!log->holds_problems || !hold(log, cause, text)) {
            log->callbacks->problem(log->callbacks->context, cause, text);
        }
        log->refused |= kind == REFUSAL;
    }
    log->has_problem = true;
    log->cancelled |= kind == CANCELLATION;
    log->halted |= kind != REFUSAL && log->policy == HALTS_ALL;
    pthread_mutex_unlock(&log->lock);
    return false;
}

bool log_failure(run_log *log, migrate_cause cause, const char *format, ...) {
    FORMAT_INTO(line, format);
    return record(log, cause, line.text, FAILURE);
}

bool log_refusal(run_log *log, migrate_cause cause, const char *format, ...) {
    FORMAT_INTO(line, format);
    return record(log, cause, line.text, REFUSAL);
}

bool log_no_memory(run_log *log) {
    return log_failure(log, CAUSE_OTHER, "out of memory");
}

void log_warning(run_log *log, const char *format, ...) {
    FORMAT_INTO(line, format);
    pthread_mutex_lock(&log->lock);
    log->callbacks->warning(log->callbacks->context, line.text);
    pthread_mutex_unlock(&log->lock);
}

void log_halt(run_log *log) {
    if (log->policy == HALTS_ALL) {
        log->halted = true;
    }
}

void log_resume(run_log *log, failure_policy policy) {
    pthread_mutex_lock(&log->lock);
    log->policy = policy;
    log->halted = false;
    pthread_mutex_unlock(&log->lock);
}

bool is_running(run_log *log) {
    if (log->policy == IS_IGNORED) {
        return true;
    }
    if (!log->defers_cancellation && log->callbacks->is_cancelled(log->callbacks->context)) {
        return record(log, CAUSE_OTHER, "interrupted", CANCELLATION);
    }
    return !log->halted;
}

bool is_clear(run_log *log) {
    return is_running(log) && !log->has_problem;
}

void begin_stage(run_log *log, const char *name, uint64_t total) {
    pthread_mutex_lock(&log->lock);
    if (log->stage) {
        log->callbacks->progress(log->callbacks->context, NULL, 0, 0, 0);
    }
    log->stage = name;
    log->stage_began = hr_now();
    log->stage_total = total;
    log->stage_done = 0;
    log->stage_scheduled = 0;
    pthread_mutex_unlock(&log->lock);
}

void log_progress(run_log *log) {
    pthread_mutex_lock(&log->lock);
    uint64_t done = log->stage_done;
    if (log->stage && done) {
        log->callbacks->progress(log->callbacks->context, log->stage, done,
                                 HR_MAX(log->stage_total, done), hr_now() - log->stage_began);
    }
    pthread_mutex_unlock(&log->lock);
}

bool pace(run_log *log, double rate, size_t keys) {
    // The rate is for all threads together, so each batch queues behind those scheduled before it.
    uint64_t scheduled = atomic_fetch_add(&log->stage_scheduled, keys) + keys;
    double start_time = rate > 0 ? log->stage_began + (double)scheduled / rate : 0;
    for (double wait; is_running(log) && (wait = start_time - hr_now()) > 0;) {
        hr_sleep(fmin(wait, 0.05));
    }
    return is_running(log);
}

quoted_key quote_key(hashring_key key) {
    quoted_key quoted = {""};
    FILE *out = fmemopen(quoted.text, sizeof quoted.text, "w");
    if (out) {
        hr_print_quoted(out, (hashring_key){key.data, HR_MIN(key.length, KEY_SHOWN)});
        fputs(key.length > KEY_SHOWN ? "..." : "", out);
        fclose(out);
    }
    return quoted;
}
