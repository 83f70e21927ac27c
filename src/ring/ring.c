// Making, copying and freeing a ring, and reading its members and settings.
#include "ring/rare.h"

#include "base/text.h"

const char *hashring_version(void) {
    return HASHRING_VERSION;
}

static hashring_status enrol_nodes(hashring *ring, const hashring_config *config,
                                   hashring_error *error) {
    HR_TRY(hr_check_node_count(config->node_count, error));
    if (!hr_roster_init(&ring->roster, config->node_count)) {
        return hr_no_memory(error);
    }
    for (size_t i = 0; i < config->node_count; i++) {
        hr_member *member;
        hashring_status status =
            hr_roster_add(&ring->roster, &ring->settings, config->nodes ? &config->nodes[i] : NULL,
                          &member, error);
        if (status != HASHRING_OK) {
            if (error) {
                error->node = i + 1;
            }
            return status;
        }
    }
    for (size_t i = 0; i < config->option_count; i++) {
        hashring_option option = config->options[i];
        if (hr_equal(option.name, HR_DOWN_OPTION)) {
            hr_member *member = hr_roster_find(&ring->roster, option.value);
            if (!member) {
                return hr_fail_field(error, HASHRING_NOT_FOUND, HR_DOWN_OPTION,
                                     "`down` names \"%.255s\", which is not a node", option.value);
            }
            member->node.down = true;
        }
    }
    return HASHRING_OK;
}

hashring_status hr_check_rebalance(const hr_scheme *scheme, double max_move,
                                   hashring_error *error) {
    if (!(scheme->traits & HR_REBALANCES)) {
        return hr_fail(error, HASHRING_UNSUPPORTED,
                       "only balanced and redis-cluster rings are rebalanced; this one is %s",
                       scheme->about.name);
    }
    if (!(max_move >= 0 && max_move <= 1)) {
        return hr_fail(error, HASHRING_INVALID, "the most to move must be a fraction from 0 to 1");
    }
    return HASHRING_OK;
}

static hashring_status build(hashring *ring, const hashring_config *config,
                             const hr_reassignment *reassignment, hashring_error *error) {
    const hr_settings *settings = &ring->settings;
    HR_TRY(hr_settings_init(&ring->settings, config, error));
    HR_TRY(enrol_nodes(ring, config, error));
    if (reassignment) {
        hr_reassignment how = *reassignment;
        how.listed_partitions =
            how.listed_partitions ? how.listed_partitions : settings->partitions;
        HR_TRY(hr_check_rebalance(settings->scheme, how.max_move, error));
        HR_TRY(hr_reassign(settings, ring->roster.members, how, error));
    }
    HR_TRY(settings->scheme->build(settings, ring->roster.members, &ring->layout, error));
    if (!hr_layout_finish(&ring->layout)) {
        return hr_no_memory(error);
    }
    hr_roster_count_live(&ring->roster);
    hr_find_rare_zones(ring, ring->layout.table.count);
    hr_choose_routes(ring);
    return HASHRING_OK;
}

hashring_status hr_ring_new(const hashring_config *config, const hr_reassignment *reassignment,
                            hashring **ring, hashring_error *error) {
    *ring = hr_calloc(1, sizeof **ring);
    hashring_status status =
        *ring ? build(*ring, config, reassignment, error) : hr_no_memory(error);
    if (status != HASHRING_OK) {
        hashring_free(*ring);
        *ring = NULL;
    }
    return status;
}

hashring *hashring_new(const hashring_config *config, hashring_error *error) {
    static const hashring_config empty = {0};
    static const hr_reassignment from_nothing = {.rebalance = true};
    config = config ? config : &empty;
    const hr_scheme *scheme;
    if (hr_find_scheme(config->scheme, &scheme, error) != HASHRING_OK) {
        return NULL;
    }
    bool assigns = scheme->traits & HR_REBALANCES && !scheme->about.listed_ownership;
    for (size_t i = 0; config->nodes && i < config->node_count; i++) {
        assigns = assigns && config->nodes[i].partition_count == 0;
    }
    hashring *ring;
    hr_ring_new(config, assigns ? &from_nothing : NULL, &ring, error);
    return ring;
}

hashring *hashring_clone(const hashring *ring, hashring_error *error) {
    hashring *copy = hr_calloc(1, sizeof *copy);
    if (!copy || hr_settings_init(&copy->settings, &ring->settings.config, NULL) != HASHRING_OK ||
        !hr_roster_copy(&copy->roster, &ring->roster, &ring->settings) ||
        !hr_layout_copy(&copy->layout, &ring->layout) || !hr_map_copy(&copy->pins, &ring->pins)) {
        hashring_free(copy);
        (void)hr_no_memory(error);
        return NULL;
    }
    copy->cloned_from = ring->published_as;
    hr_find_rare_zones(copy, copy->layout.table.count);
    hr_choose_routes(copy);
    return copy;
}

void hashring_free(hashring *ring) {
    if (ring) {
        hr_rare_free(ring->rare);
        hr_layout_free(&ring->layout);
        hr_roster_free(&ring->roster);
        hr_map_free(&ring->pins);
        hr_settings_free(&ring->settings);
        hr_free(ring);
    }
}

size_t hashring_node_count(const hashring *ring) {
    return ring->roster.members.count;
}

const hashring_node *hashring_node_at(const hashring *ring, size_t index) {
    return index < ring->roster.members.count ? &ring->roster.members.at[index]->node : NULL;
}

const hashring_node *hashring_find_node(const hashring *ring, const char *name) {
    return (const hashring_node *)hr_roster_find(&ring->roster, name);
}

size_t hashring_node_index(const hashring *ring, const hashring_node *node) {
    return hr_roster_index(&ring->roster, hr_member_of(node));
}

const hashring_config *hashring_get_config(const hashring *ring) {
    return &ring->settings.config;
}

size_t hashring_copies(const hashring *ring) {
    if (ring->layout.lists && ring->roster.live) {
        return ring->layout.width;
    }
    return HR_MIN(ring->roster.live, ring->settings.config.replicas);
}

size_t hashring_memory(const hashring *ring) {
    return sizeof *ring + hr_layout_memory(&ring->layout) + hr_roster_memory(&ring->roster) +
           hr_map_memory(&ring->pins) + ring->settings.arena.bytes +
           (ring->rare ? sizeof *ring->rare + hashring_memory(ring->rare->ring) : 0);
}

double *hr_fair_shares(const hashring *ring) {
    const hr_roster *roster = &ring->roster;
    const hr_scheme *scheme = ring->settings.scheme;
    double *shares = HR_NEW(double, roster->id_limit);
    for (size_t i = 0; shares && i < roster->members.count; i++) {
        const hr_member *member = roster->members.at[i];
        shares[member->id] = member->node.down ? 0 : (double)member->millionths;
    }
    if (!shares || (scheme->weigh && !scheme->weigh(&ring->settings, roster->members, shares))) {
        hr_free(shares);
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
