// Cassandra's SimpleStrategy and NetworkTopologyStrategy.
#ifndef HR_CASSANDRA_STRATEGY_H
#define HR_CASSANDRA_STRATEGY_H

#include "scheme/scheme.h"

// Works out every token's replicas ahead, so that a lookup only copies a list.
hashring_status hr_cassandra_list_replicas(const hr_build *build, hashring_error *error);
uint16_t *hr_cassandra_list_successors(const hr_settings *settings, const hr_placement *placement);
bool hr_cassandra_weigh(const hr_settings *settings, hr_members members, double *parts);

// cassandra_checks.c: mistakes in the names of datacenters and racks.
hashring_status hr_cassandra_check_change(const hr_build *build, hashring_error *error);
void hr_cassandra_warn(const hr_settings *settings, const hr_placement *placement,
                       const hr_warner *warner);

#endif
