#include "support.h"

#include <math.h>

void check_near(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.12g is not within %g of %.12g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_msg("\"%s\" is not in \"%s\"", part, text);
    }
}

uint64_t next_random(uint64_t *seed) {
    uint64_t value = *seed += 0x9E3779B97F4A7C15;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

size_t random_below(uint64_t *seed, size_t limit) {
    require(limit > 0);
    return next_random(seed) % limit;
}

words format_words(const char *format, ...) {
    words result;
    va_list list;
    va_start(list, format);
    int length = vsnprintf(result.text, sizeof result.text, format, list);
    va_end(list);
    require(length < (int)sizeof result.text);
    return result;
}

hashring *parse_ring(const char *text) {
    hashring_error error;
    hashring *ring = hashring_parse(text, strlen(text), NULL, &error);
    if (!ring) {
        fail_msg("%s", error.message);
    }
    return ring;
}

hashring *clone_ring(const hashring *ring) {
    hashring *copy = hashring_clone(ring, NULL);
    require(copy);
    return copy;
}

char *read_file(const char *path, size_t *length) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0);
    *length = (size_t)ftell(file);
    char *text = calloc(*length + 1, 1);
    rewind(file);
    require(text && fread(text, 1, *length, file) == *length);
    fclose(file);
    return text;
}

const char *owner_of(const hashring *ring, const char *key) {
    const hashring_node *node = hashring_get_node(ring, key, strlen(key));
    return node ? node->name : "";
}

words replicas_of(const hashring *ring, const char *key, size_t count) {
    const hashring_node *nodes[64];
    require(count <= HR_COUNT(nodes));
    words result = {""};
    size_t found = hashring_get_replicas(ring, key, strlen(key), nodes, count);
    for (size_t i = 0; i < found; i++) {
        size_t used = strlen(result.text);
        snprintf(result.text + used, sizeof result.text - used, i ? " %s" : "%s", nodes[i]->name);
    }
    return result;
}

hashring_stats *stats_of(const hashring *ring) {
    hashring_stats *stats = hashring_stats_new(ring, NULL, NULL);
    require(stats);
    return stats;
}

hashring_plan *plan_of(const hashring *before, const hashring *after) {
    hashring_plan *plan = hashring_plan_new(before, after, NULL, NULL);
    require(plan);
    return plan;
}

bool has_warning(const char *const *warnings, size_t count, const char *part) {
    while (count && !strstr(warnings[count - 1], part)) {
        count--;
    }
    return count > 0;
}

static size_t next_keys(void *context, const hashring_key **keys, const double **loads) {
    (void)loads;
    key_list *list = context;
    size_t count = HR_MIN(list->count - list->given, 1000);
    *keys = list->keys + list->given;
    list->given += count;
    return count;
}

key_list *make_keys(size_t count) {
    enum { ROOM = 80 };
    key_list *list = calloc(1, sizeof *list + count * (sizeof(hashring_key) + ROOM));
    require(list);
    *list = (key_list){(hashring_key *)(list + 1), count, 0, {.next = next_keys, .context = list}};
    uint8_t *bytes = (uint8_t *)(list->keys + count);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++, bytes += ROOM) {
        for (size_t at = 0; at < ROOM; at += 8) {
            hr_store_le64(bytes + at, next_random(&seed));
        }
        bytes[7] = '/';
        list->keys[i] = (hashring_key){bytes, 8 + random_below(&seed, i % 8 ? 24 : ROOM - 8)};
    }
    return list;
}

void free_keys(key_list *list) {
    free(list);
}
