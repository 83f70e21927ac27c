// Our lookups against those of other libraries, which bench/rivals/lib.rs wraps.
#include "bench.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdatomic.h>

enum { NODES = 100 };
// The stream is at least twice the size of a core's own caches.
enum { STREAM_BYTES = 4 << 20, CACHE_LINE = 64, COLD_ROUNDS = 41, COLD_SAMPLES = 100 };

// What a lookup returns: a node of ours, a name, or an IPv4 address.
typedef enum { NODE, NAME, ADDRESS } answer_kind;
typedef const char *name_fn(const void *table, const void *key, size_t length);
typedef uint32_t address_fn(const void *table, const void *key, size_t length);

typedef struct {
    answer_kind kind;
    void *table;
    union {
        void *symbol;
        name_fn *name;
        address_fn *address;
    } get;
} library;

// Returns the first byte of the node's name or address, which is under 128.
HR_INLINE size_t look_up(library from, answer_kind kind, const char *key, size_t length) {
    switch (kind) {
    case NODE:
        return (uint8_t)hashring_get_node(from.table, key, length)->name[0];
    case NAME:
        return (uint8_t)from.get.name(from.table, key, length)[0];
    default:
        return from.get.address(from.table, key, length) >> 24;
    }
}

// A chained lookup's key is offset by a zero that is only known once the last lookup has ended.
HR_INLINE uintptr_t look_up_all(library from, answer_kind kind, const hashring_key *keys,
                                bool chained) {
    size_t byte = 0;
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        const char *key = keys[i].data;
        byte = look_up(from, kind, key + (chained ? byte / 128 : 0), keys[i].length);
        sum += byte;
    }
    return sum;
}

// Each kind gets a loop of its own, with no test of the kind inside.
HR_INLINE uintptr_t pass(const library *from, const hashring_key *keys, bool chained) {
    return from->kind == NODE   ? look_up_all(*from, NODE, keys, chained)
           : from->kind == NAME ? look_up_all(*from, NAME, keys, chained)
                                : look_up_all(*from, ADDRESS, keys, chained);
}

static uintptr_t pass_loop(const void *subject, const hashring_key *keys) {
    return pass(subject, keys, false);
}

static uintptr_t pass_chained(const void *subject, const hashring_key *keys) {
    return pass(subject, keys, true);
}

// Lets nothing later begin until everything earlier has ended.
HR_INLINE void serialize(void) {
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb ld\n\tisb" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static volatile size_t sink;

// With no key, this times the clock alone.
static HR_NOINLINE double time_once(const library *from, const char *key) {
    library copy = *from;
    double start = seconds_now();
    serialize();
    sink = key ? look_up(copy, copy.kind, key, USUAL_LENGTH) : 0;
    serialize();
    return seconds_now() - start;
}

// A mean, since the clock may tick only every 10 ns; trimmed, since interrupts land on a few.
static double time_cold(const library *from, const hashring_key *keys) {
    static volatile char stream[STREAM_BYTES];
    for (size_t at = 0; at < STREAM_BYTES; at += CACHE_LINE) {
        stream[at] = 1; // pages that were never written would all be the same page
    }
    double times[COLD_SAMPLES];
    for (size_t i = 0; i < COLD_SAMPLES; i++) {
        // Or else other programs would decide how much of the table the shared cache still has.
        for (size_t other = 0; other < COLD_SAMPLES; other++) {
            sink = look_up(*from, from->kind, keys[other].data, USUAL_LENGTH);
        }
        for (size_t at = 0; at < STREAM_BYTES; at += CACHE_LINE) {
            (void)stream[at];
        }
        char key[USUAL_LENGTH]; // in the cache, as a key is that a server has just parsed
        memcpy(key, keys[i].data, sizeof key);
        time_once(from, NULL); // brings the clock back into the cache
        double clock = time_once(from, NULL);
        times[i] = time_once(from, key) - clock;
    }
    return trimmed_mean(times, COLD_SAMPLES, COLD_SAMPLES / 20);
}

typedef struct {
    const char *title;
    const char *prefix; // of a rival's functions
    hashring_config config;
    library library;
    double loop, chained, cold;
    size_t bytes;
} entry;

static library open_library(const entry *wanted, void *rivals, const char *const names[]) {
    if (!wanted->prefix) {
        return (library){.kind = NODE, .table = make_ring(wanted->config, NODES, 0)};
    }
    union {
        void *symbol;
        void *(*call)(const char *const names[], size_t count);
    } make = {must_load(dlsym(rivals, TEXT("%s_new", wanted->prefix)))};
    return (library){wanted->library.kind,
                     make.call(names, NODES),
                     {must_load(dlsym(rivals, TEXT("%s_get", wanted->prefix)))}};
}

static void require_same_nodes(library nginx, library pingora, const hashring_key *keys) {
    for (const hashring_key *key = keys; key < keys + KEY_COUNT; key++) {
        struct in_addr address = {
            htonl(pingora.get.address(pingora.table, key->data, key->length))};
        const char *name = hashring_get_node(nginx.table, key->data, key->length)->name;
        words host = format_words("%s:", inet_ntoa(address));
        if (strncmp(name, host.text, strlen(host.text)) != 0) {
            fprintf(stderr, "nginx and pingora-ketama disagree on the key %.*s\n", (int)key->length,
                    (const char *)key->data);
            exit(EXIT_FAILURE);
        }
    }
}

enum { BALANCED, RING, LARGE_RING, NGINX, PINGORA, ANCHOR, MAGLEV, MODULO, ENTRIES };

static void time_entries(entry all[ENTRIES], const hashring_key *keys) {
    contender warm[2 * ENTRIES];
    for (size_t i = 0; i < ENTRIES; i++) {
        warm[i] = (contender){pass_loop, &all[i].library, 0};
        warm[ENTRIES + i] = (contender){pass_chained, &all[i].library, 0};
    }
    race(warm, HR_COUNT(warm), keys);
    double cold[ENTRIES][COLD_ROUNDS];
    for (size_t round = 0; round < COLD_ROUNDS; round++) {
        for (size_t i = 0; i < ENTRIES; i++) {
            cold[i][round] = time_cold(&all[i].library, keys + round * COLD_SAMPLES);
        }
    }
    for (size_t i = 0; i < ENTRIES; i++) {
        all[i].loop = warm[i].best / KEY_COUNT;
        all[i].chained = warm[ENTRIES + i].best / KEY_COUNT;
        all[i].cold = median(cold[i], COLD_ROUNDS);
    }
}

static void print_entries(const entry all[ENTRIES]) {
    puts("| 100 nodes | in a loop | each waiting on the last | cold | memory |\n"
         "|---|---|---|---|---|");
    for (const entry *each = all; each < all + ENTRIES; each++) {
        char texts[3][24];
        printf("| %s | %s | %s | %s | %.0f KB |\n", each->title, time_text(each->loop, texts[0]),
               time_text(each->chained, texts[1]), time_text(each->cold, texts[2]),
               (double)each->bytes / 1000);
    }
    puts("");
    print_heading();
    print_row("`ring` at 160 points, cold", all[RING].cold, "pingora-ketama", all[PINGORA].cold,
              FASTER, 3);
    print_row("`balanced`, cold", all[BALANCED].cold, "AnchorHash", all[ANCHOR].cold, AT_MOST,
              1.25);
    print_row("`nginx`, in a loop", all[NGINX].loop, "pingora-ketama", all[PINGORA].loop, FASTER,
              6);
}

void bench_rivals(const char *path) {
    static entry all[ENTRIES] = {
        [BALANCED] = {"hashring `balanced`", .config = {.scheme = "balanced"}},
        [RING] = {"hashring `ring`, 160 points", .config = {.vnodes = POINTS}},
        [LARGE_RING] = {"hashring `ring`, 1,024 points", .config = {.vnodes = 1024}},
        [NGINX] = {"hashring `nginx`", .config = {.scheme = "nginx"}},
        [PINGORA] = {"pingora-ketama", "pingora", .library.kind = ADDRESS},
        [ANCHOR] = {"AnchorHash", "anchor", .library.kind = NAME},
        [MAGLEV] = {"Maglev", "maglev", .library.kind = NAME},
        [MODULO] = {"`XXH3 % N`", "modulo", .library.kind = NAME}};
    void *rivals = must_load(dlopen(path, RTLD_NOW));
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    hashring_node *nodes = make_nodes(NODES, 0);
    const char *names[NODES];
    for (size_t i = 0; i < NODES; i++) {
        names[i] = nodes[i].name;
    }
    for (entry *each = all; each < all + ENTRIES; each++) {
        // Twice, since malloc counts as used the small blocks that the first leaves in its cache.
        open_library(each, rivals, names);
        size_t before = heap_in_use();
        each->library = open_library(each, rivals, names);
        each->bytes = heap_in_use() - before;
    }
    free(nodes);
    require_same_nodes(all[NGINX].library, all[PINGORA].library, keys);
    time_entries(all, keys);
    print_entries(all);
}
