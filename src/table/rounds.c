#include "table/rounds.h"

bool hr_rounds_init(hr_rounds *walk, const hr_zones *zones) {
    walk->arena = (hr_arena){0};
    walk->rounds_used = 0;
    if (!zones->zone_of) {
        return true;
    }
    walk->rounds = HR_ARENA_NEW(&walk->arena, hr_round, zones->owner_limit + 1);
    walk->met = HR_ARENA_NEW(&walk->arena, uint16_t, zones->zone_limit);
    walk->next = HR_ARENA_NEW(&walk->arena, uint16_t, zones->owner_limit);
    for (size_t zone = 0; !walk->arena.failed && zone < zones->zone_limit; zone++) {
        for (size_t round = 0; round < zones->sizes[zone]; round++) {
            walk->rounds[round].size++;
        }
    }
    return !walk->arena.failed;
}

static void begin_round(hr_rounds *walk, size_t round) {
    walk->round = round;
    walk->wanted = walk->zones.sizes ? walk->rounds[round].size : SIZE_MAX;
}

void hr_rounds_start(hr_rounds *walk, hr_circle circle, size_t start, const hr_zones *zones) {
    walk->zones = walk->no_zones = *zones;
    walk->no_zones.zone_of = NULL;
    hr_walk_start(&walk->clockwise, circle, start, &walk->no_zones);
    if (zones->zone_of) {
        memset(walk->met, 0, zones->zone_limit * sizeof *walk->met);
        while (walk->rounds_used > 0) {
            walk->rounds[--walk->rounds_used].first = 0;
        }
        begin_round(walk, 0);
    }
}

void hr_rounds_take(hr_rounds *walk, uint16_t owner) {
    hr_walk_take(&walk->clockwise, owner);
    if (walk->zones.zone_of) {
        walk->met[walk->zones.zone_of[owner]]++;
        walk->wanted--;
    }
}

// An owner's round is its place within its zone. False at the end of the circle.
static bool queue_one_more(hr_rounds *walk) {
    uint16_t owner = hr_walk_next(&walk->clockwise);
    if (owner) {
        size_t number = walk->met[walk->zones.zone_of[owner]]++;
        hr_round *round = &walk->rounds[number];
        *(round->first ? &walk->next[round->last] : &round->first) = owner;
        round->last = owner;
        walk->next[owner] = 0;
        walk->rounds_used = HR_MAX(walk->rounds_used, number + 1);
    }
    return owner != 0;
}

uint16_t hr_rounds_next(hr_rounds *walk) {
    if (!walk->zones.zone_of) {
        return hr_walk_next(&walk->clockwise);
    }
    for (;;) {
        hr_round *round = &walk->rounds[walk->round];
        while (!round->first && walk->wanted && queue_one_more(walk)) {
        }
        uint16_t owner = round->first;
        if (owner) {
            round->first = walk->next[owner];
            walk->wanted--;
            return owner;
        }
        if (walk->round + 1 >= walk->rounds_used && !walk->rounds[walk->round + 1].size) {
            return 0;
        }
        begin_round(walk, walk->round + 1);
    }
}
