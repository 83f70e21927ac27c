// `libmemcached`: version 1.1.4, as PHP's Memcached and pylibmc use it.
#include "base/text.h"
#include "scheme/ketama.h"

enum { DISTRIBUTION, CHAR };
enum { CONSISTENT_WEIGHTED, CONSISTENT };

static const hr_hash_choice hashes[] = {
    HR_CHAR_HASH("default", one_at_a_time),
    {"crc", &hr_hash_crc32_15_bits, NULL},
    HR_COMMON_KEY_HASHES,
    {0},
};

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    const char *usual = settings->options[DISTRIBUTION] == CONSISTENT ? "default" : "md5";
    return hr_choose_hash(settings, usual, settings->options[CHAR], error);
}

static void add_hashed_points(const hr_point_run *run, hr_points *points) {
    size_t stem = hr_length_without_default_port(run->member->name);
    hr_add_hashed_points(run, HR_KETAMA_LABEL, stem, points);
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    // One weighted server switches the library to MD5 points, though not to the MD5 key hash.
    if (build->settings->options[DISTRIBUTION] == CONSISTENT_WEIGHTED || hr_any_weighted(members)) {
        HR_TRY(hr_ketama_count(members, HR_FLOAT_STEPS, error));
        return hr_build_points(build, hr_ketama_without_default_port, error);
    }
    hr_give_each(members, 100);
    return hr_build_points(build, add_hashed_points, error);
}

static bool is_bare_socket(const char *name) {
    return name[0] == '/' && !hr_ends_with(name, ":0");
}

// The library gives a socket port 0, and hashes that with its path.
static hashring_status name_server(const char *server, hashring_server_name *result,
                                   hashring_error *error) {
    if (server[0] == '/') {
        int length = (int)strlen(server) - (is_bare_socket(server) ? 0 : 2);
        snprintf(result->name, sizeof result->name, "%.*s:0", length, server);
        snprintf(result->address, sizeof result->address, "%.*s", length, server);
    }
    return hr_refuse_weight_suffix(server, result, error);
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    hr_members members = placement->roster->members;
    hr_warn_of_narrow_hash(settings, placement, warner);
    if (members.count > 100) {
        hr_warn(warner, "libmemcached itself, as Debian builds it, aborts above 100 servers");
    }
    for (size_t i = 0; i < members.count; i++) {
        if (is_bare_socket(members.at[i]->name)) {
            hr_warn(warner,
                    "libmemcached hashes a socket as \"%s:0\", so it places keys otherwise than "
                    "this ring",
                    members.at[i]->name);
        }
    }
    for (size_t i = 0; i < members.count; i++) {
        if (members.at[i]->node.drained) {
            hr_warn(warner, "libmemcached reads weight 0 as 1, so node \"%s\" still gets keys",
                    members.at[i]->name);
            return;
        }
    }
}

const hr_scheme hr_scheme_libmemcached = {
    .about = {.name = "libmemcached",
              .summary = "libmemcached, as PHP and pylibmc use it",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight", "hash")},
    .reads_zero_as_one = true,
    .hashes = hashes,
    .options = {[DISTRIBUTION] = {.name = "distribution",
                                  .choices = {"consistent_weighted", "consistent"}},
                [CHAR] = HR_CHAR_OPTION},
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
    .name_server = name_server,
};
