#include "scheme/arc_ends.h"

hr_peer_points hr_peer_points_of(const hr_placement *placement) {
    hr_block kept = placement->schemes_own;
    return (hr_peer_points){kept.bytes, kept.size / sizeof(hr_peer_point)};
}

size_t hr_points_below(hr_peer_points points, uint64_t limit) {
    size_t low = 0;
    for (size_t high = points.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (points.at[middle].token < limit) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool keep_peer_points(const hr_build *build, hr_add_peer_points_fn *add, const void *context,
                             size_t total) {
    hr_peer_point *sorted = HR_NEW(hr_peer_point, total);
    build->placement->schemes_own = (hr_block){sorted, total * sizeof *sorted};
    hr_points given;
    if (!sorted || !hr_points_init(&given, total, false)) {
        return false;
    }
    for (size_t i = 0; i < build->members.count; i++) {
        const hr_member *member = build->members.at[i];
        add(&(hr_point_run){build->settings, member, 0, (size_t)member->points}, context, &given);
    }
    bool is_sorted = hr_points_sort(&given);
    for (size_t i = 0; is_sorted && i < total; i++) {
        sorted[i] =
            (hr_peer_point){(uint32_t)(hr_points_token(&given, i) >> 96), given.at[i].owner};
    }
    hr_points_free(&given);
    return is_sorted;
}

typedef struct {
    hr_settings settings; // first, so that a run's settings lead to the rest
    uint32_t *ends;       // each member's together
    size_t *firsts;       // where those begin, by owner
} ends_by_member;

static void list_ends(const hr_build *build, hr_arc_end_fn *arc_end, const ends_by_member *list) {
    for (size_t i = 0; i < build->members.count; i++) {
        list->firsts[i + 1] = list->firsts[i] + (size_t)build->members.at[i]->points;
    }
    hr_peer_points points = hr_peer_points_of(build->placement);
    uint32_t above = points.count ? points.at[0].token : 0;
    for (size_t i = points.count; i-- > 0;) {
        if (i + 1 < points.count && points.at[i + 1].token != points.at[i].token) {
            above = points.at[i + 1].token;
        }
        list->ends[--list->firsts[points.at[i].owner]] = arc_end(points, i, above);
    }
}

static void add_ends(const hr_point_run *run, hr_points *points) {
    const ends_by_member *list = (const ends_by_member *)run->settings;
    const uint32_t *ends = list->ends + list->firsts[run->member->id];
    for (size_t i = run->first; i < run->end; i++) {
        hr_points_add(points, hr_position32(ends[i]), run->member->id);
    }
}

hashring_status hr_build_arc_ends(const hr_build *build, hr_add_peer_points_fn *add,
                                  const void *context, hr_arc_end_fn *arc_end,
                                  hashring_error *error) {
    uint64_t total = 0;
    for (size_t i = 0; i < build->members.count; i++) {
        total += build->members.at[i]->points;
    }
    HR_TRY(hr_check_point_total(total, error));
    ends_by_member list = {*build->settings, HR_NEW(uint32_t, (size_t)total),
                           HR_NEW(size_t, build->members.count + 1)};
    bool has_room =
        list.ends && list.firsts && keep_peer_points(build, add, context, (size_t)total);
    if (has_room) {
        list_ends(build, arc_end, &list);
    }
    hr_build with_ends = *build;
    with_ends.settings = &list.settings;
    hashring_status status =
        has_room ? hr_build_points(&with_ends, add_ends, error) : hr_no_memory(error);
    hr_free(list.ends);
    hr_free(list.firsts);
    return status;
}
