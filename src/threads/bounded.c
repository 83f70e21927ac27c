// Consistent hashing with bounded loads.
//
// A request counts itself in flight, works out the total, and then raises one node's load by
// compare-and-swap, from a value that is under the bound for that total. The total is no more than
// the requests that were in flight when it counted itself, and the node's mark is of the same
// moment as the live weight. So no node is given a request past its bound, however the threads
// interleave.
//
// The lock orders changes. A request takes it only to wait out a change that it has run into, or
// to free a replaced ring.
#include "platform/counter.h"
#include "threads/shared.h"

#include <math.h>

// One for each name, shared by the generations that have a node of that name.
typedef struct {
    _Atomic uint64_t load;
    size_t generations;
} account;

typedef struct {
    account *account;
    atomic_bool down;
} node_state;

#define REPLACED (UINT64_C(1) << 63)

// A ring, which stays until its last request ends. The struct itself is then reused and not freed,
// since a thread that read the pointer long ago may yet count itself here.
typedef struct generation {
    alignas(HR_CACHE_LINE) _Atomic uint64_t requests; // with REPLACED, unless it is current
    alignas(HR_CACHE_LINE) hashring *ring;            // NULL while it waits to be reused
    node_state *nodes;                                // by owner number
    _Atomic uint64_t live_weight_high, live_weight_low;
    hashring_walk *walk; // has queues, and so serves one request at a time
    struct generation *next;
    alignas(HR_CACHE_LINE) atomic_bool walk_in_use;
} generation;

struct hashring_bounded {
    uint64_t factor; // in millionths
    // Odd during a change to `current`, a mark or the live weight. What is read between two equal
    // and even readings is of one moment, as in a sequence lock.
    _Atomic uint64_t version;
    _Atomic(generation *) current;
    _Atomic uint64_t older_requests; // the sum over the replaced generations
    pthread_mutex_t lock;
    generation *generations;
};

static hr_u128 live_weight(const generation *of) {
    return (hr_u128)of->live_weight_high << 64 | of->live_weight_low;
}

static void set_live_weight(generation *of, hr_u128 weight) {
    of->live_weight_high = (uint64_t)(weight >> 64);
    of->live_weight_low = (uint64_t)weight;
}

static uint64_t live_weight_of(const generation *in, const hr_member *member) {
    return hr_is_live(member) && !in->nodes[member->id].down ? member->millionths : 0;
}

/* ---- Changes, under the lock ----------------------------------------------------------------- */

static node_state *find_node(const generation *in, const char *name) {
    const hr_member *member = in && in->ring ? hr_roster_find(&in->ring->roster, name) : NULL;
    return member ? &in->nodes[member->id] : NULL;
}

static account *find_account(const hashring_bounded *bounded, const char *name) {
    const node_state *node = find_node(bounded->current, name);
    for (const generation *each = bounded->generations; each && !node; each = each->next) {
        node = find_node(each, name);
    }
    return node ? node->account : NULL;
}

static void empty(generation *old) {
    for (size_t id = 0; old->nodes && id < old->ring->roster.id_limit; id++) {
        account *own = old->nodes[id].account;
        if (own && --own->generations == 0) {
            free(own);
        }
    }
    free(old->nodes);
    hashring_walk_free(old->walk);
    hashring_free(old->ring);
    old->nodes = NULL;
    old->walk = NULL;
    old->ring = NULL;
}

static void empty_if_done(generation *old) {
    if (old->requests == REPLACED) {
        empty(old);
    }
}

static generation *unused_generation(hashring_bounded *bounded) {
    generation *found = bounded->generations;
    while (found && found->ring) {
        found = found->next;
    }
    if (!found && (found = aligned_alloc(HR_CACHE_LINE, sizeof *found)) != NULL) {
        *found = (generation){.requests = REPLACED, .next = bounded->generations};
        bounded->generations = found;
    }
    return found;
}

// `fresh` takes the ring, even when this fails for lack of memory.
static bool fill(const hashring_bounded *bounded, generation *fresh, hashring *ring) {
    fresh->walk = hashring_walk_new(ring, NULL);
    fresh->nodes = HR_NEW(node_state, ring->roster.id_limit);
    bool done = fresh->walk && fresh->nodes;
    hr_u128 weight = 0;
    for (size_t i = 0; done && i < ring->roster.members.count; i++) {
        const hr_member *member = ring->roster.members.at[i];
        const node_state *before = find_node(bounded->current, member->name);
        account *own = before ? before->account : find_account(bounded, member->name);
        own = own ? own : HR_NEW(account, 1);
        done = own != NULL;
        if (done) {
            own->generations++;
            fresh->nodes[member->id] = (node_state){own, before && before->down};
            weight += live_weight_of(fresh, member);
        }
    }
    set_live_weight(fresh, weight);
    fresh->ring = ring; // last, or find_account would look here
    return done;
}

static bool install(hashring_bounded *bounded, hashring *ring) {
    generation *fresh = unused_generation(bounded);
    if (!fresh) {
        hashring_free(ring);
        return false;
    }
    if (!fill(bounded, fresh, ring)) {
        empty(fresh);
        return false;
    }
    generation *old = bounded->current;
    bounded->version++;
    bounded->older_requests -= atomic_fetch_sub(&fresh->requests, REPLACED) - REPLACED;
    bounded->older_requests += old ? atomic_fetch_add(&old->requests, REPLACED) : 0;
    bounded->current = fresh;
    bounded->version++;
    if (old) {
        empty_if_done(old);
    }
    return true;
}

hashring_status hashring_bounded_set_ring(hashring_bounded *bounded, const hashring *ring,
                                          hashring_error *error) {
    if (!hashring_can(ring, HASHRING_FAILOVER)) {
        return hr_fail(
            error, HASHRING_UNSUPPORTED,
            "loads cannot be bounded in this %s ring, whose keys do not pass on to the next node",
            ring->settings.config.scheme);
    }
    hashring *copy = hashring_clone(ring, NULL);
    pthread_mutex_lock(&bounded->lock);
    bool done = copy && install(bounded, copy);
    pthread_mutex_unlock(&bounded->lock);
    return done ? HASHRING_OK : hr_no_memory(error);
}

hashring_bounded *hashring_bounded_new(const hashring *ring, double factor, hashring_error *error) {
    factor = factor == 0 ? 1.25 : factor;
    if (!(factor >= 1 && factor <= HR_MILLION)) {
        (void)hr_fail(error, HASHRING_INVALID, "the load factor must be from 1 to 1000000");
        return NULL;
    }
    hashring_bounded *bounded = malloc(sizeof *bounded);
    if (!bounded) {
        (void)hr_no_memory(error);
        return NULL;
    }
    *bounded = (hashring_bounded){.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .factor = (uint64_t)llround(factor * HR_MILLION)};
    if (hashring_bounded_set_ring(bounded, ring, error) != HASHRING_OK) {
        hashring_bounded_free(bounded);
        return NULL;
    }
    return bounded;
}

hashring_status hashring_bounded_set_down(hashring_bounded *bounded, const char *name, bool down,
                                          hashring_error *error) {
    pthread_mutex_lock(&bounded->lock);
    generation *current = bounded->current;
    hr_member *member;
    hashring_status status = hr_roster_require(&current->ring->roster, name, &member, error);
    if (status == HASHRING_OK) {
        hr_u128 others = live_weight(current) - live_weight_of(current, member);
        bounded->version++;
        current->nodes[member->id].down = down;
        set_live_weight(current, others + live_weight_of(current, member));
        bounded->version++;
    }
    pthread_mutex_unlock(&bounded->lock);
    return status;
}

uint64_t hashring_bounded_load(hashring_bounded *bounded, const char *name) {
    pthread_mutex_lock(&bounded->lock);
    const account *own = name ? find_account(bounded, name) : NULL;
    uint64_t load = own    ? own->load
                    : name ? 0
                           : bounded->current->requests + bounded->older_requests;
    pthread_mutex_unlock(&bounded->lock);
    return load;
}

void hashring_bounded_free(hashring_bounded *bounded) {
    if (!bounded) {
        return;
    }
    for (generation *each = bounded->generations, *next; each; each = next) {
        next = each->next;
        empty(each);
        free(each);
    }
    pthread_mutex_destroy(&bounded->lock);
    free(bounded);
}

/* ---- Requests -------------------------------------------------------------------------------- */

typedef struct {
    hashring_key key;
    const char *const *tried;
    size_t tried_count;

    uint64_t version;
    generation *in;
    uint64_t total;      // of requests in flight, this one included
    hr_u128 live_weight; // without the nodes tried, or else the others could all be full
    uint64_t full_loads; // the sum over the nodes that had no room
    uint64_t *passed;    // a set of owners: those tried
} request;

HR_NOINLINE static void leave_replaced(hashring_bounded *bounded, generation *old, bool is_last) {
    bounded->older_requests--;
    if (is_last) {
        pthread_mutex_lock(&bounded->lock);
        empty_if_done(old);
        pthread_mutex_unlock(&bounded->lock);
    }
}

HR_INLINE void leave(hashring_bounded *bounded, generation *in) {
    uint64_t remaining = hr_counter_add(&in->requests, -1);
    if (HR_UNLIKELY(remaining & REPLACED)) {
        leave_replaced(bounded, in, remaining == REPLACED);
    }
}

// Counts the request, which keeps its ring alive. False if that ring has just been replaced.
HR_INLINE bool enter(hashring_bounded *bounded, request *asking) {
    asking->in = bounded->current;
    uint64_t requests = hr_counter_add(&asking->in->requests, 1);
    if (HR_UNLIKELY(requests & REPLACED)) {
        bounded->older_requests++;
        return false;
    }
    asking->total = requests + bounded->older_requests;
    asking->live_weight = live_weight(asking->in);
    return true;
}

// Whether all that the request has read so far is of one moment.
HR_INLINE bool is_settled(const hashring_bounded *bounded, const request *asking) {
    return asking->version % 2 == 0 && asking->version == bounded->version;
}

// A whole load is under ceil(x) just when it is under x, so no division is needed.
HR_INLINE bool take_if_room(const hashring_bounded *bounded, request *asking,
                            const hashring_node *node) {
    const hr_member *member = hr_member_of(node);
    const node_state *state = &asking->in->nodes[member->id];
    if (!member->millionths || state->down || !is_settled(bounded, asking) ||
        (asking->passed && hr_set_has(asking->passed, member->id))) {
        return false;
    }
    hr_u128 allowed = (hr_u128)bounded->factor * member->millionths * asking->total;
    uint64_t load;
    while ((load = state->account->load) * asking->live_weight * HR_MILLION < allowed) {
        if (hr_counter_raise_from(&state->account->load, load)) {
            return true;
        }
    }
    asking->full_loads += load;
    return false;
}

// Queues make a long walk through zones fast. If another request has them, this one goes without.
HR_NOINLINE static const hashring_node *take_by_walking(const hashring_bounded *bounded,
                                                        request *asking, const hr_walk_head *head) {
    generation *in = asking->in;
    bool borrows =
        hr_roster_is_zoned(&in->ring->roster) && !atomic_exchange(&in->walk_in_use, true);
    hashring_walk own;
    hashring_walk *walk = borrows ? in->walk : hr_walk_without_queues(&own, in->ring);
    hr_walk_start_from(walk, head, asking->key);
    asking->full_loads = 0;
    const hashring_node *node;
    do {
        node = is_settled(bounded, asking) ? hashring_walk_next(walk) : NULL;
    } while (node && !take_if_room(bounded, asking, node));
    if (borrows) {
        atomic_store_explicit(&in->walk_in_use, false, memory_order_release);
    }
    return node;
}

// Most of the requests that find their first node full stop at one of the next, which the list of
// replicas gives several times faster than a walk.
HR_NOINLINE static const hashring_node *take_from_rest(const hashring_bounded *bounded,
                                                       request *asking) {
    const hashring_node *nodes[3];
    size_t count = hashring_get_replicas(asking->in->ring, asking->key.data, asking->key.length,
                                         nodes, HR_COUNT(nodes));
    for (size_t i = 1; i < count; i++) {
        if (take_if_room(bounded, asking, nodes[i])) {
            return nodes[i];
        }
    }
    hr_walk_head head;
    hr_find_walk_head(asking->in->ring, hr_locate(asking->in->ring, asking->key), &head);
    return take_by_walking(bounded, asking, &head);
}

HR_INLINE const hashring_node *take(const hashring_bounded *bounded, request *asking) {
    if (!asking->live_weight) {
        return NULL;
    }
    const hashring_node *first =
        hashring_get_node(asking->in->ring, asking->key.data, asking->key.length);
    return first && take_if_room(bounded, asking, first) ? first : take_from_rest(bounded, asking);
}

static const hashring_node *take_untried(const hashring_bounded *bounded, request *asking) {
    const hr_roster *roster = &asking->in->ring->roster;
    uint64_t passed[roster->id_limit / 64 + 1];
    memset(passed, 0, sizeof passed);
    for (size_t i = 0; i < asking->tried_count; i++) {
        const hr_member *member = hr_roster_find(roster, asking->tried[i]);
        if (member && !hr_set_has(passed, member->id)) {
            hr_set_add(passed, member->id);
            asking->live_weight -= live_weight_of(asking->in, member);
        }
    }
    asking->passed = passed;
    const hashring_node *node = take(bounded, asking);
    asking->passed = NULL;
    return node;
}

HR_INLINE const hashring_node *acquire(hashring_bounded *bounded, request *asking,
                                       hashring_lease *lease) {
    for (;;) {
        asking->version = bounded->version;
        asking->full_loads = 0;
        const hashring_node *node = !enter(bounded, asking) ? NULL
                                    : asking->tried_count   ? take_untried(bounded, asking)
                                                            : take(bounded, asking);
        if (node) {
            *lease =
                (hashring_lease){node, {asking->in, asking->in->nodes[hr_id_of(node)].account}};
            return node;
        }
        leave(bounded, asking->in);
        // The bounds add up to the total or more, and the other requests to less. So every node can
        // be full only if later requests have overtaken this one, which then counts again.
        if (!is_settled(bounded, asking)) {
            pthread_mutex_lock(&bounded->lock);
            pthread_mutex_unlock(&bounded->lock);
        } else if (asking->full_loads < asking->total) {
            *lease = (hashring_lease){0};
            return NULL;
        }
    }
}

const hashring_node *hashring_bounded_acquire(hashring_bounded *bounded, const void *key,
                                              size_t length, hashring_lease *lease) {
    return acquire(bounded, &(request){.key = {key, length}}, lease);
}

const hashring_node *hashring_bounded_acquire_untried(hashring_bounded *bounded, const void *key,
                                                      size_t length, const char *const tried[],
                                                      size_t tried_count, hashring_lease *lease) {
    request asking = {.key = {key, length}, .tried = tried, .tried_count = tried_count};
    return acquire(bounded, &asking, lease);
}

void hashring_bounded_release(hashring_bounded *bounded, hashring_lease *lease) {
    if (!lease->node) {
        return;
    }
    generation *issuer = lease->reserved[0];
    account *own = lease->reserved[1];
    *lease = (hashring_lease){0};
    hr_counter_add(&own->load, -1);
    leave(bounded, issuer);
}
