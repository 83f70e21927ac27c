// `dalli`: the ring of Ruby's memcached client, in which a key goes to the token at or below it.
#include "base/text.h"
#include "scheme/arc_ends.h"
#include "scheme/ketama.h"

#include <math.h>

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    settings->point_hash = &hr_hash_sha1_32;
    settings->precedence = hr_last_listed; // as Ruby's sort leaves them on glibc 2.36
    settings->reasons.primary = "owns the last token at or before the position";
    return HASHRING_OK;
}

static void add_points(const hr_point_run *run, const void *context, hr_points *points) {
    (void)context;
    hr_add_hashed_points(run, "{node}:{i}", strlen(run->member->name), points);
}

static uint32_t arc_end(hr_peer_points points, size_t index, uint32_t above) {
    (void)points;
    (void)index;
    return above - 1;
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    double total = (double)hr_total_weight(members);
    if (members.count && total == 0) {
        return hr_fail_member(error, HASHRING_INVALID, members.at[0], "weight",
                              "all weights are 0, so no key has an owner");
    }
    for (size_t i = 0; i < members.count; i++) {
        uint64_t product = hr_whole_weight(members.at[i]) * members.count * 160;
        members.at[i]->points = (uint64_t)floor((double)product / total);
    }
    return hr_build_arc_ends(build, add_points, NULL, arc_end, error);
}

static hr_peer_point point_for(hr_peer_points points, uint32_t hash) {
    size_t count = hr_points_below(points, (uint64_t)hash + 1);
    return points.at[(count ? count : points.count) - 1];
}

static void explain(const hr_placement *placement, hr_location location,
                    hashring_explanation *explanation, const char **primary_reason) {
    (void)primary_reason;
    if (explanation->has_token) {
        explanation->token = hr_unsigned_units(
            point_for(hr_peer_points_of(placement), (uint32_t)(location.position >> 96)).token);
    }
}

// Dalli hashes the key again behind the number of the try, and gives up after 20 servers in all.
static uint16_t find_stand_in(const hr_placement *placement, hr_location location, hashring_key key,
                              const hr_outage *outage) {
    (void)location;
    enum { RETRIES = 19 };
    for (unsigned retry = 0; retry < RETRIES; retry++) {
        char digits[HR_DECIMAL_SIZE];
        const char *number = hr_decimal(retry, digits);
        uint32_t state = hr_crc32_update(UINT32_MAX, (const uint8_t *)number, strlen(number));
        state = key.length ? hr_crc32_update(state, key.data, key.length) : state;
        uint16_t owner = point_for(hr_peer_points_of(placement), ~state).owner;
        if (!outage->is_down(outage->context, hr_node_of(placement, owner))) {
            return owner;
        }
    }
    return 0;
}

// Dalli hashes a socket's path, or else host:port with no brackets, even if the port is the
// default.
static hashring_status name_server(const char *server, hashring_server_name *result,
                                   hashring_error *error) {
    const char *colon = strrchr(server, ':');
    const char *bracket = server[0] == '[' ? strchr(server, ']') : NULL;
    if (server[0] == '/' ? colon != NULL : bracket && colon > bracket + 1) {
        return hr_fail(error, HASHRING_INVALID,
                       "\"%s\" looks as if it ends in a weight; give the weight apart", server);
    }
    int length = 0;
    if (bracket) {
        const char *port = bracket[1] ? bracket + 1 : ":11211";
        int host_length = (int)(bracket - server - 1);
        snprintf(result->name, sizeof result->name, "%.*s%s", host_length, server + 1, port);
        length = snprintf(result->address, sizeof result->address, "[%.*s]%s", host_length,
                          server + 1, port);
    } else if (!colon && server[0] != '/') {
        length = snprintf(result->name, sizeof result->name, "%s:11211", server);
    }
    if (length >= (int)sizeof result->name) {
        return hr_fail(error, HASHRING_LIMIT, "\"%s\" is too long to be given a port", server);
    }
    return hr_refuse_weight_suffix(server, result, error);
}

static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    (void)settings;
    hr_warn_unless_host_and_port("Dalli", placement->roster->members, warner);
}

const hr_scheme hr_scheme_dalli = {
    .about = {.name = "dalli",
              .summary = "Dalli, the memcached client of Ruby and Rails",
              .abilities = HASHRING_ARCS | HASHRING_DRAINING,
              .fields = HR_FIELDS("weight")},
    .hash = &hr_hash_crc32,
    .hash_name = "crc32",
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
    .explain = explain,
    .find_stand_in = find_stand_in,
    .name_server = name_server,
};
