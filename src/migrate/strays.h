// What becomes of the values that no client of the ring in use can reach, as a survey found them.
#ifndef MIGRATE_STRAYS_H
#define MIGRATE_STRAYS_H

#include "migrate/pool.h"

// ---- strays.c

// Deletes the strays that equal their owners' values, and keeps the rest.
bool sweep_strays(pool *all);
// Sweeps those that others have written since tracking began. After the commit it deletes none, as
// their owners' values may not be durable.
bool sweep_written_strays(pool *all);
// Lists as kept the keys that the survey found renamed.
bool list_renamed(pool *all);
// Copies the latest kept value of the kind that the options name to each owner that lacks its key.
bool rescue(pool *all);
bool discard(pool *all);

// Visits the server's strays and renamed keys.
bool for_unreachable(server *at, key_visitor *visit, void *context);
// Finds the kind that each key is kept as. It is KIND_NONE for a stray that has yet to be judged,
// or is gone.
bool classify(server *at, key_batch batch, migrate_kind kinds[]);
// For a key of KIND_OLD: whether the pool's attempt sealed it.
bool is_of_attempt(const pool *all, hashring_key name);
// The same, and its new owner has the receipt.
bool is_proved_copy(hashring_key name, const server *owner);

// ---- cleanup.c

typedef struct cleanup_plan cleanup_plan;

// Begins tracking, except on a server so full that it might refuse.
bool track_where_possible(pool *all);
// Finds the proof for each old copy, and changes nothing. Free it even after a failure.
bool plan_cleanup(pool *all, cleanup_plan **plans);
void free_plans(pool *all, cleanup_plan *plans);
// Refuses unless each destination has as many replicas as its sources had.
bool check_replicas(pool *all, const cleanup_plan *plans);
// Makes each destination hold what it has now as durably as its sources held the old copies.
bool make_durable(pool *all, cleanup_plan *plans);
bool delete_proved(pool *all, cleanup_plan *plans);
// Renames the strays that had no proof. A dry run only lists them.
bool keep_unproved(pool *all, cleanup_plan *plans);
// Whether any key that the pool's attempt sealed is kept.
bool has_sealed_keys(pool *all);

#endif
