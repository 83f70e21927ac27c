// `range`: no hash. A node owns the keys from each of its starts up to the next start.
#include "scheme/range.h"

#include "base/keys.h"
#include "base/text.h"
#include "scheme/points.h"

static hr_u128 prefix_position(const uint8_t *key, size_t length) {
    return hr_key_prefix(key, length);
}

static const hr_hash key_prefix = {.id = "none", .bits = 128, .of = prefix_position};

typedef struct {
    hashring_key key;
    const hr_member *member;
} start;

static int by_key(const void *left, const void *right) {
    const start *a = left;
    const start *b = right;
    int order = hr_compare_keys(a->key, b->key);
    return order ? order : HR_ORDER(a->member->id, b->member->id);
}

static hashring_status lay_out(const start *starts, size_t count, hashring_key *keys,
                               hr_placement *placement, hashring_error *error) {
    if (count && starts[0].key.length) {
        return hr_fail_member(error, HASHRING_INVALID, starts[0].member, "starts",
                              "one of the `starts` must be \"\", or the lowest keys have no owner");
    }
    for (size_t i = 0; i < count; i++) {
        const hr_member *member = starts[i].member;
        if (member->node.drained) {
            return hr_fail_member(error, HASHRING_INVALID, member, "starts",
                                  "node \"%s\" has weight 0 but has `starts`", member->name);
        }
        if (i > 0 && hr_compare_keys(starts[i - 1].key, starts[i].key) == 0) {
            return hr_fail_member(error, HASHRING_INVALID, member, "starts",
                                  "start \"%.64s\" of node \"%s\" is also listed for \"%s\"",
                                  (const char *)starts[i].key.data, member->name,
                                  starts[i - 1].member->name);
        }
        keys[i] = starts[i].key;
        placement->lists.owners[i] = member->id;
    }
    return hr_set_starts(placement, keys) ? HASHRING_OK : hr_no_memory(error);
}

// A removed node's ranges join the ones before them, but the first range joins the one after.
static void extend_lowest_range(hr_members members) {
    hr_member *lowest = NULL;
    for (size_t i = 0; i < members.count; i++) {
        const hashring_node *node = &members.at[i]->node;
        if (node->start_count &&
            (!lowest || hr_compare_keys(*node->starts, *lowest->node.starts) < 0)) {
            lowest = members.at[i];
        }
    }
    if (lowest) { // its starts are its own copy, and sorted
        ((hashring_key *)lowest->node.starts)->length = 0;
    }
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    if (build->change && build->change->remove_count) {
        extend_lowest_range(members);
    }
    build->placement->ops = &hr_range_ops;
    size_t count = 0;
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = members.at[i]->node.start_count;
        count += members.at[i]->points;
    }
    HR_TRY(hr_check_point_total(count, error));
    start *starts = HR_NEW(start, count);
    hashring_key *keys = HR_NEW(hashring_key, count);
    hashring_status status;
    if (starts && keys && hr_lists_init(&build->placement->lists, HR_MAX(count, 1), 1)) {
        start *next = starts;
        for (size_t i = 0; i < members.count; i++) {
            for (size_t n = 0; n < members.at[i]->points; n++) {
                *next++ = (start){members.at[i]->node.starts[n], members.at[i]};
            }
        }
        qsort(starts, count, sizeof *starts, by_key);
        status = lay_out(starts, count, keys, build->placement, error);
    } else {
        status = hr_no_memory(error);
    }
    hr_free(starts);
    hr_free(keys);
    return status;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    settings->unit = "range";
    settings->reasons.primary = "has the last start at or before the key";
    return HASHRING_OK;
}

static void explain(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason) {
    (void)primary_reason;
    explanation->start = placement->ranges.starts[location.cell];
}

const hr_scheme hr_scheme_range = {
    .about = {.name = "range",
              .summary = "keys in byte order, cut at listed starts",
              .abilities = HASHRING_ARCS | HASHRING_FRACTIONAL_WEIGHTS | HASHRING_DRAINING |
                           HASHRING_ZONES | HASHRING_SPLITTING,
              .fields = HR_FIELDS("starts", "zone", "weight", "pins")},
    .why_no_owners = "no node has `starts`",
    .split = hr_split_ranges,
    .explain = explain,
    .hash = &key_prefix,
    .configure = configure,
    .build = place_nodes,
};
