// Making, copying and freeing a ring, and reading its members and settings.
#include "ring/ring.h"

#include "base/text.h"

const char *hashring_version(void) {
    return HASHRING_VERSION;
}

hashring_status hr_add_member(hashring *ring, const hashring_node *node, hr_member **added,
                              hashring_error *error) {
    hr_roster *roster = &ring->roster;
    if (!node) {
        return hr_fail(error, HASHRING_INVALID, "the node is NULL");
    }
    HR_TRY(hr_check_name(node->name, "name", error));
    if (hr_roster_find(roster, node->name)) {
        return hr_fail_field(error, HASHRING_EXISTS, "name", "there is already a node named \"%s\"",
                             node->name);
    }
    if (ring->settings.abilities & HASHRING_ZONES && roster->members.count &&
        hr_roster_is_zoned(roster) != (node->zone != NULL)) {
        const char *other = roster->members.at[0]->name;
        return hr_fail_field(
            error, HASHRING_INVALID, "zone",
            "node \"%s\" has no zone but \"%s\" has one; give every node a zone, or none",
            node->zone ? other : node->name, node->zone ? node->name : other);
    }
    uint64_t millionths;
    HR_TRY(hr_check_node_count(roster->members.count + 1, error));
    HR_TRY(hr_check_node(ring->settings.scheme, node, &millionths, error));
    *added = hr_roster_add(roster, node, millionths);
    ring->placement.members = roster->by_id; // even a failure may have moved them
    return *added ? HASHRING_OK : hr_no_memory(error);
}

static hashring_status add_members(hashring *ring, const hashring_config *config,
                                   hashring_error *error) {
    HR_TRY(hr_check_node_count(config->node_count, error));
    if (!hr_roster_init(&ring->roster, config->node_count)) {
        return hr_no_memory(error);
    }
    for (size_t i = 0; i < config->node_count; i++) {
        hr_member *member;
        hashring_status status =
            hr_add_member(ring, config->nodes ? &config->nodes[i] : NULL, &member, error);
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

static hashring_status build(hashring *ring, const hashring_config *config,
                             const hashring_change *change, const hashring *old,
                             hashring_error *error) {
    const hr_settings *settings = &ring->settings;
    HR_TRY(hr_settings_init(&ring->settings, config, error));
    HR_TRY(add_members(ring, config, error));
    if (change && (change->rebalance || change->max_move != 0)) {
        HR_TRY(hr_require_ability(settings, HASHRING_REBALANCING, "be rebalanced", error));
    }
    if (change && !(change->max_move >= 0 && change->max_move <= 1)) {
        return hr_fail(error, HASHRING_INVALID, "the most to move must be a fraction from 0 to 1");
    }
    ring->placement.roster = &ring->roster;
    ring->placement.hash = settings->hash;
    hr_build how = {.settings = settings,
                    .members = ring->roster.members,
                    .placement = &ring->placement,
                    .change = change,
                    .old_settings =
                        old && old->settings.scheme == settings->scheme ? &old->settings : NULL,
                    .old_roster = old ? &old->roster : NULL};
    HR_TRY(settings->scheme->build(&how, error));
    hr_roster_count_live(&ring->roster);
    if (!hr_placement_finish(&ring->placement)) {
        return hr_no_memory(error);
    }
    hr_choose_lookups(ring);
    return HASHRING_OK;
}

hashring_status hr_ring_new(const hashring_config *config, const hashring_change *change,
                            const hashring *old, hashring **ring, hashring_error *error) {
    *ring = hr_calloc(1, sizeof **ring);
    hashring_status status = *ring ? build(*ring, config, change, old, error) : hr_no_memory(error);
    if (status != HASHRING_OK) {
        hashring_free(*ring);
        *ring = NULL;
    }
    return status;
}

hashring *hashring_new(const hashring_config *config, hashring_error *error) {
    hashring *ring;
    hr_ring_new(config ? config : &(hashring_config){0}, &(hashring_change){0}, NULL, &ring, error);
    return ring;
}

hashring *hashring_clone(const hashring *ring, hashring_error *error) {
    hashring *copy = hr_calloc(1, sizeof *copy);
    if (!copy || hr_settings_init(&copy->settings, &ring->settings.config, NULL) != HASHRING_OK ||
        !hr_roster_copy(&copy->roster, &ring->roster) ||
        !hr_placement_copy(&copy->placement, &ring->placement, &copy->roster) ||
        !hr_map_copy(&copy->pins, &ring->pins)) {
        hashring_free(copy);
        (void)hr_no_memory(error);
        return NULL;
    }
    copy->cloned_from = ring->published_as;
    hr_choose_lookups(copy);
    return copy;
}

void hashring_free(hashring *ring) {
    if (ring) {
        hr_placement_free(&ring->placement);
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

bool hashring_can(const hashring *ring, hashring_ability ability) {
    return (ring->settings.abilities & ability) == ability;
}

size_t hashring_copies(const hashring *ring) {
    return hr_copies(ring);
}

size_t hashring_memory(const hashring *ring) {
    return sizeof *ring + hr_placement_memory(&ring->placement) + hr_roster_memory(&ring->roster) +
           hr_map_memory(&ring->pins) + ring->settings.arena.bytes;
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
