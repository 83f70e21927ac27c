// The parts of `hashring migrate`, which parses options for the engine and presents what it
// reports.
#ifndef CLI_MIGRATE_COMMAND_H
#define CLI_MIGRATE_COMMAND_H

#include "base/text.h"
#include "migrate/migrate.h"
#include "output.h"
#include "shell.h"

// The context of every callback.
typedef struct {
    const cli_arguments *arguments;
    migrate_options options;
    hashring *rings[2];
    const char *url; // the operand that names the clients' pool, or NULL
    uint32_t hold_ms;
    const char *stop, *start, *restart_old;
    double command_timeout;
    bool json;

    json_t *document;
    cli_json_list kept;
    cli_table clients, servers; // held back until all their rows have come
    bool has_listed_kept;
    bool causes[CAUSE_COUNT];
    uint64_t strays, removable;
    bool nothing_moves;
    bool hides_files; // a password may have been typed in place of one
    cli_problem hook_problem;
} migration;

// ---- options.c, credentials.c

extern const cli_option migrate_modes[], migrate_settings[], migrate_connections[];
const cli_option *find_option(const cli_option *group, const char *name);
migration read_options(const cli_arguments *arguments);
// Once the rings are read: whether this is a Redis Cluster, and whether the options suit that.
void choose_procedure(migration *run);
bool read_credentials(migration *run);

// ---- rings.c

// Into run->rings, which the caller frees. With a URL, it opens the options' gate too.
migrate_outcome read_rings(migration *run, hashring_warn_fn *warn);

// ---- hooks.c

migrate_hook run_stop_command, run_start_command, run_restart_command;

// ---- reports.c

migrate_callbacks reporting_callbacks(migration *run);
bool report_problem(migration *run, const char *format, ...) CLI_PRINTF(2);
void print_held_tables(migration *run);
typedef struct {
    char text[64];
} quantity;
// Such as "1 copy" or "2,000 copies".
quantity counted(uint64_t number, const char *one, const char *many);
// For JSON. It overwrites what is not UTF-8.
json_t *printable(char *message);

// ---- outcome.c, advice.c

// Says what happened, which ring clients must use and what to run next. Returns the exit status.
int conclude(migration *run, const migrate_result *result);
void print_next_step(FILE *out, const migration *run, const migrate_result *result);

#endif
