// Everything that goes to stderr: failures, warnings and progress.
#include "output.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

static bool progress_showing;

void cli_progress(const char *format, ...) {
    static double due;
    double now = hr_now();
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

const char *cli_reword(const char *message) {
    static const char option[] = "the option `";
    static const char rebalance[] = "rebalance the ring";
    static char *line;
    size_t length;
    free(line);
    line = NULL;
    FILE *out = open_memstream(&line, &length);
    bool is_quoted = false; // and so the user's own text
    for (const char *at = message, *end; out && *at; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && strncmp(at, option, strlen(option)) == 0 &&
            (end = strchr(at + strlen(option), '`')) != NULL) {
            at += strlen(option);
            fprintf(out, "--%.*s", (int)(end - at), at);
            at = end;
        } else if (!is_quoted && strncmp(at, rebalance, strlen(rebalance)) == 0) {
            fputs("run `hashring rebalance`", out);
            at += strlen(rebalance) - 1;
        } else {
            fputc((unsigned char)*at < ' ' && *at != '\n' ? '?' : *at,
                  out); // it may quote bad input
        }
    }
    return out && fclose(out) == 0 ? line : "out of memory";
}

__attribute__((format(printf, 1, 0))) static void report(const char *format, va_list list) {
    cli_end_progress();
    fflush(stdout);
    char *message = NULL;
    fprintf(stderr, "hashring: %s\n",
            vasprintf(&message, format, list) >= 0 ? cli_reword(message) : "out of memory");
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
    fprintf(stderr, "warning: %s\n", cli_reword(message));
}

void cli_flush(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_fail("cannot write the output: %s", strerror(errno));
    }
}
