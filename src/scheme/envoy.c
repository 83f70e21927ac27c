// `envoy`: the ring_hash policy. Its `hash_function` places the points alone. Whatever that is,
// keys are hashed with xxHash64, or with MurmurHash2 behind a Redis proxy.
#include "scheme/envoy.h"

#include "base/text.h"
#include "platform/addresses.h"
#include "scheme/points.h"

#include <math.h>

enum { MINIMUM, MAXIMUM, POINT_HASH };
enum { LARGEST_RING = 8388608 };

const hr_hash_choice hr_envoy_hashes[] = {
    {"xxh64", &hr_hash_xxh64, NULL}, {"murmur2_64", &hr_hash_murmur2_64, NULL}, {0}};

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    if (settings->options[MAXIMUM] < settings->options[MINIMUM]) {
        return hr_fail_field(error, HASHRING_INVALID, "maximum_ring_size",
                             "maximum_ring_size is less than minimum_ring_size");
    }
    settings->point_hash = hr_envoy_hashes[settings->options[POINT_HASH]].hash;
    return settings->config.hash ? hr_choose_hash(settings, NULL, false, error) : HASHRING_OK;
}

static void add_points(const hr_point_run *run, hr_points *points) {
    hr_add_hashed_points(run, "{node}_{i}", strlen(run->member->name), points);
}

// Envoy's arithmetic in Envoy's order: the rounding of each step is part of the result.
static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_members members = build->members;
    double total = (double)hr_total_weight(members);
    double smallest = 1;
    for (size_t i = 0; i < members.count; i++) {
        smallest = fmin(smallest, (double)hr_whole_weight(members.at[i]) / total);
    }
    double scale = fmin(ceil(smallest * build->settings->options[MINIMUM]) / smallest,
                        build->settings->options[MAXIMUM]);
    double target = 0;
    uint64_t placed = 0;
    for (size_t i = 0; i < members.count; i++) {
        double share = (double)hr_whole_weight(members.at[i]) / total;
        double wanted = scale * share;
        target += wanted;
        members.at[i]->points = (uint64_t)ceil(target) - placed;
        placed += members.at[i]->points;
    }
    return hr_build_points(build, add_points, error);
}

// Envoy hashes an IPv6 address in its shortest form.
hashring_status hr_envoy_name_server(const char *server, hashring_server_name *result,
                                     hashring_error *error) {
    (void)error;
    const char *close = strstr(server, "]:");
    char host[INET6_ADDRSTRLEN];
    struct in6_addr address;
    if (server[0] == '[' && close && (size_t)(close - server) <= sizeof host) {
        snprintf(host, sizeof host, "%.*s", (int)(close - server - 1), server + 1);
        if (inet_pton(AF_INET6, host, &address) == 1) {
            inet_ntop(AF_INET6, &address, host, sizeof host);
            snprintf(result->name, sizeof result->name, "[%s%s", host, close);
        }
    }
    return HASHRING_OK;
}

void hr_envoy_warn(const hr_settings *settings, const hr_placement *placement,
                   const hr_warner *warner) {
    hr_members members = placement->roster->members;
    (void)settings;
    for (size_t i = 0; i < members.count; i++) {
        const hashring_node *node = &members.at[i]->node;
        if (!node->address && !hr_is_ip_and_port(node->name)) {
            hr_warn(warner,
                    "Envoy hashes ip:port, so it would hash \"%s\" only if that is the endpoint's "
                    "hash_key",
                    node->name);
            return;
        }
    }
}

const hr_scheme hr_scheme_envoy = {
    .about = {.name = "envoy",
              .summary = "Envoy's ring_hash",
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("weight", "hash_tag", "hash")},
    .hash = &hr_hash_xxh64,
    .hash_name = "xxh64",
    .hashes = hr_envoy_hashes,
    .options =
        {[MINIMUM] = {.name = "minimum_ring_size", .usual = 1024, .least = 1, .most = LARGEST_RING},
         [MAXIMUM] =
             {.name = "maximum_ring_size", .usual = LARGEST_RING, .least = 1, .most = LARGEST_RING},
         // In the order of hr_envoy_hashes.
         [POINT_HASH] = {.name = "hash_function",
                         .choices = {"xx_hash", "murmur_hash_2"},
                         .hides_default = true}},
    .configure = configure,
    .build = place_nodes,
    .warn = hr_envoy_warn,
    .name_server = hr_envoy_name_server,
};
