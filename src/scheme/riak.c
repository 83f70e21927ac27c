// `riak`: riak_core's partitions, with every node up.
#include "scheme/partition_lists.h"

enum { RING_SIZE };

static uint32_t copies_of(const hr_settings *settings) {
    return HR_MIN(settings->config.replicas, settings->partitions);
}

static const char *refuse_key(hashring_key key) {
    return key.length && memchr(key.data, '/', key.length) ? NULL
                                                           : "a riak key is written bucket/key";
}

static size_t shape_key(uint8_t key[HR_SAMPLE_KEY_ROOM]) {
    key[HR_SAMPLE_KEY_BYTES / 2] = '/';
    return HR_SAMPLE_KEY_BYTES;
}

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    settings->config.replicas = settings->config.replicas ? settings->config.replicas : 3;
    settings->partitions = settings->unit_count = settings->options[RING_SIZE];
    settings->refuse_key = refuse_key;
    settings->shape_key = shape_key;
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

static hashring_status list_replicas(const hr_build *build, const hr_lists *owners,
                                     hashring_error *error) {
    hr_lists *lists = &build->placement->lists;
    size_t unowned = hr_first_incomplete_partition(owners);
    if (build->members.count && unowned < owners->cells) {
        return hr_fail_field(error, HASHRING_INVALID, "nodes",
                             "partition %zu has no owner: riak ownership is listed in the "
                             "ring file, each of 0 to %zu under one node's `partitions`",
                             unowned, owners->cells - 1);
    }
    build->placement->ops = &hr_partition_ops;
    if (!hr_lists_init(lists, owners->cells, copies_of(build->settings))) {
        return hr_no_memory(error);
    }
    for (size_t cell = 0; cell < lists->cells; cell++) {
        for (size_t rank = 0; rank < lists->width; rank++) {
            hr_list_of(lists, cell)[rank] =
                owners->owners[partition_of_cell(build->settings, cell + rank)];
        }
    }
    return HASHRING_OK;
}

static hashring_status place_nodes(const hr_build *build, hashring_error *error) {
    hr_lists owners = {0};
    hashring_status status = hr_list_partitions(build, build->settings->partitions, &owners, error);
    status = status == HASHRING_OK ? list_replicas(build, &owners, error) : status;
    hr_free(owners.owners);
    return status;
}

// Riak takes the next partitions' owners, whoever they are.
static void warn(const hr_settings *settings, const hr_placement *placement,
                 const hr_warner *warner) {
    (void)settings;
    const hr_lists *lists = &placement->lists;
    uint64_t listed[HR_ID_LIMIT / 64] = {0};
    size_t repeating = 0;
    for (size_t cell = 0; cell < lists->cells; cell++) {
        const uint16_t *list = hr_list_of(lists, cell);
        size_t rank = 0;
        for (; rank < lists->width && !hr_set_has(listed, list[rank]); rank++) {
            hr_set_add(listed, list[rank]);
        }
        repeating += rank < lists->width && list[0];
        while (rank-- > 0) {
            listed[list[rank] / 64] = 0;
        }
    }
    if (repeating) {
        hr_warn(warner,
                "%zu of %zu lists name a node twice, so their keys are on fewer than %zu nodes",
                repeating, lists->cells, lists->width);
    }
}

const hr_scheme hr_scheme_riak = {
    .about = {.name = "riak",
              .summary = "Riak's partitions",
              .listed_ownership = true,
              .abilities = HR_USUAL_ABILITIES,
              .fields = HR_FIELDS("partitions", "replicas")},
    .why_no_owners = HR_NO_PARTITIONS,
    .hash = &hr_hash_riak,
    .hash_name = "sha1",
    .options = {[RING_SIZE] = {.name = "ring_size",
                               .usual = 64,
                               .least = 8,
                               .most = HASHRING_MAX_PARTITION_COPIES,
                               .power_of_two = true}},
    .configure = configure,
    .build = place_nodes,
    .warn = warn,
    .units = units,
    .from_units = from_units,
};
