// Small rings of every scheme.
#include "base/text.h"
#include "support.h"

typedef enum { PLAIN, WEIGHTS, ZONES, STARTS, TOKENS, WIDE_TOKENS, SLOTS, RIAK } node_kind;

static const struct {
    const char *settings;
    node_kind kind;
} examples[] = {
    {"scheme: ring, vnodes: 40", WEIGHTS},
    {"scheme: ring, vnodes: 1, replicas: 2", PLAIN},
    {"scheme: ring, vnodes: 30, replicas: 4", ZONES},
    {"scheme: custom, hash: md5, label: '{node}-{i}', tie: after, vnodes: 20, replicas: 3", ZONES},
    {"scheme: custom, hash: crc32, label: '{i}{node}', tie: at, vnodes: 50, replicas: 2", WEIGHTS},
    {"scheme: balanced, replicas: 2, options: {partitions: 256}", ZONES},
    {"scheme: balanced, options: {partitions: 64}", WEIGHTS},
    {"scheme: modulo", WEIGHTS},
    {"scheme: range", STARTS},
    {"scheme: twemproxy, hash: murmur", WEIGHTS},
    {"scheme: twemproxy, hash: crc32", PLAIN},
    {"scheme: twemproxy, hash: crc32, options: {distribution: modula}", WEIGHTS},
    {"scheme: libmemcached", WEIGHTS},
    {"scheme: libmemcached, hash: fnv1_32, options: {distribution: consistent}", PLAIN},
    {"scheme: spymemcached", PLAIN},
    {"scheme: ketama", WEIGHTS},
    {"scheme: nginx, options: {down: ['1']}", WEIGHTS},
    {"scheme: haproxy", WEIGHTS},
    {"scheme: haproxy, hash: wt6, options: {hash_key: id-3.0}", PLAIN},
    {"scheme: haproxy, hash: crc32, options: {distribution: map-based}", WEIGHTS},
    {"scheme: dalli", WEIGHTS},
    {"scheme: envoy, options: {minimum_ring_size: 100}", WEIGHTS},
    {"scheme: maglev, options: {table_size: 251}", WEIGHTS},
    {"scheme: cassandra, replicas: {dc0: 3, dc1: 1}", TOKENS},
    {"scheme: cassandra, hash: md5, replicas: 2", WIDE_TOKENS},
    {"scheme: redis-cluster", SLOTS},
    {"scheme: riak, options: {ring_size: 16}", RIAK},
    {"scheme: jump", PLAIN},
    {"scheme: jump, hash: crc32, options: {variant: guava}", PLAIN},
    {"scheme: rendezvous, options: {variant: pymemcache}", PLAIN},
    {"scheme: rendezvous, options: {variant: go-redis}", PLAIN},
};

const char *example_name(size_t index) {
    return index < HR_COUNT(examples) ? examples[index].settings : NULL;
}

static void put_tokens(hr_text *text, size_t node, bool wide) {
    uint64_t seed = node;
    hr_text_printf(text, ", datacenter: dc%zu, zone: r%zu, tokens: [", node % 3, node % 2);
    for (int i = 0; i < 6; i++) {
        char digits[HR_DECIMAL_SIZE];
        uint64_t value = next_random(&seed);
        hr_text_printf(text, "%s%s, ", !wide && value & 1 ? "-" : "",
                       hr_decimal(wide ? hr_join(value >> 1, value) : value >> 1, digits));
    }
    hr_text_puts(text, "]");
}

static void put_fields(hr_text *text, node_kind kind, size_t node, size_t count) {
    if (kind == WEIGHTS || kind == ZONES) {
        hr_text_printf(text, kind == ZONES ? ", weight: %zu, zone: z%zu" : ", weight: %zu",
                       1 + node % 3, node * node % 5);
    } else if (kind == STARTS) {
        hr_text_printf(text, node ? ", starts: ['%c', '%c%c']" : ", starts: ['']",
                       (char)('A' + node), 'z', (char)('a' + node));
    } else if (kind == TOKENS || kind == WIDE_TOKENS) {
        put_tokens(text, node, kind == WIDE_TOKENS);
    } else if (kind == SLOTS) { // the last slots stay unassigned
        hr_text_printf(text, ", partitions: [%zu-%zu]", node * 16000 / count,
                       (node + 1) * 16000 / count - 1);
    } else if (kind == RIAK) {
        hr_text_puts(text, ", partitions: [");
        for (size_t partition = node; partition < 16; partition += count) {
            hr_text_printf(text, "%zu, ", partition);
        }
        hr_text_puts(text, "]");
    }
}

hashring *example_ring(size_t index, size_t node_count) {
    hr_text text = {0};
    hr_text_printf(&text, "{%s, nodes: [", examples[index].settings);
    for (size_t node = 0; node < node_count; node++) {
        // "1" and "11" collide under the label {i}{node}.
        hr_text_printf(&text, "{name: '%zu'", node == 2 ? 11 : node == 11 ? 2 : node);
        put_fields(&text, examples[index].kind, node, node_count);
        hr_text_puts(&text, "}, ");
    }
    hr_text_puts(&text, "]}");
    hashring_read_options options = {.rebalance = strstr(examples[index].settings, "balanced")};
    hashring_error error;
    hashring *ring = hashring_parse(text.bytes, text.length, &options, &error);
    free(text.bytes);
    if (!ring) {
        fail_msg("%s: %s", examples[index].settings, error.message);
    }
    return ring;
}
