#include "baseline.h"

#include "base/xxh.h"

typedef struct {
    uint64_t token;
    uint16_t owner;
} point;

static int by_token(const void *left, const void *right) {
    return HR_ORDER(((const point *)left)->token, ((const point *)right)->token);
}

static point *hash_labels(const hashring_node *nodes, size_t node_count, size_t points) {
    point *all = must(malloc(node_count * points * sizeof *all), NULL);
    for (size_t node = 0; node < node_count; node++) {
        for (size_t i = 0; i < points; i++) {
            char label[300];
            int length = snprintf(label, sizeof label, "%s#%zu", nodes[node].name, i);
            all[node * points + i] = (point){XXH3_64bits(label, (size_t)length), (uint16_t)node};
        }
    }
    return all;
}

static baseline with_room(size_t count, size_t node_count, const hr_hash *hash) {
    return (baseline){.tokens = must(calloc(count + 1, sizeof(uint64_t)), NULL),
                      .owners = must(calloc(count + 1, sizeof(uint16_t)), NULL),
                      .node_count = node_count,
                      .hash = hash};
}

baseline baseline_build(const hashring_node *nodes, size_t node_count, size_t points) {
    point *all = hash_labels(nodes, node_count, points);
    qsort(all, node_count * points, sizeof *all, by_token);
    baseline sorted = with_room(node_count * points, node_count, &hr_hash_xxh3);
    for (; sorted.count < node_count * points; sorted.count++) {
        sorted.tokens[sorted.count] = all[sorted.count].token;
        sorted.owners[sorted.count] = all[sorted.count].owner;
    }
    free(all);
    return sorted;
}

baseline baseline_of(const hashring *ring, const hr_hash *hash) {
    hashring_error error;
    // No ring has more points than bytes.
    baseline sorted = with_room(hashring_memory(ring), hashring_node_count(ring), hash);
    hashring_arcs *arcs = must(hashring_arcs_new(ring, &error), &error);
    for (const hashring_arc *arc; (arc = hashring_arcs_next(arcs)) != NULL; sorted.count++) {
        sorted.tokens[sorted.count] =
            arc->end.low << (64 - hash->bits) ^ (uint64_t)arc->end.is_signed << 63;
        sorted.owners[sorted.count] = (uint16_t)hashring_node_index(ring, arc->nodes[0]);
    }
    hashring_arcs_free(arcs);
    return sorted;
}

void baseline_free(baseline *sorted) {
    free(sorted->tokens);
    free(sorted->owners);
}

HR_INLINE size_t search(const baseline *sorted, uint64_t position) {
    size_t low = 0;
    size_t high = sorted->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorted->tokens[middle] < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low == sorted->count ? 0 : low;
}

HR_INLINE size_t search_branch_free(const baseline *sorted, uint64_t position) {
    size_t first = 0;
    for (size_t count = sorted->count; count > 1; count -= count / 2) {
        first += count / 2 & -(size_t)(sorted->tokens[first + count / 2 - 1] < position);
    }
    first += sorted->tokens[first] < position;
    return first == sorted->count ? 0 : first;
}

// The third distinct node, or zone, clockwise.
HR_INLINE size_t walk_to_third(const baseline *sorted, size_t at) {
    unsigned zones = (unsigned)sorted->zone_count;
    unsigned taken[2] = {UINT16_MAX, UINT16_MAX};
    for (size_t found = 0;; at = at + 1 == sorted->count ? 0 : at + 1) {
        unsigned group = zones ? sorted->owners[at] % zones : sorted->owners[at];
        if (group != taken[0] && group != taken[1]) {
            if (found == 2) {
                return at;
            }
            taken[found++] = group;
        }
    }
}

void require_same_answers(const baseline *sorted, const hashring *ring) {
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    for (size_t i = 0; i < KEY_COUNT; i += 7) {
        uint64_t position = hr_high(sorted->hash->of(keys[i].data, keys[i].length));
        const hashring_node *node = hashring_get_node(ring, keys[i].data, keys[i].length);
        size_t at = search(sorted, position);
        if (at != search_branch_free(sorted, position) ||
            sorted->owners[at] != hashring_node_index(ring, node)) {
            must(NULL, &(hashring_error){.message = "the baseline disagrees with the ring"});
        }
    }
}

#define DEFINE_PASS(name, hash, result)                                                            \
    __attribute__((flatten)) uintptr_t name(const void *subject, const hashring_key *keys) {       \
        const baseline sorted = *(const baseline *)subject;                                        \
        uintptr_t sum = 0;                                                                         \
        for (const hashring_key *key = keys; key < keys + KEY_COUNT; key++) {                      \
            uint64_t position = hash(key->data, key->length);                                      \
            sum += (result);                                                                       \
        }                                                                                          \
        return sum;                                                                                \
    }
#define OWN_HASH(data, length) hr_high(sorted.hash->of(data, length))

DEFINE_PASS(pass_modulo, XXH3_64bits, position % sorted.node_count)
DEFINE_PASS(pass_branching, XXH3_64bits, sorted.owners[search(&sorted, position)])
DEFINE_PASS(pass_branch_free, XXH3_64bits, sorted.owners[search_branch_free(&sorted, position)])
DEFINE_PASS(pass_search_and_walk, XXH3_64bits,
            sorted.owners[walk_to_third(&sorted, search(&sorted, position))])
DEFINE_PASS(pass_hash_and_search, OWN_HASH, sorted.owners[search(&sorted, position)])

void bench_qsort(void) {
    enum { NODES = 1000, EACH = 1024, ALL = NODES * EACH };
    hashring_node *nodes = make_nodes(NODES, 0);
    point *points = hash_labels(nodes, NODES, EACH);
    uint64_t *tokens = must(malloc(ALL * sizeof *tokens), NULL);
    for (size_t i = 0; i < ALL; i++) {
        tokens[i] = points[i].token;
    }
    double start = seconds_now();
    qsort(tokens, ALL, sizeof *tokens, by_token); // a token is the first field of a point
    printf("%f\n", seconds_now() - start);
    free(tokens);
    free(points);
    free(nodes);
}
