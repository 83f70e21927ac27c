// Building one way of partitioning, and measuring it on a list of keys.
#ifndef CLI_COMPARE_TRIAL_H
#define CLI_COMPARE_TRIAL_H

#include "cli.h"

typedef struct {
    hashring_key *keys;
    double *loads; // or NULL
    size_t count;
} cli_key_list;

typedef struct {
    const char *name, *scheme;
    uint32_t vnodes;
    bool splits;                                  // takes its starts from the keys
    bool pins;                                    // lists every key
    bool scores;                                  // asks every node about every key
    hashring_option (*option)(size_t node_count); // or NULL
} cli_contender;

typedef struct {
    double moved_on_add, moved_on_remove;
    double peak_to_mean;
    size_t state_bytes;
    double hot_spot; // the busiest node's share of the sequential keys
    double lookup_ns;
} cli_trial;

cli_trial cli_run_trial(const cli_contender *contender, size_t node_count, cli_key_list keys,
                        cli_key_list sequential);

#endif
