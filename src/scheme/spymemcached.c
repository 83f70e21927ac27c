// `spymemcached`: version 2.12.3's KetamaNodeLocator with KETAMA_HASH.
#include "base/text.h"
#include "scheme/ketama.h"

enum { FORMAT, WEIGHTED };
enum { OWN_FORMAT, LIBMEMCACHED_FORMAT };

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    settings->precedence = hr_last_listed; // a later put replaces the entry in its TreeMap
    return HASHRING_OK;
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    if (build->settings->options[WEIGHTED] || hr_any_weighted(members)) {
        HR_TRY(hr_ketama_count(members, HR_FLOAT_STEPS, error));
    } else {
        hr_give_each(members, 160);
    }
    hr_add_points_fn *add = build->settings->options[FORMAT] == LIBMEMCACHED_FORMAT
                                ? hr_ketama_without_default_port
                                : hr_ketama_whole_name;
    return hr_build_points(build, add, error);
}

// Java prints a server given by host name as "host/ip:port", of which only the end can be dialled.
static hashring_status name_server(const char *server, hashring_server_name *result,
                                   hashring_error *error) {
    HR_TRY(hr_refuse_weight_suffix(server, result, error));
    const char *slash = strchr(server, '/');
    if (slash && slash > server) {
        snprintf(result->address, sizeof result->address, "%s", slash + 1);
    }
    return HASHRING_OK;
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    hr_members members = placement->roster->members;
    for (size_t i = 0; settings->options[FORMAT] == OWN_FORMAT && i < members.count; i++) {
        const char *name = members.at[i]->name;
        if (!strchr(name, '/') && !hr_is_ip_and_port(name)) {
            hr_warn(warner,
                    "spymemcached hashes ip:port, or host/ip:port for a server given by name, so "
                    "it would not hash \"%s\"",
                    name);
            return;
        }
    }
}

const hr_scheme hr_scheme_spymemcached = {
    .about = {.name = "spymemcached",
              .summary = "the Java client's ketama locator",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight")},
    .hash = &hr_hash_md5_first_word,
    .hash_name = "md5",
    .options = {[FORMAT] = {.name = "format", .choices = {"spymemcached", "libmemcached"}},
                [WEIGHTED] = {.name = "weighted", .choices = {"false", "true"}}},
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
    .name_server = name_server,
};
