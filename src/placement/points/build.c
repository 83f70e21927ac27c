// Laying out a whole table.
#include "base/memory.h"
#include "placement/points/arrays.h"

typedef struct {
    size_t end, collisions;
    size_t beyond_hints; // points that lie past the eight cells that a lookup compares
    size_t farthest;     // that any lies from its home, in cells
    uint32_t low_bits;   // of any token's top half
} layout;

// Of sorted points.
static layout measure(const hr_table table, const hr_points points) {
    layout found = {0};
    for (size_t i = 0; i < points.count; i++, found.end++) {
        size_t home = hr_table_home(&table, hr_table_coordinate(&table, points.at[i].high));
        found.end = HR_MAX(found.end, home);
        found.beyond_hints += found.end >= home + 8;
        found.farthest = HR_MAX(found.farthest, found.end - home);
        found.low_bits |= (uint32_t)points.at[i].high;
        if (HR_UNLIKELY(i > 0 && points.at[i].high == points.at[i - 1].high)) {
            found.collisions += hr_points_token(&points, i) == hr_points_token(&points, i - 1);
        }
    }
    return found;
}

static bool suits_form(const hr_table *table, layout found) {
    bool has_exact_hints = hr_cell_start(table, found.farthest) < HR_FARTHEST;
    return has_exact_hints &&
           (table->form == HR_INDEXES ? found.collisions == 0
                                      : !found.low_bits && table->shift <= 64 - 16);
}

static bool make_directory(hr_table *table) {
    uint32_t *directory = table->directory = hr_table_memory(table->homes + 1, sizeof *directory);
    size_t home = 0;
    for (size_t cell = 0; directory && cell <= table->end; cell++) {
        if (cell == table->end || !hr_table_is_gap(table, cell)) {
            size_t own = cell == table->end
                             ? table->homes
                             : hr_table_home(table, hr_table_coordinate(table, table->high[cell]));
            while (home <= own) {
                directory[home++] = (uint32_t)cell;
            }
        }
    }
    return directory;
}

bool hr_table_build(hr_table *table, hr_points *points, const uint16_t *zone_of) {
    if (!hr_points_sort(points)) {
        return false;
    }
    hr_table built = hr_table_with_homes(table, hr_homes_for(points->count, HR_BUILT_LOAD));
    layout found = measure(built, *points);
    bool is_crowded = found.beyond_hints > points->count / 8;
    built.form = !is_crowded && suits_form(&built, found) ? built.form : HR_WHOLE_TOKENS;
    built.collisions = found.collisions;
    if (!hr_table_allocate(&built, HR_MAX(found.end, built.homes) + HR_SPARE, points->low,
                           zone_of) ||
        !hr_table_append(&built, points) || (is_crowded && !make_directory(&built))) {
        hr_table_free(&built);
        return false;
    }
    hr_table_finish(&built, zone_of);
    hr_table_free(table);
    *table = built;
    return true;
}

bool hr_table_exclude(hr_table *kept, const hr_table *table, const bool *excluded,
                      const hr_owner_rules *rules) {
    hr_points points;
    if (!hr_points_init(&points, table->count, table->low != NULL)) {
        return false;
    }
    bool winner_excluded = false;
    for (size_t first = 0; first < table->end; first += HR_CHUNK) {
        uint32_t cells[HR_CHUNK];
        size_t count = hr_table_list_points(table, first, cells);
        size_t kept_count = 0;
        for (size_t i = 0; i < count; i++) {
            bool is_excluded = excluded[hr_table_owner(table, cells[i])];
            winner_excluded = hr_table_is_hidden(table, cells[i]) ? winner_excluded : is_excluded;
            cells[kept_count] = cells[i];
            kept_count += !is_excluded && !winner_excluded;
        }
        hr_table_read(table, rules->members, cells, kept_count, &points);
    }
    kept->hash_labels = table->hash_labels;
    kept->form = table->form;
    kept->hides_ties = table->hides_ties;
    bool built = hr_table_build(kept, &points, rules->zone_of);
    hr_points_free(&points);
    return built;
}
