// What the benchmark's sections share.
#ifndef BENCH_H
#define BENCH_H

#include "hashring.h"
#include "platform/compiler.h"

#include <stdlib.h>

// Enough keys that neither the branch predictor nor the first two caches can learn them.
enum { KEY_COUNT = 1 << 18, USUAL_LENGTH = 21, MIXED_LENGTHS = 0, POINTS = 160 };

// KEY_COUNT keys of one length, or of 8 to 80 bytes; they last for the whole run.
const hashring_key *keys_of_length(size_t length);
// The same, of the usual length, each with a hash tag of eight bytes in braces.
const hashring_key *tagged_keys(void);
uint64_t next_random(uint64_t *seed);
double seconds_now(void);
size_t heap_in_use(void);
// Exits with the error's message if `result` is NULL.
void *must(void *result, const hashring_error *error);
// The same for what dlopen or dlsym returns.
void *must_load(void *result);
void must_succeed(hashring_status status, const hashring_error *error);

// Nodes named as servers are; the array is the caller's to free. `zones` may be 0.
hashring_node *make_nodes(size_t count, size_t zones);
hashring *make_ring(hashring_config config, size_t node_count, size_t zones);
// A copy that has the hash tag {}, or NULL if the scheme does not take one.
hashring *with_hash_tag(const hashring *ring);

// One pass of work. What it returns is kept, so that the work cannot be optimised away.
typedef uintptr_t pass_fn(const void *subject, const hashring_key *keys);

typedef struct {
    pass_fn *pass;
    const void *subject;
    double best; // seconds
} contender;

// Runs the contenders in turn, several times over, and keeps each one's best time.
void race(contender *contenders, size_t count, const hashring_key *keys);

// These sort the values. The mean leaves out `trim` of them at each end.
double trimmed_mean(double *values, size_t count, size_t trim);
double median(double *values, size_t count);

// Passes of KEY_COUNT lookups on a ring.
pass_fn pass_get_node, pass_get_nodes, pass_get_replicas;

// Makes `ring` the pool's new ring, and returns once every follower has the phase.
hashring_status enter_phase(const char *url, const hashring *ring, hashring_phase phase,
                            hashring_error *error);

typedef enum { FASTER, AT_MOST } goal;

// A row of the results: two times in seconds, and a target for their ratio, or 0 for none.
void print_row(const char *measure, double ours, const char *rival, double theirs, goal kind,
               double target);
void print_heading(void);
const char *time_text(double seconds, char text[24]);
// A short text to use within one expression.
typedef struct {
    char text[160];
} words;

words format_words(const char *format, ...) HR_PRINTF(1, 2);
#define TEXT(...) (format_words(__VA_ARGS__).text)

void bench_ring(void);
void bench_lookups(void);
void time_walks(void); // some of its rows
void bench_peers(void);
void bench_rivals(const char *path); // of their shared library
void bench_balanced(void);
void bench_threads(void);
void bench_bounded(void);
void bench_leases(const char *commit, const char *path); // of that commit's shared library
void bench_routing(const char *url);
void bench_followers(const char *url, const char *prefix, size_t count);
void bench_survey(char **ring_files, size_t count);
// Seconds for qsort to sort the tokens of 1,000 nodes of 1,024 points.
void bench_qsort(void);

#endif
