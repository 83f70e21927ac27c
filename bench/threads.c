// The shared handle against a plain lookup and a pthread rwlock; and bounded loads.
#include "bench.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { NODES = 100, LAPS = 40, IN_FLIGHT = 2000 };

typedef struct {
    hashring *ring;
    hashring_shared *shared;
    pthread_rwlock_t *lock;
} guarded;

static uintptr_t pass_plain(const void *subject, const hashring_key *keys) {
    return pass_get_node(((const guarded *)subject)->ring, keys);
}

static uintptr_t pass_shared(const void *subject, const hashring_key *keys) {
    hashring_reader *reader =
        must(hashring_reader_new(((const guarded *)subject)->shared, NULL), NULL);
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        sum += (uintptr_t)hashring_get_node(hashring_reader_acquire(reader), keys[i].data,
                                            keys[i].length);
        hashring_reader_release(reader);
    }
    hashring_reader_free(reader);
    return sum;
}

static uintptr_t pass_locked(const void *subject, const hashring_key *keys) {
    const guarded *state = subject;
    uintptr_t sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        pthread_rwlock_rdlock(state->lock);
        sum += (uintptr_t)hashring_get_node(state->ring, keys[i].data, keys[i].length);
        pthread_rwlock_unlock(state->lock);
    }
    return sum;
}

typedef struct {
    pass_fn *pass;
    const guarded *state;
    size_t readers;
    bool publishes;
} crew;

static atomic_size_t running;

static void *read_laps(void *context) {
    const crew *team = context;
    for (int lap = 0; lap < LAPS; lap++) {
        team->pass(team->state, keys_of_length(USUAL_LENGTH));
    }
    running--;
    return NULL;
}

// Each publish is of a real change, made on a clone.
static void publish_while_running(hashring_shared *shared) {
    double start = seconds_now();
    for (size_t count = 0; running; usleep(1000)) {
        if (seconds_now() - start >= (double)count / 100) {
            hashring *next = must(hashring_shared_clone(shared, NULL), NULL);
            must_succeed(hashring_set_weight(next, hashring_node_at(next, 0)->name,
                                             (double)(1 + count++ % 2), NULL),
                         NULL);
            must_succeed(hashring_shared_publish(shared, &next, NULL), NULL);
        }
    }
}

static uintptr_t pass_crew(const void *subject, const hashring_key *keys) {
    (void)keys;
    crew team = *(const crew *)subject;
    pthread_t threads[2] = {0};
    running = team.readers;
    for (size_t i = 0; i < team.readers; i++) {
        pthread_create(&threads[i], NULL, read_laps, &team);
    }
    if (team.publishes) {
        publish_while_running(team.state->shared);
    }
    for (size_t i = 0; i < team.readers; i++) {
        pthread_join(threads[i], NULL);
    }
    return 0;
}

void bench_threads(void) {
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    hashring *ring = make_ring((hashring_config){.vnodes = POINTS}, NODES, 0);
    hashring *copy = must(hashring_clone(ring, NULL), NULL);
    guarded state = {ring, must(hashring_shared_new(&copy, NULL), NULL), &lock};
    contender alone[] = {{pass_shared, &state, 0}, {pass_plain, &state, 0}};
    race(alone, HR_COUNT(alone), keys_of_length(USUAL_LENGTH));
    crew crews[] = {{pass_shared, &state, 1, false},
                    {pass_shared, &state, 2, false},
                    {pass_locked, &state, 2, false},
                    {pass_shared, &state, 2, true}};
    contender teams[HR_COUNT(crews)];
    double each[HR_COUNT(crews)];
    for (size_t i = 0; i < HR_COUNT(crews); i++) {
        teams[i] = (contender){pass_crew, &crews[i], 0};
    }
    race(teams, HR_COUNT(teams), NULL);
    for (size_t i = 0; i < HR_COUNT(crews); i++) {
        each[i] = teams[i].best / (double)(crews[i].readers * LAPS * KEY_COUNT);
    }
    print_heading();
    print_row("acquire, look up, release", alone[0].best / KEY_COUNT, "a plain lookup",
              alone[1].best / KEY_COUNT, AT_MOST, 1.5);
    print_row("two readers, time per lookup", each[1], "one reader", each[0], FASTER, 1.8);
    print_row("", each[1], "two with a pthread rwlock", each[2], FASTER, 5);
    print_row("the same, 100 publishes a second", each[3], "none", each[1], AT_MOST, 1.25);
    hashring_shared_free(state.shared);
    hashring_free(ring);
}

static void run_zipf(const hashring *ring, double factor, const char *title) {
    enum { REQUESTS = 1000000, DISTINCT = 100000 };
    static hashring_lease leases[IN_FLIGHT];
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    hashring_bounded *bounded = must(hashring_bounded_new(ring, factor, NULL), NULL);
    memset(leases, 0, sizeof leases);
    uint64_t seed = 1;
    uint64_t peak = 0;
    size_t stayed = 0;
    for (size_t request = 0; request < REQUESTS; request++) {
        hashring_lease *lease = &leases[request % IN_FLIGHT];
        hashring_key key = keys[(size_t)pow(DISTINCT, ldexp((double)next_random(&seed), -64))];
        hashring_bounded_release(bounded, lease);
        const hashring_node *node = hashring_bounded_acquire(bounded, key.data, key.length, lease);
        uint64_t load = hashring_bounded_load(bounded, node->name);
        peak = HR_MAX(peak, load);
        stayed += strcmp(node->name, hashring_get_node(ring, key.data, key.length)->name) == 0;
    }
    printf("| %s | %s | %llu | %.1f%% |\n", title,
           factor < NODES ? TEXT("%.0f", ceil(factor * IN_FLIGHT / NODES)) : "",
           (unsigned long long)peak, 100.0 * (double)stayed / REQUESTS);
    hashring_bounded_free(bounded);
}

void bench_bounded(void) {
    hashring *ring = make_ring((hashring_config){0}, NODES, 0);
    puts(
        "| factor | bound | highest load seen | requests on their first node |\n|---|---|---|---|");
    run_zipf(ring, 2 * NODES, "unbounded");
    run_zipf(ring, 2, "2");
    run_zipf(ring, 1.25, "1.25");
    run_zipf(ring, 1, "1");
    hashring_free(ring);
}

// Bounded loads as one build of the library has them.
typedef struct {
    __typeof__(hashring_bounded_acquire) *acquire;
    __typeof__(hashring_bounded_release) *release;
    hashring_bounded *bounded;
} balancer;

static balancer balancer_from(void *library) {
    __typeof__(hashring_new) *new_ring = must_load(dlsym(library, "hashring_new"));
    __typeof__(hashring_free) *free_ring = must_load(dlsym(library, "hashring_free"));
    __typeof__(hashring_bounded_new) *bound = must_load(dlsym(library, "hashring_bounded_new"));
    hashring_error error;
    hashring_node *nodes = make_nodes(NODES, 0);
    hashring_config config = {.vnodes = POINTS, .nodes = nodes, .node_count = NODES};
    hashring *ring = must(new_ring(&config, &error), &error);
    balancer made = {must_load(dlsym(library, "hashring_bounded_acquire")),
                     must_load(dlsym(library, "hashring_bounded_release")),
                     must(bound(ring, 0, &error), &error)};
    free_ring(ring);
    free(nodes);
    return made;
}

typedef struct {
    balancer with;
    size_t held; // leases that it keeps out
    const hashring_key *keys;
    size_t count;
} client;

static void *make_requests(void *context) {
    client own = *(const client *)context;
    hashring_lease leases[IN_FLIGHT] = {0};
    for (size_t i = 0, oldest = 0; i < own.count + own.held; i++) {
        own.with.release(own.with.bounded, &leases[oldest]);
        if (i < own.count) {
            own.with.acquire(own.with.bounded, own.keys[i].data, own.keys[i].length,
                             &leases[oldest]);
        }
        oldest = oldest + 1 < own.held ? oldest + 1 : 0;
    }
    return NULL;
}

// On a core of its own, for on a short run the scheduler would let two threads take turns.
static pthread_t start_on_core(size_t index, client *work) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    index %= (size_t)CPU_COUNT(&cores);
    for (size_t core = 0, seen = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && seen++ != index) {
            CPU_CLR(core, &cores);
        }
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, make_requests, work) != 0) {
        must(NULL, &(hashring_error){.message = "cannot start a thread"});
    }
    pthread_attr_destroy(&attributes);
    return thread;
}

// With no threads, the caller makes the requests.
static double time_requests(balancer with, size_t threads, size_t in_flight) {
    const hashring_key *keys = keys_of_length(USUAL_LENGTH);
    size_t count = HR_MAX(threads, 1);
    size_t each = KEY_COUNT / count;
    client clients[] = {{with, in_flight / count, keys, each},
                        {with, in_flight / count, keys + each, each}};
    pthread_t started[HR_COUNT(clients)] = {0};
    double start = seconds_now();
    if (threads == 0) {
        make_requests(&clients[0]);
    }
    for (size_t i = 0; i < threads; i++) {
        started[i] = start_on_core(i, &clients[i]);
    }
    for (size_t i = 0; i < threads; i++) {
        pthread_join(started[i], NULL);
    }
    return (seconds_now() - start) / KEY_COUNT;
}

// The median pass counts, since the best would be one in which the threads happened not to meet.
void bench_leases(const char *commit, const char *path) {
    enum { PASSES = 15 };
    static const char *const titles[] = {"no thread ever started", "one thread", "two threads"};
    // Without RTLD_DEEPBIND, the earlier library's calls to itself would reach ours.
    balancer sides[] = {balancer_from(RTLD_DEFAULT),
                        balancer_from(must_load(dlopen(path, RTLD_NOW | RTLD_DEEPBIND)))};
    print_heading();
    for (size_t threads = 0; threads < HR_COUNT(titles); threads++) {
        for (size_t busy = 0; busy < 2; busy++) {
            size_t in_flight = busy ? IN_FLIGHT : HR_MAX(threads, 1);
            double times[2][PASSES];
            for (size_t i = 0; i < 2 * PASSES; i++) {
                times[i % 2][i / 2] = time_requests(sides[i % 2], threads, in_flight);
            }
            print_row(TEXT("%s, %zu in flight", titles[threads], in_flight),
                      median(times[0], PASSES), commit, median(times[1], PASSES), FASTER,
                      threads < 2 ? 1.3 : 1.5);
        }
    }
}
