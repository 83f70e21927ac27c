// `ring`, and `custom`, which is the same with the hash, label and ties of a home-made ring.
#include "base/text.h"
#include "scheme/points.h"

#include <math.h>

enum { COLLISION };

static const char *label_of(const hr_settings *settings) {
    return settings->config.label ? settings->config.label : HR_RING_LABEL;
}

static uint64_t count_points(const hr_settings *settings, uint64_t millionths) {
    hr_u128 scaled = (hr_u128)settings->config.vnodes * millionths + HR_MILLION / 2;
    uint64_t points = strstr(label_of(settings), "{i}") ? (uint64_t)(scaled / HR_MILLION) : 0;
    return HR_MAX(points, (uint64_t)(millionths > 0));
}

static void add_points(const hr_point_run *run, hr_points *points) {
    hr_add_hashed_points(run, label_of(run->settings), strlen(run->member->name), points);
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = count_points(build->settings, members.at[i]->millionths);
    }
    return hr_build_points(build, add_points, error);
}

static hashring_status resize(const hr_settings *settings, hr_placement *placement,
                              hr_member *member, uint64_t millionths, hashring_error *error) {
    return hr_resize_points(settings, placement, member, count_points(settings, millionths),
                            add_points, error);
}

static hashring_status configure_walk(hr_settings *settings, hashring_error *error) {
    settings->reasons.new_zone = "the next node clockwise in a zone that has no copy yet";
    settings->reasons.same_zone =
        "every zone has a copy, so the next unused node clockwise in a zone with the fewest";
    if (settings->config.vnodes > HASHRING_MAX_POINTS) {
        return hr_fail_field(error, HASHRING_LIMIT, "vnodes",
                             "`vnodes` is past the limit of %d (2^26) points", HASHRING_MAX_POINTS);
    }
    return HASHRING_OK;
}

enum { USUAL_VNODES = 1024, MANY_POINTS = 1 << 20, HEAVY = 4 };

// Weights are often written as percentages or gigabytes, and each unit of them has `vnodes` points.
static void warn_of_heavy_weights(const hr_settings *settings, const hr_placement *placement,
                                  const hr_warner *warner) {
    hr_members members = placement->roster->members;
    double points = 0;
    double weighted = 0;
    for (size_t i = 0; i < members.count; i++) {
        points += (double)members.at[i]->points;
        weighted += members.at[i]->points > 0;
    }
    double weight = points / weighted / settings->config.vnodes;
    if (points >= MANY_POINTS && weight >= HEAVY && points >= weighted * HEAVY * USUAL_VNODES &&
        settings->config.vnodes > 1) {
        hr_warn(
            warner,
            "the ring has %.0f points, about %.0f MB, because each unit of weight has %u; with "
            "weights of about %.0f, `vnodes: %.0f` would balance it well (changing it moves keys)",
            points, (double)hr_placement_memory(placement) / 1e6, settings->config.vnodes, weight,
            fmax(round(USUAL_VNODES / weight), 1));
    }
}

static hashring_status configure_ring(hr_settings *settings, hashring_error *error) {
    settings->config.vnodes = settings->config.vnodes ? settings->config.vnodes : USUAL_VNODES;
    settings->precedence = hr_by_name;
    settings->keeps_ties = true;
    settings->hash_labels = hr_hash_ring_labels;
    return configure_walk(settings, error);
}

static hashring_status check_label(const hashring_config *config, hashring_error *error) {
    HR_TRY(hr_check_name(config->label, "label", error));
    if (strlen(config->label) > HR_LONGEST_TEMPLATE) {
        return hr_fail_field(error, HASHRING_LIMIT, "label",
                             "`label` is past the limit of %d bytes", HR_LONGEST_TEMPLATE);
    }
    if (!strstr(config->label, "{node}") || (!strstr(config->label, "{i}") && config->vnodes > 1)) {
        return hr_fail_field(error, HASHRING_INVALID, "label",
                             "`label` must contain {node} and, unless vnodes is 1, {i}");
    }
    return HASHRING_OK;
}

static hashring_status configure_custom(hr_settings *settings, hashring_error *error) {
    static hr_member_order *const winners[] = {hr_by_name, hr_first_listed, hr_last_listed};
    const hashring_config *config = &settings->config;
    const char *missing = !config->hash     ? "hash"
                          : !config->label  ? "label"
                          : !config->tie    ? "tie"
                          : !config->vnodes ? "vnodes"
                                            : NULL;
    if (missing) {
        return hr_fail_field(error, HASHRING_INVALID, "scheme",
                             "`%s` is missing: the custom scheme needs hash, label, tie and vnodes",
                             missing);
    }
    settings->lowers_tokens = hr_equal(config->tie, "after");
    if (!settings->lowers_tokens && !hr_equal(config->tie, "at")) {
        return hr_fail_field(error, HASHRING_INVALID, "tie", "`tie` must be at or after");
    }
    settings->precedence = winners[settings->options[COLLISION]];
    HR_TRY(check_label(config, error));
    HR_TRY(hr_choose_hash(settings, NULL, false, error));
    return configure_walk(settings, error);
}

static const hr_hash_choice hashes[] = {
    {.name = "md5", .hash = &hr_hash_md5},
    {.name = "md5_64", .hash = &hr_hash_md5_64},
    {.name = "md5_32", .hash = &hr_hash_md5_32},
    {.name = "crc32", .hash = &hr_hash_crc32},
    {.name = "murmur3_32", .hash = &hr_hash_murmur3_32},
    {.name = "murmur3_128", .hash = &hr_hash_murmur3_128},
    {.name = "city64", .hash = &hr_hash_city64},
    {.name = "xxh64", .hash = &hr_hash_xxh64},
    {.name = "xxh3", .hash = &hr_hash_xxh3},
    {0},
};

enum {
    ABILITIES = HR_USUAL_ABILITIES | HASHRING_FRACTIONAL_WEIGHTS | HASHRING_DRAINING |
                HASHRING_ZONES | HASHRING_LOCAL_EDITS
};

const hr_scheme hr_scheme_ring = {
    .about = {.name = "ring",
              .summary = "hashed points, with weights, zones and replicas",
              .abilities = ABILITIES,
              .fields = HR_FIELDS("zone", "weight", "pins", "replicas", "vnodes", "hash_tag")},
    .hash = &hr_hash_xxh3,
    .hash_name = "xxh3",
    .configure = configure_ring,
    .warn = warn_of_heavy_weights,
    .build = place_nodes,
    .resize = resize,
};

const hr_scheme hr_scheme_custom = {
    .about = {.name = "custom",
              .summary = "a ring with your own hash, label and tie rule",
              .abilities = ABILITIES,
              .fields = HR_FIELDS("zone", "weight", "pins", "replicas", "vnodes", "hash_tag",
                                  "hash", "label", "tie")},
    .hashes = hashes,
    .options = {[COLLISION] = {.name = "collision", .choices = {"name", "first", "last"}}},
    .configure = configure_custom,
    .build = place_nodes,
    .resize = resize,
};
