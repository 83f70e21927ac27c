// Bringing the moving keys to their new owners, on all servers at once.
#ifndef MIGRATE_COPY_H
#define MIGRATE_COPY_H

#include "migrate/pool.h"

// Copies the keys that the survey found.
bool copy_moving_keys(pool *all);
// Syncs the dirty keys in rounds, until they are few or stop getting fewer.
bool catch_up(pool *all);
// Until the replicas of each destination have its copies.
bool wait_for_replicas(pool *all);
// For when the clients have stopped: syncs all that may have changed.
bool sync_remainder(pool *all);
// For when the clients have gone on with the old ring after that, so that catch_up works again.
bool resume_copying(pool *all);
// No server has lost a copy, a replica or its marker, and every change so far has been reported.
bool confirm_servers(pool *all);
// Renames the old copies that nobody has touched since the final sync.
bool seal_old_copies(pool *all);
// For a run that gives up: deletes the copies that it made and that nobody has touched.
void withdraw_copies(pool *all);
// For when the clients have switched without a copy: adds what the new owners lack.
bool fill_new_owners(pool *all);

#endif
