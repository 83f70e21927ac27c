#include "placement/walk.h"

bool hr_queues_init(hr_queues *queues, const hr_roster *roster) {
    *queues = (hr_queues){0};
    if (!hr_roster_is_zoned(roster)) {
        return true;
    }
    queues->by_round = HR_ARENA_NEW(&queues->arena, struct hr_queue, roster->id_limit);
    queues->next = HR_ARENA_NEW(&queues->arena, uint16_t, roster->id_limit);
    queues->met = HR_ARENA_NEW(&queues->arena, uint16_t, roster->members.zone_limit);
    return !queues->arena.failed;
}

static void enqueue(hr_queues *queues, uint16_t owner, size_t round) {
    struct hr_queue *queue = &queues->by_round[round];
    if (queue->first) {
        queues->next[queue->last] = owner;
    } else {
        queue->first = owner;
    }
    queue->last = owner;
    queues->next[owner] = 0;
    queues->rounds_used = HR_MAX(queues->rounds_used, round + 1);
}

static void clear(uint64_t *set, size_t limit) {
    memset(set, 0, (limit + 63) / 64 * sizeof *set);
}

static void begin_round(hr_walk *walk, size_t round, size_t wanted) {
    walk->round = round;
    walk->wanted = wanted;
    walk->wanted_next = 0;
    walk->candidate = 0;
    if (walk->zone_of) {
        clear(walk->zones_used, walk->roster->members.zone_limit);
    }
    for (size_t i = 0; i < walk->circle_count; i++) {
        walk->circles[i].distance = walk->circles[i].passed;
    }
}

// Without zones there is one round, of all the owners.
void hr_walk_start(hr_walk *walk, const hr_roster *roster, bool zoned, hr_queues *queues) {
    walk->roster = roster;
    walk->zone_of = zoned ? roster->zone_of : NULL;
    walk->queues = zoned ? queues : NULL;
    walk->pinned_zone = SIZE_MAX;
    walk->outage = NULL;
    clear(walk->seen, roster->id_limit);
    if (walk->queues) {
        memset(queues->met, 0, roster->members.zone_limit * sizeof *queues->met);
        memset(queues->by_round, 0, queues->rounds_used * sizeof *queues->by_round);
        queues->rounds_used = 0;
    }
    begin_round(walk, 0, zoned ? roster->occupied_zones : roster->live);
}

static size_t size_of_zone(const hr_walk *walk, size_t zone) {
    return walk->roster->zone_sizes[zone] + (zone == walk->pinned_zone);
}

static bool has_had_its_turn(const hr_walk *walk, uint16_t zone_or_owner) {
    return walk->zone_of ? hr_set_has(walk->zones_used, zone_or_owner) ||
                               size_of_zone(walk, zone_or_owner) <= walk->round
                         : hr_set_has(walk->seen, zone_or_owner);
}

static hr_circle *shortest_circle(hr_walk *walk) {
    for (hr_circle *circle = walk->circles + walk->circle_count - 1;; circle--) {
        size_t done = 0;
        while (done < circle->without_count && has_had_its_turn(walk, circle->without[done])) {
            done++;
        }
        if (done == circle->without_count) {
            return circle;
        }
    }
}

// Returns the owner's round, if the walk has queues.
static size_t mark_seen(hr_walk *walk, uint16_t owner) {
    hr_set_add(walk->seen, owner);
    return walk->queues ? walk->queues->met[walk->roster->zone_of[owner]]++ : 0;
}

static bool is_out(const hr_walk *walk, size_t owner) {
    return walk->outage->is_down(walk->outage->context, &walk->roster->by_id[owner]->node);
}

// Whether all the points that hide this one have gone.
HR_NOINLINE static bool is_revealed(const hr_walk *walk, const hr_table *table, size_t cell) {
    bool revealed = walk->outage && walk->outage->reveals_ties;
    for (; revealed && hr_table_ties_previous(table, cell); cell--) {
        revealed = is_out(walk, hr_table_owner(table, cell - 1));
    }
    return revealed;
}

// The next unseen owner whose zone this round has not used; 0 at the end of the circle.
static uint16_t scan(hr_walk *walk, hr_circle *circle) {
    const hr_table *table = circle->table;
    const uint16_t *zone_of = walk->zone_of;
    // Only the whole circle meets owners in the order that the queues need.
    const bool can_wait = walk->queues && !circle->without_count;
    size_t passed = circle->passed;
    for (size_t distance = circle->distance; distance < circle->length; distance++) {
        size_t cell = circle->start + distance;
        cell -= cell >= circle->length ? circle->length : 0;
        uint16_t owner = table ? hr_table_owner(table, cell) : circle->owners[cell];
        bool is_early = zone_of && hr_set_has(walk->zones_used, zone_of[owner]);
        if (is_early && !can_wait && passed < distance) {
            continue;
        }
        bool is_new =
            !hr_set_has(walk->seen, owner) && owner &&
            !(table && hr_table_is_hidden(table, cell) && !is_revealed(walk, table, cell));
        if (is_new && is_early && !can_wait) {
            continue;
        }
        passed += passed == distance;
        if (is_new && is_early) {
            enqueue(walk->queues, owner, mark_seen(walk, owner));
        } else if (is_new) {
            mark_seen(walk, owner);
            circle->distance = distance + 1;
            circle->passed = passed;
            return owner;
        }
    }
    circle->distance = circle->length;
    return 0;
}

static void give_turn(hr_walk *walk, uint16_t owner) {
    walk->wanted--;
    if (walk->zone_of) {
        hr_set_add(walk->zones_used, walk->zone_of[owner]);
        walk->wanted_next += size_of_zone(walk, walk->zone_of[owner]) > walk->round + 1;
    }
}

void hr_walk_take(hr_walk *walk, uint16_t owner) {
    const hr_member *member = walk->roster->by_id[owner];
    if (hr_set_has(walk->seen, owner)) {
        return;
    }
    if (!hr_is_live(member)) { // a pin can name a node that owns nothing else
        walk->wanted += !walk->zone_of || size_of_zone(walk, member->zone) == 0;
        walk->pinned_zone = member->zone;
    }
    mark_seen(walk, owner);
    give_turn(walk, owner);
}

static uint16_t next_in_round(hr_walk *walk) {
    uint16_t owner = walk->queues ? walk->queues->by_round[walk->round].first : 0;
    if (!owner) {
        return scan(walk, shortest_circle(walk));
    }
    walk->queues->by_round[walk->round].first = walk->queues->next[owner];
    return owner;
}

uint16_t hr_walk_next(hr_walk *walk) {
    for (;; begin_round(walk, walk->round + 1, walk->wanted_next)) {
        uint16_t owner = walk->wanted ? next_in_round(walk) : 0;
        if (owner) {
            give_turn(walk, owner);
        }
        if (owner || !walk->wanted_next) {
            return owner;
        }
    }
}

void hr_walk_avoid(hr_walk *walk, const hr_outage *outage) {
    walk->outage = outage;
    if (outage->reveals_ties) {
        walk->circle_count = 1; // the shorter ones lack some hidden points
    }
}

// The roster's counts include the owners that are down. So that a zone with nobody left does not
// cost a whole circle, a round lasts only while some owner is known to be waiting for a turn.
static bool has_candidate(hr_walk *walk) {
    const hr_roster *roster = walk->roster;
    for (size_t owner = walk->candidate; owner < roster->id_limit; owner++) {
        const hr_member *member = roster->by_id[owner];
        if (!member || (walk->zone_of && hr_set_has(walk->zones_used, walk->zone_of[owner])) ||
            hr_set_has(walk->seen, owner) ||
            !(walk->outage->reveals_ties ? member->points > 0 : hr_is_live(member))) {
            continue;
        }
        if (owner == walk->candidate || !is_out(walk, owner)) {
            walk->candidate = owner;
            return true;
        }
        hr_set_add(walk->seen, owner);
    }
    return false;
}

uint16_t hr_walk_next_up(hr_walk *walk) {
    for (bool is_new_round = false;;) {
        uint16_t owner = has_candidate(walk) ? scan(walk, shortest_circle(walk)) : 0;
        if (owner && !is_out(walk, owner)) {
            give_turn(walk, owner);
            return owner;
        }
        if (!owner) {
            if (is_new_round) {
                return 0;
            }
            begin_round(walk, walk->round + 1, 0);
            is_new_round = true;
        }
    }
}
