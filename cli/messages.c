// Everything that goes to stderr: failures, warnings and progress.
#include "cli.h"

#include <errno.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

static bool progress_showing;

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void cli_progress(const char *format, ...) {
    static double due;
    double now = cli_now();
    if (now < due) {
        return;
    }
    bool first = due == 0;
    due = now + (first ? 0.3 : 0.1);
    if (!first && isatty(STDERR_FILENO)) {
        va_list list;
        va_start(list, format);
        fputs("\r", stderr);
        vfprintf(stderr, format, list);
        fputs("\033[K", stderr);
        va_end(list);
        progress_showing = true;
    }
}

void cli_end_progress(void) {
    if (progress_showing) {
        fputs("\r\033[K", stderr);
        progress_showing = false;
    }
}

__attribute__((format(printf, 1, 0))) static void report(const char *format, va_list list) {
    cli_end_progress();
    fflush(stdout);
    char *message = NULL;
    bool formatted = vasprintf(&message, format, list) >= 0;
    for (char *at = message; formatted && *at; at++) { // it may quote bad input
        if ((unsigned char)*at < ' ' && *at != '\n') {
            *at = '?';
        }
    }
    fprintf(stderr, "hashring: %s\n", formatted ? message : "out of memory");
}

void cli_fail(const char *format, ...) {
    va_list list;
    va_start(list, format);
    report(format, list);
    va_end(list);
    _exit(EXIT_FAILURE);
}

void cli_fail_usage(const char *format, ...) {
    va_list list;
    va_start(list, format);
    report(format, list);
    va_end(list);
    fputs("Add --help for usage and examples.\n", stderr);
    _exit(EXIT_USAGE);
}

void cli_require(bool succeeded, const hashring_error *error) {
    if (succeeded) {
        return;
    }
    // These come from arguments when no file's line is to blame.
    if (error->field && !error->line &&
        (strcmp(error->field, "format") == 0 || strcmp(error->field, "scheme") == 0)) {
        cli_fail_usage("%s", error->message);
    }
    cli_fail("%s", error->message);
}

void cli_warn(void *context, const char *message) {
    (void)context;
    cli_end_progress();
    cli_flush(); // so that a warning follows the table that it is about
    fprintf(stderr, "warning: %s\n", message);
}

void cli_flush(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_fail("cannot write the output: %s", strerror(errno));
    }
}
