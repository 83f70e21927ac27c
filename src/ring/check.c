// What can be said against a ring without measuring its arcs, and what each node is due.
#include "ring/ring.h"

hashring_status hr_check_owned(const hashring *ring, hashring_error *error) {
    hr_members members = ring->roster.members;
    bool weighted = false;
    for (size_t i = 0; i < members.count; i++) {
        weighted = weighted || members.at[i]->millionths;
    }
    if (ring->roster.live) {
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

void hashring_check(const hashring *ring, hashring_warn_fn *warn, void *context) {
    const hr_settings *settings = &ring->settings;
    const hr_warner warner = {warn, context};
    size_t copies = hashring_copies(ring);
    if (copies && copies < settings->config.replicas) {
        hr_warn(&warner, "replicas is %u, but with so few nodes each key has only %zu",
                settings->config.replicas, copies);
    }
    if (settings->hash->value_bits && ring->layout.kind == HR_POINTS) {
        hr_warn(&warner,
                "hash %s is too narrow for its ring: it has %u bits of %u, so nearly all "
                "keys go to the lowest token or two",
                settings->config.hash, settings->hash->value_bits, settings->hash->bits);
    }
    if (settings->scheme->warn) {
        settings->scheme->warn(settings, ring->roster.members, &warner);
    }
}

// Each listed datacenter is due its own copies, shared evenly among its nodes.
static bool weigh_by_datacenter(const hashring *ring, double *shares) {
    const hashring_config *config = &ring->settings.config;
    hr_members members = ring->roster.members;
    hr_map listed = {0};
    uint32_t *sizes = HR_NEW(uint32_t, config->datacenter_count + 1);
    bool weighed = sizes != NULL;
    for (size_t i = 0; weighed && i < config->datacenter_count; i++) {
        weighed = hr_map_put_name(&listed, config->datacenters[i].name, (uint32_t)i + 1);
    }
    for (size_t i = 0; weighed && i < members.count; i++) {
        sizes[hr_map_get_name(&listed, members.at[i]->node.datacenter)]++;
    }
    for (size_t i = 0; weighed && i < members.count; i++) {
        uint32_t index = hr_map_get_name(&listed, members.at[i]->node.datacenter);
        uint32_t copies = index ? HR_MIN(config->datacenters[index - 1].replicas, sizes[index]) : 0;
        shares[members.at[i]->id] = (double)copies / sizes[index];
    }
    hr_map_free(&listed);
    free(sizes);
    return weighed;
}

double *hr_fair_shares(const hashring *ring) {
    const hr_roster *roster = &ring->roster;
    double *shares = HR_NEW(double, roster->id_limit);
    for (size_t i = 0; shares && i < roster->members.count; i++) {
        const hr_member *member = roster->members.at[i];
        shares[member->id] = member->node.down ? 0 : (double)member->millionths;
    }
    if (!shares || (ring->settings.config.datacenter_count && !weigh_by_datacenter(ring, shares))) {
        free(shares);
        return NULL;
    }
    double total = 0;
    for (size_t id = 1; id < roster->id_limit; id++) {
        total += shares[id];
    }
    for (size_t id = 1; total > 0 && id < roster->id_limit; id++) {
        shares[id] /= total;
    }
    return shares;
}
