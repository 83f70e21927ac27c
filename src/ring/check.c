// What can be said against a ring without measuring its arcs.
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
    const char *cause = !members.count                       ? "the ring has no nodes"
                        : !weighted                          ? "all weights are 0"
                        : hr_has(&ring->settings, HR_STARTS) ? "no node has `starts`"
                        : ring->settings.config.datacenter_count
                            ? "no node is in a datacenter that `replicas` gives a copy"
                            : "no node has `partitions`";
    return hr_fail_field(error, HASHRING_INVALID, "nodes", "%s, so no key has an owner", cause);
}

// How many copies of a key the fullest zones hold when they are spread as evenly as can be.
static uint32_t zone_level(const hr_roster *roster, size_t copies, bool *fills_all) {
    uint32_t level = 0;
    size_t room = 0;
    for (; room < copies; level++) {
        for (size_t zone = 0; zone < roster->members.zone_limit; zone++) {
            room += roster->zone_sizes[zone] > level;
        }
    }
    *fills_all = room == copies;
    return level;
}

// `due` is each zone's copies of a key, by weight.
static void warn_of_zones(const hashring *ring, const double *due, double tolerance,
                          const hr_warner *warner) {
    const hr_roster *roster = &ring->roster;
    size_t copies = hashring_copies(ring);
    bool fills_all;
    uint32_t level = zone_level(roster, copies, &fills_all);
    const hr_member *worst = NULL;
    double worst_allowed = 0;
    for (size_t i = 0; i < roster->members.count; i++) {
        const hr_member *member = roster->members.at[i];
        uint32_t size = roster->zone_sizes[member->zone];
        double allowed =
            fmax(fmin(due[member->zone], HR_MIN(size, level)), HR_MIN(size, level - !fills_all));
        if (size && fabs(allowed - due[member->zone]) > tolerance) {
            tolerance = fabs(allowed - due[member->zone]);
            worst = member;
            worst_allowed = allowed;
        }
    }
    if (worst) {
        hr_warn(
            warner,
            "zones outrank weights: zone \"%s\" has %.1f%% of the weight, but spreading %zu copies "
            "over the zones gives it %s %.1f%% of the data",
            worst->node.zone, 100 * due[worst->zone] / (double)copies, copies,
            worst_allowed < due[worst->zone] ? "at most" : "at least",
            100 * worst_allowed / (double)copies);
    }
}

// Where keeping copies apart stops nodes from getting their weighted shares.
static bool check_weights(const hashring *ring, const hr_warner *warner) {
    hr_members members = ring->roster.members;
    double copies = (double)hashring_copies(ring);
    double tolerance = ring->layout.kind == HR_PARTITIONS ? 1e-9 : 0.01;
    double *fair = hr_fair_shares(ring);
    double *due = HR_NEW(double, members.zone_limit);
    bool checked = fair && due;
    const hr_member *heaviest = members.at[0];
    for (size_t i = 0; checked && i < members.count; i++) {
        due[members.at[i]->zone] += fair[members.at[i]->id] * copies;
        heaviest = members.at[i]->millionths > heaviest->millionths ? members.at[i] : heaviest;
    }
    if (checked && fair[heaviest->id] * copies > 1 + tolerance) {
        hr_warn(warner,
                "node \"%s\" has %.1f%% of the weight, but a node holds one copy of a key at most, "
                "which is %.1f%% of the data",
                heaviest->name, 100 * fair[heaviest->id], 100 / copies);
    }
    if (checked && hr_roster_is_zoned(&ring->roster)) {
        warn_of_zones(ring, due, tolerance, warner);
    }
    hr_free(fair);
    hr_free(due);
    return checked;
}

// Riak takes the next partitions' owners, whoever they are.
static bool check_repeats(const hashring *ring, const hr_warner *warner) {
    const hr_layout *layout = &ring->layout;
    size_t *last_listed = HR_NEW(size_t, ring->roster.id_limit); // in which cell, plus one
    size_t repeating = 0;
    for (size_t cell = 0; last_listed && cell < layout->cells; cell++) {
        bool repeats = false;
        for (size_t rank = 0; rank < layout->width; rank++) {
            uint16_t owner = hr_layout_list(layout, cell)[rank];
            repeats |= owner && last_listed[owner] == cell + 1;
            last_listed[owner] = cell + 1;
        }
        repeating += repeats;
    }
    if (repeating) {
        hr_warn(warner,
                "%zu of %zu lists name a node twice, so their keys are on fewer than %zu nodes",
                repeating, layout->cells, layout->width);
    }
    bool checked = last_listed;
    hr_free(last_listed);
    return checked;
}

static void warn_of_round_robin(const hr_layout *layout, const hr_warner *warner) {
    double share = 0;
    for (size_t i = 0; i < layout->round_robin_count; i++) {
        share += ldexp((double)(layout->round_robin[i].last - layout->round_robin[i].first), -64);
    }
    hr_warn(warner,
            "%.3g%% of the keys have no fixed server: nginx meets too many down points for "
            "them, and turns to round robin; we give the next live node",
            100 * share);
}

bool hr_check(const hashring *ring, const hr_warner *warner) {
    const hr_settings *settings = &ring->settings;
    size_t copies = hashring_copies(ring);
    if (copies && copies < settings->config.replicas) {
        hr_warn(warner, "replicas is %u, but the nodes allow only %zu of each key%s",
                settings->config.replicas, copies,
                copies == 1 ? ", so one node holds every copy" : "");
    }
    if (settings->hash->value_bits && ring->layout.kind == HR_POINTS) {
        hr_warn(warner,
                "hash %s is too narrow for its ring: it has %u bits of %u, so nearly all "
                "keys go to the lowest token or two",
                settings->config.hash, settings->hash->value_bits, settings->hash->bits);
    }
    if (settings->hash->value_bits && ring->layout.kind == HR_RESIDUES &&
        ring->layout.cells > (1U << settings->hash->value_bits) / 16) {
        hr_warn(warner, "hash %s is too narrow for weights that add up to %zu: it has only %u bits",
                settings->config.hash, ring->layout.cells, settings->hash->value_bits);
    }
    if (settings->scheme->warn) {
        settings->scheme->warn(settings, ring->roster.members, warner);
    }
    if (ring->layout.round_robin_count) {
        warn_of_round_robin(&ring->layout, warner);
    }
    if (copies > 1 && hr_has(settings, HR_PARTITIONED) && !hr_has(settings, HR_RANKS)) {
        return check_repeats(ring, warner);
    }
    return copies < 2 || !hr_has(settings, HR_ZONES) || check_weights(ring, warner);
}

void hashring_check(const hashring *ring, hashring_warn_fn *warn, void *context) {
    hr_check(ring, &(hr_warner){warn, context});
}
