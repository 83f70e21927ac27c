// Consistent hashing with bounded loads.
#include "ring/ring.h"

#include <math.h>
#include <pthread.h>

// One per name, for as long as the name is a member or has requests in flight.
typedef struct {
    uint64_t load;
    bool down;
    bool tried; // by the request that holds the lock
    char name[];
} account;

// A ring stays until its last lease is released.
typedef struct generation {
    hashring *ring;
    hashring_walk *walk;
    account **accounts; // by owner number
    uint64_t leases;
    struct generation *older;
} generation;

struct hashring_bounded {
    pthread_mutex_t lock;
    uint64_t factor; // in millionths
    generation *current;
    hr_u128 live_weight;
    uint64_t total;
    hr_map numbers; // by name: the place in `accounts`, plus one
    account **accounts;
    size_t account_count, account_capacity;
};

static void free_generation(generation *old) {
    if (old) {
        hashring_walk_free(old->walk);
        hashring_free(old->ring);
        free(old->accounts);
        free(old);
    }
}

static account *find_account(const hashring_bounded *bounded, const char *name) {
    uint32_t number = hr_map_get_name(&bounded->numbers, name);
    return number ? bounded->accounts[number - 1] : NULL;
}

static account *open_account(hashring_bounded *bounded, const char *name) {
    account *found = find_account(bounded, name);
    if (found) {
        return found;
    }
    size_t size = strlen(name) + 1;
    uint32_t number = (uint32_t)bounded->account_count + 1;
    found = calloc(1, sizeof *found + size);
    if (!found ||
        !hr_reserve(&bounded->accounts, &bounded->account_capacity, number, sizeof(account *)) ||
        !hr_map_put_name(&bounded->numbers, name, number)) {
        free(found);
        return NULL;
    }
    memcpy(found->name, name, size);
    return bounded->accounts[bounded->account_count++] = found;
}

static void close_idle_accounts(hashring_bounded *bounded) {
    for (size_t i = bounded->account_count; i-- > 0;) {
        account *idle = bounded->accounts[i];
        bool is_member = hashring_find_node(bounded->current->ring, idle->name);
        idle->down = idle->down && is_member;
        if (idle->load == 0 && !is_member) {
            account *last = bounded->accounts[--bounded->account_count];
            bounded->accounts[i] = last;
            hr_map_replace(&bounded->numbers, last->name, strlen(last->name), (uint32_t)i + 1);
            hr_map_remove(&bounded->numbers, idle->name, strlen(idle->name));
            free(idle);
        }
    }
}

static uint64_t live_weight_of(const hr_member *member, const account *own) {
    return hr_is_live(member) && !own->down && !own->tried ? member->millionths : 0;
}

// Unlinks a replaced generation that has no leases, for the caller to free outside the lock.
static generation *unlink_if_done(hashring_bounded *bounded, generation *old) {
    if (!old || old->leases || old == bounded->current) {
        return NULL;
    }
    generation **link = &bounded->current;
    while (*link != old) {
        link = &(*link)->older;
    }
    *link = old->older;
    return old;
}

// On success `*next` becomes what is to be freed.
static bool install(hashring_bounded *bounded, generation **next) {
    generation *fresh = *next;
    hr_members members = fresh->ring->roster.members;
    hr_u128 live_weight = 0;
    for (size_t i = 0; i < members.count; i++) {
        account *own = open_account(bounded, members.at[i]->name);
        if (!own) {
            return false;
        }
        fresh->accounts[members.at[i]->id] = own;
        live_weight += live_weight_of(members.at[i], own);
    }
    fresh->older = bounded->current;
    bounded->current = fresh;
    bounded->live_weight = live_weight;
    close_idle_accounts(bounded);
    *next = unlink_if_done(bounded, fresh->older);
    return true;
}

hashring_status hashring_bounded_set_ring(hashring_bounded *bounded, const hashring *ring,
                                          hashring_error *error) {
    if (!hashring_can(ring, HASHRING_FAILOVER)) {
        return hr_fail(
            error, HASHRING_UNSUPPORTED,
            "loads cannot be bounded in this %s ring, where only a key's owner can serve it",
            ring->settings.config.scheme);
    }
    generation *next = calloc(1, sizeof *next);
    bool done = next && (next->ring = hashring_clone(ring, NULL)) != NULL &&
                (next->walk = hashring_walk_new(next->ring, NULL)) != NULL &&
                (next->accounts = HR_NEW(account *, ring->roster.id_limit)) != NULL;
    if (done) {
        pthread_mutex_lock(&bounded->lock);
        done = install(bounded, &next);
        pthread_mutex_unlock(&bounded->lock);
    }
    free_generation(next);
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
    hr_member *member;
    hashring_status status =
        hr_roster_require(&bounded->current->ring->roster, name, &member, error);
    if (status == HASHRING_OK) {
        account *own = bounded->current->accounts[member->id];
        bounded->live_weight -= live_weight_of(member, own);
        own->down = down;
        bounded->live_weight += live_weight_of(member, own);
    }
    pthread_mutex_unlock(&bounded->lock);
    return status;
}

// A whole load is under ceil(x) just when it is under x, so no division is needed.
static bool has_room(const hashring_bounded *bounded, const hr_member *member, const account *own) {
    hr_u128 allowed = (hr_u128)bounded->factor * member->millionths * (bounded->total + 1);
    return !own->down && !own->tried &&
           (own->load == 0 || own->load * bounded->live_weight * HR_MILLION < allowed);
}

// Their weight leaves the bound with them, or else the others could all be full.
static void mark_tried(hashring_bounded *bounded, const char *const names[], size_t count,
                       bool tried) {
    for (size_t i = 0; i < count; i++) {
        const hr_member *member = hr_roster_find(&bounded->current->ring->roster, names[i]);
        if (member) {
            account *own = bounded->current->accounts[member->id];
            bounded->live_weight -= live_weight_of(member, own);
            own->tried = tried;
            bounded->live_weight += live_weight_of(member, own);
        }
    }
}

const hashring_node *hashring_bounded_acquire_untried(hashring_bounded *bounded, const void *key,
                                                      size_t length, const char *const tried[],
                                                      size_t tried_count, hashring_lease *lease) {
    *lease = (hashring_lease){0};
    pthread_mutex_lock(&bounded->lock);
    mark_tried(bounded, tried, tried_count, true);
    generation *current = bounded->current;
    hashring_walk_start(current->walk, key, length);
    for (const hashring_node *node;
         bounded->live_weight && (node = hashring_walk_next(current->walk)) != NULL;) {
        const hr_member *member = hr_member_of(node);
        account *own = current->accounts[member->id];
        if (member->millionths && has_room(bounded, member, own)) {
            own->load++;
            bounded->total++;
            current->leases++;
            *lease = (hashring_lease){node, {current, own}};
            break;
        }
    }
    mark_tried(bounded, tried, tried_count, false);
    pthread_mutex_unlock(&bounded->lock);
    return lease->node;
}

const hashring_node *hashring_bounded_acquire(hashring_bounded *bounded, const void *key,
                                              size_t length, hashring_lease *lease) {
    return hashring_bounded_acquire_untried(bounded, key, length, NULL, 0, lease);
}

void hashring_bounded_release(hashring_bounded *bounded, hashring_lease *lease) {
    if (!lease->node) {
        return;
    }
    generation *issuer = lease->reserved[0];
    account *own = lease->reserved[1];
    *lease = (hashring_lease){0};
    pthread_mutex_lock(&bounded->lock);
    own->load--;
    bounded->total--;
    issuer->leases--;
    generation *done = unlink_if_done(bounded, issuer);
    pthread_mutex_unlock(&bounded->lock);
    free_generation(done);
}

uint64_t hashring_bounded_load(hashring_bounded *bounded, const char *name) {
    pthread_mutex_lock(&bounded->lock);
    const account *own = name ? find_account(bounded, name) : NULL;
    uint64_t load = own ? own->load : name ? 0 : bounded->total;
    pthread_mutex_unlock(&bounded->lock);
    return load;
}

void hashring_bounded_free(hashring_bounded *bounded) {
    if (!bounded) {
        return;
    }
    while (bounded->current) {
        generation *older = bounded->current->older;
        free_generation(bounded->current);
        bounded->current = older;
    }
    for (size_t i = 0; i < bounded->account_count; i++) {
        free(bounded->accounts[i]);
    }
    free(bounded->accounts);
    hr_map_free(&bounded->numbers);
    pthread_mutex_destroy(&bounded->lock);
    free(bounded);
}
