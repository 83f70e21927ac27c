// A libFuzzer target, compiled once for the ring file and once for each importer.
#include "placement/kinds.h"
#include "ring/ring.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The linker sends allocations here. Large tables are refused, so that a huge weight costs no time.
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses the names.
void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size) {
    return size < 2 << 20 ? __real_malloc(size) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

static void require(bool condition, const hashring_error *error) {
    if (!condition && error->status != HASHRING_NO_MEMORY) {
        fprintf(stderr, "broken promise: %s\n", error->message);
        abort();
    }
}

// Whatever loads must save, load again as the same ring, and have shares that add up.
static void exercise(const hashring *ring, const uint8_t *data, size_t size) {
    hashring_error error = {.message = "the results disagree"};
    if (ring->placement.ops == &hr_point_ops) {
        hr_owner_rules rules = {.members = ring->roster.by_id, .zone_of = ring->roster.zone_of};
        require(!hr_table_fault(&ring->placement.points.table, &rules), &error);
    }
    const hashring_node *nodes[4] = {NULL};
    hashring_get_replicas(ring, data, size, nodes, 4);
    require(nodes[0] == hashring_get_node(ring, data, size), &error);

    char *texts[] = {hashring_dump(ring, &error), hashring_dump_json(ring, &error)};
    for (size_t i = 0; i < HR_COUNT(texts); i++) {
        hashring *again =
            texts[i] ? hashring_parse(texts[i], strlen(texts[i]), NULL, &error) : NULL;
        require(again && hashring_fingerprint(again) == hashring_fingerprint(ring), &error);
        hashring_free(again);
        hashring_string_free(texts[i]);
    }

    if (!hashring_can(ring, HASHRING_ARCS)) { // sampling would take most of the fuzzer's time
        return;
    }
    hashring_stats *stats = hashring_stats_new(ring, NULL, &error);
    double total = 0;
    for (size_t i = 0; stats && i < stats->node_count; i++) {
        total += stats->nodes[i].share;
    }
    require(total > 0.999999 && total < 1.000001, &error);
    hashring_stats_free(stats);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    // The size picks among the options, so that a real file is a seed as it stands.
    static const hashring_datacenter datacenters[] = {{"dc1", 3}, {"dc2", 2}};
    hashring_read_options options = {.format = strcmp(FORMAT, "ring") == 0 ? NULL : FORMAT};
    options.rebalance = !options.format && size % 4 == 0 && memmem(data, size, "balanced", 8);
    if (strcmp(FORMAT, "cassandra") == 0) {
        options.replicas = size % 2 ? 2 : 0;
        options.datacenters = datacenters;
        options.datacenter_count = size % 2 ? 0 : 2;
    }
    hashring_error error = {0};
    hashring *ring = hashring_parse((const char *)data, size, &options, &error);
    if (ring) {
        exercise(ring, data, size);
    } else {
        require(error.status != HASHRING_OK && error.message[0], &error);
    }
    hashring_free(ring);
    return 0;
}
