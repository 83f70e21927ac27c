#include "bench.h"

#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <stdarg.h>
#include <time.h>

uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed ^ *seed >> 32;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

void *must(void *result, const hashring_error *error) {
    if (!result) {
        fprintf(stderr, "%s\n", error ? error->message : "out of memory");
        exit(EXIT_FAILURE);
    }
    return result;
}

void *must_load(void *result) {
    if (!result) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return result;
}

void must_succeed(hashring_status status, const hashring_error *error) {
    must(status == HASHRING_OK ? &status : NULL, error);
}

words format_words(const char *format, ...) {
    words result;
    va_list list;
    va_start(list, format);
    vsnprintf(result.text, sizeof result.text, format, list);
    va_end(list);
    return result;
}

static hashring_key *make_keys(size_t length, bool tagged) {
    enum { LONGEST_MIXED = 80 };
    hashring_key *keys =
        must(malloc(KEY_COUNT * (sizeof(hashring_key) + (length ? length : LONGEST_MIXED))), NULL);
    char *text = (char *)(keys + KEY_COUNT);
    uint64_t seed = length;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        size_t size = length ? length : 8 + next_random(&seed) % (LONGEST_MIXED - 7);
        for (size_t at = 0; at < size; at++) {
            text[at] = "0123456789abcdefghijklmnopqrstuvwxyz"[next_random(&seed) % 36];
        }
        text[2] = '/'; // riak's keys have a bucket
        if (tagged) {
            size_t open = next_random(&seed) % (size - 9);
            text[open] = '{';
            text[open + 9] = '}';
        }
        keys[i] = (hashring_key){text, size};
        text += size;
    }
    return keys;
}

const hashring_key *keys_of_length(size_t length) {
    static hashring_key *made[256];
    if (!made[length]) {
        made[length] = make_keys(length, false);
    }
    return made[length];
}

const hashring_key *tagged_keys(void) {
    static hashring_key *made;
    if (!made) {
        made = make_keys(USUAL_LENGTH, true);
    }
    return made;
}

hashring_node *make_nodes(size_t count, size_t zones) {
    enum { ROOM = 32 };
    hashring_node *nodes = must(calloc(count, sizeof *nodes + 2 * ROOM), NULL);
    char *text = (char *)(nodes + count);
    for (size_t i = 0; i < count; i++, text += 2 * ROOM) {
        snprintf(text, ROOM, "10.0.%u.%u:11212", (unsigned)(i / 250), (unsigned)(i % 250 + 1));
        snprintf(text + ROOM, ROOM, "zone-%u", (unsigned)(zones ? i % zones : 0));
        nodes[i] = (hashring_node){.name = text, .zone = zones ? text + ROOM : NULL};
    }
    return nodes;
}

hashring *make_ring(hashring_config config, size_t node_count, size_t zones) {
    hashring_error error;
    hashring_node *nodes = make_nodes(node_count, zones);
    config.nodes = nodes;
    config.node_count = node_count;
    hashring *ring = must(hashring_new(&config, &error), &error);
    free(nodes);
    return ring;
}

hashring *with_hash_tag(const hashring *ring) {
    hashring_config config = *hashring_get_config(ring);
    config.hash_tag = "{}";
    config.node_count = hashring_node_count(ring);
    hashring_node *nodes = must(calloc(config.node_count, sizeof *nodes), NULL);
    for (size_t i = 0; i < config.node_count; i++) {
        nodes[i] = *hashring_node_at(ring, i);
    }
    config.nodes = nodes;
    hashring *tagged = hashring_new(&config, NULL);
    free(nodes);
    return tagged;
}

static volatile uintptr_t sink;

void race(contender *contenders, size_t count, const hashring_key *keys) {
    double begun = seconds_now();
    for (int round = 0; round < 3 || (round < 15 && seconds_now() - begun < 1); round++) {
        for (contender *each = contenders; each < contenders + count; each++) {
            for (int repeat = 0; repeat < 2; repeat++) { // the first refills the cache
                double start = seconds_now();
                sink += each->pass(each->subject, keys);
                double taken = seconds_now() - start;
                each->best = round + repeat ? fmin(each->best, taken) : taken;
            }
        }
    }
}

static int by_value(const void *first, const void *second) {
    return HR_ORDER(*(const double *)first, *(const double *)second);
}

double trimmed_mean(double *values, size_t count, size_t trim) {
    qsort(values, count, sizeof *values, by_value);
    double sum = 0;
    for (size_t i = trim; i < count - trim; i++) {
        sum += values[i];
    }
    return sum / (double)(count - 2 * trim);
}

double median(double *values, size_t count) {
    return trimmed_mean(values, count, (count - 1) / 2);
}

uintptr_t pass_get_node(const void *subject, const hashring_key *keys) {
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        sum += (uintptr_t)hashring_get_node(subject, keys[i].data, keys[i].length);
    }
    return sum;
}

uintptr_t pass_get_nodes(const void *subject, const hashring_key *keys) {
    enum { BATCH = 1024 };
    uintptr_t sum = 0;
    for (size_t first = 0; first < KEY_COUNT; first += BATCH) {
        const hashring_node *nodes[BATCH];
        hashring_get_nodes(subject, keys + first, BATCH, nodes);
        for (size_t i = 0; i < BATCH; i++) {
            sum += (uintptr_t)nodes[i];
        }
    }
    return sum;
}

uintptr_t pass_get_replicas(const void *subject, const hashring_key *keys) {
    const hashring_node *nodes[16] = {0};
    size_t copies = HR_MIN(hashring_copies(subject), HR_COUNT(nodes));
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        hashring_get_replicas(subject, keys[i].data, keys[i].length, nodes, copies);
        sum += (uintptr_t)nodes[copies - 1];
    }
    return sum;
}

const char *time_text(double seconds, char text[24]) {
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    size_t unit = 0;
    for (; seconds < 1 && unit + 1 < HR_COUNT(units); unit++) {
        seconds *= 1000;
    }
    snprintf(text, 24, seconds < 100 ? "%.1f %s" : "%.0f %s", seconds, units[unit]);
    return text;
}

void print_heading(void) {
    puts("| measure | ours | against | ratio | target |\n|---|---|---|---|---|");
}

void print_row(const char *measure, double ours, const char *rival, double theirs, goal kind,
               double target) {
    char texts[2][24];
    double ratio = kind == FASTER ? theirs / ours : ours / theirs;
    printf("| %s | %s | %s: %s | %.*fx %s | ", measure, time_text(ours, texts[0]), rival,
           time_text(theirs, texts[1]), ratio < 3 ? 2 : ratio < 100, ratio,
           kind == FASTER ? "faster" : "the time");
    if (target > 0) {
        bool met = kind == FASTER ? ratio >= target : ratio <= target;
        printf("%s %gx%s ", kind == FASTER ? "at least" : "at most", target,
               met ? "" : ", **missed**");
    }
    puts("|");
    fflush(stdout);
}
