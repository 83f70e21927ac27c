// The ketama family's points, and `ketama` itself: the original libketama.
#include "scheme/ketama.h"

#include "base/text.h"

static uint64_t group_count(uint64_t weight, uint64_t total, size_t nodes,
                            hr_ketama_rounding rounding) {
    // Each assignment rounds to float, even where expressions are evaluated wider.
    float own = (float)weight;
    float all = (float)total;
    float share = own / all;
    float forty_shares = share * 40.0F;
    float groups = rounding == HR_FLOAT_STEPS ? forty_shares * (float)nodes
                                              : (float)((double)share * 40.0 * (double)nodes);
    return (uint64_t)groups;
}

hashring_status hr_ketama_count(hr_members members, hr_ketama_rounding rounding,
                                hashring_error *error) {
    uint64_t total = hr_total_weight(members);
    if (rounding == HR_FLOAT_STEPS && total > UINT32_MAX) {
        return hr_fail_field(error, HASHRING_LIMIT, "nodes",
                             "the weights add up to more than the limit of 4294967295, where the "
                             "peer's own sum overflows");
    }
    for (size_t i = 0; i < members.count; i++) {
        uint64_t weight = hr_whole_weight(members.at[i]);
        members.at[i]->points = 4 * group_count(weight, total, members.count, rounding);
    }
    return HASHRING_OK;
}

void hr_give_each(hr_members members, uint64_t points) {
    for (size_t i = 0; i < members.count; i++) {
        members.at[i]->points = points;
    }
}

bool hr_any_weighted(hr_members members) {
    return hr_total_weight(members) != members.count;
}

size_t hr_length_without_default_port(const char *name) {
    return strlen(name) - (hr_ends_with(name, ":11211") ? strlen(":11211") : 0);
}

hashring_status hr_refuse_weight_suffix(const char *server, hashring_server_name *result,
                                        hashring_error *error) {
    (void)result;
    const char *first = strchr(server, ':');
    const char *last = strrchr(server, ':');
    hr_u128 port;
    uint32_t weight;
    if (first && first > server && first < last && hr_parse_u32(last + 1, &weight) &&
        hr_parse_number(first + 1, (size_t)(last - first - 1), UINT16_MAX, &port)) {
        return hr_fail(error, HASHRING_INVALID,
                       "\"%s\" looks like host:port:weight; give host:port, and the weight apart",
                       server);
    }
    return HASHRING_OK;
}

static bool is_path_or_host_and_port(const char *name) {
    const char *colon = strrchr(name, ':');
    uint32_t port;
    return name[0] == '/' || (name[0] != '[' && !strchr(name, '/') && colon && colon[1] != '0' &&
                              hr_parse_u32(colon + 1, &port));
}

void hr_warn_unless_host_and_port(const char *client, hr_members members, const hr_warner *warner) {
    for (size_t i = 0; i < members.count; i++) {
        if (!is_path_or_host_and_port(members.at[i]->name)) {
            hr_warn(warner,
                    "%s hashes a socket's path or host:port, always with the port and "
                    "never with brackets, so \"%s\" is unlikely to match it",
                    client, members.at[i]->name);
            return;
        }
    }
}

void hr_warn_of_narrow_hash(const hr_settings *settings, const hr_placement *placement,
                            const hr_warner *warner) {
    unsigned bits = settings->hash->value_bits;
    if (bits && placement->ops == &hr_point_ops) {
        hr_warn(warner,
                "hash %s is too narrow for its ring: it has %u bits of %u, so nearly all "
                "keys go to the lowest token or two",
                settings->config.hash, bits, settings->hash->bits);
    } else if (bits && placement->lists.cells > (1U << bits) / 16) {
        hr_warn(warner, "hash %s is too narrow for weights that add up to %zu: it has only %u bits",
                settings->config.hash, placement->lists.cells, bits);
    }
}

static void add_groups(const hr_member *member, size_t stem_length, hr_points *points) {
    hr_labels labels;
    hr_labels_init(&labels, HR_KETAMA_LABEL, member->name, stem_length);
    for (size_t group = 0, groups = member->points / 4; group < groups;) {
        hr_md5_digest digests[HR_BATCH];
        size_t count = hr_labels_next(&labels, group, groups);
        hr_md5_many(labels.batch, count, digests);
        for (size_t i = 0; i < 4 * count; i++) {
            hr_points_add(points, hr_position32(digests[i / 4].words[i % 4]), member->id);
        }
        group += count;
    }
}

void hr_ketama_whole_name(const hr_point_run *run, hr_points *points) {
    add_groups(run->member, strlen(run->member->name), points);
}

void hr_ketama_without_default_port(const hr_point_run *run, hr_points *points) {
    add_groups(run->member, hr_length_without_default_port(run->member->name), points);
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    HR_TRY(hr_ketama_count(build->members, HR_DOUBLE_PRODUCT, error));
    return hr_build_points(build, hr_ketama_whole_name, error);
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    hr_members members = placement->roster->members;
    (void)settings;
    if (members.count > 117) {
        hr_warn(warner, "libketama itself overflows its shared memory above 117 servers");
    }
    for (size_t i = 0; i < members.count; i++) {
        if (strlen(members.at[i]->name) > 21) {
            hr_warn(warner,
                    "libketama itself garbles or refuses names over 21 bytes, such as \"%s\"",
                    members.at[i]->name);
            return;
        }
    }
}

const hr_scheme hr_scheme_ketama = {
    .about = {.name = "ketama",
              .summary = "the original libketama",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight")},
    .hash = &hr_hash_md5_first_word,
    .hash_name = "md5",
    .build = place_nodes,
    .warn = warn,
};
