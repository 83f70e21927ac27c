// From members' points or residues to a placement.
#include "scheme/points.h"

#include "base/text.h"

hashring_status hr_check_point_total(hr_u128 total, hashring_error *error) {
    if (total <= HASHRING_MAX_POINTS) {
        return HASHRING_OK;
    }
    char digits[HR_DECIMAL_SIZE];
    return hr_fail(error, HASHRING_LIMIT,
                   "the ring would have %s points; the limit is %d (2^26), so lower the weights or "
                   "vnodes",
                   hr_decimal(total, digits), HASHRING_MAX_POINTS);
}

// Blames the member with the most points.
static hashring_status total_points(hr_members members, size_t *total, hashring_error *error) {
    hr_u128 sum = 0;
    size_t largest = 0;
    for (size_t i = 0; i < members.count; i++) {
        sum += members.at[i]->points;
        largest = members.at[i]->points > members.at[largest]->points ? i : largest;
    }
    *total = (size_t)sum;
    hashring_status status = hr_check_point_total(sum, error);
    if (status != HASHRING_OK && error) {
        error->node = members.at[largest]->id;
        error->field = "weight";
    }
    return status;
}

static void add_run(hr_add_points_fn *add, const hr_point_run *run, hr_points *points) {
    hr_point *added = points->at + points->count;
    add(run, points);
    for (size_t i = run->first; run->settings->hash_labels && i < run->end; i++) {
        added++->index = (uint16_t)i;
    }
}

static hr_token_form choose_form(const hr_settings *settings, hr_members members) {
    bool has_indexes = settings->hash_labels;
    for (size_t i = 0; i < members.count; i++) {
        has_indexes = has_indexes && members.at[i]->points <= HR_MOST_INDEXED;
    }
    // The table itself sees whether the tokens have just 32 bits.
    bool has_low_halves = settings->hash->bits <= 64 && !settings->scheme->resize;
    return has_indexes ? HR_INDEXES : has_low_halves ? HR_LOW_HALVES : HR_WHOLE_TOKENS;
}

hashring_status hr_build_points(const hr_build *build, hr_add_points_fn *add,
                                hashring_error *error) {
    const hr_settings *settings = build->settings;
    hr_members members = build->members;
    hr_placement *placement = build->placement;
    hr_table *table = &placement->points.table;
    size_t total;
    HR_TRY(total_points(members, &total, error));
    bool zoned = settings->abilities & HASHRING_ZONES && hr_roster_is_zoned(placement->roster);
    hr_member **sorted = hr_members_sorted(members, settings->precedence);
    hr_points points = {0};
    bool built = sorted && hr_points_init(&points, total, settings->hash->bits > 64);
    for (size_t i = 0; built && i < members.count; i++) {
        add_run(add, &(hr_point_run){settings, sorted[i], 0, sorted[i]->points}, &points);
    }
    placement->ops = &hr_point_ops;
    placement->points.replicas =
        hr_takes(settings->scheme, "replicas") ? settings->config.replicas : 0;
    table->hides_ties = !settings->keeps_ties;
    table->hash_labels = settings->hash_labels;
    table->form = choose_form(settings, members);
    built = built && hr_table_build(table, &points, zoned ? placement->roster->zone_of : NULL);
    for (size_t cell = 0; built && table->collisions && cell < table->end; cell++) {
        if (hr_table_is_hidden(table, cell)) {
            members.at[hr_table_owner(table, cell) - 1]->hidden++;
        }
    }
    hr_points_free(&points);
    hr_free(sorted);
    return built ? HASHRING_OK : hr_no_memory(error);
}

hashring_status hr_resize_points(const hr_settings *settings, hr_placement *placement,
                                 hr_member *member, uint64_t count, hr_add_points_fn *add,
                                 hashring_error *error) {
    uint64_t had = member->points;
    if (count == had) {
        return HASHRING_OK;
    }
    HR_TRY(hr_check_point_total((hr_u128)placement->token_count - had + count, error));
    hr_point_run run = {settings, member, (size_t)HR_MIN(had, count), (size_t)HR_MAX(had, count)};
    hr_points points;
    bool done = hr_points_init(&points, run.end - run.first, settings->hash->bits > 64);
    if (done) {
        add_run(add, &run, &points);
        done = hr_edit_points(placement, member, &points, count > had, settings->precedence);
    }
    hr_points_free(&points);
    return done ? HASHRING_OK : hr_no_memory(error);
}

hashring_status hr_exclude_members(const hr_build *build, const bool *excluded,
                                   hashring_error *error) {
    hr_members members = build->members;
    hr_table *table = &build->placement->points.table;
    bool any = false;
    for (size_t i = 0; i < members.count; i++) {
        if (excluded[members.at[i]->id]) {
            members.at[i]->points = 0;
            any = true;
        }
    }
    hr_owner_rules rules = {.members = build->placement->roster->by_id};
    return !any || hr_table_exclude(table, table, excluded, &rules) ? HASHRING_OK
                                                                    : hr_no_memory(error);
}

void hr_configure_residues(hr_settings *settings) {
    settings->abilities &= ~(uint32_t)HASHRING_FAILOVER;
    settings->unit = "residue";
    settings->reasons.primary = "holds the residue";
}

hashring_status hr_build_residues(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = hr_whole_weight(members.at[i]);
    }
    size_t total;
    HR_TRY(total_points(members, &total, error));
    build->placement->ops = &hr_residue_ops;
    if (!hr_lists_init(&build->placement->lists, HR_MAX(total, 1), 1)) {
        return hr_no_memory(error);
    }
    uint16_t *next = build->placement->lists.owners;
    for (size_t i = 0; i < members.count; i++) {
        for (uint64_t n = 0; n < members.at[i]->points; n++) {
            *next++ = members.at[i]->id;
        }
    }
    return HASHRING_OK;
}
