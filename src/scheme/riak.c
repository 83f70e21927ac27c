// `riak`: riak_core's partitions, with every node up.
#include "scheme/partitions.h"

enum { RING_SIZE };

static uint32_t copies_of(const hr_settings *settings) {
    return HR_MIN(settings->config.replicas, settings->partitions);
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->config.replicas = settings->config.replicas ? settings->config.replicas : 3;
    settings->partitions = settings->options[RING_SIZE];
    settings->unit = "partition";
    settings->reasons =
        (hr_reasons){.primary = "owns the partition", .other = "owns the next partition"};
    return hr_check_partition_copies(settings->partitions, copies_of(settings), error);
}

// A Riak partition holds the hashes below its index, so a key's is one more than its top bits.
static size_t partition_of_cell(const hr_settings *settings, size_t cell) {
    return (cell + 1) % settings->partitions;
}

static hashring_position units(const hr_settings *settings, hr_u128 position) {
    size_t cell = hr_high((hr_u128)hr_high(position) * settings->partitions);
    return hr_unsigned_units(partition_of_cell(settings, cell));
}

static hr_u128 from_units(const hr_settings *settings, hr_u128 partition) {
    return (partition - 1) * (HR_U128_MAX / settings->partitions + 1);
}

// Riak does not make the owners of consecutive partitions distinct.
static hashring_status list_replicas(const hr_settings *settings, const hr_layout *owners,
                                     hr_layout *layout, hashring_error *error) {
    if (!hr_layout_init(layout, HR_PARTITIONS, owners->cells, copies_of(settings))) {
        return hr_no_memory(error);
    }
    for (size_t cell = 0; cell < layout->cells; cell++) {
        for (size_t rank = 0; rank < layout->width; rank++) {
            layout->lists[cell * layout->width + rank] =
                owners->lists[partition_of_cell(settings, cell + rank)];
        }
    }
    return HASHRING_OK;
}

static hashring_status build(const hr_settings *settings, hr_members members, hr_layout *layout,
                             hashring_error *error) {
    hr_layout owners = {0};
    hashring_status status =
        hr_list_partitions(settings, members, settings->partitions, &owners, error);
    if (status == HASHRING_OK) {
        size_t unowned = hr_first_incomplete_partition(&owners);
        status = members.count && unowned < owners.cells
                     ? hr_fail_field(error, HASHRING_INVALID, "nodes",
                                     "partition %zu has no owner: riak ownership is listed in the "
                                     "ring file, each of 0 to %zu under one node's `partitions`",
                                     unowned, owners.cells - 1)
                     : list_replicas(settings, &owners, layout, error);
    }
    hr_layout_free(&owners);
    return status;
}

static const char *refuse_key(hashring_key key) {
    return key.length && memchr(key.data, '/', key.length) ? NULL
                                                           : "a riak key is written bucket/key";
}

const hr_scheme hr_scheme_riak = {
    .about = {.name = "riak", .summary = "Riak's partitions", .listed_ownership = true},
    .traits = HR_REPLICAS | HR_PARTITIONED,
    .hash = &hr_hash_riak,
    .hash_name = "sha1",
    .options = {[RING_SIZE] = {.name = "ring_size",
                               .usual = 64,
                               .least = 8,
                               .most = HASHRING_MAX_PARTITION_COPIES,
                               .power_of_two = true}},
    .configure = configure,
    .build = build,
    .refuse_key = refuse_key,
    .units = units,
    .from_units = from_units,
};
