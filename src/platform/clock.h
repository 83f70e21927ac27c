// Time, for timeouts. Not for the core, which also builds without POSIX.
#ifndef HR_CLOCK_H
#define HR_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

// Seconds since some fixed moment.
static inline double hr_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline void hr_sleep(double seconds) {
    struct timespec span = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    nanosleep(&span, NULL);
}

// Waits for a signal, or for a short while, so call it in a loop. Returns false without waiting
// once hr_now is past the deadline. Not every system can time a wait by that clock.
static inline bool hr_wait_until(pthread_cond_t *signal, pthread_mutex_t *lock, double deadline) {
    double left = deadline - hr_now();
    if (!(left > 0)) {
        return false;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + (long)((left < 0.5 ? left : 0.5) * 1e9);
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    pthread_cond_timedwait(signal, lock, &until);
    return true;
}

#endif
