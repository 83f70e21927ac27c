// Cassandra's SimpleStrategy and NetworkTopologyStrategy.
#ifndef HR_CASSANDRA_STRATEGY_H
#define HR_CASSANDRA_STRATEGY_H

#include "scheme/scheme.h"

// Works out every token's replicas ahead, so that a lookup only copies a list.
hashring_status hr_cassandra_list_replicas(const hr_settings *settings, hr_members members,
                                           hr_layout *layout, hashring_error *error);
uint16_t *hr_cassandra_sweep_heirs(const hr_settings *settings, hr_members members,
                                   const hr_table *table);
bool hr_cassandra_weigh(const hr_settings *settings, hr_members members, double *dues);

// cassandra_sites.c: mistakes in the names of datacenters and racks.
hashring_status hr_cassandra_check_newcomer(const hr_settings *settings, hr_members members,
                                            const hashring_node *node, hashring_error *error);
void hr_cassandra_warn(const hr_settings *settings, hr_members members, const hr_warner *warner);

#endif
