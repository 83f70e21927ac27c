// Every slot's preference list, found backwards: a point's list is drawn from its own owner and the
// list of the point after it.
#include "base/memory.h"
#include "table/walk.h"

hashring_status hr_check_sweep(const hr_table *table, size_t width, hashring_error *error) {
    if (table->count * width > (size_t)1 << 28) {
        return hr_fail_field(
            error, HASHRING_LIMIT, "replicas",
            "%zu points with %zu copies each are past the limit of 2^28 listed copies",
            table->count, width);
    }
    return HASHRING_OK;
}

// The distinct owners of a walk from the first slot.
static size_t all_in_order(const hr_table *table, uint16_t *owners, bool *seen) {
    size_t count = 0;
    for (size_t slot = 0; slot < table->end; slot++) {
        uint16_t owner = hr_table_owner(table, slot);
        if (!seen[owner] && !hr_table_is_hidden(table, slot)) {
            seen[owner] = true;
            owners[count++] = owner;
        }
    }
    for (size_t i = 0; i < count; i++) {
        seen[owners[i]] = false;
    }
    return count;
}

// Fills `list`, and leaves only the chosen among the candidates.
static size_t narrow(uint16_t *candidates, size_t count, uint16_t *list, bool *chosen,
                     hr_choose_fn *choose, void *context) {
    size_t length = choose(context, candidates, count, list);
    for (size_t i = 0; i < length; i++) {
        chosen[list[i]] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t owner = candidates[i];
        candidates[kept] = owner;
        kept += chosen[owner];
        chosen[owner] = false;
    }
    return kept;
}

static size_t move_to_front(uint16_t *candidates, size_t count, uint16_t owner) {
    uint16_t carried = owner;
    for (size_t i = 0; i < count; i++) {
        uint16_t displaced = candidates[i];
        candidates[i] = carried;
        if (displaced == owner) {
            return count;
        }
        carried = displaced;
    }
    candidates[count] = carried;
    return count + 1;
}

uint16_t *hr_sweep(const hr_table *table, size_t owner_limit, size_t width, hr_choose_fn *choose,
                   void *context) {
    uint16_t *lists = hr_table_memory((table->end + 1) * width, sizeof *lists);
    uint16_t *candidates = HR_NEW(uint16_t, owner_limit + 1);
    bool *marks = HR_NEW(bool, owner_limit);
    if (lists && candidates && marks) {
        memset(lists, 0, (table->end + 1) * width * sizeof *lists);
        size_t count = all_in_order(table, candidates, marks);
        count = narrow(candidates, count, lists + table->end * width, marks, choose, context);
        for (size_t slot = table->end; slot-- > 0;) {
            uint16_t *list = lists + slot * width;
            if (hr_table_is_gap(table, slot) || hr_table_is_hidden(table, slot)) {
                memcpy(list, list + width, width * sizeof *list);
            } else {
                count = move_to_front(candidates, count, hr_table_owner(table, slot));
                count = narrow(candidates, count, list, marks, choose, context);
            }
        }
    } else {
        free(lists);
        lists = NULL;
    }
    free(candidates);
    free(marks);
    return lists;
}

typedef struct {
    const hr_zones *zones;
    size_t width;
    hr_walk walk;
} zone_rule;

static size_t choose_by_zone(void *context, const uint16_t *candidates, size_t count,
                             uint16_t *list) {
    zone_rule *rule = context;
    hr_walk_start(&rule->walk, (hr_circle){.owners = candidates, .length = count}, 0, rule->zones);
    size_t length = 0;
    while (length < rule->width && (list[length] = hr_walk_next(&rule->walk)) != 0) {
        length++;
    }
    return length;
}

uint16_t *hr_sweep_zones(const hr_table *table, const hr_zones *zones, size_t width) {
    zone_rule rule = {.zones = zones, .width = width};
    return hr_sweep(table, zones->owner_limit, width, choose_by_zone, &rule);
}
