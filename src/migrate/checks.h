// What must hold before anything is copied, and what to expect of the copy.
#ifndef MIGRATE_CHECKS_H
#define MIGRATE_CHECKS_H

#include "migrate/state.h"

// ---- checks.c

// Whether each server allows what the run needs.
bool check_servers(pool *all);
// After a survey that measured: whether the keys can go where they have to.
bool check_transfers(pool *all);
// memcached cannot rename a stray, so a sweep has to delete it. This refuses unless an earlier
// attempt explains the strays, or the operator has allowed it.
bool check_purge(pool *all, const migration_state *state);

// ---- clients.c. These pass over the clients that the operator has allowed.

// Reports the clients that would block the commit.
bool report_clients(pool *all);
bool expect_no_clients(pool *all);
bool expect_no_clients_on(server *at);

// ---- forecast.c

void report_forecast(pool *all, const migration_state *state);
// Roughly, in seconds.
double time_to_copy(uint64_t keys, uint64_t bytes);
// From the keys that have been written since tracking began. It warns of large ones.
double estimate_outage(pool *all, double tracked_since);

// ---- gaps.c

// Ahead of a survey, which then calls sample_position for each key that is on its old owner.
void plan_samples(pool *all);
bool sample_position(server *at, hashring_key key);
// Refuses an old ring that has stretches without keys, which a server that it omits would hold.
bool check_for_omitted_server(pool *all);

#endif
