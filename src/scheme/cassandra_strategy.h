// Cassandra's SimpleStrategy and NetworkTopologyStrategy.
#ifndef HR_CASSANDRA_STRATEGY_H
#define HR_CASSANDRA_STRATEGY_H

#include "scheme/scheme.h"

// Works out every token's replicas ahead, so that a lookup only copies a list.
hashring_status hr_cassandra_list_replicas(const hr_settings *settings, hr_members members,
                                           hr_layout *layout, hashring_error *error);
bool hr_cassandra_weigh(const hr_settings *settings, hr_members members, double *dues);
void hr_cassandra_warn(const hr_settings *settings, hr_members members, const hr_warner *warner);

#endif
