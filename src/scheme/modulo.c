// `modulo`: the hash modulo the total weight.
#include "scheme/points.h"

static hashring_status configure(hr_settings *settings, hashring_error *error) {
    (void)error;
    hr_configure_residues(settings);
    return HASHRING_OK;
}

const hr_scheme hr_scheme_modulo = {
    .about = {.name = "modulo",
              .summary = "hash % N: even, but a change moves most keys",
              .abilities =
                  HASHRING_ARCS | HASHRING_DRAINING | HASHRING_ZONES | HASHRING_NUMBERED_NODES,
              .fields = HR_FIELDS("pins", "zone", "weight", "hash_tag")},
    .hash = &hr_hash_xxh3,
    .hash_name = "xxh3",
    .configure = configure,
    .build = hr_build_residues,
};
