// From members' points or residues to a layout.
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

hashring_status hr_build_points(const hr_settings *settings, hr_members members,
                                hr_add_points_fn *add, hr_layout *layout, hashring_error *error) {
    size_t total;
    HR_TRY(total_points(members, &total, error));
    bool zoned = hr_has(settings, HR_WALKS) && members.count && members.at[0]->node.zone;
    uint16_t *zone_of = HR_NEW(uint16_t, members.count + 1);
    hr_member **sorted = hr_members_sorted(members, settings->precedence);
    hr_points points = {0};
    bool built = zone_of && sorted && hr_points_init(&points, total, settings->hash->bits > 64);
    for (size_t i = 0; built && i < members.count; i++) {
        zone_of[sorted[i]->id] = sorted[i]->zone;
        add(&(hr_point_run){settings, sorted[i], 0, sorted[i]->points}, &points);
    }
    layout->kind = HR_POINTS;
    layout->table.hides_ties = !settings->keeps_ties;
    built = built && hr_points_group(&points) &&
            hr_table_build(&layout->table, &points, zoned ? zone_of : NULL);
    for (size_t slot = 0; built && layout->table.collisions && slot < layout->table.end; slot++) {
        if (hr_table_is_hidden(&layout->table, slot)) {
            members.at[hr_table_owner(&layout->table, slot) - 1]->hidden++;
        }
    }
    hr_points_free(&points);
    hr_free(sorted);
    hr_free(zone_of);
    return built ? HASHRING_OK : hr_no_memory(error);
}

hashring_status hr_exclude_members(hr_members members, const bool *excluded, hr_layout *layout,
                                   hashring_error *error) {
    bool any = false;
    for (size_t i = 0; i < members.count; i++) {
        if (excluded[members.at[i]->id]) {
            members.at[i]->points = 0;
            any = true;
        }
    }
    return !any || hr_table_exclude(&layout->table, excluded) ? HASHRING_OK : hr_no_memory(error);
}

void hr_configure_residues(hr_settings *settings) {
    settings->no_failover = true;
    settings->unit = "residue";
    settings->reasons.primary = "holds the residue";
}

hashring_status hr_build_residues(const hr_settings *settings, hr_members members,
                                  hr_layout *layout, hashring_error *error) {
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = hr_whole_weight(members.at[i]);
    }
    size_t total;
    HR_TRY(total_points(members, &total, error));
    if (!hr_layout_init(layout, HR_RESIDUES, HR_MAX(total, 1), 1)) {
        return hr_no_memory(error);
    }
    layout->shift = 64 - settings->hash->bits;
    uint16_t *next = layout->lists;
    for (size_t i = 0; i < members.count; i++) {
        for (uint64_t n = 0; n < members.at[i]->points; n++) {
            *next++ = members.at[i]->id;
        }
    }
    return HASHRING_OK;
}
