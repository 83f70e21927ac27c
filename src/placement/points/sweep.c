#include "placement/points/sweep.h"

hashring_status hr_check_sweep(const hr_table *table, size_t width, hashring_error *error) {
    if (table->count * width > HASHRING_MAX_LISTED_COPIES) {
        return hr_fail_field(
            error, HASHRING_LIMIT, "replicas",
            "%zu points with %zu copies each are past the limit of 2^28 listed copies",
            table->count, width);
    }
    return HASHRING_OK;
}

// Puts an owner at the front of the walk, and writes the list that results.
typedef void prepend_fn(void *rule, size_t width, uint16_t owner, uint16_t *list);

// The first point's walk is brought about by prepending its distinct owners, last first.
HR_INLINE bool prepend_first_walk(const hr_table *table, size_t owner_limit, size_t width,
                                  prepend_fn *prepend, void *rule, uint16_t *list) {
    uint16_t *owners = HR_NEW(uint16_t, owner_limit);
    bool *seen = HR_NEW(bool, owner_limit);
    bool ready = owners && seen;
    size_t count = 0;
    for (size_t cell = 0; ready && cell < table->end; cell++) {
        uint16_t owner = hr_table_owner(table, cell);
        if (!seen[owner] && !hr_table_is_hidden(table, cell)) {
            seen[owner] = true;
            owners[count++] = owner;
        }
    }
    memset(list, 0, width * sizeof *list);
    while (count-- > 0) {
        prepend(rule, width, owners[count], list);
    }
    hr_free(owners);
    hr_free(seen);
    return ready;
}

HR_INLINE uint16_t *sweep(const hr_table *table, size_t owner_limit, size_t width,
                          prepend_fn *prepend, void *rule) {
    uint16_t *lists = hr_table_memory((table->count + 1) * width, sizeof *lists);
    uint16_t *list = lists ? lists + table->count * width : NULL;
    if (!lists || !prepend_first_walk(table, owner_limit, width, prepend, rule, list)) {
        hr_free(lists);
        return NULL;
    }
    for (size_t chunk = table->end / HR_CHUNK + 1; chunk-- > 0;) {
        uint32_t cells[HR_CHUNK];
        for (size_t i = hr_table_list_points(table, chunk * HR_CHUNK, cells); i-- > 0;) {
            list -= width;
            if (HR_UNLIKELY(hr_table_is_hidden(table, cells[i]))) {
                memcpy(list, list + width, width * sizeof *list);
            } else {
                prepend(rule, width, hr_table_owner(table, cells[i]), list);
            }
        }
    }
    return lists;
}

typedef struct {
    hr_choose_fn *choose;
    void *context;
    uint16_t *candidates; // in walk order
    size_t count;
} any_rule;

static void prepend_and_choose(void *context, size_t width, uint16_t owner, uint16_t *list) {
    any_rule *rule = context;
    (void)width;
    uint16_t *candidates = rule->candidates;
    size_t at = 0;
    while (at < rule->count && candidates[at] != owner) {
        at++;
    }
    rule->count += at == rule->count;
    memmove(candidates + 1, candidates, at * sizeof *candidates);
    candidates[0] = owner;
    rule->count = rule->choose(rule->context, candidates, rule->count, list);
}

uint16_t *hr_sweep(const hr_table *table, size_t owner_limit, size_t width, hr_choose_fn *choose,
                   void *context) {
    any_rule rule = {choose, context, HR_NEW(uint16_t, owner_limit), 0};
    uint16_t *lists =
        rule.candidates ? sweep(table, owner_limit, width, prepend_and_choose, &rule) : NULL;
    hr_free(rule.candidates);
    return lists;
}

// The zone rule sorts owners by round and then by distance, so an entry is one number:
// round * 2^47 + distance * 2^16 + owner.
static const uint64_t one_round = (uint64_t)1 << 47;
static const uint64_t nobody = UINT64_MAX << 16;

typedef struct {
    const uint16_t *zone_of;
    uint64_t distance; // of the newest owner; it falls as the sweep goes back
    uint64_t *entries; // sorted
} zone_rule;

enum { FEW = 4 };

HR_INLINE void prepend_by_zone(void *context, size_t width, uint16_t owner, uint16_t *list) {
    zone_rule *rule = context;
    uint64_t *entries = rule->entries;
    // The owner's old entry goes, and those of its zone that were before it fall back one round.
    uint64_t before_old = UINT64_MAX;
    for (size_t i = 0; i < width; i++) {
        uint16_t other = (uint16_t)entries[i];
        uint64_t is_old = -(uint64_t)(other == owner);
        if (rule->zone_of) {
            before_old &= ~is_old;
            entries[i] +=
                one_round & before_old &
                -(uint64_t)((rule->zone_of[other] == rule->zone_of[owner]) & (other != 0));
        }
        entries[i] = (entries[i] & ~is_old) | (nobody & is_old);
    }
    for (size_t i = 1; i < width; i++) { // a few are sorted fastest without an early exit
        for (size_t at = i; at > 0 && (width <= FEW || entries[at - 1] > entries[at]); at--) {
            uint64_t larger = HR_MAX(entries[at - 1], entries[at]);
            entries[at - 1] = HR_MIN(entries[at - 1], entries[at]);
            entries[at] = larger;
        }
    }
    for (size_t i = width; i-- > 1;) {
        entries[i] = entries[i - 1];
        list[i] = (uint16_t)entries[i];
    }
    entries[0] = --rule->distance << 16 | owner;
    list[0] = owner;
}

HR_INLINE uint16_t *sweep_zones(const hr_table *table, const hr_roster *roster, size_t width,
                                uint64_t *entries) {
    for (size_t i = 0; i < width; i++) {
        entries[i] = nobody;
    }
    zone_rule rule = {hr_zones_in(table, roster), one_round >> 16, entries};
    return sweep(table, roster->id_limit, width, prepend_by_zone, &rule);
}

uint16_t *hr_sweep_zones(const hr_table *table, const hr_roster *roster, size_t width) {
    if (width == 2 || width == 3) { // compiled apart, so that the entries stay in registers
        return width == 2 ? sweep_zones(table, roster, 2, (uint64_t[2]){0})
                          : sweep_zones(table, roster, 3, (uint64_t[3]){0});
    }
    uint64_t *entries = HR_NEW(uint64_t, width);
    uint16_t *lists = entries ? sweep_zones(table, roster, width, entries) : NULL;
    hr_free(entries);
    return lists;
}

// When a listed owner is gone, its successor is whichever of two comes first: the nearest unlisted
// owner of its zone, which then moves up a round, or the owner just past the end of the list.
typedef struct {
    zone_rule order; // one longer than the list
    struct zone {
        uint64_t *nearest; // its first owners as entries of round 0, ended by `nobody`
        size_t length, listed;
    } * zones;
} successor_rule;

HR_INLINE void prepend_with_successors(void *context, size_t both, uint16_t owner, uint16_t *list) {
    successor_rule *rule = context;
    size_t width = both / 2;
    const uint16_t *zone_of = rule->order.zone_of;
    prepend_by_zone(&rule->order, width + 1, owner, list);
    if (zone_of) {
        struct zone *own = &rule->zones[zone_of[owner]];
        uint64_t moving = rule->order.entries[0];
        for (size_t i = 0; i < own->length && (i == 0 || (uint16_t)moving != owner); i++) {
            uint64_t displaced = own->nearest[i];
            own->nearest[i] = moving;
            moving = displaced;
        }
    }
    for (size_t i = 0; zone_of && i < width; i++) {
        rule->zones[zone_of[list[i]]].listed += list[i] != 0;
    }
    for (size_t i = 0; i < width; i++) {
        uint64_t successor = rule->order.entries[width];
        const struct zone *own = zone_of ? &rule->zones[zone_of[list[i]]] : NULL;
        if (own && own->listed && own->nearest[own->listed] != nobody) {
            successor =
                HR_MIN(successor, own->nearest[own->listed] + (own->listed - 1) * one_round);
        }
        list[width + i] = (uint16_t)successor;
    }
    for (size_t i = 0; zone_of && i < width; i++) {
        rule->zones[zone_of[list[i]]].listed = 0;
    }
}

uint16_t *hr_sweep_successors(const hr_table *table, const hr_roster *roster, size_t width) {
    size_t count = width + 1 + roster->live + roster->members.zone_limit;
    uint64_t *entries = HR_NEW(uint64_t, count);
    successor_rule rule = {{hr_zones_in(table, roster), one_round >> 16, entries},
                           HR_NEW(struct zone, roster->members.zone_limit + 1)};
    uint16_t *lists = NULL;
    if (entries && rule.zones) {
        for (size_t i = 0; i < count; i++) {
            entries[i] = nobody;
        }
        for (size_t zone = 0, first = width + 1; zone < roster->members.zone_limit; zone++) {
            rule.zones[zone] =
                (struct zone){entries + first, HR_MIN(roster->zone_sizes[zone], width + 1), 0};
            first += rule.zones[zone].length + 1;
        }
        size_t limit = roster->id_limit;
        lists = width == 1   ? sweep(table, limit, 2, prepend_with_successors, &rule)
                : width == 3 ? sweep(table, limit, 6, prepend_with_successors, &rule)
                             : sweep(table, limit, 2 * width, prepend_with_successors, &rule);
    }
    hr_free(entries);
    hr_free(rule.zones);
    return lists;
}
