// What the library's tests share.
#ifndef SUPPORT_H
#define SUPPORT_H

#include "hashring.h"
#include "platform/compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

// cmocka's assertions do not say that they never return, which the analyser needs to know.
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_ok(call) assert_int_equal(call, HASHRING_OK)
#define assert_near(actual, expected, tolerance)                                                   \
    check_near(actual, expected, tolerance, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *file, int line);
void assert_contains(const char *text, const char *part);

#define TEST(name) static void name(void **state __attribute__((unused)))

uint64_t next_random(uint64_t *seed);
size_t random_below(uint64_t *seed, size_t limit);

// A short text to use within one expression.
typedef struct {
    char text[600];
} words;

words format_words(const char *format, ...) HR_PRINTF(1, 2);
#define TEXT(...) (format_words(__VA_ARGS__).text)

// Fails the test if the file does not load.
hashring *parse_ring(const char *text);
hashring *clone_ring(const hashring *ring);
// For the caller to free; NUL-terminated.
char *read_file(const char *path, size_t *length);
// "" when nobody owns it.
const char *owner_of(const hashring *ring, const char *key);
// The names of `count` replicas, joined by spaces.
words replicas_of(const hashring *ring, const char *key, size_t count);
hashring_stats *stats_of(const hashring *ring);
hashring_plan *plan_of(const hashring *before, const hashring *after);
bool has_warning(const char *const *warnings, size_t count, const char *part);

// Random bytes of mixed lengths, with the slash that riak needs.
typedef struct {
    hashring_key *keys;
    size_t count, given;
    hashring_key_source source; // gives them once; zero `given` to go again
} key_list;

key_list *make_keys(size_t count);
void free_keys(key_list *list);

// One example of each scheme and of its main variants; NULL past the last.
const char *example_name(size_t index);
// Rings of the same example share their first nodes, so a larger count is a natural change.
hashring *example_ring(size_t index, size_t node_count);

#endif
