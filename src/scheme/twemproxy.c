// `twemproxy`: nutcracker 0.5.0's ketama and modula.
#include "base/text.h"
#include "scheme/ketama.h"

enum { DISTRIBUTION, CHAR };
enum { KETAMA, MODULA };

static const hr_hash_choice hashes[] = {
    HR_COMMON_KEY_HASHES,
    HR_CHAR_HASH("one_at_a_time", one_at_a_time),
    {"crc16", &hr_hash_crc16_uncut, NULL},
    {"crc32", &hr_hash_crc32_15_bits, NULL},
    {"crc32a", &hr_hash_crc32, NULL},
    {0},
};

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->precedence = hr_by_length_then_name; // twemproxy sorts its servers so
    settings->empty_key_at_zero = true;
    if (settings->options[DISTRIBUTION] == MODULA) {
        hr_configure_residues(settings);
    }
    return hr_choose_hash(settings, "fnv1a_64", settings->options[CHAR], error);
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    if (build->settings->options[DISTRIBUTION] == KETAMA) {
        HR_TRY(hr_ketama_count(build->members, HR_FLOAT_STEPS, error));
        return hr_build_points(build, hr_ketama_whole_name, error);
    }
    hr_build sorted = *build;
    sorted.members.at = hr_members_sorted(build->members, build->settings->precedence);
    hashring_status status =
        sorted.members.at ? hr_build_residues(&sorted, error) : hr_no_memory(error);
    hr_free(sorted.members.at);
    return status;
}

static hashring_status name_server(const char *server, hashring_server_name *result,
                                   hashring_error *error) {
    const char *colon = strrchr(server, ':');
    uint32_t number = 0;
    bool ends_in_number = colon && hr_parse_u32(colon + 1, &number);
    HR_TRY(hr_refuse_weight_suffix(server, result, error));
    if (server[0] == '/' && !hr_ends_with(server, ":")) {
        // twemproxy joins the path and an empty port.
        snprintf(result->name, sizeof result->name, "%s:", server);
    } else if (ends_in_number && number == 11211 && colon > server) {
        result->name[colon - server] = '\0'; // as libmemcached does
    } else {
        return HASHRING_OK;
    }
    snprintf(result->address, sizeof result->address, "%s", server);
    return HASHRING_OK;
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    hr_warn_of_narrow_hash(settings, placement, warner);
    for (size_t i = 0; i < settings->config.source_count; i++) {
        hashring_option seen = settings->config.source[i];
        if (hr_equal(seen.name, "auto_eject_hosts") && hr_equal(seen.value, "true")) {
            hr_warn(warner, "auto_eject_hosts is on: while a server is ejected, twemproxy places "
                            "keys on a ring without it, not on this one");
        }
    }
}

const hr_scheme hr_scheme_twemproxy = {
    .about = {.name = "twemproxy",
              .summary = "twemproxy (nutcracker), ketama or modula",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight", "hash_tag", "hash")},
    .hashes = hashes,
    .options = {[DISTRIBUTION] = {.name = "distribution", .choices = {"ketama", "modula"}},
                [CHAR] = HR_CHAR_OPTION},
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
    .name_server = name_server,
};
