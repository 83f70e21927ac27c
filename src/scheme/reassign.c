// Between the members' lists of partitions and the rebalancer's plain arrays.
#include "balance/balance.h"
#include "scheme/partitions.h"

// A subdivided partition keeps its owners; merged ones take those of the first.
static bool repartition(hr_layout *layout, size_t partitions) {
    if (partitions == layout->cells) {
        return true;
    }
    hr_layout resized = {0};
    if (!hr_layout_init(&resized, HR_PARTITIONS, partitions, layout->width)) {
        return false;
    }
    for (size_t partition = 0; partition < partitions; partition++) {
        memcpy(resized.lists + partition * layout->width,
               hr_layout_list(layout, partition * layout->cells / partitions),
               layout->width * sizeof *layout->lists);
    }
    hr_layout_free(layout);
    *layout = resized;
    return true;
}

static bool rebalance(const hr_settings *settings, hr_members members, hr_reassignment how,
                      hr_layout *layout) {
    uint32_t copies = hr_partition_copies(settings, members);
    uint64_t *weights = HR_NEW(uint64_t, members.count + 1);
    uint16_t *zones = HR_NEW(uint16_t, members.count + 1);
    hr_layout balanced = {0};
    bool done = weights && zones &&
                hr_layout_init(&balanced, HR_PARTITIONS, layout->cells, HR_MAX(copies, 1));
    if (done && copies) {
        for (size_t i = 0; i < members.count; i++) {
            weights[i + 1] = members.at[i]->millionths;
            zones[i + 1] = members.at[i]->zone;
        }
        uint64_t allowed = (uint64_t)(how.max_move * (double)(layout->cells * copies));
        allowed = how.max_move > 0 ? HR_MAX(allowed, 1) : UINT64_MAX;
        hr_balance_problem problem = {.node_count = (uint32_t)members.count,
                                      .weights = weights,
                                      .zones = zones,
                                      .zone_count = (uint32_t)members.zone_limit,
                                      .partitions = (uint32_t)layout->cells,
                                      .copies = copies,
                                      .given = layout->lists,
                                      .given_copies = (uint32_t)layout->width,
                                      .max_moves = how.only_fills ? 0 : allowed,
                                      .few_runs = hr_has(settings, HR_FEW_RUNS)};
        done = hr_balance(&problem, balanced.lists);
    }
    hr_free(weights);
    hr_free(zones);
    hr_layout_free(layout);
    *layout = balanced;
    return done;
}

static bool starts_run(const hr_layout *layout, size_t partition, size_t rank) {
    const uint16_t *owner = &layout->lists[partition * layout->width + rank];
    return partition == 0 || *owner != *(owner - layout->width);
}

// Fills `runs` with each owner's runs in turn; next[owner] begins as the place of its first.
static void collect_runs(const hr_layout *layout, size_t *next, hashring_partitions *runs) {
    for (uint32_t rank = 0; rank < layout->width; rank++) {
        for (uint32_t partition = 0; partition < layout->cells; partition++) {
            size_t *place = &next[layout->lists[partition * layout->width + rank]];
            if (starts_run(layout, partition, rank)) {
                runs[(*place)++] = (hashring_partitions){partition, partition, rank};
            } else {
                runs[*place - 1].last = partition;
            }
        }
    }
}

static bool write_lists(const hr_layout *layout, hr_members members) {
    size_t *next = HR_NEW(size_t, members.count + 2);
    if (!next) {
        return false;
    }
    for (size_t partition = 0; partition < layout->cells; partition++) {
        for (size_t rank = 0; rank < layout->width; rank++) {
            next[hr_layout_list(layout, partition)[rank] + 1] +=
                starts_run(layout, partition, rank);
        }
    }
    for (size_t owner = 1; owner <= members.count + 1; owner++) {
        next[owner] += next[owner - 1];
    }
    hashring_partitions *runs = hr_table_memory(next[members.count + 1], sizeof *runs);
    bool written = runs != NULL;
    if (written) {
        collect_runs(layout, next, runs);
    }
    for (size_t i = 0; written && i < members.count; i++) {
        hashring_node lists = {.partitions = runs + next[i],
                               .partition_count = next[i + 1] - next[i]};
        written = hr_member_set_ownership(members.at[i], &lists);
    }
    hr_free(runs);
    hr_free(next);
    return written;
}

hashring_status hr_reassign(const hr_settings *settings, hr_members members, hr_reassignment how,
                            hashring_error *error) {
    hr_layout layout = {0};
    hashring_status status =
        hr_list_partitions(settings, members, how.listed_partitions, &layout, error);
    if (status == HASHRING_OK && !(repartition(&layout, settings->partitions) &&
                                   (!how.rebalance || rebalance(settings, members, how, &layout)) &&
                                   write_lists(&layout, members))) {
        status = hr_no_memory(error);
    }
    hr_layout_free(&layout);
    return status;
}
