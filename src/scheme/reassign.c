// Rebalancing when a ring changes, and writing the result back into the members.
#include "balance/balance.h"
#include "base/text.h"
#include "scheme/partition_lists.h"

// A subdivided partition keeps its owners; merged ones take those of the first.
static bool repartition(hr_lists *lists, size_t partitions) {
    if (partitions == lists->cells) {
        return true;
    }
    hr_lists resized = {0};
    if (!hr_lists_init(&resized, partitions, lists->width)) {
        return false;
    }
    for (size_t partition = 0; partition < partitions; partition++) {
        memcpy(resized.owners + partition * lists->width,
               hr_list_of(lists, partition * lists->cells / partitions),
               lists->width * sizeof *lists->owners);
    }
    hr_free(lists->owners);
    *lists = resized;
    return true;
}

static bool rebalance(const hr_build *build, bool few_runs, bool only_fills, hr_lists *lists) {
    hr_members members = build->members;
    uint32_t copies = hr_partition_copies(build);
    uint64_t *weights = HR_NEW(uint64_t, members.count + 1);
    hr_lists balanced = {0};
    bool done = weights && hr_lists_init(&balanced, lists->cells, HR_MAX(copies, 1));
    if (done && copies) {
        for (size_t i = 0; i < members.count; i++) {
            weights[i + 1] = members.at[i]->millionths;
        }
        double max_move = build->change->max_move;
        uint64_t allowed = (uint64_t)(max_move * (double)(lists->cells * copies));
        allowed = max_move > 0 ? HR_MAX(allowed, 1) : UINT64_MAX;
        hr_balance_problem problem = {.node_count = (uint32_t)members.count,
                                      .weights = weights,
                                      .zones = build->placement->roster->zone_of,
                                      .zone_count = (uint32_t)members.zone_limit,
                                      .partitions = (uint32_t)lists->cells,
                                      .copies = copies,
                                      .given = lists->owners,
                                      .given_copies = (uint32_t)lists->width,
                                      .max_moves = only_fills ? 0 : allowed,
                                      .few_runs = few_runs};
        done = hr_balance(&problem, balanced.owners);
    }
    hr_free(weights);
    hr_free(lists->owners);
    *lists = balanced;
    return done;
}

static bool starts_run(const hr_lists *lists, size_t partition, size_t rank) {
    const uint16_t *owner = &lists->owners[partition * lists->width + rank];
    return partition == 0 || *owner != *(owner - lists->width);
}

// Fills `runs` with each owner's runs in turn; next[owner] begins as the place of its first.
static void collect_runs(const hr_lists *lists, size_t *next, hashring_partitions *runs) {
    for (uint32_t rank = 0; rank < lists->width; rank++) {
        for (uint32_t partition = 0; partition < lists->cells; partition++) {
            size_t *place = &next[lists->owners[partition * lists->width + rank]];
            if (starts_run(lists, partition, rank)) {
                runs[(*place)++] = (hashring_partitions){partition, partition, rank};
            } else {
                runs[*place - 1].last = partition;
            }
        }
    }
}

static bool write_lists(const hr_lists *lists, hr_members members) {
    size_t *next = HR_NEW(size_t, members.count + 2);
    if (!next) {
        return false;
    }
    for (size_t partition = 0; partition < lists->cells; partition++) {
        for (size_t rank = 0; rank < lists->width; rank++) {
            next[hr_list_of(lists, partition)[rank] + 1] += starts_run(lists, partition, rank);
        }
    }
    for (size_t owner = 1; owner <= members.count + 1; owner++) {
        next[owner] += next[owner - 1];
    }
    hashring_partitions *runs = hr_table_memory(next[members.count + 1], sizeof *runs);
    bool written = runs != NULL;
    if (written) {
        collect_runs(lists, next, runs);
    }
    for (size_t i = 0; written && i < members.count; i++) {
        hashring_node own = {.partitions = runs + next[i],
                             .partition_count = next[i + 1] - next[i]};
        written = hr_member_set_ownership(members.at[i], &own);
        members.at[i]->points = 0;
        for (size_t run = next[i]; run < next[i + 1]; run++) {
            members.at[i]->points += runs[run].last - runs[run].first + 1;
        }
    }
    hr_free(runs);
    hr_free(next);
    return written;
}

// An update that says nothing of a node's partitions leaves them as they were.
static bool inherit_partitions(const hr_build *build) {
    bool done = true;
    for (size_t i = 0; done && build->old_settings && i < build->change->update_count; i++) {
        const hashring_node *update = &build->change->update[i];
        done = update->partitions ||
               hr_member_set_ownership(hr_roster_find(build->placement->roster, update->name),
                                       &hr_roster_find(build->old_roster, update->name)->node);
    }
    return done;
}

// True when a member leaves, arrives with no partitions, or gets another weight or zone.
static bool members_need_rebalancing(const hr_build *build) {
    const hashring_change *change = build->change;
    size_t without_partitions = 0;
    for (size_t i = 0; i < build->members.count; i++) {
        bool is_new = !build->old_settings || i >= build->members.count - change->add_count;
        without_partitions += is_new && !build->members.at[i]->node.partition_count;
    }
    if (!build->old_roster) { // a new ring keeps whatever it is given
        return without_partitions == build->members.count &&
               !build->settings->scheme->about.listed_ownership;
    }
    bool needed = without_partitions || change->remove_count;
    for (size_t i = 0; !needed && i < change->update_count; i++) {
        const hr_member *old = hr_roster_find(build->old_roster, change->update[i].name);
        const hr_member *member = hr_roster_find(build->placement->roster, old->name);
        needed =
            old->millionths != member->millionths || !hr_equal(old->node.zone, member->node.zone);
    }
    return needed;
}

hashring_status hr_build_rebalanced(const hr_build *build, bool few_runs, hashring_error *error) {
    const hr_settings *settings = build->settings;
    // The members' partitions are numbered under the old settings, if there are any.
    const hr_settings *had = build->old_settings ? build->old_settings : settings;
    hr_lists *lists = &build->placement->lists;
    build->placement->ops = &hr_partition_ops;
    if (!inherit_partitions(build)) {
        return hr_no_memory(error);
    }
    HR_TRY(hr_list_partitions(build, had->partitions, lists, error));
    bool moves = build->change && (build->change->rebalance || members_need_rebalancing(build) ||
                                   settings->partitions < had->partitions ||
                                   settings->config.replicas < had->config.replicas);
    // More replicas are only added: a ring that is then uneven is for a later rebalancing.
    bool fills = settings->config.replicas > had->config.replicas;
    if (!moves && !fills && settings->partitions == had->partitions) {
        return HASHRING_OK;
    }
    bool done = repartition(lists, settings->partitions) &&
                (!(moves || fills) || rebalance(build, few_runs, !moves, lists)) &&
                write_lists(lists, build->members);
    return done ? HASHRING_OK : hr_no_memory(error);
}
