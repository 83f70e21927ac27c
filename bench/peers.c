// The peers' schemes against libmemcached itself, and against their own hash with a binary search.
#include "base/xxh.h"
#include "baseline.h"
#include "hash/haproxy_hashes.h"
#include "hash/rendezvous.h"
#include "scheme/scheme.h"

#include <libmemcached/memcached.h>

enum { NODES = 100, TOKENS_EACH = 256 };

// All the servers are pushed at once, so that the library builds its ring only once.
static memcached_st *make_client(const hashring_node *nodes) {
    memcached_st *client = must(memcached_create(NULL), NULL);
    memcached_behavior_set(client, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
    memcached_server_st *servers = NULL;
    for (size_t i = 0; i < NODES; i++) {
        memcached_return_t result;
        servers = memcached_server_list_append(
            servers, TEXT("%.*s", (int)strcspn(nodes[i].name, ":"), nodes[i].name), 11212, &result);
    }
    memcached_server_push(client, servers);
    memcached_server_list_free(servers);
    return client;
}

static uintptr_t pass_generate_hash(const void *subject, const hashring_key *keys) {
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        sum += memcached_generate_hash(subject, keys[i].data, keys[i].length);
    }
    return sum;
}

static uintptr_t pass_their_build(const void *subject, const hashring_key *keys) {
    (void)keys;
    memcached_free(make_client(subject));
    return 0;
}

static uintptr_t pass_our_build(const void *subject, const hashring_key *keys) {
    (void)keys;
    hashring_free(must(
        hashring_new(
            &(hashring_config){.scheme = "libmemcached", .nodes = subject, .node_count = NODES},
            NULL),
        NULL));
    return 0;
}

static void time_libmemcached(void) {
    const char *rival = "libmemcached";
    hashring_node *nodes = make_nodes(NODES, 0);
    hashring *ring = make_ring((hashring_config){.scheme = "libmemcached"}, NODES, 0);
    memcached_st *client = make_client(nodes);
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    for (size_t i = 0; i < KEY_COUNT; i += 7) {
        if (hashring_node_at(ring, memcached_generate_hash(client, keys[i].data, keys[i].length)) !=
            hashring_get_node(ring, keys[i].data, keys[i].length)) {
            must(NULL, &(hashring_error){.message = "libmemcached disagrees with the ring"});
        }
    }
    contender all[] = {
        {pass_get_node, ring, 0}, {pass_get_nodes, ring, 0}, {pass_generate_hash, client, 0}};
    race(all, HR_COUNT(all), keys);
    print_row("`libmemcached`, single", all[0].best / KEY_COUNT, rival, all[2].best / KEY_COUNT,
              FASTER, 2);
    print_row("`libmemcached`, batch", all[1].best / KEY_COUNT, rival, all[2].best / KEY_COUNT,
              FASTER, 10);
    race(all, HR_COUNT(all), keys_of_length(MIXED_LENGTHS));
    print_row("`libmemcached`, single, mixed keys", all[0].best / KEY_COUNT, rival,
              all[2].best / KEY_COUNT, FASTER, 0);
    print_row("`libmemcached`, batch, mixed keys", all[1].best / KEY_COUNT, rival,
              all[2].best / KEY_COUNT, FASTER, 0);
    contender builds[] = {{pass_our_build, nodes, 0}, {pass_their_build, nodes, 0}};
    race(builds, HR_COUNT(builds), NULL);
    print_row("`libmemcached`, build", builds[0].best, rival, builds[1].best, FASTER, 5);
    memcached_free(client);
    hashring_free(ring);
    free(nodes);
}

// Frees the ring.
static void time_against_search(const char *measure, hashring *ring, const hr_hash *hash,
                                double target) {
    baseline sorted = baseline_of(ring, hash);
    require_same_answers(&sorted, ring);
    contender all[] = {{pass_get_node, ring, 0}, {pass_hash_and_search, &sorted, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row(measure, all[0].best / KEY_COUNT, "same hash, binary search", all[1].best / KEY_COUNT,
              FASTER, target);
    baseline_free(&sorted);
    hashring_free(ring);
}

// Tokens are random, in a part of the ring 2^crowding times smaller than the whole.
static hashring *cassandra_ring(hashring_config config, size_t tokens_each, unsigned crowding) {
    static char texts[NODES * TOKENS_EACH][24];
    static const char *tokens[NODES * TOKENS_EACH];
    hashring_node *nodes = make_nodes(NODES, 3);
    uint64_t seed = 1;
    for (size_t i = 0; i < NODES * tokens_each; i++) {
        snprintf(texts[i], sizeof texts[i], "%lld",
                 (long long)next_random(&seed) / (1LL << crowding));
        tokens[i] = texts[i];
    }
    for (size_t i = 0; i < NODES; i++) {
        nodes[i].datacenter = i % 2 ? "east" : "west";
        nodes[i].tokens = tokens + i * tokens_each;
        nodes[i].token_count = tokens_each;
    }
    config.scheme = "cassandra";
    config.nodes = nodes;
    config.node_count = NODES;
    hashring_error error;
    hashring *ring = must(hashring_new(&config, &error), &error);
    free(nodes);
    return ring;
}

static void time_cassandra(void) {
    const hr_hash *hash = &hr_hash_cassandra_murmur3;
    const hashring_config simple = {0};
    time_against_search("`cassandra`, 256 tokens a node", cassandra_ring(simple, TOKENS_EACH, 0),
                        hash, 3);
    time_against_search("the same, all in 1/8 of the ring", cassandra_ring(simple, TOKENS_EACH, 3),
                        hash, 1);
    time_against_search("the same, all in 1/2^30 of it", cassandra_ring(simple, TOKENS_EACH, 30),
                        hash, 1);
    time_against_search("one token a node, all in 1/2^30 of it", cassandra_ring(simple, 1, 30),
                        hash, 1);
    hashring_datacenter datacenters[] = {{"east", 3}, {"west", 3}};
    hashring *ring = cassandra_ring(
        (hashring_config){.datacenters = datacenters, .datacenter_count = 2}, TOKENS_EACH, 0);
    contender all[] = {{pass_get_replicas, ring, 0}, {pass_get_node, ring, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row("`cassandra`, 3 replicas in each of 2 datacenters", all[0].best / KEY_COUNT,
              "our single lookup", all[1].best / KEY_COUNT, AT_MOST, 4);
    hashring_free(ring);
}

// Lamping and Veach's five lines.
HR_INLINE size_t jump_as_published(hashring_key key) {
    uint64_t random = XXH64(key.data, key.length, 0);
    int64_t bucket = 0;
    for (int64_t next = 0; next < NODES;) {
        bucket = next;
        random = random * 2862933555777941757 + 1;
        next = (int64_t)((double)(bucket + 1) * (0x1p31 / (double)(int64_t)((random >> 33) + 1)));
    }
    return (size_t)bucket;
}

__attribute__((flatten)) static uintptr_t pass_jump(const void *subject, const hashring_key *keys) {
    (void)subject;
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        sum += jump_as_published(keys[i]);
    }
    return sum;
}

static void time_jump(void) {
    hashring *ring = make_ring((hashring_config){.scheme = "jump"}, NODES, 0);
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (hashring_node_at(ring, jump_as_published(keys[i])) !=
            hashring_get_node(ring, keys[i].data, keys[i].length)) {
            must(NULL, &(hashring_error){.message = "the paper disagrees with the ring"});
        }
    }
    contender all[] = {{pass_get_node, ring, 0}, {pass_get_nodes, ring, 0}, {pass_jump, NULL, 0}};
    race(all, HR_COUNT(all), keys);
    print_row("`jump`, single", all[0].best / KEY_COUNT, "the paper's function",
              all[2].best / KEY_COUNT, FASTER, 2);
    print_row("`jump`, batch", all[1].best / KEY_COUNT, "the paper's function",
              all[2].best / KEY_COUNT, FASTER, 2);
    hashring_free(ring);
}

__attribute__((flatten)) static uintptr_t pass_xxh64_modulo(const void *subject,
                                                            const hashring_key *keys) {
    size_t nodes = hashring_node_count(subject);
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        sum += XXH64(keys[i].data, keys[i].length, 0) % nodes;
    }
    return sum;
}

static void time_maglev(void) {
    hashring *ring = make_ring((hashring_config){.scheme = "maglev"}, NODES, 0);
    contender all[] = {{pass_get_node, ring, 0}, {pass_xxh64_modulo, ring, 0}};
    race(all, HR_COUNT(all), keys_of_length(USUAL_LENGTH));
    print_row("`maglev`", all[0].best / KEY_COUNT, "same hash, modulo", all[1].best / KEY_COUNT,
              AT_MOST, 1.3);
    hashring_free(ring);
}

// Rendezvous hashing as its peers write it, with each name's share of the work done beforehand.
typedef struct {
    size_t (*find)(const void *plain, hashring_key key);
    uint64_t hashes[NODES];
    char texts[NODES][64]; // a name and a dash, with room for the key
    size_t lengths[NODES];
} plain_rendezvous;

enum { RENDEZVOUS_KEYS = KEY_COUNT / 8 };

__attribute__((flatten)) static size_t find_as_go_redis(const void *subject, hashring_key key) {
    const plain_rendezvous *plain = subject;
    key = hr_tagged_part("{}", key);
    uint64_t hash = XXH64(key.data, key.length, 0);
    uint64_t best = 0;
    size_t winner = 0;
    for (size_t i = 0; i < NODES; i++) {
        uint64_t score = hr_xorshift(hash ^ plain->hashes[i]) * HR_GO_REDIS_MULTIPLIER;
        winner = score > best ? i : winner;
        best = HR_MAX(best, score);
    }
    return winner;
}

// The keys are ASCII and these names do not tie, so the loop need handle neither.
static size_t find_as_pymemcache(const void *subject, hashring_key key) {
    plain_rendezvous *plain = (plain_rendezvous *)subject;
    hr_u128 best = 0;
    size_t winner = 0;
    for (size_t i = 0; i < NODES; i++) {
        memcpy(plain->texts[i] + plain->lengths[i], key.data, key.length);
    }
    for (size_t i = 0; i < NODES; i++) {
        hr_u128 score =
            hr_hash_murmur3_32.of((const uint8_t *)plain->texts[i], plain->lengths[i] + key.length);
        winner = score > best ? i : winner;
        best = HR_MAX(best, score);
    }
    return winner;
}

static uintptr_t pass_plain_loop(const void *subject, const hashring_key *keys) {
    const plain_rendezvous *plain = subject;
    uintptr_t sum = 0;
    for (size_t i = 0; i < RENDEZVOUS_KEYS; i++) {
        sum += plain->find(plain, keys[i]);
    }
    return sum;
}

static void time_rendezvous(const char *variant, size_t (*find)(const void *, hashring_key)) {
    hashring *ring = make_ring((hashring_config){.scheme = "rendezvous",
                                                 .options = &(hashring_option){"variant", variant},
                                                 .option_count = 1},
                               NODES, 0);
    plain_rendezvous plain = {.find = find};
    for (size_t i = 0; i < NODES; i++) {
        const char *name = hashring_node_at(ring, i)->name;
        plain.hashes[i] = XXH64(name, strlen(name), 0);
        plain.lengths[i] = (size_t)snprintf(plain.texts[i], sizeof plain.texts[i], "%s-", name);
    }
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    for (size_t i = 0; i < RENDEZVOUS_KEYS; i++) {
        if (hashring_node_at(ring, find(&plain, keys[i])) !=
            hashring_get_node(ring, keys[i].data, keys[i].length)) {
            must(NULL, &(hashring_error){.message = "the plain loop disagrees with the ring"});
        }
    }
    contender all[] = {{pass_get_node, ring, 0}, {pass_plain_loop, &plain, 0}};
    race(all, HR_COUNT(all), keys);
    print_row(TEXT("`rendezvous`, %s", variant), all[0].best / KEY_COUNT, "a plain loop",
              all[1].best / RENDEZVOUS_KEYS, FASTER, 3);
    hashring_free(ring);
}

void bench_peers(void) {
    static const struct {
        const char *scheme;
        const hr_hash *hash;
        double target;
    } rings[] = {{"twemproxy", &hr_hash_fnv1a_64_low_signed, 3},
                 {"nginx", &hr_hash_crc32, 3},
                 {"haproxy", &hr_hash_sdbm_mixed, 3},
                 {"dalli", &hr_hash_crc32, 3},
                 {"envoy", &hr_hash_xxh64, 4}};
    print_heading();
    time_libmemcached();
    for (size_t i = 0; i < HR_COUNT(rings); i++) {
        time_against_search(TEXT("`%s`", rings[i].scheme),
                            make_ring((hashring_config){.scheme = rings[i].scheme}, NODES, 0),
                            rings[i].hash, rings[i].target);
    }
    time_cassandra();
    time_jump();
    time_maglev();
    time_rendezvous("go-redis", find_as_go_redis);
    time_rendezvous("pymemcache", find_as_pymemcache);
}
