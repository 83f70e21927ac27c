// What can be said against a ring without measuring its arcs.
#include "placement/zone_rule.h"
#include "ring/ring.h"

#include <math.h>

hashring_status hr_check_owned(const hashring *ring, hashring_error *error) {
    hr_members members = ring->roster.members;
    bool weighted = false;
    for (size_t i = 0; i < members.count; i++) {
        weighted = weighted || members.at[i]->millionths;
    }
    if (ring->roster.live && weighted) {
        return HASHRING_OK;
    }
    const char *cause = !members.count ? "the ring has no nodes"
                        : !weighted    ? "all weights are 0"
                                       : ring->settings.scheme->why_no_owners;
    return hr_fail_field(error, HASHRING_INVALID, "nodes", "%s, so no key has an owner",
                         cause ? cause : "no node owns anything");
}

// `wanted` is each zone's copies of a key, by weight.
static void warn_of_zones(const hashring *ring, const double *wanted, double tolerance,
                          const hr_warner *warner) {
    const hr_roster *roster = &ring->roster;
    size_t copies = hashring_copies(ring);
    hr_deal deal = hr_deal_copies(roster->zone_sizes, roster->members.zone_limit, copies);
    const hr_member *worst = NULL;
    double worst_allowed = 0;
    for (size_t i = 0; i < roster->members.count; i++) {
        const hr_member *member = roster->members.at[i];
        uint32_t size = roster->zone_sizes[member->zone];
        double allowed = fmax(fmin(wanted[member->zone], hr_most_in_zone(deal, size)),
                              hr_fewest_in_zone(deal, size));
        if (size && fabs(allowed - wanted[member->zone]) > tolerance) {
            tolerance = fabs(allowed - wanted[member->zone]);
            worst = member;
            worst_allowed = allowed;
        }
    }
    if (worst) {
        hr_warn(
            warner,
            "zones outrank weights: zone \"%s\" has %.1f%% of the weight, but spreading %zu copies "
            "over the zones gives it %s %.1f%% of the data",
            worst->node.zone, 100 * wanted[worst->zone] / (double)copies, copies,
            worst_allowed < wanted[worst->zone] ? "at most" : "at least",
            100 * worst_allowed / (double)copies);
    }
}

// Where keeping copies apart stops nodes from getting their weighted shares.
static bool check_weights(const hashring *ring, const hr_warner *warner) {
    hr_members members = ring->roster.members;
    double copies = (double)hashring_copies(ring);
    double tolerance = hashring_can(ring, HASHRING_REBALANCING) ? 1e-9 : 0.01; // which is exact
    double *fair = hr_fair_shares(ring);
    double *wanted = HR_NEW(double, members.zone_limit);
    bool checked = fair && wanted;
    const hr_member *heaviest = members.at[0];
    for (size_t i = 0; checked && i < members.count; i++) {
        wanted[members.at[i]->zone] += fair[members.at[i]->id] * copies;
        heaviest = members.at[i]->millionths > heaviest->millionths ? members.at[i] : heaviest;
    }
    if (checked && fair[heaviest->id] * copies > 1 + tolerance) {
        hr_warn(warner,
                "node \"%s\" has %.1f%% of the weight, but a node holds one copy of a key at most, "
                "which is %.1f%% of the data",
                heaviest->name, 100 * fair[heaviest->id], 100 / copies);
    }
    if (checked && hr_roster_is_zoned(&ring->roster)) {
        warn_of_zones(ring, wanted, tolerance, warner);
    }
    hr_free(fair);
    hr_free(wanted);
    return checked;
}

bool hr_check(const hashring *ring, const hr_warner *warner) {
    const hr_settings *settings = &ring->settings;
    size_t copies = hashring_copies(ring);
    if (copies && copies < settings->config.replicas) {
        hr_warn(warner, "replicas is %u, but the nodes allow only %zu of each key%s",
                settings->config.replicas, copies,
                copies == 1 ? ", so one node holds every copy" : "");
    }
    if (settings->scheme->warn) {
        settings->scheme->warn(settings, &ring->placement, warner);
    }
    return copies < 2 || !hashring_can(ring, HASHRING_ZONES) || check_weights(ring, warner);
}

void hr_check_change(const hashring *before, const hashring *after, const hr_warner *warner) {
    const hr_scheme *scheme = after->settings.scheme;
    if (scheme == before->settings.scheme && scheme->warn_of_change) {
        scheme->warn_of_change(&after->settings, &before->roster, &after->roster, warner);
    }
}

void hashring_check(const hashring *ring, hashring_warn_fn *warn, void *context) {
    hr_check(ring, &(hr_warner){warn, context});
}
