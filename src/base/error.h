// Filling in a hashring_error, and passing on warnings.
#ifndef HR_ERROR_H
#define HR_ERROR_H

#include "hashring.h"
#include "platform/compiler.h"

#include <stdarg.h>

// Returns from the calling function unless `call` succeeds.
#define HR_TRY(call)                                                                               \
    do {                                                                                           \
        hashring_status tried = (call);                                                            \
        if (tried != HASHRING_OK) {                                                                \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

typedef struct {
    size_t line, node;
    const char *field;
} hr_place;

// Messages quote bad input, which must not reach a terminal or a log as control codes.
void hr_format_line(char *line, size_t size, const char *format, va_list list) HR_PRINTF(3, 0);

void hr_set_error(hashring_error *error, hashring_status status, hr_place place, const char *format,
                  ...) HR_PRINTF(4, 5);

// Macros, so that the compiler and the analyser see that the result is a failure.
#define hr_fail_at(error, status, place, ...)                                                      \
    (hr_set_error(error, status, place, __VA_ARGS__), (hashring_status)(status))
#define hr_fail(error, status, ...) hr_fail_at(error, status, (hr_place){0}, __VA_ARGS__)
#define hr_fail_line(error, status, at, ...)                                                       \
    hr_fail_at(error, status, (hr_place){.line = (at)}, __VA_ARGS__)
#define hr_fail_field(error, status, name, ...)                                                    \
    hr_fail_at(error, status, (hr_place){.field = (name)}, __VA_ARGS__)
#define hr_no_memory(error) hr_fail(error, HASHRING_NO_MEMORY, "out of memory")

// Refuses a caller's struct that was not zeroed, or that comes from a newer header.
#define HR_CHECK_RESERVED(given, error)                                                            \
    hr_check_reserved((given)->reserved, sizeof((given)->reserved), error)
hashring_status hr_check_reserved(const void *reserved, size_t size, hashring_error *error);

typedef struct {
    hashring_warn_fn *warn; // may be NULL
    void *context;
} hr_warner;

void hr_warn(const hr_warner *warner, const char *format, ...) HR_PRINTF(2, 3);

#endif
